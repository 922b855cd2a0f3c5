"""Triage: what HCM pairs and the joint learner earn and believe as they train, beside the exact yardsticks."""

from collections.abc import Callable, Sequence
from dataclasses import astuple
from functools import cache
from itertools import product

import numpy as np
from harness import Rows, entry, folder, main, sized

import agents
import coach
import teamenvs
from agents import triage
from coach.experiments import plots
from teamenvs import triage_v0
from teamenvs.common.threads import in_threads
from teamenvs.drawing.scene import BLUE, GREEN, GREY, INK, ORANGE, VERMILION

TEAMS = {"GG": ("generalist", "generalist"), "SG": ("specialist", "generalist"), "SS": ("specialist", "specialist")}
# Each learner's class, consultation mode and colour.
LEARNERS = {
    "Joint": (triage.JointTeam, "any", INK),
    "HCM any": (triage.HCMTeam, "any", BLUE),
    "HCM both": (triage.HCMTeam, "both", GREEN),
    "HCM never": (triage.HCMTeam, "never", VERMILION),
}
BUDGETS = sized((100, 200, 500, 1000, 2000, 5000, 10_000, 20_000), (1000, 2000))
TABULATED_BUDGETS = sized((1000, 20_000), (1000,))
SEEDS, TEST_EPISODES, TEST_SEEDS_FROM = sized(20, 2), sized(10_000, 50), 1000
REWARD, ACCURACY, SHADOW, CONSULTATIONS = range(4)

Curves = dict[tuple[str, str], np.ndarray]  # By team and learner: [budget, seed, the four figures of a Score]


def task_of(team: str, consult: str = "any") -> teamenvs.Task:
    return triage_v0.parallel_env(roles=TEAMS[team], consult=consult).task


def learning_curve(team: str, learner: str) -> np.ndarray:
    """Each budget is a run of its own, since exploration falls over the length of the run."""
    make, consult, _ = LEARNERS[learner]
    task = task_of(team, consult)
    make(task).assess(1)  # Tabulate and compile before the threads start.

    def scores(budget: int) -> list[tuple[float, ...]]:
        trained = [make(task).train(budget, seed) for seed in range(SEEDS)]
        return [astuple(each.assess(TEST_EPISODES, TEST_SEEDS_FROM + seed)) for seed, each in enumerate(trained)]

    return np.array(in_threads(scores, BUDGETS))


def ablation(team: str, *, swapped: bool = False, trusting: bool = False, noise: float = 0) -> list[str]:
    task, scores, credibilities = task_of(team), [], []
    tables = task.pomdp.likelihoods if swapped else task.pomdp.likelihoods[::-1]
    members = [
        triage.HCMAgent(role, {mate: table}, {mate: 1.0} if trusting else {})
        for role, mate, table in zip(task.roles, task.roles[::-1], tables, strict=True)
    ]
    for seed in range(SEEDS):
        pair = triage.HCMTeam(task, members).train(
            BUDGETS[-1], seed, report_noise=noise, learn_credibility=not trusting
        )
        scores.append(pair.assess(TEST_EPISODES, TEST_SEEDS_FROM + seed, report_noise=noise))
        credibilities += [value for member in pair.members for value in member.credibility.values()]
    accuracy = np.nanmean([score.accuracy for score in scores])
    return [spread([score.reward for score in scores]), f"{accuracy:.3f}", f"{np.mean(credibilities):.3f}"]


def coached(labelled: float) -> list[str]:
    env, team = teamenvs.make_vec("triage"), agents.scripted_team("triage")
    model = coach.fit(teamenvs.record("triage", team, sized(500, 20), seed=0, labelled=labelled), "pooled")
    results = [
        coach.evaluate(coach.CoachWrapper(env, model, strategy, p_accept=1), team, TEST_EPISODES, seed=1).summary()
        for strategy in ("none", "once", "plan")
    ]
    return [entry(each, 1) for each in results]


def spread(values: Sequence[float] | np.ndarray) -> str:
    return f"{np.mean(values):.1f} ({np.std(values, ddof=1):.1f})"


