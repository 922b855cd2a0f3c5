"""Running the benchmark, and keeping each finished cell."""

import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from coach.advising.settings import make_settings
from coach.advising.strategies import untrained_strategy
from coach.experiments.cells import Cell, Score, score_cells
from coach.experiments.entrants import Coach, has_table, list_entrants
from coach.experiments.scenarios import SCENARIOS, Members, Partners, Scenario, Training, make_team, select, terms_of
from coach.experiments.sources import our_digest, search_in
from coach.experiments.workers import run_all
from coach.values.interface import LIMITS
from teamenvs import InputError, Task, load_task, make_vec
from teamenvs.common.errors import check_choice, check_count, check_number
from teamenvs.common.files import PathLike, check_writable, replacing
from teamenvs.common.threads import is_built_in
from teamenvs.data.spreadsheets import quote
from teamenvs.tabular import check_size
from teamenvs.task.fingerprint import digest
from teamenvs.teams import check_team

_SCRIPTED = (Members, Partners)  # Teams that are plain data.


def run_benchmark(
    folder: PathLike,
    scenarios: Iterable[Scenario | str] = SCENARIOS.values(),
    coaches: Iterable[Coach] | Mapping[str, Coach] | None = None,
    *,
    seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    reuse_own: bool = False,
    progress: Callable[[int, int], object] | None = None,
) -> pd.DataFrame:
    """Score coaches and the baselines in scenarios, and write `results.csv`.

    A cell is one coach, in one scenario, with one training set. Each is saved in `folder/cells` as it ends, under a
    hash of its settings and of teamcoach's code, and is not run again. But no hash can show that your own coach, team
    or task is unchanged, with its weights and the files that it reads. So their cells are scored afresh in each run.

    Args:
        folder: where results go, and where a run resumes from.
        scenarios: `Scenario`s, or names of the built-in ones, as `teamcoach bench --scenario` takes them.
        coaches: a list, or a dict that names each row. A coach is `"LEARNER+STRATEGY"`; a strategy
            `(model, settings) -> decide`, which gets the last built-in learner before it in the list, or else the
            task's default; a learner `episodes -> Model`, which gets the default strategy; or a pair
            `(learner, strategy)` of names or functions. Functions may come from a notebook. None is the task's default
            coach and, where there is a table, `pooled+value` and `btil+value`.
        seed: with a scenario's `seeds`, decides every episode.
        jobs: how many local processes to use. With more than one, a script needs `if __name__ == "__main__":`.
        scheduler: the address of a Dask scheduler to use instead.
        reuse_own: resume the cells of your own coaches, teams and tasks too: you vouch that they have not changed.
        progress: is called with how many cells are done, and of how many.

    Returns:
        A row for each cell: `scenario`, `version`, `task`, `coach`, `seed`, `training_set` and `episodes`; the mean
        `reward`, `interventions` and `objective`; the `delta` used; and a `note` if the coach could not enter.

    Raises:
        InputError: for a scenario or a coach that cannot be used, before any work; or if a user's coach fails.
        OSError: if a worker dies, the scheduler cannot be reached, or the folder cannot be written.
    """
    search_in(os.getcwd())
    seed = check_count("seed", seed, least=0)
    coaches = list(coaches) if isinstance(coaches, Iterator) else coaches  # Each scenario reads them.
    cells = [cell for scenario in _list_scenarios(scenarios) for cell in _list_cells(scenario, coaches, seed)]
    store = Path(folder) / "cells"
    store.mkdir(parents=True, exist_ok=True)
    check_writable(Path(folder) / "results.csv")

    for cell in cells:
        if cell.is_own and not reuse_own:  # Or a run that is stopped and resumed would mix old scores with new.
            (store / f"{cell.key}.json").unlink(missing_ok=True)
    scores = {cell.key: score for cell in cells if (score := _saved(store, cell) or _too_big(cell))}
    # Cells come in the order of their tasks, whose tables and plans a process keeps for a while.
    by_model: dict[tuple[Any, ...], list[Cell]] = {}
    for cell in cells:
        if cell.key not in scores:
            by_model.setdefault(_model_key(cell), []).append(cell)
    groups = list(by_model.values())
    if progress:
        progress(sum(cell.key in scores for cell in cells), len(cells))
    with closing(run_all(score_cells, groups, jobs, scheduler)) as finished:
        for index, new_scores in finished:
            for cell, score in zip(groups[index], new_scores, strict=True):
                with replacing(store / f"{cell.key}.json") as draft:
                    draft.write_text(json.dumps(score._asdict() | {"checksum": digest(score)}), encoding="utf-8")
                scores[cell.key] = score
            if progress:
                progress(sum(cell.key in scores for cell in cells), len(cells))

    results = _tabulate(cells, scores)
    with replacing(Path(folder) / "results.csv") as draft:
        quoted = {column: results[column].map(quote) for column in ("scenario", "task", "coach", "note")}
        results.assign(**quoted).to_csv(draft, index=False, float_format="%.10g", lineterminator="\n")
    return results


