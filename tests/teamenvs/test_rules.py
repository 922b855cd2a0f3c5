import numpy as np
import pandas as pd
import pytest

import teamenvs
from tests.support import TEAM_TASKS, reference, state_of


def outcomes(name, state, actions):
    """Play one step, given and returned as names. Return {next state: (chance, reward, finished)}."""
    task = teamenvs.load_task(name)
    joint = [[task.actions.index(action) for action in actions.split()]]
    result = task.outcomes(state_of(task, *state.split())[None], np.array(joint))
    return {
        " ".join(values[code] for values, code in zip(task.fields.values(), successor, strict=True)): tuple(rest)
        for successor, *rest in zip(*(array[0] for array in result), strict=True)
        if rest[0] > 0
    }


MOVERS = {
    "walls and edges block": ("c4 a1 home home home", "up left", ["c4 a1 home home home"]),
    "the empty-handed stay off the truck": ("c4 e4 home home home", "right left", ["c4 e4 home home home"]),
    "agents share a cell": ("b4 d3 home home home", "right stay", ["c4 d3 home home home"]),
    "one cannot lift": ("a1 a1 home home home", "handle stay", ["a1 a1 home home home"]),
    "both lift": ("a1 a1 home home home", "handle handle", ["a1 a1 carried home home"]),
    "both put back": ("a1 a1 carried home home", "handle handle", ["a1 a1 home home home"]),
    "no drop elsewhere": ("b1 b1 carried home home", "handle handle", ["b1 b1 carried home home"]),
    "opposite pulls cancel": ("b2 b2 carried home home", "left right", ["b2 b2 carried home home"]),
    "a coin picks the leader": (
        "b2 b2 carried home home",
        "up stay",
        ["b1 b1 carried home home", "b2 b2 carried home home"],
    ),
    "lying boxes block carriers": ("b7 b7 carried home home", "right right", ["b7 b7 carried home home"]),
    "delivery sends both home": ("d4 d4 carried home home", "handle handle", ["c4 e4 delivered home home"]),
}
CLEANUP = {
    "a coin settles a pick-up": (
        "c2 c2 home home home home",
        "handle handle",
        ["c2 c2 agent_0 home home home", "c2 c2 agent_1 home home home"],
    ),
    "putting back": ("c2 e4 agent_0 home home home", "handle stay", ["c2 e4 home home home home"]),
    "no putting back while the teammate carries": (
        "c2 e4 agent_0 agent_1 home home",
        "handle stay",
        ["c2 e4 agent_0 agent_1 home home"],
    ),
    "a coin lets one carrier through": (
        "c4 e4 agent_0 agent_1 home home",
        "right left",
        ["d4 e4 agent_0 agent_1 home home", "c4 d4 agent_0 agent_1 home home"],
    ),
    "a carrier who stays blocks": (
        "c4 d4 agent_0 agent_1 home home",
        "right stay",
        ["c4 d4 agent_0 agent_1 home home"],
    ),
    "carriers cannot swap": ("c4 d4 agent_0 agent_1 home home", "right left", ["c4 d4 agent_0 agent_1 home home"]),
    "following a mover": ("c4 d4 agent_0 agent_1 home home", "right right", ["d4 e4 agent_0 agent_1 home home"]),
    "following a delivery": ("c4 d4 agent_0 agent_1 home home", "right handle", ["d4 e4 agent_0 delivered home home"]),
}


@pytest.mark.parametrize(
    ("name", "case"),
    [
        pytest.param(name, case, id=rule)
        for name, cases in (("movers", MOVERS), ("cleanup", CLEANUP))
        for rule, case in cases.items()
    ],
)
def test_hauling(name, case):
    state, actions, expected = case
    assert outcomes(name, state, actions) == dict.fromkeys(expected, (1 / len(expected), -1, False))


def test_the_last_delivery_finishes():
    result = outcomes("movers", "d4 d4 delivered carried delivered", "handle handle")
    assert result == {"c4 e4 delivered delivered delivered": (1, -1, True)}


@pytest.mark.parametrize(
    ("state", "actions", "after", "reward", "finished"),
    [
        (
            "fire_station city_hall open open open open",
            "exit_3 exit_2",
            "fire_station-campsite-1 city_hall open open open open",
            0,
            False,
        ),
        (
            "fire_station-campsite-5 fire_station-campsite-1 open open open open",
            "exit_0 exit_1",
            "campsite fire_station open open open open",
            0,
            False,
        ),
        ("campsite bridge_1 open open open open", "rescue rescue", "campsite bridge_1 open open done open", 2, False),
        ("campsite campsite open open open open", "rescue rescue", "campsite campsite open open done open", 2, False),
        ("bridge_2 bridge_2 open done open open", "rescue rescue", "bridge_2 bridge_2 open done open done", 0, False),
        ("bridge_2 bridge_2 done open done open", "rescue rescue", "bridge_2 bridge_2 done open done done", 4, True),
    ],
)
def test_rescue(state, actions, after, reward, finished):
    assert outcomes("flood", state, actions) == {after: (1, reward, finished)}


@pytest.mark.parametrize("name", TEAM_TASKS)
def test_every_transition_of_the_authors_simulator(name):
    task, rows = teamenvs.load_task(name), pd.read_csv(reference(f"{name}_transitions.csv.gz"))

    def codes(columns):
        return np.stack([rows[column].map(values.index) for column, values in columns.items()], axis=1)

    before = {**task.fields, **{f"action_{agent}": task.actions for agent in range(task.num_agents)}}
    states, actions = np.split(codes(before), [len(task.fields)], axis=1)
    after = codes({f"next_{field}": values for field, values in task.fields.items()})
    result = task.outcomes(states, actions)
    chances = (result.chances * (result.successors == after[:, None]).all(axis=2)).sum(axis=1)
    np.testing.assert_allclose(chances, rows.probability)
    np.testing.assert_allclose(result.chances.sum(axis=1), 1)


@pytest.mark.parametrize("name", TEAM_TASKS)
@pytest.mark.parametrize("part", ["train", "test"])
def test_the_authors_episodes_follow_the_rules(name, part):
    episodes = teamenvs.read_episodes(reference(f"{name}_{part}.csv.gz"), name)
    assert (len(episodes), episodes.labelled.sum()) == (500, 150 if part == "train" else 500)


@pytest.mark.parametrize(
    ("name", "states", "reachable"),
    [("movers", 38_988, 10_028), ("cleanup", 135_424, 59_775), ("flood", 16_384, 13_686), ("blackout", 74_088, 66_204)],
)
def test_state_counts(name, states, reachable):
    task = teamenvs.load_task(name)
    assert (np.prod(task.field_sizes), len(teamenvs.tabulate(task).states)) == (states, reachable)
