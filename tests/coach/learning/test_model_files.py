import numpy as np
import pytest

import coach
import teamenvs
from teamenvs import InputError
from teamenvs.catalog import parse_layout
from tests.support import SHED, fitted


@pytest.fixture
def path(tmp_path):
    fitted(SHED).save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


def test_a_model_keeps_its_name_layout_and_settings(tmp_path):
    fitted(SHED).save(tmp_path / "no suffix")
    model = coach.load(tmp_path / "no suffix")
    assert (model.task.layout, model.settings) == (SHED.layout, fitted(SHED).settings)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-100],
        lambda data: b"episode,step",
        lambda data: data[:900] + bytes(50) + data[950:],
    ],
)
def test_a_damaged_file_is_named(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=r"model\.npz: .*damaged"):
        coach.load(path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 99}, "format version 99.*upgrade"),
        ({"learner": "oracle"}, "damaged"),
        ({"first_intents": np.full((2, 3), np.nan)}, "first_intents must be probabilities"),
        ({"policy": np.ones((1, 1))}, "policy must have shape"),
        ({"settings": np.array([{}])}, "not a teamcoach model"),
    ],
)
def test_wrong_contents_are_named(path, changes, message):
    with np.load(path) as entries:
        changed = {**entries, **changes}
    np.savez(path, **changed)
    with pytest.raises(InputError, match=message):
        coach.load(path)


def test_another_layout_is_refused(path):
    swapped = parse_layout(SHED.layout.replace("A..B", "B..A"))
    with pytest.raises(InputError, match="layout is not that of"):
        coach.load(path, swapped)
    with pytest.raises(InputError, match="layout is not that of"):
        coach.CoachWrapper(teamenvs.TeamEnv(swapped), coach.load(path))
    assert coach.load(path, parse_layout("# A comment changes nothing.\n" + SHED.layout)).learner == "pooled"