def yardsticks() -> Rows:
    yield "Horizon", "Observed", "Blind", *(f"{kind} {team}" for kind in ("Joint", "Decentralized") for team in TEAMS)
    for horizon in sized((1, 2, 3, 4, 10), (1,)):
        bounds = [triage.joint_value(task_of(team), horizon) for team in TEAMS]
        joint = [f"{low:.6f}" if low == high else f"{low:.3f} to {high:.3f}" for low, high in bounds]
        alone = [f"{triage.decentralized_value(task_of(team), horizon):.6f}" if horizon <= 2 else "" for team in TEAMS]
        ends = [f"{solve('triage', horizon):.6f}" for solve in (triage.observed_value, triage.blind_value)]
        yield horizon, *ends, *joint, *alone


@cache
def learning_curves() -> Curves:
    curves = {(team, learner): learning_curve(team, learner) for team in TEAMS for learner in LEARNERS}
    draw(curves)
    return curves


def learning(cell: Callable[[str, np.ndarray], str]) -> Rows:
    yield "Episodes", "Team", *LEARNERS
    for budget, team in product(TABULATED_BUDGETS, TEAMS):
        runs = {learner: learning_curves()[team, learner][BUDGETS.index(budget)] for learner in LEARNERS}
        yield f"{budget:,}", team, *(cell(*each) for each in runs.items())


def returns() -> Rows:
    return learning(lambda _, run: spread(run[:, REWARD]))


def accuracies() -> Rows:
    def cell(learner: str, run: np.ndarray) -> str:
        means = np.nanmean(run, axis=0)
        return f"{means[ACCURACY]:.3f}" + ("" if learner == "Joint" else f" / {means[SHADOW]:.3f}")

    return learning(cell)


def draw(curves: Curves) -> None:
    figure = plots.new_figure(10, 6)
    axes = figure.subplots(2, len(TEAMS), sharex=True, sharey="row")
    for (team, roles), (top, bottom) in zip(TEAMS.items(), axes.T, strict=True):
        for learner, (_, _, colour) in LEARNERS.items():
            for plot, column in ((top, REWARD), (bottom, ACCURACY)):
                runs = curves[team, learner][..., column]
                mean, error = np.nanmean(runs, axis=1), np.nanstd(runs, axis=1, ddof=1) / runs.shape[1] ** 0.5
                plot.plot(BUDGETS, mean, color=colour, label=learner)
                plot.fill_between(BUDGETS, mean - error, mean + error, color=colour, alpha=0.15, linewidth=0)
        top.axhline(triage.observed_value(), color=GREY, linestyle=":", label="Observed optimum")
        top.axhline(
            triage.joint_value(task_of(team), sized(None, 2)).lower, color=GREY, linestyle="--", label="Joint optimum"
        )
        top.axhline(triage.blind_value(), color=ORANGE, linestyle="--", label="Best blind plan")
        top.set(title=f"{team}: {roles[0]} and {roles[1]}", xscale="log")
        bottom.set(xlabel="Training episodes")
    axes[0, 0].set(ylabel="Return")
    axes[1, 0].set(ylabel="Belief accuracy")
    figure.legend(
        *axes[0, 0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=7,
        frameon=False,
        fontsize=9,
        columnspacing=1.2,
    )
    plots.save_figure(figure, folder("docs/images") / "triage_learning.png")


def maps() -> Rows:
    yield "Team", "Knowledge", "Reports", "Credibility", "Return", "Accuracy", "Final credibility"
    yield "SG", "right", "true", "fixed at 1", *ablation("SG", trusting=True)
    yield "SG", "roles swapped", "true", "fixed at 1", *ablation("SG", trusting=True, swapped=True)
    yield "SS", "right", "noise", "learned", *ablation("SS", noise=1)
    yield "SS", "right", "noise", "fixed at 1", *ablation("SS", trusting=True, noise=1)


def coaching() -> Rows:
    yield "Labelled", "`none`", "`once`", "`plan`"
    for share in 0.3, 0:
        yield f"{share:.0%}", *coached(share)


if __name__ == "__main__":
    main(yardsticks, returns, accuracies, maps, coaching)
