"""Arguments and options that several commands share."""

import math
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from coach.values.sensor import Sensor
from teamenvs import InputError, Task, Team, TeamSpec
from teamenvs.common.errors import check_per_member, import_extra
from teamenvs.common.files import check_writable

TaskName = Annotated[str, Argument(metavar="TASK", help="A built-in task's name, or a layout file.")]
EpisodeFile = Annotated[Path, Argument(metavar="FILE", help="An episode file: CSV, optionally gzipped.")]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model from `teamcoach fit`.")]
Seed = Annotated[int, Option(min=0, help="Decides every random draw.")]
Json = Annotated[bool, Option("--json", help="Print the report as one JSON object.")]
EpisodeCount = Annotated[int, Option("--episodes", "-n", min=1, help="How many episodes to play.")]
MaxCycles = Annotated[
    int | None, Option(min=1, metavar="STEPS", help="Accept episodes of up to this length. [default: any deadline]")
]

_EACH = "One number, or one for each member, separated by commas."
KnownAccept = Annotated[
    str | None, Option(metavar="P", help=f"The probability that a member took advice. {_EACH} [default: inferred]")
]
_TAKES_ADVICE = f"The probability that a member takes advice. {_EACH} [default: 1, which the coach infers]"
TeamAccept = Annotated[str | None, Option(metavar="P", help=_TAKES_ADVICE)]
Temperature = Annotated[str, Option(metavar="T", help=f"How erratically members act. {_EACH}")]
Distraction = Annotated[str, Option(metavar="P", help=f"A member's chance, each step, of changing intent. {_EACH}")]

_STRATEGIES = (
    "hedge, plan, search, fitted, critic, value, rule, dispatcher, once, always or none. [default: by the task]"
)
StrategyName = Annotated[str | None, Option(metavar="NAME", help=_STRATEGIES)]
Certainty = Annotated[str, Option(metavar="NAME", help="For value and rule: mode, confidence or expectation.")]
Delta = Annotated[float | None, Option(help="The gain that advice must promise beyond its cost. [default: the task's]")]
Theta = Annotated[float, Option(help="How sure the coach must be under --certainty confidence.")]
Cost = Annotated[float | None, Option(help="The cost of one intervention. [default: the task's]")]
MemberCost = Annotated[float | None, Option(help="The further cost of each member addressed. [default: 0]")]
Budget = Annotated[int | None, Option(min=0, help="The most interventions in an episode. [default: any number]")]
Delay = Annotated[int | None, Option(min=0, help="The steps that advice takes to arrive. [default: 0]")]
Noise = Annotated[str | None, Option(metavar="P", help=f"The probability that the coach misreads an action. {_EACH}")]
Dropout = Annotated[str | None, Option(metavar="P", help=f"The probability that it misses an action. {_EACH}")]
FirstStep = Annotated[int, Option(min=0, help="The first step at which advice may be given.")]
Advisable = Annotated[
    str | None, Option(metavar="MEMBERS", help="Who can be advised, such as 0 or 0,2. [default: everybody]")
]


def listed(option: str, text: str | None, kind: type = float) -> Any:
    try:
        return None if text is None else [kind(part) for part in text.split(",")]
    except ValueError:
        what = "whole number" if kind is int else "number"
        raise InputError(f"{option} must be a {what}, or several with commas between, not {text!r}") from None


def per_member(option: str, text: str, members: int, most: float = 1) -> list[float]:
    """Read "0.7" or "1,0.5" as a number from 0 to `most` for each member."""
    numbers = listed(option, text)
    return check_per_member(option, numbers[0] if len(numbers) == 1 else numbers, members, most=most).tolist()


def acceptance(option: str, text: str | None, members: int) -> list[float] | None:
    """Read what a coach is told of its team. None, and "infer", leave that to the coach."""
    return None if text in (None, "infer") else per_member(option, str(text), members)


def limits(
    task: TeamSpec,
    member_cost: float | None,
    budget: int | None,
    delay: int | None,
    noise: str | None,
    dropout: str | None,
) -> dict[str, Any]:
    """Return those of the coach's limits that were given, as `CoachWrapper` takes them."""
    faults = {"--noise": noise, "--dropout": dropout}
    rates = (per_member(option, text or "0", task.num_agents) for option, text in faults.items())
    sensor = None if noise is None and dropout is None else Sensor(*rates)
    given = {"member_cost": member_cost, "budget": budget, "delay": delay, "sensor": sensor}
    return {name: value for name, value in given.items() if value is not None}


def check_figure(output: Path | None, *inputs: str | Path | None) -> None:
    """Fail now, rather than after the work, if a plot is wanted and cannot be written."""
    if output is not None:
        check_writable(output, *inputs)
        if output.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(f"{output}: a plot is written as .png, .svg or .pdf")
        import_extra("matplotlib.figure", "plot")


def member_names(text: str | None) -> list[str] | None:
    """Read "0,2" or "agent_0,agent_2"."""
    return None if text is None else ["agent_" + part.strip().removeprefix("agent_") for part in text.split(",")]


def scripted_team(task: Task, accept: str | None, temperature: str, distraction: str) -> Team:
    """Make the team that the options describe."""
    import agents  # Most commands need none.

    return agents.scripted_team(
        task,
        per_member("--accept", "1" if accept is None else accept, task.num_agents),
        per_member("--temperature", temperature, task.num_agents, most=math.inf),
        per_member("--distraction", distraction, task.num_agents),
    )
