"""Triage: what HCM pairs and the joint learner earn and believe as they train, beside the exact yardsticks.

    python benchmarks/triage.py

It prints the tables of docs/tasks/triage.md, and draws its figure.
"""

import argparse
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np
from results import print_table, save_tables

import agents
import coach
import teamenvs
from agents import triage
from teamenvs import triage_v0
from teamenvs.common.errors import import_extra
from teamenvs.common.files import check_writable, replacing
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
BUDGETS, TABULATED_BUDGETS = (100, 200, 500, 1000, 2000, 5000, 10_000, 20_000), (1000, 20_000)
TEST_EPISODES, TEST_SEEDS_FROM = 10_000, 1000
REWARD, ACCURACY, SHADOW, CONSULTATIONS = range(4)

Curves = dict[tuple[str, str], np.ndarray]  # By team and learner: [budget, seed, the four figures of a Score]


def task_of(team: str, consult: str = "any") -> teamenvs.Task:
    return triage_v0.parallel_env(roles=TEAMS[team], consult=consult).task


def learning_curve(team: str, learner: str, seeds: int) -> np.ndarray:
    """Each budget is a run of its own, since exploration falls over the length of the run."""
    make, consult, _ = LEARNERS[learner]
    task = task_of(team, consult)
    make(task).assess(1)  # Tabulate and compile before the threads start.

    def scores(budget: int) -> list[tuple[float, ...]]:
        trained = [make(task).train(budget, seed) for seed in range(seeds)]
        return [astuple(each.assess(TEST_EPISODES, TEST_SEEDS_FROM + seed)) for seed, each in enumerate(trained)]

    return np.array(in_threads(scores, BUDGETS))


def ablation(team: str, seeds: int, *, swapped: bool = False, trusting: bool = False, noise: float = 0) -> list[str]:
    task, scores, credibilities = task_of(team), [], []
    tables = task.pomdp.likelihoods if swapped else task.pomdp.likelihoods[::-1]
    members = [
        triage.HCMAgent(role, {mate: table}, {mate: 1.0} if trusting else {})
        for role, mate, table in zip(task.roles, task.roles[::-1], tables, strict=True)
    ]
    for seed in range(seeds):
        pair = triage.HCMTeam(task, members).train(
            BUDGETS[-1], seed, report_noise=noise, learn_credibility=not trusting
        )
        scores.append(pair.assess(TEST_EPISODES, TEST_SEEDS_FROM + seed, report_noise=noise))
        credibilities += [value for member in pair.members for value in member.credibility.values()]
    accuracy = np.nanmean([score.accuracy for score in scores])
    return [spread([score.reward for score in scores]), f"{accuracy:.3f}", f"{np.mean(credibilities):.3f}"]


def coaching(labelled: float) -> list[str]:
    env, team = teamenvs.make_vec("triage"), agents.scripted_team("triage")
    model = coach.fit(teamenvs.record("triage", team, 500, seed=0, labelled=labelled), "pooled")
    results = [
        coach.evaluate(coach.CoachWrapper(env, model, strategy, p_accept=1), team, TEST_EPISODES, seed=1).summary()
        for strategy in ("none", "once", "plan")
    ]
    return [f"{each['objective']:.1f} ± {each['objective_ci95']:.1f} ({each['interventions']:.2f})" for each in results]


def spread(values: Sequence[float] | np.ndarray) -> str:
    return f"{np.mean(values):.1f} ({np.std(values, ddof=1):.1f})"


def print_yardsticks() -> None:
    rows = []
    for horizon in (1, 2, 3, 4, 10):
        bounds = [triage.joint_value(task_of(team), horizon) for team in TEAMS]
        joint = [f"{low:.6f}" if low == high else f"{low:.3f} to {high:.3f}" for low, high in bounds]
        alone = [f"{triage.decentralized_value(task_of(team), horizon):.6f}" if horizon <= 2 else "" for team in TEAMS]
        ends = [f"{solve('triage', horizon):.6f}" for solve in (triage.observed_value, triage.blind_value)]
        rows.append([horizon, *ends, *joint, *alone])
    names = [f"{kind} {team}" for kind in ("Joint", "Decentralized") for team in TEAMS]
    print_table(["Horizon", "Observed", "Blind", *names], rows)


