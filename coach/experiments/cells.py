"""The benchmark's unit of work. A cell is one coach, in one scenario, with one training set."""

import traceback
from typing import Any, NamedTuple

import numpy as np

import agents
from coach import CoachWrapper, Model, evaluate, fit
from coach.experiments.entrants import CENTRALIZED, FLAWLESS, Entrant
from coach.experiments.scenarios import Members, Scenario, make_team, terms_of
from coach.experiments.tuning import delta_ladder, merit
from teamenvs import Episodes, InputError, Task, TooBigError, UnsupportedError, record
from teamenvs.data.sharing import batch_for

_TUNING_SHARE = 0.25  # Episodes for each delta, as a share of those scored.
_FLAWLESS, _FLAWLESS_EPISODES = Members(temperature=0.01), 100
TRAINING, TUNING, SCORING = range(3)  # The uses of episodes. None serves two.


class Score(NamedTuple):
    """Means over a cell's episodes. A coach that cannot enter the scenario has only a `note`."""

    reward: float | None = None
    interventions: float | None = None
    objective: float | None = None
    delta: float | None = None
    note: str = ""


class Cell(NamedTuple):
    """Holds everything that its score depends on."""

    scenario: Scenario
    task: Task
    entrant: Entrant
    training_set: int  # One of the scenario's seeds.
    seed: int  # The run's.
    key: str  # The name of its file.
    is_own: bool  # Whether a user's code or objects take part. Its key knows those only by name.

    def seed_for(self, use: int) -> int:
        """The same for every coach and scenario, so that all meet the same luck."""
        return int(np.random.SeedSequence([self.seed, self.training_set, use]).generate_state(1, np.uint64)[0])


def score_cells(cells: list[Cell]) -> list[Score]:
    """Score cells that share a model."""
    cell, training = cells[0], cells[0].scenario.training
    if cell.entrant.learner is None:
        return [_score_baseline(cell) for cell in cells]
    try:
        team = make_team(training.members, cell.task)
        episodes = record(cell.task, team, training.episodes, cell.seed_for(TRAINING), training.labelled)
        if cell.entrant.learner == "btil" and not episodes.labelled.any():
            raise UnsupportedError("btil needs labels")
        model = fit(episodes, cell.entrant.learner)
        scores = []
        for cell in cells:
            scores.append(_score_coached(cell, model, episodes))
        return scores
    except (UnsupportedError, TooBigError) as error:
        return [_absent(cell, error) for cell in cells]
    except Exception as error:
        if cell.entrant.is_built_in:
            raise
        raise InputError(f"{cell.entrant.name} failed in {cell.scenario.name}: {_explain(error)}") from error


def _score_baseline(cell: Cell) -> Score:
    """Score the uncoached team, or one of the references."""
    task, episodes, seed = cell.task, cell.scenario.episodes, cell.seed_for(SCORING)
    env, name = batch_for(task, episodes), cell.entrant.name
    if name != FLAWLESS:
        team = agents.CentralizedTeam(env) if name == CENTRALIZED else make_team(cell.scenario.coached, task)
        return _means(evaluate(env, team, episodes, seed).summary())
    # Members who never stray from the shortest way are told the schedule at every step, for nothing.
    team = _FLAWLESS.team(task)
    model = fit(record(task, team, _FLAWLESS_EPISODES, cell.seed_for(TRAINING)))
    reward = evaluate(CoachWrapper(env, model, "always", p_accept=1.0), team, episodes, seed).summary()["reward"]
    return Score(reward, 0.0, reward)


def _score_coached(cell: Cell, model: Model, training: Episodes) -> Score:
    scenario, strategy, terms = cell.scenario, cell.entrant.strategy, terms_of(cell.scenario)

    def play(delta: float | None, use: int) -> dict[str, Any]:
        is_scored = use == SCORING
        episodes = scenario.episodes if is_scored else max(int(scenario.episodes * _TUNING_SHARE), 1)
        members = scenario.coached if is_scored else scenario.training.members
        batch = batch_for(cell.task, episodes)
        env = CoachWrapper(batch, model, strategy, delta=delta, p_accept=scenario.acceptance(members), **terms)
        team = make_team(members, cell.task, scenario.p_accept)
        used = env.settings.delta if strategy in ("value", "hedge", "plan", "search", "fitted") else None
        return evaluate(env, team, episodes, cell.seed_for(use)).summary() | {"delta": used}

    try:
        delta = None
        if strategy == "value":
            delta = max(delta_ladder(training.returns), key=lambda delta: merit(play(delta, TUNING)))
        return _means(play(delta, SCORING))
    except (UnsupportedError, TooBigError) as error:
        return _absent(cell, error)


def _absent(cell: Cell, error: InputError) -> Score:
    if isinstance(error, TooBigError) and cell.entrant.is_built_in:  # Its score would outlive a change of the limit.
        raise error
    return Score(note=str(error) or "unsupported")


def _means(summary: dict[str, Any]) -> Score:
    return Score(summary["reward"], summary["interventions"], summary["objective"], summary.get("delta"))


def _explain(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({place.filename}, line {place.lineno})"
