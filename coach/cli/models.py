"""Commands for team models: fit and infer."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

import coach
import teamenvs
from coach.cli import options
from coach.cli.output import print_json, print_table, progress_bar, say
from coach.learning.fitting import LEARNERS, learner_for
from coach.learning.report import RUNS, STEPS, Report
from teamenvs.common.errors import InputError, check_choice
from teamenvs.common.files import check_writable
from teamenvs.data import spreadsheets
from teamenvs.task import NONE

_LEARNER_HELP = f"One of: {', '.join(LEARNERS)}. [default: by the task and labels]"
_HABITS = {
    "pursues": "comes closer to it, or attempts it",
    "gives_up": "gives it up unprompted",
    "joins": "turns to a target where teammates wait for help",
}


def fit(
    task: options.TaskName,
    file: options.EpisodeFile,
    output: Annotated[Path, Option("--output", "-o", help="The model file to write: .npz.")],
    learner: Annotated[str | None, Option(metavar="NAME", help=_LEARNER_HELP)] = None,
    ignore_labels: Annotated[bool, Option("--ignore-labels", help="Learn as if the file had no intents.")] = False,
    accept: options.KnownAccept = None,
    report: Annotated[bool, Option(help="Judge the model, which fits it a second time.")] = True,
    seed: options.Seed = 0,
    json: options.Json = False,
    max_cycles: options.MaxCycles = None,
) -> None:
    """Learn a team model from an episode file."""
    check_writable(output, task, file)
    episodes = teamenvs.read_episodes(file, task, max_cycles)
    p_accept = options.acceptance("--accept", accept, episodes.task.num_agents)
    if learner is None:
        learner = learner_for(episodes.keep_labels(0) if ignore_labels else episodes)
    check_choice("learner", learner, LEARNERS)
    try:
        with progress_bar("Fitting"):
            model = coach.fit(episodes, learner, p_accept=p_accept, ignore_labels=ignore_labels)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    model.save(output)

    labelled = 0 if ignore_labels else int(episodes.labelled.sum())
    judged = Report(None, None, {})
    if report:
        with progress_bar("Judging the model"):
            judged = coach.report(model, episodes, seed=seed)
    is_estimated = "acceptance_prior" in model.settings and episodes.interventions.any()
    estimated = {"p_accept": model.settings["p_accept"]} if is_estimated else {}
    if json:
        print_json({"learner": learner, "episodes": len(episodes), "labelled": labelled, **estimated, **asdict(judged)})
    else:
        print(f"Fitted {learner} to {len(episodes):,} episodes ({labelled:,} with intents), and wrote {output}")
        if estimated:
            advised = (episodes.advice != NONE).any(axis=0).nonzero()[0]
            print("Advice taken:", ", ".join(f"agent_{n} {estimated['p_accept'][n]:.0%}" for n in advised))
        _print_report(judged)


def infer(
    model: options.ModelFile,
    file: options.EpisodeFile,
    output: Annotated[Path | None, Option("--output", "-o", help="A CSV file for the probabilities.")] = None,
    accept: options.KnownAccept = None,
    json: options.Json = False,
    max_cycles: options.MaxCycles = None,
) -> None:
    """Infer each member's intent at every step, before its action is seen."""
    if output is not None:
        check_writable(output, model, file)
    learned = coach.load(model)
    episodes = teamenvs.read_episodes(file, learned.task, max_cycles)
    with progress_bar("Inferring"):
        inference = coach.infer(learned, episodes, options.acceptance("--accept", accept, learned.task.num_agents))
    if output is not None:
        columns = dict(inference.to_frame())
        columns["episode"] = columns["episode"].astype("category").map(spreadsheets.quote)
        spreadsheets.write_sheet(columns, output)
        say(f"Wrote {output}")
    if json:
        print_json(
            {"episodes": len(episodes), "accuracy": inference.accuracy, "log_likelihood": inference.log_likelihood}
        )
    else:
        accuracy = inference.accuracy
        print("Accuracy:", "unknown, as the file has no intents" if accuracy is None else f"{accuracy:.3f}")
        print(f"Log-likelihood per action: {inference.log_likelihood:.3f}")


def _print_report(report: Report) -> None:
    if report.log_likelihood is not None:
        print(f"Held-out log-likelihood per action: {report.log_likelihood:.3f}")
    if report.accuracy is not None:
        print(f"Held-out accuracy: {report.accuracy:.3f}")
    if report.habits:
        print("\nIn each step, a member with an open target:")
        for name, share in report.habits.items():
            print(f"  {share:6.1%}  {_HABITS[name]}")
    if report.completions:
        print(f"\nFirst sub-task completed, in {RUNS:,} simulations of {STEPS} steps for each intent:")
        rows = [[name, *(f"{share:.1%}" for share in shares.values())] for name, shares in report.completions.items()]
        print_table(["intent", "intended", "other", "none"], rows)