def print_learning(curves: Curves) -> None:
    returns, accuracies = [], []
    for budget in TABULATED_BUDGETS:
        for team in TEAMS:
            runs = [curves[team, learner][BUDGETS.index(budget)] for learner in LEARNERS]
            joint, *pairs = (np.nanmean(run, axis=0) for run in runs)
            shadowed = [f"{pair[ACCURACY]:.3f} / {pair[SHADOW]:.3f}" for pair in pairs]
            returns.append([f"{budget:,}", team, *(spread(run[:, REWARD]) for run in runs)])
            accuracies.append([f"{budget:,}", team, f"{joint[ACCURACY]:.3f}", *shadowed])
    for rows in (returns, accuracies):
        print_table(["Episodes", "Team", *LEARNERS], rows)


def draw(curves: Curves, path: Path) -> None:
    figure = import_extra("matplotlib.figure", "plot").Figure(figsize=(10, 6), layout="constrained")
    axes = figure.subplots(2, len(TEAMS), sharex=True, sharey="row")
    for (team, roles), (returns, accuracies) in zip(TEAMS.items(), axes.T, strict=True):
        for learner, (_, _, colour) in LEARNERS.items():
            for plot, column in ((returns, REWARD), (accuracies, ACCURACY)):
                runs = curves[team, learner][..., column]
                mean, error = np.nanmean(runs, axis=1), np.nanstd(runs, axis=1, ddof=1) / runs.shape[1] ** 0.5
                plot.plot(BUDGETS, mean, color=colour, label=learner)
                plot.fill_between(BUDGETS, mean - error, mean + error, color=colour, alpha=0.15, linewidth=0)
        returns.axhline(triage.observed_value(), color=GREY, linestyle=":", label="Observed optimum")
        returns.axhline(triage.joint_value(task_of(team)).lower, color=GREY, linestyle="--", label="Joint optimum")
        returns.axhline(triage.blind_value(), color=ORANGE, linestyle="--", label="Best blind plan")
        returns.set(title=f"{team}: {roles[0]} and {roles[1]}", xscale="log")
        accuracies.set(xlabel="Training episodes")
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
    with replacing(path) as draft:
        figure.savefig(draft, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--figure", type=Path, default=Path(__file__).parents[1] / "docs/images/triage_learning.png")
    options = parser.parse_args()
    if options.seeds < 2:
        parser.error("--seeds must be at least 2, to measure a spread")
    check_writable(options.figure)

    print_yardsticks()
    curves = {(team, learner): learning_curve(team, learner, options.seeds) for team in TEAMS for learner in LEARNERS}
    print_learning(curves)
    print_table(
        ["Team", "Knowledge", "Reports", "Credibility", "Return", "Accuracy", "Final credibility"],
        [
            ["SG", "right", "true", "fixed at 1", *ablation("SG", options.seeds, trusting=True)],
            ["SG", "roles swapped", "true", "fixed at 1", *ablation("SG", options.seeds, trusting=True, swapped=True)],
            ["SS", "right", "noise", "learned", *ablation("SS", options.seeds, noise=1)],
            ["SS", "right", "noise", "fixed at 1", *ablation("SS", options.seeds, trusting=True, noise=1)],
        ],
    )
    print_table(["Labelled", "`none`", "`once`", "`plan`"], [[f"{share:.0%}", *coaching(share)] for share in (0.3, 0)])
    draw(curves, options.figure)
    if options.seeds == parser.get_default("seeds"):
        save_tables("triage")


if __name__ == "__main__":
    main()
