"""Write the manual's tables from the saved results: `python benchmarks/tables.py`.

Whatever table follows a line `<!-- table: SCRIPT.PART -->` is replaced with that part's. With names as arguments, it
prints those tables instead, whether or not a page shows them.
"""

import re
import sys
from pathlib import Path

from harness import ROOT, markdown, saved

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
_TABLE = re.compile(r"^(<!-- table: (\S+) -->)\n(?:\n?(?:\|.*\n)+)?", re.MULTILINE)


def rows_of(name: str) -> list[list[str]]:
    if name == "headline":
        return headline()
    if name == "strangers":
        return strangers()
    script, _, part = name.partition(".")
    if part not in (parts := saved(script)):
        raise LookupError(f"no table {name} is saved; run `python benchmarks/{script}.py {part}`")
    return parts[part]["rows"]


def figure(name: str, row: str, column: str) -> str:
    """Return the first number in a cell."""
    header, *rows = rows_of(name)
    cell = {cells[0]: cells for cells in rows}[row][header.index(column)]
    return cell.replace("*", "").split()[0]


def strangers() -> list[list[str]]:
    """The README's first table: a row of the kitchen's, for the pair in its pictures."""
    header, *rows = rows_of("actions.kitchen")
    cells = dict(zip(header, next(row for row in rows if row[0] == "coordination_ring"), strict=True))
    names = {"Alone": "Reward alone", "Coached J": "Coached, less the cost", "Replaced": "Decisions replaced"}
    names["Random team"] = "A random pair, coached"
    return [["Layout", *names.values()], [cells["Layout"], *(cells[name] for name in names)]]


def headline() -> list[list[str]]:
    """The README's table, which repeats cells of others."""
    small, large = ("Movers", "Cleanup", "Flood", "Blackout"), ("City", "County", "Yard")

    def board(size: str, scenario: str, coach: str) -> list[str]:
        tasks = small if size == "small" else large
        return [figure(f"leaderboard.{size}", f"{task.lower()}/{scenario}", f"`{coach}`") for task in tasks]

    def across(name: str, row: str) -> list[str]:
        return [figure(name, row, task) for task in small]

    def ratios(name: str) -> list[str]:
        return [*(figure(name, task, "Ratio") for task in small), "", "", figure(name, "Yard", "Ratio")]

    alone, dispatched, coached = (
        figure("outside.foraging", row, "J") for row in ("Uncoached", "Dispatcher", "Trained")
    )
    rows = [
        ["", *small, "City, 8 agents", "County, 16", "Yard, unseen maps", "lbforaging"],
        ["Cost of advice", "1", "1", "0.1", "0.1", "1", "1", "0.2", "0.02"],
        ["J, uncoached", *board("small", "standard", "none"), *board("large", "standard", "none"), alone],
        ["J, the published coach", *board("small", "standard", "btil+value"), *["too large"] * len(large)],
        ["J, a dispatcher written as rules", *[""] * len(small), *board("large", "standard", "dispatcher"), dispatched],
        [
            "**J, our coach**",
            *(f"**{each}**" for each in board("small", "no_labels", "guided+hedge")),
            *(f"**{each}**" for each in (*board("large", "standard", "relative+search"), coached)),
        ],
        ["Intents read rightly, published", *across("accuracy.learners", "`btil`, 30% labelled")],
        ["Intents read rightly, ours", *across("accuracy.learners", "The default, no labels")],
        ["Speed of one env, over lbforaging's", *ratios("speed.single")],
        ["Speed of 1,024, over JaxMARL's Overcooked", *ratios("speed.batch")],
    ]
    return [row + [""] * (len(rows[0]) - len(row)) for row in rows]


def rewritten(page: Path) -> str:
    return _TABLE.sub(lambda found: f"{found[1]}\n\n{markdown(rows_of(found[2]))}", page.read_text(encoding="utf-8"))


if __name__ == "__main__":
    if names := sys.argv[1:]:
        print(*(markdown(rows_of(name)) for name in names), sep="\n")
    else:
        for page in PAGES:
            if (text := rewritten(page)) != page.read_text(encoding="utf-8"):
                page.write_text(text, encoding="utf-8")
                print(f"Rewrote {page.relative_to(ROOT)}")
