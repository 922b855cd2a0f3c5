"""Where a coach in training tries its advice on a team."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from coach.advising.evaluation import Evaluation, evaluate
from coach.advising.strategies import Strategy
from coach.advising.wrapper import CoachWrapper
from coach.model import Model
from teamenvs import ExternalTask, InputError, Task, Team
from teamenvs.data.sharing import batch_for
from teamenvs.teams import AllSeeingTeam, all_teams

Play = Callable[..., Evaluation]  # (model, strategy, episodes, seed, **limits)


@contextmanager
def arena(
    task: Task | ExternalTask, team: Team, advance: Callable[[int], object] | None, **options: Any
) -> Iterator[Play]:
    """The `options` are the wrapper's. Somebody else's env is made once; a team that has an env plays in it."""
    home = next((each.bare_env for each in all_teams(team) if isinstance(each, AllSeeingTeam)), None)
    if home is not None and home.world.max_cycles != task.horizon:
        raise InputError(f"the team's env must have the task's horizon, {task.horizon}, as its max_cycles")
    with task.opened() if isinstance(task, ExternalTask) else nullcontext(home) as own:

        def play(model: Model, strategy: Strategy, size: int, seed: int, **limits: Any) -> Evaluation:
            env = batch_for(task, size) if own is None and isinstance(task, Task) else own
            return evaluate(CoachWrapper(env, model, strategy, **options, **limits), team, size, seed, advance)

        yield play


def rounds(episodes: int, most: int) -> list[int]:
    """Cut a number of episodes into even parts."""
    return [len(part) for part in np.array_split(np.arange(episodes), -(-episodes // most))]


def episodes_at_once(task: Task | ExternalTask) -> int:
    """As many as surely fit in 100 MB."""
    size = task.state_size if isinstance(task, ExternalTask) else len(task.fields)
    return max(int(100e6 / (task.horizon * (4 * size + 8 * task.num_agents * len(task.actions)))), 1)


def new_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def deaf_team_error(kind: str, key: str) -> InputError:
    return InputError(
        f"the team does not follow advice about {kind}, so there is nothing to learn. "
        f"Wrap it in agents.heeding(team, task), or have it read infos[agent][{key!r}]"
    )
