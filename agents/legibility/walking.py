"""Policies of the gridworld: the two yardsticks, playing one, and showing one."""

import numpy as np
from numpy.typing import ArrayLike
from PIL.Image import Image

from agents.legibility.function import Legibility
from agents.legibility.process import first_best, process_of
from agents.legibility.steps import step_values
from teamenvs import Team, policy_team
from teamenvs.common.errors import check_count
from teamenvs.drawing.raster import paint
from teamenvs.families.legibility import render
from teamenvs.families.legibility.layouts import GridLike, LegibilityLike, cell_values, gridworld
from teamenvs.families.legibility.rules import COLUMN, FORWARD, LEFT, RIGHT


def expert_policy(task: GridLike) -> np.ndarray:
    """Return the paper's policy [S] for the gridworld `task`.

    It goes toward the nearer side (left from the middle), and forward where that is blocked.
    """
    grid = gridworld(task).grid
    cells = np.arange(len(grid.cells))
    sideways = np.where(grid.cells[:, COLUMN] <= (grid.width - 1) // 2, LEFT, RIGHT)
    return np.where(grid.cells[cells, sideways] == cells, FORWARD, sideways)


def shortest_path_policy(task: GridLike) -> np.ndarray:
    """Return the policy [S] with the fewest expected steps to any goal of the gridworld `task`."""
    return first_best(step_values(gridworld(task)))


def walker(task: GridLike, policy: ArrayLike) -> Team:
    """Return a team of one that plays `policy[S]` in the gridworld `task`, and goes forward where that is -1."""
    world = gridworld(task)
    actions = process_of(world).complete(policy)
    return policy_team(lambda obs: actions[world.cells_seen(obs)], batched=True)


def arrows(task: GridLike, policy: ArrayLike) -> str:
    """Return the map of the gridworld `task` as text, with `^`, `<` or `>` wherever `policy[S]` is known."""
    world = gridworld(task)
    return render.policy_text(world.grid, process_of(world).check_policy(policy))


def draw(
    task: GridLike,
    legibility: Legibility | LegibilityLike | None = None,
    policy: ArrayLike | None = None,
    size: int | None = None,
) -> Image:
    """Return the map as a Pillow image.

    Args:
        task: a gridworld, its name or layout file, or the side of a square one.
        legibility: drawn as a heat map.
        policy: an action for each state [S], drawn as arrows.
        size: in pixels.
    """
    world = gridworld(task)
    if isinstance(legibility, Legibility):
        legibility = legibility.values
    values = None if legibility is None else cell_values(world.grid, legibility)
    actions = None if policy is None else process_of(world).check_policy(policy)
    return paint(render.chart(world.grid, values, actions), None if size is None else check_count("size", size))