def _list_scenarios(given: Iterable[Scenario | str]) -> list[Scenario]:
    scenarios = []
    for each in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        if not isinstance(each, Scenario | str):
            raise InputError(f"expected a Scenario or the name of one, not {each!r}")
        scenarios += select([each]) if isinstance(each, str) else [each]
    names = [scenario.name for scenario in scenarios]
    if not names or len(set(names)) < len(names) or not all(isinstance(name, str) for name in names):
        raise InputError(f"the benchmark needs at least one scenario, each with its own name, not {names}")
    return scenarios


def _list_cells(scenario: Scenario, coaches: Any, seed: int) -> list[Cell]:
    try:
        task = _checked_task(scenario)
    except InputError as error:
        raise type(error)(f"scenario {scenario.name}: {error}") from error
    teams = scenario.training.members, scenario.coached
    is_scripted = all(type(team) in _SCRIPTED for team in teams)
    is_own = not (is_scripted and is_built_in(task) and is_built_in(scenario.limits.get("sensor") or task))
    trainers, coached = (team if type(team) in _SCRIPTED else type(team) for team in teams)
    described = {"task": _world(task), "training": vars(scenario.training) | {"members": trainers}, "coached": coached}
    settings = digest((our_digest(), vars(scenario) | described | {"seeds": ()}))
    cells = []
    for entrant in list_entrants(coaches, task):
        names = [part if isinstance(part, str) else None for part in entrant]
        for each in scenario.seeds:
            key = digest((settings, names, each, seed))
            cells.append(Cell(scenario, task, entrant, each, seed, key, is_own or not entrant.is_built_in))
    return cells


def _world(task: Task) -> str:
    """The layout also holds how the scripted members behave, which the fingerprint leaves out."""
    return digest((task.fingerprint(with_horizon=True), task.layout, task.advice_cost, task.default_deltas))


def _model_key(cell: Cell) -> tuple[Any, ...]:
    """Cells with the same one share a fitted model."""
    training, learner = cell.scenario.training, cell.entrant.learner
    team = digest(training.members) if type(training.members) in _SCRIPTED else id(training.members)
    world = _world(cell.task) if is_built_in(cell.task) else id(cell.task)
    learner_key = id(learner) if callable(learner) else learner
    return world, team, training.episodes, training.labelled, learner_key, cell.training_set


def _checked_task(scenario: Scenario) -> Task:
    """Refuse a bad scenario before any work, and return its task."""
    task = load_task(scenario.task)
    if untrained_strategy(task) == "hedge":
        check_size(task)
    for name in scenario.limits:
        check_choice("limit", name, LIMITS)
    make_settings(task, "none", p_accept=scenario.p_accept, **terms_of(scenario))
    if not isinstance(scenario.training, Training):
        raise InputError(f"training must be a Training, such as Training(team), not {scenario.training!r}")
    for members in scenario.coached, scenario.training.members:
        check_team(make_team(members, task), make_vec(task, 1).world)
    check_count("episodes", scenario.episodes)
    check_count("the training's episodes", scenario.training.episodes)
    check_number("labelled", scenario.training.labelled, 0, 1)
    seeds = list(scenario.seeds) if isinstance(scenario.seeds, Collection) else []
    if not 0 < len({check_count("a seed", seed, least=0) for seed in seeds}) == len(seeds):
        raise InputError(f"it needs a list of at least one seed, and none twice, not {scenario.seeds}")
    return task


def _too_big(cell: Cell) -> Score | None:
    """It is not saved, as the memory limit may change."""
    if cell.entrant.strategy in ("hedge", "plan", "value") and not has_table(cell.task):
        return Score(note=f"{cell.entrant.strategy} needs a table, and this task's is too large")
    return None


def _saved(store: Path, cell: Cell) -> Score | None:
    """A damaged cell is run again. So is a user's that could not enter, as the memory limit may have changed."""
    with suppress(FileNotFoundError, KeyError, TypeError, ValueError):
        entries = json.loads((store / f"{cell.key}.json").read_bytes())
        score = Score(*(entries[name] for name in Score._fields))
        if digest(score) == entries["checksum"] and not (score.note and cell.is_own):
            return score
    return None


def _tabulate(cells: list[Cell], scores: dict[str, Score]) -> pd.DataFrame:
    rows = [
        {
            "scenario": cell.scenario.name,
            "version": cell.scenario.version,
            "task": cell.task.name,
            "coach": cell.entrant.name,
            "seed": cell.seed,
            "training_set": cell.training_set,
            "episodes": cell.scenario.episodes,
            **scores[cell.key]._asdict(),
        }
        for cell in cells
    ]
    return pd.DataFrame(rows).astype(dict.fromkeys(("reward", "interventions", "objective", "delta"), float))
