"""Running the benchmark, and keeping each finished cell."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from coach.advising.strategies import make_settings
from coach.experiments.cells import Cell, Score, score_cells
from coach.experiments.entrants import BRIEFING, CENTRALIZED, DEFAULT_COACHES, NOBODY, Entrant, search_in
from coach.experiments.scenarios import SCENARIOS, Scenario
from coach.experiments.workers import run_all
from teamenvs import InputError, load_task
from teamenvs._core.errors import check_count
from teamenvs._core.files import PathLike, check_writable, replacing
from teamenvs.data.spreadsheets import quote
from teamenvs.tabular import check_size

if TYPE_CHECKING:
    import pandas as pd


def run_benchmark(
    folder: PathLike,
    scenarios: Iterable[Scenario] = SCENARIOS.values(),
    coaches: Sequence[str] = DEFAULT_COACHES,
    *,
    seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> "pd.DataFrame":
    """Score the coaches and the baselines. Write `results.csv`, with a row for each cell, and return it.

    Cells are saved in `folder/cells` as they end, under a hash of all that they depend on, and are not run again.
    `progress` is told how many cells are done, and of how many.
    """
    search_in(os.getcwd())
    cells = _list_cells(list(scenarios), coaches, check_count("seed", seed, least=0))
    store = Path(folder) / "cells"
    store.mkdir(parents=True, exist_ok=True)
    check_writable(Path(folder) / "results.csv")

    scores = {cell.key: score for cell in cells if (score := _saved(store, cell))}
    # Cells come in the order of their tasks, whose tables and plans a process keeps for a while.
    by_model: dict[str, list[Cell]] = {}
    for cell in cells:
        if cell.key not in scores:
            by_model.setdefault(cell.model_key, []).append(cell)
    groups = list(by_model.values())
    if progress:
        progress(len(scores), len(cells))
    with closing(run_all(partial(score_cells, os.getcwd()), groups, jobs, scheduler)) as finished:
        for index, new_scores in finished:
            for cell, score in zip(groups[index], new_scores, strict=True):
                with replacing(store / f"{cell.key}.json") as draft:
                    draft.write_text(json.dumps(score._asdict()))
                scores[cell.key] = score
            if progress:
                progress(len(scores), len(cells))

    results = _tabulate(cells, [scores[cell.key] for cell in cells])
    with replacing(Path(folder) / "results.csv") as draft:
        quoted = {column: results[column].map(quote) for column in ("scenario", "task", "note")}
        results.assign(**quoted).to_csv(draft, index=False, float_format="%.10g", lineterminator="\n")
    return results


def _list_cells(scenarios: list[Scenario], coaches: Sequence[str], seed: int) -> list[Cell]:
    names = [scenario.name for scenario in scenarios]
    if not names or len(set(names)) < len(names):
        raise InputError(f"the benchmark needs at least one scenario, each with its own name, not {names}")
    others = (name for name in dict.fromkeys(coaches) if name not in (NOBODY, BRIEFING, CENTRALIZED))
    entrants = [Entrant.parse(name) for name in (NOBODY, BRIEFING, *others, CENTRALIZED)]
    return [
        Cell(scenario, layout, entrant, entrant.digest(), training_set, seed)
        for scenario, layout in zip(scenarios, map(_checked_layout, scenarios), strict=True)
        for entrant in entrants
        for training_set in scenario.seeds
    ]


def _checked_layout(scenario: Scenario) -> str:
    """Refuse a bad scenario before any work, and return the text of its layout."""
    try:
        task = load_task(scenario.task)
        if not task.layout:
            raise InputError("its task must be a built-in name or a layout file")
        check_size(task)
        make_settings(
            task, "none", scenario.cost, scenario.p_accept, first_step=scenario.first_step, advisable=scenario.advisable
        )
        for members in scenario.coached, scenario.training.members:
            members.team(task)
        check_count("episodes", scenario.episodes)
        if not 0 < len({check_count("a seed", seed, least=0) for seed in scenario.seeds}) == len(scenario.seeds):
            raise InputError(f"it needs at least one seed, and none twice, not {scenario.seeds}")
    except InputError as error:
        raise type(error)(f"scenario {scenario.name}: {error}") from error
    return task.layout


def _saved(store: Path, cell: Cell) -> Score | None:
    try:
        return Score(**json.loads((store / f"{cell.key}.json").read_bytes()))
    except (FileNotFoundError, TypeError, ValueError):  # A damaged cell is run again.
        return None


def _tabulate(cells: list[Cell], scores: list[Score]) -> "pd.DataFrame":
    import pandas as pd

    rows = [
        {
            "scenario": cell.scenario.name,
            "version": cell.scenario.version,
            "task": cell.task.name,
            "coach": cell.entrant.name,
            "seed": cell.seed,
            "training_set": cell.training_set,
            "episodes": cell.scenario.episodes,
            **score._asdict(),
        }
        for cell, score in zip(cells, scores, strict=True)
    ]
    return pd.DataFrame(rows).astype(dict.fromkeys(("reward", "interventions", "objective", "delta"), float))
