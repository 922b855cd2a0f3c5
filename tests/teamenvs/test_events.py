import numpy as np
import pytest

import agents
import teamenvs
from teamenvs import yard_v0
from tests.support import BARN, SHED, VILLAGE, state_of


def events(name, before, actions, after):
    """Each agent's events in a step that is given as names."""
    task = teamenvs.load_task(name)
    joint = np.array([[task.actions.index(action) for action in actions.split()]])
    found = task.events(state_of(task, *before.split())[None], joint, state_of(task, *after.split())[None])[0]
    return [" ".join(np.array(task.event_names)[own]) for own in found]


@pytest.mark.parametrize(
    ("name", "before", "actions", "after", "expected"),
    [
        ("movers", "a1 a1 home home home", "handle handle", "a1 a1 carried home home", ["lifted", "lifted"]),
        ("movers", "a1 a1 home home home", "handle stay", "a1 a1 home home home", ["", ""]),
        ("movers", "a1 a1 carried home home", "handle handle", "a1 a1 home home home", ["dropped", "dropped"]),
        ("movers", "d4 d4 carried home home", "handle handle", "c4 e4 delivered home home", ["delivered"] * 2),
        (BARN, "a1 a1 home home home", "handle handle", "a1 a1 agent_1 home home", ["", "lifted"]),
        (BARN, "c2 d1 agent_0 home home", "handle handle", "a2 d1 delivered agent_1 home", ["delivered", "lifted"]),
        (VILLAGE, "p1 p1 open open open", "rescue rescue", "p1 p1 done open open", ["rescued", "rescued"]),
        (VILLAGE, "p1 p2 open open open", "rescue rescue", "p1 p2 open done open", ["", "rescued"]),
        (VILLAGE, "p2 p2 open open open", "stay rescue", "p2 p2 open done open", ["", "rescued"]),
        (VILLAGE, "p2 p2 open done open", "rescue rescue", "p2 p2 open done open", ["", ""]),
    ],
)
def test_who_did_what(name, before, actions, after, expected):
    assert events(name, before, actions, after) == expected


def steps(task):
    """Random actions in the states that a team meets: the states, the actions, the next states and the rewards."""
    episodes = teamenvs.record(task, agents.scripted_team(task), 300, seed=0)
    before = episodes.states[episodes.action_rows]
    actions = np.random.default_rng(0).integers(len(task.actions), size=(len(before), task.num_agents))
    outcomes = task.outcomes(before, actions)
    return before, actions, outcomes.successors[:, 0], outcomes.rewards[:, 0]


@pytest.mark.parametrize("task", [SHED, BARN], ids=["together", "alone"])
def test_a_haulers_events_account_for_its_load(task):
    before, actions, after, _ = steps(task)
    lifted, dropped, delivered = task.events(before, actions, after).transpose(2, 0, 1).astype(int)
    held, holds = task.loads(before), task.loads(after)
    assert lifted.any() and dropped.any() and delivered.any()
    assert np.array_equal((held >= 0) + lifted - dropped - delivered, holds >= 0)
    completed = np.select([lifted == 1, delivered == 1], [holds, len(task.intents) - 1], -1)
    assert np.array_equal(task.completions(before, actions, after), completed)


def test_a_yards_events_account_for_its_loads_and_rewards():
    task = yard_v0.make_task(agents=3, size=5, items=2)
    before, actions, after, rewards = steps(task)
    lifted, delivered = task.events(before, actions, after).transpose(2, 0, 1)
    assert np.array_equal((task.parts(before).loads > 0) ^ lifted ^ delivered, task.parts(after).loads > 0)
    assert delivered.any() and np.array_equal(delivered.any(axis=1), rewards > 0)
