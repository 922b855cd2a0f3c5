"""Learning and coaching with no table, from 500 unlabelled episodes. Times are CPU time, with the kernels compiled."""

from pathlib import Path

import numpy as np
from harness import SHARED, Rows, entry, folder, in_own_process, main, sized, timed

import agents
import coach
import teamenvs
from teamenvs import Episodes, Task

# Agents, steps, and scored episodes.
TOWNS = sized({"village": (4, 36, 400), "city": (8, 30, 200), "county": (16, 30, 60)}, {"village": (4, 8, 2)})
TEAM_SIZES, TRAINING, COPIES = sized((4, 8, 16, 32), (4,)), sized(500, 5), sized(3, 1)
STRATEGIES = "none", "once", "dispatcher", "search"


def generated(seed: int, members: int, horizon: int = 30) -> Task:
    return teamenvs.load_task(teamenvs.generate_layout("rescue", seed, agents=members, horizon=horizon))


def play(task: Task | str, episodes: int = TRAINING, seed: int = 0) -> Episodes:
    return teamenvs.record(teamenvs.make_vec(task, min(episodes, 50)), agents.scripted_team(task), episodes, seed)


def learn(task: Task | str, episodes: int = TRAINING) -> coach.Model:
    return coach.fit(play(task, episodes).keep_labels(0))


def score(model: coach.Model, strategy: str, episodes: int) -> dict[str, float]:
    env = coach.CoachWrapper(teamenvs.make_vec(model.task, min(episodes, 200)), model, strategy)
    return coach.evaluate(env, agents.scripted_team(model.task), episodes).summary()


def coaching() -> Rows:
    """On the reference towns, which live beside the repository; without them, on generated ones."""
    yield "J", *(f"`{strategy}`" for strategy in STRATEGIES)
    for kind, (members, horizon, episodes) in TOWNS.items():
        tasks = [teamenvs.load_task(path) for path in sorted(SHARED.glob(f"reference/towns/{kind}_*.toml"))[:COPIES]]
        models = [learn(task) for task in tasks or [generated(seed, members, horizon) for seed in range(COPIES)]]
        cells = []
        for strategy in STRATEGIES:
            scores = [score(model, strategy, episodes) for model in models]
            means = {key: np.mean([each[key] for each in scores]) for key in scores[0]}
            means["objective_ci95"] /= len(scores) ** 0.5  # The towns are fixed, so only the episodes' noise counts.
            cells.append(entry(means))
        yield kind, *cells


def exact() -> Rows:
    yield "J", "`plan`", "`search`"
    for name in sized(("flood", "blackout", "wildfire", "movers", "cleanup", "warehouse"), ("flood",)):
        model = learn(name)
        yield name, *(entry(score(model, strategy, sized(1000, 2))) for strategy in ("plan", "search"))


def haul(layout: Path | str) -> list[str]:
    model = learn(teamenvs.load_task(layout))
    return [entry(score(model, strategy, sized(200, 2))) for strategy in STRATEGIES]


def hauling() -> Rows:
    layouts: dict[str, Path | str] = {path.stem: path for path in SHARED.glob("cases/five_bags.toml")}
    for item, carriers in ("bags", 1), ("boxes", 2):
        options = {"size": sized(31, 9), "items": 6, "carriers": carriers}
        layouts[f"31 x 31, six {item}"] = teamenvs.generate_layout("hauling", 0, **options)
    yield "J", *(f"`{strategy}`" for strategy in STRATEGIES), "Peak MB"
    for name in sized(layouts, ["31 x 31, six bags"]):
        cells, peak = in_own_process(haul, layouts[name])
        yield name, *cells, f"{peak:.0f}"


def decision_times(model: coach.Model, size: int, steps: int) -> tuple[float, float]:
    """Return the seconds of a first decision and the ms of a later one: what the coach adds to a bare env's time."""
    bare, team = teamenvs.make_vec(model.task, size), agents.scripted_team(model.task)
    env, first = timed(coach.CoachWrapper, teamenvs.make_vec(model.task, size), model)
    (obs, infos), seconds = timed(env.reset, seed=1)
    first += seconds - timed(bare.reset, seed=1)[1]
    team.reset(1)
    later = 0.0
    for _ in range(steps):
        actions = team.act(obs, infos)
        (obs, *_, infos), seconds = timed(env.step, actions)
        later += seconds - timed(bare.step, actions)[1]
    return first, 1000 * later / steps / size


def decisions() -> Rows:
    yield "Agents", "First decision, s", "Later, in a batch, ms", "Later, in one env, ms"
    for members in TEAM_SIZES:
        decision_times(learn(generated(1, members), 5), 2, 3)  # Some kernels are compiled for each size.
        model = learn(generated(0, members), sized(100, 5))
        figures = *decision_times(model, 8, 30), decision_times(model, 1, 90)[1]
        yield members, *(f"{figure:.2f}" for figure in figures)


def transfer() -> Rows:
    """A model from the town itself, beside one transferred from two other villages, on the same luck."""
    villages = [learn(generated(seed, *TOWNS["village"][:2])) for seed in (21, 22)]

    def measure(task: Task) -> list[float]:
        test, models = play(task, seed=1), (learn(task), coach.transfer(villages, task))
        return [
            coach.accuracy(agents.ceiling_beliefs(test), test),
            *(coach.infer(model, test).accuracy for model in models),
            test.returns.mean(),
            *(score(model, "search", sized(100, 2))["objective"] for model in models),
        ]

    yield "", "Accuracy: ceiling", "Own", "Transferred", "J: uncoached", "Own", "Transferred"
    for kind, (members, horizon, _) in TOWNS.items():
        means = np.mean([measure(generated(11 + copy, members, horizon)) for copy in range(COPIES)], axis=0)
        yield kind, *(f"{mean:.3f}" for mean in means[:3]), *(f"{mean:.1f}" for mean in means[3:])


def fit_seconds(path: Path, members: int) -> float:
    episodes = teamenvs.read_episodes(path, generated(11, members))
    coach.fit(episodes[:4])
    return timed(coach.fit, episodes)[1]


def fitting() -> Rows:
    yield "Agents", "Record, s", "Fit, s", "Its peak MB"
    for members in TEAM_SIZES:
        task, path = generated(11, members), folder("results/towns") / "episodes.csv"
        play(task, 1)
        episodes, recording = timed(play, task)
        teamenvs.write_episodes(episodes.keep_labels(0), path)
        seconds, peak = in_own_process(fit_seconds, path, members)
        yield members, f"{recording:.2f}", f"{seconds:.1f}", f"{peak:.0f}"


if __name__ == "__main__":
    main(coaching, exact, hauling, decisions, transfer, fitting)
