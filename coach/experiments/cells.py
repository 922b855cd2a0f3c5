"""The benchmark's unit of work. A cell is one coach, in one scenario, with one training set."""

import hashlib
import traceback
from dataclasses import replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

import agents
from coach import CoachWrapper, Model, evaluate, fit
from coach.experiments.entrants import CENTRALIZED, Entrant, resolve, search_in
from coach.experiments.scenarios import Scenario
from coach.experiments.tuning import delta_ladder, merit
from teamenvs import Episodes, InputError, Task, UnsupportedError, make_vec, record
from teamenvs.catalog import parse_layout
from teamenvs.data.recording import batch_size

_TUNING_SHARE = 0.25  # Episodes for each delta, as a share of those scored.


class Use(IntEnum):
    """No episode serves two of these."""

    TRAINING = 0
    TUNING = 1
    SCORING = 2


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
    layout: str
    entrant: Entrant
    code: str  # The entrant's digest.
    training_set: int  # One of the scenario's seeds.
    seed: int  # The run's.

    @property
    def key(self) -> str:
        alone = self._replace(scenario=replace(self.scenario, seeds=()))
        return hashlib.sha256(repr(alone).encode()).hexdigest()[:32]

    @property
    def model_key(self) -> str:
        """Cells with the same one share a fitted model."""
        training = self.scenario.training if self.entrant.learner else None
        return repr((self.layout, training, self.entrant.learner, self.training_set, self.seed))

    @property
    def task(self) -> Task:
        return parse_layout(self.layout)

    def seed_for(self, use: Use) -> int:
        """The same for every coach and scenario, so that all meet the same luck."""
        return int(np.random.SeedSequence([self.seed, self.training_set, use]).generate_state(1, np.uint64)[0])


def score_cells(folder: str, cells: list[Cell]) -> list[Score]:
    """Score cells that share a model. `folder` is where users' modules may be."""
    search_in(folder)
    for cell in cells:
        if Entrant.parse(cell.entrant.name).digest() != cell.code:
            raise InputError(
                f"a worker runs other code for {cell.entrant.name} than this command does: teamcoach or the coach's "
                "module was changed. Restart the workers, with the same version on each"
            )
    cell = cells[0]
    if cell.entrant.learner is None:
        return [_score_uncoached(cell) for cell in cells]
    try:
        episodes = _training_episodes(cell)
        model = _learn(cell.entrant.learner, episodes)
        scores = []
        for cell in cells:
            scores.append(_score_coached(cell, model, episodes))
        return scores
    except UnsupportedError as error:
        return [Score(note=str(error))] * len(cells)
    except Exception as error:
        if not cell.entrant.own_parts:
            raise
        raise InputError(f"{cell.entrant.name} failed in {cell.scenario.name}: {_explain(error)}") from error


def _training_episodes(cell: Cell) -> Episodes:
    training = cell.scenario.training
    team = training.members.team(cell.task)
    return record(cell.task, team, training.episodes, cell.seed_for(Use.TRAINING), training.labelled)


def _learn(learner: str, episodes: Episodes) -> Model:
    if learner == "btil" and not episodes.labelled.any():
        raise UnsupportedError("btil needs labels")
    return fit(episodes, resolve(learner))


def _score_uncoached(cell: Cell) -> Score:
    scenario = cell.scenario
    env = make_vec(cell.task, batch_size(cell.task, scenario.episodes))
    team = agents.CentralizedTeam(env) if cell.entrant.name == CENTRALIZED else scenario.coached.team(cell.task)
    return _means(evaluate(env, team, scenario.episodes, cell.seed_for(Use.SCORING)).summary())


def _score_coached(cell: Cell, model: Model, training: Episodes) -> Score:
    scenario, strategy = cell.scenario, cell.entrant.strategy

    def play(delta: float | None, use: Use) -> dict[str, float]:
        is_scored = use == Use.SCORING
        episodes = scenario.episodes if is_scored else max(int(scenario.episodes * _TUNING_SHARE), 1)
        members = scenario.coached if is_scored else scenario.training.members
        env = CoachWrapper(
            make_vec(cell.task, batch_size(cell.task, episodes)), model, resolve(strategy), delta=delta,
            cost=scenario.cost, p_accept=scenario.p_accept, first_step=scenario.first_step,
            advisable=scenario.advisable,
        )  # fmt: skip
        summary = evaluate(env, members.team(cell.task, scenario.p_accept), episodes, cell.seed_for(use)).summary()
        return summary | ({"delta": env.settings.delta} if strategy in ("value", "plan") else {})

    try:
        delta = None
        if strategy == "value":
            delta = max(delta_ladder(training.returns), key=lambda delta: merit(play(delta, Use.TUNING)))
        return _means(play(delta, Use.SCORING))
    except UnsupportedError as error:
        return Score(note=str(error))


def _means(summary: dict[str, Any]) -> Score:
    return Score(summary["reward"], summary["interventions"], summary["objective"], summary.get("delta"))


def _explain(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({place.filename}, line {place.lineno})"
