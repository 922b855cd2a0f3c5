import hashlib
from dataclasses import FrozenInstanceError, replace

import pytest

import teamenvs
from coach.experiments import SCENARIOS
from coach.experiments.scenarios import select
from tests.support import TEAM_TASKS


def test_released_scenarios_do_not_change():
    """If this fails, raise the version of each scenario that changed, and then update the digest."""
    partners, towns, yards = select(["partners"]), select(["village", "city", "county"]), select(["yard"])
    others = [scenario for scenario in SCENARIOS.values() if scenario not in partners + towns + yards]
    limited = [each for each in towns if each.limits]
    groups = others, partners, [each for each in towns if not each.limits], yards, limited
    played = [[replace(each, p_accept=each.acceptance(each.coached)) for each in group] for group in groups]
    digests = [hashlib.sha256(repr(group).replace(", limits={}", "").encode()).hexdigest()[:16] for group in played]
    assert digests == [
        "a61d7c209d9dfe2d",
        "d11f9f2cf29e376e",
        "1688d4d0eac5ff7c",
        "eb63b00280feb8fe",
        "af71adaec6a726bb",
    ]


def test_scenarios_are_frozen():
    with pytest.raises(FrozenInstanceError):
        SCENARIOS["flood/paper"].cost = 1
    with pytest.raises(TypeError):
        SCENARIOS["mine"] = SCENARIOS["flood/paper"]


@pytest.mark.parametrize("task", TEAM_TASKS)
def test_every_task_has_nine_different_variations(task):
    assert len({replace(scenario, name="") for scenario in select([task])}) == 9


def test_advice_is_free_only_in_the_papers_rescue_tasks():
    assert [name for name, scenario in SCENARIOS.items() if not scenario.cost] == ["flood/paper", "blackout/paper"]


def test_selecting_keeps_the_order_and_repeats_nothing():
    names = [scenario.name for scenario in select(["wildfire", "flood/pap*", "flood/paper", "movers/reluctant"])]
    assert names == ["movers/reluctant", "flood/paper", "wildfire/standard"]
    assert len(select(["no_labels"])) == 4
    assert select() == list(SCENARIOS.values())


def test_quick_scenarios_are_smaller():
    quick = select(quick=True)
    assert {(each.task, each.episodes, len(each.seeds)) for each in quick} == {("movers", 500, 3), ("flood", 500, 3)}
    assert [each.name for each in select(["wildfire"], quick=True)] == ["wildfire/standard"]


def test_a_misspelt_scenario_gets_a_hint():
    with pytest.raises(teamenvs.InputError, match="did you mean 'flood/paper'"):
        select(["flood/papr"])
