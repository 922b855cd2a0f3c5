"""`teamcoach study`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from coach.cli.options import Json
from coach.cli.output import print_json, print_table, progress_bar, say
from coach.cli.play import Port, need_web_extra
from coach.web import charts, upkeep
from coach.web.export import write_results
from coach.web.report import p_text, progress, summarize
from coach.web.results import read_results
from coach.web.study_file import write_template
from teamenvs.common.errors import MissingExtraError

app = typer.Typer(help="Run a study with people in the browser.", no_args_is_help=True, rich_markup_mode=None)

StudyFile = Annotated[Path, Argument(metavar="STUDY", help="A study file.")]
StoredStudy = Annotated[Path, Argument(metavar="STUDY", help="A study file, or its .sqlite database.")]
Who = Annotated[str, Argument(metavar="ID", help="The id in the participant's link.")]
IsNumber = Annotated[bool, Option("--number", help="ID is the participant's number, as in the exported files.")]
Folder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write into.")]
_TAKES_ANY_ID = {"ignore_unknown_options": True}  # One may begin with a hyphen.


@app.command()
def init(
    study: StudyFile = Path("study.toml"),
    template: Annotated[
        str, Option(metavar="NAME", help="collection gathers labelled episodes; trial tests the coach.")
    ] = "collection",
) -> None:
    """Write a study file to edit."""
    write_template(template, study)
    say(f"Wrote {study}. Edit it, its consent text above all, then run: teamcoach study serve {study}")


@app.command()
def serve(
    study: StoredStudy = Path("study.toml"),
    port: Port = 8000,
    url: Annotated[
        str | None, Option(help="The address that participants use, such as https://study.example.org, if proxied.")
    ] = None,
) -> None:
    """Serve a study on 127.0.0.1, storing every step in a database beside its file."""
    need_web_extra()
    from coach.web import server
    from coach.web.app import PublicAddress
    from coach.web.opening import open_study

    public = None if url is None else PublicAddress.parse(url)
    study.stat()
    with server.sole_server(study), server.listen(port) as listener:
        with progress_bar("Getting the study ready"):
            site = open_study(study, say, is_public=public is not None)
        note = "(Ctrl-C stops). An edit to the study takes effect only when the server is restarted."
        server.serve(site, listener, lambda local: say(f"Serving {study} at {local} {note}"), public)


@app.command()
def status(study: StoredStudy = Path("study.toml"), json: Json = False) -> None:
    """Count the participants at each stage, by group."""
    stages = progress(read_results(study, may_be_empty=True))
    totals = {group: sum(counts[group] for counts in stages.values()) for group in stages["done"]}
    if json:
        print_json({"stages": stages, "total": totals})
    else:
        rows = [[stage, *map(str, counts.values())] for stage, counts in (stages | {"total": totals}).items()]
        print_table(["stage", *totals], rows)


@app.command(context_settings=_TAKES_ANY_ID)
def remove(who: Who, study: StoredStudy = Path("study.toml"), number: IsNumber = False) -> None:
    """Erase a participant and all their data, for good."""
    participant = upkeep.remove_participant(study, who, number)
    say(f"Removed participant {participant.id}. Earlier exports, charts and backups still hold their data.")


@app.command(context_settings=_TAKES_ANY_ID)
def release(who: Who, study: StoredStudy = Path("study.toml"), number: IsNumber = False) -> None:
    """Let a participant go on in another browser."""
    participant = upkeep.release_participant(study, who, number)
    say(f"The next other browser with the id {participant.link_id!r} goes on as participant {participant.id}.")


@app.command()
def backup(
    study: StoredStudy = Path("study.toml"),
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="A new file. [default: NAME-DATE-TIME.sqlite]")
    ] = None,
) -> None:
    """Copy the whole study, as it is at one moment."""
    output = output or study.parent / f"{study.stem}-{datetime.now():%Y%m%d-%H%M%S}.sqlite"
    say(f"Wrote {output}: {upkeep.back_up(study, output)} participant(s)")


@app.command()
def restore(
    backup: Annotated[Path, Argument(metavar="BACKUP", help="A file from `teamcoach study backup`.")],
    study: StoredStudy = Path("study.toml"),
) -> None:
    """Put a copy of a backup in place of the study's database, which is kept under another name."""
    need_web_extra()
    from coach.web import server

    with server.sole_server(study):
        count, kept = upkeep.restore(backup, study)
    say(f"Restored {count} participant(s) from {backup}." + f" The old file is now {kept}" * bool(kept))


@app.command()
def export(study: StoredStudy = Path("study.toml"), output: Folder = Path("results")) -> None:
    """Write each task's episodes, the scores and the answers as CSV files."""
    written = write_results(read_results(study), output)
    for path, content in written.items():
        say(f"Wrote {path}: {content}")
    for path in sorted({*output.glob("*_episodes.csv")} - {*written}):
        say(f"warning: {path} is not part of this export")


@app.command()
def report(study: StoredStudy = Path("study.toml"), output: Folder = Path("results"), json: Json = False) -> None:
    """Compare the groups, and draw charts of the scores and answers."""
    results = read_results(study)
    summary = summarize(results)
    try:
        drawn = charts.draw_charts(results, summary, output)
    except MissingExtraError as error:
        drawn = []
        say(f"No charts: {error}")
    if json:
        print_json({**summary, "charts": list(map(str, drawn))})
    else:
        _print_summary(summary)
    for path in drawn:
        say(f"Wrote {path}")


def _print_summary(summary: dict[str, Any]) -> None:
    who = "simulated participants" if summary["simulated"] else "participants"
    print(f"{summary['title']}: {summary['participants']} {who} began, {summary['completed']} completed")
    for name, task in summary["tasks"].items():
        print()
        rows = [
            [group, str(summary["assigned"][group]), str(row["score"]["n"]), *map(_spread, row.values())]
            for group, row in task["groups"].items()
        ]
        print_table([f"{name}, mean (SD)", "assigned", "finished", "score", "interventions"], rows)
        if test := task["test"]:
            low, high = test["ci95"]
            print(
                f"coached - control = {test['difference']:.2f}, 95% CI {low:.2f} to {high:.2f}; "
                f"Welch's t({test['df']:.1f}) = {test['t']:.2f}, p = {p_text(test['p'])}"
            )
        elif len(task["groups"]) > 1:
            print("No test: it needs two participants in each group, and scores that vary.")
        if task["left_out"]:
            print(f"Left out: {task['left_out']} who have not finished this task's trials.")
    if statements := summary["statements"]:
        print()
        rows = [[key, *map(_rating, map(each["groups"].get, summary["groups"]))] for key, each in statements.items()]
        print_table(["rating 1-5, mean (SD)", *summary["groups"]], rows)
        for key, entry in statements.items():
            if " (wording " in key:
                print(f"{key}: {entry['text']}")


def _rating(sample: dict[str, Any] | None) -> str:
    return f"{_spread(sample)}, n = {sample['n']}" if sample and sample["n"] else "-"


def _spread(sample: dict[str, Any]) -> str:
    if not sample["n"]:
        return "-"
    return f"{sample['mean']:.2f}" + ("" if sample["sd"] is None else f" ({sample['sd']:.2f})")
