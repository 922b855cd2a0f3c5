import json
from dataclasses import replace

import numpy as np
import pytest

from agents.triage import HCMAgent, HCMTeam
from teamenvs import InputError
from tests.support import ROOT

SAMPLE = ROOT / "tests" / "samples" / "hcm_agent_v1.json"


@pytest.mark.parametrize("suffix", [".json", ".json.gz"])
def test_saved_agents_play_and_go_on_learning_as_they_would_have(tmp_path, suffix):
    team, paths = HCMTeam().train(500), [tmp_path / f"{seat}{suffix}" for seat in range(2)]
    for member, path in zip(team.members, paths, strict=True):
        member.save(path)
    again = HCMTeam(members=[HCMAgent.load(path) for path in paths])
    assert again.train(100, seed=4).assess() == team.train(100, seed=4).assess()
    np.testing.assert_array_equal(again.members[1].values, team.members[1].values)
    assert sorted(tmp_path.iterdir()) == paths


def test_a_file_of_version_1_still_opens():
    agent = HCMAgent.load(SAMPLE)
    assert agent.role == "specialist"
    assert agent.knowledge["generalist"][2].tolist() == [0.05, 0.1, 0.3, 0.55]
    assert agent.credibility["generalist"] > 0.99
    assert HCMTeam(members=[agent, None]).train(2000).assess().reward > 26.3


def test_describe_shows_every_map():
    text = HCMAgent.load(SAMPLE).describe()
    assert "critical 0.05 0.10 0.30 0.55" in " ".join(text.split())
    assert all(title in text for title in ("value of own action", "teammate's action", "credibility of generalist"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "not a saved HCM agent"),
        ({"version": 2}, "format version 2.*upgrade"),
        ({"values": None}, "the key 'values' is missing"),
        ({"credability": {}}, "did you mean 'credibility'"),
        ({"role": 3}, "role must be"),
        ({"values": [[1, 2], [3]]}, "values must be 4 x 4 x 4 numbers"),
        ({"values": np.full((4, 4, 4), np.nan).tolist()}, "holds nan"),
        ({"updates": np.full((4, 4, 4), -1).tolist()}, "updates must be .* holds -1"),
        ({"intent_map": np.eye(3).tolist()}, r"not an array of shape \(3, 3\)"),
        ({"knowledge": {"generalist": np.full((3, 4), 0.5).tolist()}}, "row 1 of knowledge of 'generalist' must sum"),
        ({"credibility": {"generalist": 1.5}}, "credibility of 'generalist' must be a finite number from 0 to 1"),
        ({"credibility": 0.5}, "credibility must be a dict"),
    ],
)
def test_a_damaged_file_is_refused_with_its_name_and_the_cause(tmp_path, change, message):
    entries = {key: value for key, value in (json.loads(SAMPLE.read_text()) | change).items() if value is not None}
    (tmp_path / "agent.json").write_text(json.dumps(entries))
    with pytest.raises(InputError, match=f"agent.json: .*{message}"):
        HCMAgent.load(tmp_path / "agent.json")


@pytest.mark.parametrize("content", [b"", b"[]", b"PK\x03\x04\xff", SAMPLE.read_bytes()[:500]], ids=len)
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "agent.json").write_bytes(content)
    with pytest.raises(InputError, match=r"agent\.json"):
        HCMAgent.load(tmp_path / "agent.json")


def test_an_agent_changes_only_by_a_checked_copy():
    agent = HCMAgent("generalist")
    with pytest.raises(ValueError, match="read-only"):
        agent.values[0] = 1
    with pytest.raises(InputError, match="knowledge of 'specialist' must be 3 x 4"):
        replace(agent, knowledge={"specialist": [1]})
    agent.knowledge["specialist"] = np.ones(1)
    with pytest.raises(InputError, match="knowledge of 'specialist' must be 3 x 4"):
        HCMTeam(members=[None, agent])
