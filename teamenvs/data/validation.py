"""Replaying recorded rows against a task's rules."""

import numpy as np

from teamenvs.data.episodes import Episodes
from teamenvs.task import Features, Outcomes, Task, with_rules
from teamenvs.task.rules import GeneratedTask, RuleBreach

REWARD = "task_reward"  # The column of rewards, which the rules of a custom task may leave to chance.
_CHUNK, _MAPS_CHUNK = 1 << 16, 1 << 10


def replay(episodes: Episodes, max_cycles: int | None, stated_rewards: np.ndarray) -> np.ndarray:
    """Return each row's reward [R], or raise a `RuleBreach`.

    `stated_rewards[R]`, which may be NaN, are read only where outcomes that pay differently share a successor.
    """
    task = with_rules(episodes.task, "checking episodes")
    _check_starts(task, episodes)
    if max_cycles and len(late := np.flatnonzero(episodes.lengths > max_cycles)):
        row = episodes.offsets[late[0]] + max_cycles + 1
        raise RuleBreach(
            row, "step", f"{task.name} ends after {max_cycles} steps; max_cycles (--max-cycles) allows more"
        )

    rewards, action_rows = np.zeros(len(episodes.states)), episodes.action_rows
    for start in range(0, len(action_rows), _CHUNK):
        rows = action_rows[start : start + _CHUNK]
        outcomes, after = task.outcomes(episodes.states[rows], episodes.actions[rows]), episodes.states[rows + 1]
        matches = (outcomes.successors == after[:, None]).all(axis=2) & (outcomes.chances > 0)
        if not task.is_trusted:
            matches = _with_stated_rewards(rows, matches, outcomes.rewards, stated_rewards[rows])
        happened = np.arange(len(rows)), matches.argmax(axis=1)
        is_forbidden = ~matches[happened]
        plays_on = outcomes.finished[happened] & (episodes.actions[rows + 1, 0] >= 0)
        if len(faults := np.flatnonzero(is_forbidden | plays_on)):
            fault = faults[0]
            if is_forbidden[fault]:
                raise _forbidden_move(episodes, rows[fault], outcomes, fault)
            raise RuleBreach(rows[fault] + 1, None, "the task is finished here, so the episode must end")
        rewards[rows] = outcomes.rewards[happened]
    return rewards


def _with_stated_rewards(rows: np.ndarray, matches: np.ndarray, rewards: np.ndarray, stated: np.ndarray) -> np.ndarray:
    """Where the outcomes that `matches[N, O]` marks pay differently, keep those that pay what was stated."""
    is_open = rewards.min(1, where=matches, initial=np.inf) < rewards.max(1, where=matches, initial=-np.inf)
    agrees = matches & np.isclose(rewards, stated[:, None], rtol=1e-12)
    if len(faults := np.flatnonzero(is_open & ~agrees.any(axis=1))):
        possible = " or ".join(map(str, np.unique(rewards[faults[0]][matches[faults[0]]])))
        raise RuleBreach(rows[faults[0]], None, f"the rules let this step pay {possible}, so {REWARD} must say which")
    return np.where(is_open[:, None], agrees, matches)


def _check_starts(task: Task, episodes: Episodes) -> None:
    if isinstance(task, GeneratedTask):  # The episodes carry their maps, which may be any.
        for start in range(0, len(episodes), _MAPS_CHUNK):
            rows = episodes.offsets[:-1][start : start + _MAPS_CHUNK]
            if fault := task.start_fault(episodes.states[rows]):
                raise RuleBreach(rows[fault.row], fault.field, f"{task.name} does not start like this: {fault}")
        return
    starts, chances = task.starts()
    starts = np.asarray(starts)[np.asarray(chances) > 0]
    legal = set(map(tuple, starts.tolist()))
    for row, state in zip(episodes.offsets[:-1], episodes.states[episodes.offsets[:-1]].tolist(), strict=True):
        if tuple(state) not in legal:
            field, difference = _nearest(task, starts, np.array(state))
            raise RuleBreach(row, field, f"{task.name} does not start like this: {difference}")


def _forbidden_move(episodes: Episodes, row: int, outcomes: Outcomes, index: int) -> RuleBreach:
    task = episodes.task
    possible = outcomes.successors[index][outcomes.chances[index] > 0]
    field, difference = _nearest(task, possible, episodes.states[row + 1])
    actions = ", ".join(task.actions[action] for action in episodes.actions[row])
    return RuleBreach(row + 1, field, f"the rules forbid this after the step before ({actions}): {difference}")


def _nearest(task: Features, possible: np.ndarray, found: np.ndarray) -> tuple[str, str]:
    """Name the first field in which `found[F]` differs from the nearest of `possible[M, F]`, and how."""
    expected = possible[(possible != found).sum(axis=1).argmin()]
    index = int(np.argmax(expected != found))
    field, values = list(task.fields.items())[index]
    return field, f"expected {values[expected[index]]!r}, found {values[found[index]]!r}"
