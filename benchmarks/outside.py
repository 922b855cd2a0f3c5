"""Coaching other people's envs and learning from their data, with the defaults: means over three seeds.

Times are CPU seconds.
"""

import runpy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from harness import ROOT, Rows, main, needs, sized, timed
from outside_data import DTIL, LABELLED, OVERCOOKED, OVERCOOKED_INTENTS, split
from scipy.optimize import linear_sum_assignment

import coach
import teamenvs
from teamenvs import Episodes

SEEDS, RECORDED, TEST_SEED = range(sized(3, 1)), sized(200, 5), 100
fit = partial(coach.fit, **sized({}, {"max_updates": 2}))


def coaching(title: str, task: Any, team: Any, rivals: dict[str, Any], budget: int, tests: int, digits: int) -> Rows:
    """Learn from unlabelled episodes, train, and play every strategy on the same seeds."""
    strategies = {"Uncoached": "none", **rivals, "Trained": "critic"}
    played: dict[str, list[coach.Evaluation]] = {name: [] for name in strategies}
    learning = []
    for seed in SEEDS:
        model, fit_seconds = timed(fit, teamenvs.record(task, team, RECORDED, seed, labelled=0))
        model, train_seconds = timed(coach.train, model, team, sized(budget, 10), seed)
        for name, strategy in strategies.items():
            env = coach.CoachWrapper(task.make_env(), model, strategy)
            played[name].append(coach.evaluate(env, team, sized(tests, 2), TEST_SEED + seed))
        learning.append([coach.infer(model, played["Uncoached"][-1].episodes).accuracy, fit_seconds, train_seconds])
    yield title, "J", "Interventions", "Gap's interval", "Accuracy; seconds to fit, to train"
    for name, runs in played.items():
        objective = f"{np.mean([run.objective for run in runs]):.{digits}f}"
        cells = name, objective, f"{np.mean([run.interventions for run in runs]):.1f}"
        if name == "Trained":
            yield *cells, "", "{:.3f}; {:.0f}, {:.0f}".format(*np.mean(learning, axis=0))
        else:  # The models are fixed, so only the episodes' noise counts.
            margins = [coach.compare(*pair)["objective_ci95"] for pair in zip(played["Trained"], runs, strict=True)]
            yield *cells, f"± {np.linalg.norm(margins) / len(margins):.{digits}f}", ""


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


def example(name: str, package: str) -> dict[str, Any]:
    needs(package)
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


def foraging() -> Rows:
    found = example("coach_foraging", "lbforaging")
    return coaching("lbforaging", found["TASK"], found["Foragers"](), {"Dispatcher": dispatcher}, 3000, 500, 3)


def spread(members: int) -> Rows:
    found = example("coach_spread", "mpe2")
    rivals = {"Hungarian once": partial(hungarian, False), "Hungarian again": partial(hungarian, True)}
    return coaching(f"{members} agents", found["make_task"](members), found["Drifters"](), rivals, 1000, 100, 1)


def spread3() -> Rows:
    return spread(3)


def spread6() -> Rows:
    return spread(sized(6, 2))


def episodes_of(arrays: dict[str, list[np.ndarray]], num_intents: int | None = None) -> Episodes:
    return Episodes.from_arrays(arrays["observations"], arrays["actions"], arrays.get("intents"), num_intents)


def reading(train: Episodes, test: Episodes) -> list[str]:
    runs = []
    for seed in SEEDS:
        result = coach.infer(fit(train, seed=seed), test)
        runs.append([result.accuracy, coach.accuracy(result.smoothed, test)])
    return [f"{mean:.3f}" for mean in np.mean(runs, axis=0)]


def dtil() -> Rows:
    yield "", "Accuracy", "Smoothed"
    for title, name in DTIL.items():
        train, test = map(episodes_of, split(name))
        yield title, *reading(train.keep_labels(LABELLED / len(train)), test)


def dtil_flood() -> Rows:
    """Why DTIL's Flood is hard: with every label, and with a network that cannot tell the two members apart."""
    parts = split("dtil_flood")
    merged = [{key: [each[:, [a]] for a in range(2) for each in part[key]] for key in part} for part in parts]
    merged[0]["intents"] = [each if index % 50 < LABELLED else None for index, each in enumerate(merged[0]["intents"])]
    yield "Flood", "Accuracy", "Smoothed"
    yield "All 50 labelled", *reading(*map(episodes_of, parts))
    yield "10 labelled, members not told apart", *reading(*map(episodes_of, merged))


def overcooked() -> Rows:
    yield "Ours", "No intents", "Six intents", "Its range over seeds", "Seconds to fit"
    for name in OVERCOOKED:
        losses, seconds = {}, {}
        for intents in 1, OVERCOOKED_INTENTS:
            train, test = (episodes_of(part, intents) for part in split(f"overcooked_{name}"))
            models, seconds[intents] = zip(*(timed(fit, train, seed=seed) for seed in SEEDS), strict=True)
            losses[intents] = [-coach.infer(model, test).log_likelihood for model in models]
        found, means = losses[OVERCOOKED_INTENTS], (f"{np.mean(each):.3f}" for each in losses.values())
        yield name, *means, f"{min(found):.3f} to {max(found):.3f}", f"{np.mean(seconds[OVERCOOKED_INTENTS]):.0f}"


if __name__ == "__main__":
    main(foraging, spread3, spread6, dtil, dtil_flood, overcooked)
