"""Plots of what a model has learned, of what its filter believes, and of what it advised."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

import coach
from coach.experiments.plots import new_figure
from coach.learning.acceptance import PAccept
from coach.learning.behaviour import checked_policy, playable
from teamenvs import Episodes, InputError, Task, UnsupportedError, tabulate
from teamenvs.common.errors import check_count
from teamenvs.data.episodes import check_one_episode
from teamenvs.drawing.scene import INK, VERMILION, YELLOW
from teamenvs.tabular import is_small
from teamenvs.task import NONE, with_rules

_MOST_COLUMNS = 4


def plot_beliefs(model: coach.Model, episode: Episodes, p_accept: PAccept = None) -> Any:
    """Plot the filter's belief about each member over time, with the true intents and the advice.

    It needs the `plot` extra.

    Args:
        model: of the episode's task.
        episode: one episode, such as `episodes[0]`.
        p_accept: as for `coach.infer`.

    Returns:
        A Matplotlib figure with a panel for each member: intents down, and steps across.
    """
    check_one_episode("plot_beliefs", episode)
    task, beliefs = episode.task, coach.infer(model, episode, p_accept).beliefs_before_advice[:-1]
    columns = math.ceil(task.num_agents / 4)
    rows = math.ceil(task.num_agents / columns)
    figure = new_figure(3 + 4 * columns, 1 + rows * (0.6 + 0.2 * len(task.intents)))
    for member, name in enumerate(task.agent_names):
        axes = figure.add_subplot(rows, columns, member + 1)
        image = axes.imshow(beliefs[:, member].T, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
        _mark(axes, task.intents, {"advice": episode.advice[:, member], "true intent": episode.intents[:, member]})
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.set_title(name, fontsize=10, parse_math=False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    figure.colorbar(image, ax=figure.axes, label="belief, before advice", shrink=min(2 / rows, 1))
    figure.supxlabel("Step", fontsize=10)
    return figure


def plot_actions(episode: Episodes) -> Any:
    """Plot what each member did over time, which actions the coach advised, and the reward so far.

    It needs the `plot` extra.

    Args:
        episode: one episode with discrete actions, such as `episodes[0]`, of any task.

    Returns:
        A Matplotlib figure with a panel for each member, actions down and steps across, and one for the reward.
    """
    check_one_episode("plot_actions", episode)
    if episode.actions.ndim != 2:
        raise InputError("plot_actions draws discrete actions, and these are continuous")
    task = episode.task
    figure = new_figure(8, 2 + task.num_agents * (0.6 + 0.17 * len(task.actions)))
    *panels, last = figure.subplots(task.num_agents + 1, sharex=True)
    for member, (axes, name) in enumerate(zip(panels, task.agent_names, strict=True)):
        _mark(axes, task.actions, {"advised": episode.advised_actions[:, member], "played": episode.actions[:, member]})
        axes.set_ylim(len(task.actions) - 0.5, -0.5)
        axes.set_title(name, fontsize=10, parse_math=False)
    last.step(range(len(episode.rewards)), episode.rewards.cumsum(), where="post", color=INK)
    last.set(xlabel="Step", ylabel="Reward so far")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    return figure


def plot_policy(model: coach.Model, member: int = 0, state: np.ndarray | None = None) -> Any:
    """Plot on the map what a member would do from each cell, under each intent.

    An arrow's length is the probability of that move, and a ring's area that of staying in place, as when lifting or
    rescuing. It needs the `plot` extra.

    Args:
        model: of a task that has a map.
        member: whose policy to draw.
        state: all [F] but the member's own cell is as here. By default it is the start.

    Returns:
        A Matplotlib figure with a panel for each intent.

    Raises:
        UnsupportedError: if the task has no map, or no field `pos_MEMBER` for the member's cell.
    """
    from teamenvs.drawing.raster import paint

    task = with_rules(model.task, "plot_policy")
    check_count("member", member, 0, task.num_agents - 1)
    state = task.checked_states(task.starts()[0][:1] if state is None else [state])[0]
    states = _everywhere(task, member, state)
    spots, moves = _moves(task, member, states)
    policy = playable(checked_policy(model, states), task.observations(states)[1])[:, member]
    stays, scene = ~moves.any(axis=2), task.scene(state)
    board = np.asarray(paint(scene))

    columns = min(len(task.intents), _MOST_COLUMNS)
    rows = math.ceil(len(task.intents) / columns)
    figure = new_figure(3.4 * columns, rows * (0.4 + 3.4 * scene.height / scene.width))
    for intent, name in enumerate(task.intents):
        axes, probs = figure.add_subplot(rows, columns, intent + 1), policy[:, intent]
        axes.imshow(board, extent=(0, scene.width, scene.height, 0), alpha=0.45)
        cell, action = np.nonzero(~stays & (probs > 0.05))
        arrows = 0.8 * probs[cell, action, None] * moves[cell, action]
        axes.quiver(*spots[cell].T, *arrows.T, angles="xy", scale_units="xy", scale=1, color=INK, width=0.008)
        axes.scatter(*spots.T, s=200 * (probs * stays).sum(axis=1), facecolors="none", edgecolors=VERMILION)
        axes.set_title(name, fontsize=10, parse_math=False)
        axes.set_axis_off()
    return figure


def _mark(axes: Any, names: Sequence[str], series: dict[str, np.ndarray]) -> None:
    """Mark a member's advice [R] and its own choices [R], given in that order by their labels, among `names`."""
    styles = {"marker": "D", "color": YELLOW, "edgecolors": INK, "s": 50}, {"color": VERMILION, "s": 9}
    for (label, choices), style in zip(series.items(), styles, strict=True):
        axes.scatter(steps := np.flatnonzero(choices != NONE), choices[steps], label=label, **style)
    axes.set_yticks(range(len(names)), names, fontsize=8, parse_math=False)


def _everywhere(task: Task, member: int, state: np.ndarray) -> np.ndarray:
    """Return the states [C, F] with the member on each cell. Whoever must move with it, as a carrier must, does."""
    names = list(task.fields)
    if f"pos_{member}" not in names or task.position(state, member) is None:
        raise UnsupportedError(f"the task {task.name!r} has no map to draw a policy on")
    own = names.index(f"pos_{member}")
    alone = np.tile(state, (task.field_sizes[own], 1))
    alone[:, own] = range(len(alone))
    if not is_small(task):
        return alone
    is_beside = [name.startswith("pos_") and value == state[own] for name, value in zip(names, state, strict=True)]
    together, table = np.where(is_beside, alone[:, [own]], alone), tabulate(task)
    states = np.where((table.index(alone) != NONE)[:, None], alone, together)
    return states[table.index(states) != NONE]


def _moves(task: Task, member: int, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where the member is drawn [C, 2], and where each action most likely moves it [C, K, 2]."""

    def spots(some: np.ndarray) -> np.ndarray:
        return np.array([task.position(state, member) for state in some])

    here, own, moves = spots(states), list(task.fields).index(f"pos_{member}"), []
    for action in range(len(task.actions)):
        actions = np.full((len(states), task.num_agents), action)
        outcomes = task.outcomes(states, actions)
        after = outcomes.successors[np.arange(len(states)), outcomes.chances.argmax(axis=1)]
        walks = after[:, own] != states[:, own]
        with suppress(UnsupportedError):  # A delivery sends the member back to its start, which is no step.
            is_on_target = (task.distances(states)[:, member] == 0).any(axis=1)
            walks &= ~(is_on_target & (task.completions(states, actions, after)[:, member] != NONE))
        moves.append((spots(after) - here) * walks[:, None])
    return here, np.stack(moves, axis=1)
