"""Two states give an agent the same observation exactly when it sees the same in both."""

import numpy as np
import pytest

import teamenvs
from tests.support import TEAM_TASKS, state_of


def hauling_view(task, names, agent):
    def is_near(cell):
        return abs(ord(cell[0]) - ord(names[agent][0])) <= 1 and abs(int(cell[1:]) - int(names[agent][1:])) <= 1

    teammate = names[1 - agent] if is_near(names[1 - agent]) else None
    items = [
        status
        if status in ("carried", f"agent_{agent}")
        or (status == f"agent_{1 - agent}" and teammate)
        or (status == "home" and is_near(task.floor.names[home]))
        else None
        for status, home in zip(names[2:], task.floor.homes, strict=True)
    ]
    return names[agent], teammate, *items


def rescue_view(task, names, agent):
    cells = names[: task.num_agents]
    seen = [cell if cell == cells[agent] or not ("-" in cell or "junction" in cell) else None for cell in cells]
    return *seen, *names[task.num_agents :]


@pytest.mark.parametrize("name", TEAM_TASKS)
def test_an_observation_is_what_the_agent_sees(name):
    task = teamenvs.load_task(name)
    view = hauling_view if name in ("movers", "cleanup") else rescue_view
    states = np.random.default_rng(0).permutation(teamenvs.tabulate(task).states)[:10_000]
    obs, masks = task.observations(states)
    named = [[values[code] for values, code in zip(task.fields.values(), state, strict=True)] for state in states]
    for agent in range(task.num_agents):
        views = [view(task, names, agent) for names in named]
        seen = [own.tobytes() + mask.tobytes() for own, mask in zip(obs[:, agent], masks[:, agent], strict=True)]
        assert len(set(views)) == len(set(seen)) == len(set(zip(views, seen, strict=True))) < len(states)


@pytest.mark.parametrize("name", TEAM_TASKS)
def test_a_viewers_picture_shows_no_more_than_its_observation(name):
    task = teamenvs.load_task(name)
    states = np.random.default_rng(1).permutation(teamenvs.tabulate(task).states)[:600]
    pictures = {}
    for state, obs in zip(states, task.observations(states)[0], strict=True):
        picture = task.scene(state, 0).figures, task.describe(state, 0)
        assert pictures.setdefault(obs[0].tobytes(), picture) == picture
    assert len(pictures) < len(states)


def test_masks_hide_the_exits_that_do_not_exist():
    task = teamenvs.load_task("flood")
    state = state_of(task, "police_station", "campsite", *["open"] * 4)
    assert task.observations(state[None])[1][0].tolist() == [[1, 1, 1, 0, 1, 1], [1, 0, 0, 0, 1, 1]]
