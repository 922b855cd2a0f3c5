"""Coaching other people's envs and learning from their data, with the defaults: means over three seeds.

Run: python benchmarks/outside.py [PART ...] [--seeds N]. Each part is saved as it ends. Times are CPU seconds.
It needs lbforaging, mpe2 and, for the data sets, ../shared/reference/outside.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from outside_data import DTIL, LABELLED, OVERCOOKED, OVERCOOKED_INTENTS, split
from results import save_results
from scipy.optimize import linear_sum_assignment

import coach
import teamenvs
from teamenvs import Episodes

sys.path.append(str(Path(__file__).parents[1] / "examples"))

RECORDED, TEST_SEED = 200, 100
Figures = dict[str, float]


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def coaching(task: Any, team: Any, rivals: dict[str, Any], budget: int, tests: int, seed: int) -> Figures:
    """Learn from unlabelled episodes, train, and play every strategy on the same seeds."""
    episodes, record_seconds = timed(teamenvs.record, task, team, RECORDED, seed, labelled=0)
    model, fit_seconds = timed(coach.fit, episodes)
    model, train_seconds = timed(coach.train, model, team, budget, seed)
    figures = {"record seconds": record_seconds, "fit seconds": fit_seconds, "train seconds": train_seconds}
    played = {}
    for name, strategy in ({"uncoached": "none", "trained": "critic"} | rivals).items():
        env = coach.CoachWrapper(task.make_env(), model, strategy)
        played[name] = result = coach.evaluate(env, team, tests, TEST_SEED + seed)
        figures |= {f"{name} J": result.objective.mean(), f"{name} interventions": result.interventions.mean()}
    for name in "uncoached", *rivals:
        lead = played["trained"].objective - played[name].objective
        figures[f"lead over {name}, squared error"] = lead.var(ddof=1) / tests
    return figures | {"accuracy": coach.infer(model, played["uncoached"].episodes).accuracy}


def dispatcher(model: coach.Model, settings: coach.Settings) -> Callable[[coach.View], Any]:
    """For foraging. At the start and after each food, send the nearest free players to the foods that pay best."""
    foods_left = 0

    def decide(view: coach.View) -> tuple[np.ndarray, np.ndarray]:
        nonlocal foods_left
        features = model.task.unpack(view.state)[0][0]
        distances, levels, needs = features[..., 0], features[:, 0, 4], features[0, :, 5]
        advice, foods = np.full(len(levels), -1), set(np.flatnonzero(needs))
        is_news, foods_left = view.first[0] or len(foods) != foods_left, len(foods)
        while is_news:
            free, offers = np.flatnonzero(advice < 0), []
            for food in foods:
                nearest = free[np.argsort(distances[free, food], kind="stable")]
                party = nearest[: np.searchsorted(np.cumsum(levels[nearest]), needs[food]) + 1]
                if levels[party].sum() >= needs[food] and (steps := distances[party, food].max()) <= view.steps_left[0]:
                    offers.append((needs[food] / (len(party) * steps), food, party))
            if not offers:
                break
            _, food, party = max(offers)
            advice[party] = food
            foods.remove(food)
        return advice[None], np.zeros(1)

    return decide


def hungarian(again: bool, model: coach.Model, settings: coach.Settings) -> Callable[[coach.View], Any]:
    """For spread. Match agents to landmarks at the start and, if `again`, when a landmark seems to have nobody."""

    def decide(view: coach.View) -> tuple[np.ndarray, np.ndarray]:
        matching = linear_sum_assignment(model.task.unpack(view.state)[0][0, :, :, 0])[1]
        speaks = view.first[0] or (again and view.belief[0].sum(axis=0).min() < 0.5)
        return np.where(speaks, matching, -1)[None], np.zeros(1)

    return decide


def foraging(seed: int) -> Figures:
    from coach_foraging import TASK, Foragers

    return coaching(TASK, Foragers(), {"dispatcher": dispatcher}, 3000, 500, seed)


def spread(members: int, seed: int) -> Figures:
    from coach_spread import Drifters, make_task

    rivals = {"Hungarian once": partial(hungarian, False), "Hungarian again": partial(hungarian, True)}
    return coaching(make_task(members), Drifters(), rivals, 1000, 100, seed)


def episodes_of(arrays: dict[str, list[np.ndarray]], num_intents: int | None = None) -> Episodes:
    return Episodes.from_arrays(arrays["observations"], arrays["actions"], arrays.get("intents"), num_intents)


def dtil(seed: int) -> Figures:
    figures = {}
    for name in DTIL:
        train, test = map(episodes_of, split(name))
        model, seconds = timed(coach.fit, train.keep_labels(LABELLED / len(train)), seed=seed)
        result = coach.infer(model, test)
        found = {"accuracy": result.accuracy, "smoothed": coach.accuracy(result.smoothed, test), "seconds": seconds}
        figures |= {f"{name} {key}": value for key, value in found.items()}
    return figures


def flood(seed: int) -> Figures:
    """Why DTIL's Flood is hard: with every label, and with a network that cannot tell the two members apart."""
    parts = split("dtil_flood")
    merged = [{key: [each[:, [a]] for a in range(2) for each in part[key]] for key in part} for part in parts]
    merged[0]["intents"] = [each if index % 50 < LABELLED else None for index, each in enumerate(merged[0]["intents"])]
    figures = {}
    for name, (train, test) in {"all labelled": map(episodes_of, parts), "merged": map(episodes_of, merged)}.items():
        result = coach.infer(coach.fit(train, seed=seed), test)
        figures |= {f"{name} accuracy": result.accuracy, f"{name} smoothed": coach.accuracy(result.smoothed, test)}
    return figures


def overcooked(seed: int) -> Figures:
    figures = {}
    for name in OVERCOOKED:
        for intents in 1, OVERCOOKED_INTENTS:
            train, test = (episodes_of(part, intents) for part in split(name))
            model, figures[f"{name} {intents} seconds"] = timed(coach.fit, train, seed=seed)
            figures[f"{name} {intents} loss"] = -coach.infer(model, test).log_likelihood
    return figures


PARTS = {
    "foraging": foraging,
    "spread3": partial(spread, 3),
    "spread6": partial(spread, 6),
    "dtil": dtil,
    "dtil_flood": flood,
    "overcooked": overcooked,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    for part in options.parts or PARTS:
        runs = [PARTS[part](seed) for seed in range(options.seeds)]
        figures = {key: [run[key] for run in runs] for key in runs[0]}
        summary = {key: np.mean(values) for key, values in figures.items() if "squared" not in key} | {
            key.replace("squared error", "ci95"): 1.96 * np.sum(values) ** 0.5 / len(runs)
            for key, values in figures.items()
            if "squared" in key
        }
        save_results(f"outside_{part}", {"means": summary, "by seed": figures})
        for key, mean in summary.items():
            print(f"{part}: {key}: {mean:.4g}", *np.round(figures.get(key, []), 3), sep="  ", flush=True)
