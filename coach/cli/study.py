"""`teamcoach study`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from coach.cli.options import Json
from coach.cli.output import print_json, print_table, progress_bar, say
from coach.cli.play import Port
from teamenvs._core.errors import MissingExtraError, import_extra

app = typer.Typer(help="Run a study with people in the browser.", no_args_is_help=True, rich_markup_mode=None)

StudyFile = Annotated[Path, Argument(metavar="STUDY", help="A study file.")]
StoredStudy = Annotated[Path, Argument(metavar="STUDY", help="A study file, or its .sqlite database.")]
Folder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write into.")]


@app.command()
def init(
    study: StudyFile = Path("study.toml"),
    template: Annotated[
        str, Option(metavar="NAME", help="collection gathers labelled episodes; trial tests the coach.")
    ] = "collection",
) -> None:
    """Write a study file to edit."""
    from coach.web.study_file import write_template

    write_template(template, study)
    say(f"Wrote {study}. Edit it, its consent text above all, then run: teamcoach study serve {study}")


@app.command()
def serve(
    study: StudyFile = Path("study.toml"),
    port: Port = 8000,
    url: Annotated[
        str | None, Option(help="The address that participants use, such as https://study.example.org, if proxied.")
    ] = None,
) -> None:
    """Serve a study on 127.0.0.1, storing every step in a database beside its file."""
    import_extra("flask", "web")
    import_extra("waitress", "web")
    from coach.web import server
    from coach.web.app import PublicAddress
    from coach.web.opening import open_study

    public = None if url is None else PublicAddress.parse(url)
    with server.listen(port) as listener:
        with progress_bar("Getting the study ready"):
            site = open_study(study, say)
        server.serve(site, listener, lambda local: say(f"Serving {study} at {local} (Ctrl-C stops)"), public)


@app.command()
def export(study: StoredStudy = Path("study.toml"), output: Folder = Path("results")) -> None:
    """Write each task's episodes, the scores and the answers as CSV files."""
    from coach.web.export import write_results
    from coach.web.results import read_results

    for path, content in write_results(read_results(study), output).items():
        say(f"Wrote {path}: {content}")


@app.command()
def report(study: StoredStudy = Path("study.toml"), output: Folder = Path("results"), json: Json = False) -> None:
    """Compare the groups, and draw charts of the scores and answers."""
    from coach.web.report import summarize
    from coach.web.results import read_results

    results = read_results(study)
    summary = summarize(results)
    try:
        from coach.web.charts import draw_charts

        charts = draw_charts(results, summary, output)
    except MissingExtraError as error:
        charts = []
        say(f"No charts: {error}")
    if json:
        print_json({**summary, "charts": list(map(str, charts))})
    else:
        _print_summary(summary)
    for path in charts:
        say(f"Wrote {path}")


def _print_summary(summary: dict[str, Any]) -> None:
    who = "simulated participants" if summary["simulated"] else "participants"
    print(f"{summary['title']}: {summary['participants']} {who} began, {summary['completed']} completed")
    for name, task in summary["tasks"].items():
        print()
        print_table(
            [f"{name}, mean (SD)", "n", "score", "interventions"],
            [
                [group, str(row["score"]["n"]), _spread(row["score"]), _spread(row["interventions"])]
                for group, row in task["groups"].items()
            ],
        )
        if test := task["test"]:
            low, high = test["ci95"]
            print(
                f"coached - control = {test['difference']:.2f}, 95% CI {low:.2f} to {high:.2f}; "
                f"Welch's t({test['df']:.1f}) = {test['t']:.2f}, p = {test['p']:.2g}"
            )
        elif len(task["groups"]) > 1:
            print("No test: it needs two participants in each group, and scores that vary.")
        if task["left_out"]:
            print(f"Left out: {task['left_out']} who have not finished this task's trials.")
    if statements := summary["statements"]:
        print()
        print_table(
            ["rating 1-5, mean (SD)", *summary["groups"]],
            [
                [key, *(_spread(entry["groups"].get(group)) for group in summary["groups"])]
                for key, entry in statements.items()
            ],
        )


def _spread(sample: dict[str, Any] | None) -> str:
    if not sample or not sample["n"]:
        return "-"
    return f"{sample['mean']:.2f}" + ("" if sample["sd"] is None else f" ({sample['sd']:.2f})")
