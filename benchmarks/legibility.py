"""The experiments of Zeng, Zeng and Pan on the legibility gridworld, and the speed of the program and the env."""

from collections.abc import Callable, Iterable
from functools import partial

import gymnasium
import numpy as np
from harness import Rows, folder, main, sized, timed
from PIL import Image, ImageDraw, ImageFont
from scipy.optimize import linprog

import agents
import coach
import teamenvs
from agents import legibility as irl
from teamenvs.common.files import replacing
from teamenvs.legibility_v0 import gridworld
from teamenvs.tabular import tabulate_everything

SIDES, TRAJECTORIES = sized((9, 13), (9,)), sized((1000, 500, 100, 20), (100,))
SEEDS, EPISODES, ENVS = sized((20, 40_000, 1024), (2, 20, 2))
PANEL, GAP, CAPTION = 260, 12, 26  # Pixels.


def measures(function: irl.Legibility, tried: list[np.ndarray]) -> list[str]:
    """Means over the policies, with the standard deviation of the value and the score where there are several."""
    task = function.task
    free = np.setdiff1d(np.arange(len(function.values)), task.grid.goals)
    agreement = np.mean([(policy == irl.expert_policy(task))[free].mean() for policy in tried])
    verdicts = [irl.judge_policy(task, policy, EPISODES // len(tried), seed) for seed, policy in enumerate(tried)]
    score, reach, steps, value = np.array([irl.assess(function, policy) for policy in tried]).T

    def spread(values: np.ndarray, digits: int) -> str:
        return f"{values.mean():.{digits}f}" + (f" ({values.std(ddof=1):.{digits}f})" if len(values) > 1 else "")

    observer = np.mean([verdict.legibility for verdict in verdicts])
    means = f"{reach.mean():.3f}", f"{steps.mean():.2f}", f"{agreement:.3f}", f"{observer:.3f}"
    return [spread(value, 3), spread(score, 2), *means]


def compare_policies(side: int) -> Rows:
    yield "L", "Policy", "Value", "Score", "Reach", "Steps", "Agreement", "Observer"
    expert = irl.expert_policy(side)
    for variant in ("plain", "capped"):
        function = irl.learn_legibility(side, expert, variant)
        tried = {"shortest path": [irl.shortest_path_policy(side)]} if variant == "plain" else {}
        tried["expert"] = [expert]
        tried["value iteration"] = [irl.best_policy(function)]
        tried["Q-learning"] = [irl.q_learning(function, seed=seed) for seed in range(SEEDS)]
        for name, several in tried.items():
            yield variant, name, *measures(function, several)


def policies_13() -> Rows:
    return compare_policies(13)


def policies() -> Rows:
    yield from compare_policies(9)
    with replacing(folder("docs/images") / "legibility_irl.png") as draft:
        figure().save(draft, optimize=True)


def demonstrations() -> Rows:
    yield "Map", "Learned from", "Cells seen", "Value", "Score", "Reach", "Steps", "Agreement", "Observer"
    for side in SIDES:
        task, expert = gridworld(side), irl.expert_policy(side)
        full, size = irl.learn_legibility(task, expert), f"{side} x {side}"
        yield size, "(the expert itself)", "", *measures(full, [expert])
        yield size, "the full policy", "1.000", *measures(full, [irl.best_policy(full)])
        for count in TRAJECTORIES:
            shown = [
                irl.estimate_policy(task, teamenvs.record(task, irl.walker(task, expert), count, seed))
                for seed in range(SEEDS)
            ]
            seen = np.mean([(policy >= 0).sum() for policy in shown]) / len(task.grid.starts)
            learned = [irl.best_policy(irl.learn_legibility(task, policy)) for policy in shown]
            yield size, f"{count:,} trajectories", f"{seen:.3f}", *measures(full, learned)


def regions() -> Rows:
    yield "Map", "Goals", "Within 2 steps of a goal", "Farther", "The goals' columns", "Other columns"
    for side in SIDES:
        grid, values = gridworld(side).grid, irl.learn_legibility(side, irl.expert_policy(side)).values
        rows, columns = np.nonzero(grid.is_open)
        from_edge = np.minimum(columns, side - 1 - columns)
        away = rows + from_edge
        masks = away == 0, (away > 0) & (away <= 2), away > 2, (from_edge == 0) & (away > 0), from_edge > 0
        yield f"{side} x {side}", *(f"{values[region].mean():.2f}" for region in masks)


def coaching() -> Rows:
    yield "Strategy", "J", "Interventions"
    team = agents.scripted_team("legibility")
    model = coach.fit(teamenvs.record("legibility", team, sized(500, 20), seed=0, labelled=0.3), "pooled")
    for strategy in ("none", "once", "value", "plan"):
        batch = coach.CoachWrapper(teamenvs.make_vec("legibility"), model, strategy, p_accept=1)
        found = coach.evaluate(batch, team, EPISODES, seed=1).summary()
        objective = f"{found['objective']:.2f} ± {found['objective_ci95']:.2f}"
        yield f"`{strategy}`", objective, f"{found['interventions']:.2f}"


def dense_objective(side: int) -> float:
    """The program as the paper writes it, with the inverse, at the default discount and penalty."""
    table, policy = tabulate_everything(gridworld(side)), irl.expert_policy(side)
    size, free = len(policy), np.flatnonzero(~table.finished)
    moves = table.transitions().toarray().reshape(size, 3, size)
    followed = moves[np.arange(size), policy] + np.diag(table.finished)
    inverse = np.linalg.inv(np.eye(size) - 0.9 * followed)
    blocks = [[(moves[free, (policy[free] + n) % 3] - followed[free]) @ inverse, np.eye(len(free))] for n in (1, 2)]
    costs, bounds = [1] * size + [-1] * len(free), [(0, 1)] * size + [(0, None)] * len(free)
    return -linprog(costs, np.block(blocks), np.zeros(2 * len(free)), bounds=bounds).fun


def best_seconds(job: Callable[[], object]) -> float:
    return min(timed(job)[1] for _ in range(3))


def program() -> Rows:
    yield "Map", "States", "Objective", "Sparse, s", "Dense, s", "Dense / sparse"
    for side in sized((*SIDES, 25, 51), SIDES):
        solve = partial(irl.learn_legibility, side, irl.expert_policy(side))
        function, sparse, beside = solve(), best_seconds(solve), ["", ""]
        if side <= 25:
            dense = best_seconds(partial(dense_objective, side))
            beside = [f"{dense:.3f}", f"{dense / sparse:.1f}"]
        yield (f"{side} x {side}", f"{len(function.values):,}", f"{function.objective:.6f}", f"{sparse:.3f}", *beside)


def vector_envs() -> Rows:
    yield "1,024 envs", "Steps a second", "Ratio"
    rates = {}
    for name, env, shape in (
        ("Gymnasium's `SyncVectorEnv`", gymnasium.make_vec("teamenvs/Legibility-v0", ENVS, "sync"), (20, ENVS)),
        ("`gymnasium.make_vec`, native", gymnasium.make_vec("teamenvs/Legibility-v0", ENVS), (2000, ENVS)),
        ("`teamenvs.make_vec`", teamenvs.make_vec("legibility", ENVS), (2000, ENVS, 1)),
    ):
        actions = np.random.default_rng(0).integers(3, size=shape)
        env.reset(seed=0)
        rates[name] = actions.size / best_seconds(partial(play, env.step, actions))
        yield name, f"{rates[name]:,.0f}", f"{rates[name] / next(iter(rates.values())):.0f}"


def play(step: Callable[[np.ndarray], object], actions: Iterable[np.ndarray]) -> None:
    for batch in actions:
        step(batch)


def figure() -> Image.Image:
    sheet = Image.new("RGB", (4 * PANEL + 3 * GAP, len(SIDES) * (PANEL + CAPTION)), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    for line, side in enumerate(SIDES):
        expert = irl.expert_policy(side)
        plain, capped = (irl.learn_legibility(side, expert, variant) for variant in ("plain", "capped"))
        panels = {
            "Shortest path": (None, irl.shortest_path_policy(side)),
            "Expert": (None, expert),
            "Plain L, and Q-learning": (plain, irl.q_learning(plain)),
            "Capped L, and Q-learning": (capped, irl.q_learning(capped)),
        }
        for column, (caption, (function, policy)) in enumerate(panels.items()):
            left, top = column * (PANEL + GAP), line * (PANEL + CAPTION)
            pen.text((left + PANEL / 2, top + CAPTION / 2), caption, "black", font, "mm")
            sheet.paste(irl.draw(side, function, policy, PANEL), (left, top + CAPTION))
    return sheet.quantize(128)


if __name__ == "__main__":
    main(policies, policies_13, demonstrations, regions, program, vector_envs, coaching)
