"""Study files: TOML that says who plays what, and what they are asked."""

import re
from collections import Counter
from dataclasses import dataclass, fields
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from coach.advising.strategies import STRATEGIES
from coach.web.arena import INFER, Coaching
from coach.web.questions import Question, read_question
from teamenvs import InputError
from teamenvs.common.errors import check_choice
from teamenvs.common.files import replacing
from teamenvs.common.settings import Section

KINDS = ("collection", "trial")
MAX_TASKS = 4  # As many as scripted teams keep their plans for.
MAX_TRIALS = 100
DATABASE_SUFFIX = ".sqlite"
CONSENT_PLACEHOLDER = "[the researcher's name and address]"

_TASK_KEYS = ("task", "seat", "tutorial", "practice", "trials")
_COACH_KEYS = ("model", "strategy", "accept", "cost", "delta")


class Block(NamedTuple):
    """One task's part of a study. Paths are relative to the study file."""

    task: str
    seat: int
    tutorial: bool
    practice: int
    trials: int
    model: str
    coaching: Coaching


@dataclass(frozen=True)
class Study:
    kind: str  # One of KINDS, or "play".
    title: str
    blocks: tuple[Block, ...] = ()
    demographics: tuple[Question, ...] = ()
    survey: tuple[Question, ...] = ()
    consent: str = ""
    thanks: str = ""
    completion_code: str = ""
    id_parameter: str = ""
    require_id: bool = False
    ask_every: int = 5
    simulated: bool = False
    seed: int | None = None
    completion_url: str = ""
    dropout_minutes: float | None = None

    @property
    def questions(self) -> tuple[Question, ...]:
        return self.demographics + self.survey


def parse_study(text: str, where: str) -> Study:
    section = Section.parse(text, where)
    section.allow(*("tasks" if field.name == "blocks" else field.name for field in fields(Study)))
    kind = section.choice("kind", KINDS)
    is_trial = kind == "trial"
    if is_trial and "ask_every" in section.entries:
        raise section.error("ask_every belongs in a collection study: a trial asks for no intents")
    if (has_dropout := "dropout_minutes" in section.entries) and not is_trial:
        raise section.error("dropout_minutes belongs in a trial: a collection study has no groups")
    blocks = tuple(_read_block(entry, is_trial) for entry in section.sections("tasks"))
    if not 1 <= len(blocks) <= MAX_TASKS:
        raise section.error(f"tasks must list 1 to {MAX_TASKS} tasks, not {len(blocks)}")
    demographics = tuple(read_question(entry, False) for entry in section.sections("demographics", []))
    survey = tuple(read_question(entry, is_trial) for entry in section.sections("survey", []))
    ids = Counter(question.id for question in demographics + survey)
    if repeated := [name for name, count in ids.items() if count > 1]:
        raise section.error(f"more than one question has the id {repeated[0]!r}")
    if not re.fullmatch(r"[\w.-]*", id_parameter := section.text("id_parameter", "participant")):
        raise section.error(f"id_parameter must be a name such as PROLIFIC_PID, not {id_parameter!r}")
    if (require_id := section.flag("require_id", False)) and not id_parameter:
        raise section.error("require_id needs an id_parameter")
    if not (consent := section.text("consent").strip()):
        raise section.error("the consent text is empty")
    return Study(
        kind=kind,
        title=section.text("title"),
        blocks=blocks,
        demographics=demographics,
        survey=survey,
        consent=consent,
        thanks=section.text("thanks", "Thank you for taking part.").strip(),
        completion_code=section.text("completion_code", ""),
        id_parameter=id_parameter,
        require_id=require_id,
        ask_every=section.count("ask_every", 5),
        simulated=section.flag("simulated", False),
        seed=section.count("seed", least=0) if "seed" in section.entries else None,
        completion_url=_read_completion_url(section),
        dropout_minutes=section.number("dropout_minutes", least=1, most=1e6) if has_dropout else None,
    )


def stored_study(path: Path) -> Path:
    """The database of a study file, or the path itself if it is one."""
    database = path.with_suffix(DATABASE_SUFFIX) if path.suffix.lower() == ".toml" else path
    if not database.is_file() or not database.stat().st_size:
        raise InputError(f"there is no study database {database}; `teamcoach study serve` makes it")
    return database


def write_template(kind: str, path: Path) -> None:
    template = resources.files("coach.web") / "studies" / f"{check_choice('template', kind, KINDS)}.toml"
    if path.exists():
        raise InputError(f"{path} already exists; choose another name")
    if path.suffix.lower() != ".toml":
        raise InputError(f"a study file's name must end in .toml, unlike {path}")
    with replacing(path) as draft:
        draft.write_bytes(template.read_bytes())


def file_stem(task_name: str) -> str:
    """How a task is named in the names of exported files."""
    return re.sub(r"\W", "_", task_name.lower())[:50]


def _read_completion_url(section: Section) -> str:
    url = section.text("completion_url", "").strip()
    if url and not re.fullmatch(r"(?i)https?://[^\s/?#{}]+([/?#]\S*)?", url):
        raise section.error(f"completion_url must be an address such as https://example.org/done, not {url!r}")
    if unknown := set(re.findall(r"\{[^{}]*\}", url)) - {"{code}", "{id}"}:
        raise section.error(f"completion_url can hold {{code}} and {{id}}, but not {min(unknown)}")
    return url


def _read_block(section: Section, is_trial: bool) -> Block:
    section.allow(*_TASK_KEYS, *_COACH_KEYS)
    if not is_trial and (misplaced := [key for key in _COACH_KEYS if key in section.entries]):
        raise section.error(f"{misplaced[0]} belongs in a trial: a collection study has no coach")
    if isinstance(accept := section.entries.get("accept"), str) and accept != INFER:
        raise section.error(f'accept must be a number from 0 to 1, or "{INFER}", not {accept!r}')
    coaching = Coaching(
        section.choice("strategy", STRATEGIES) if "strategy" in section.entries else None,
        accept if accept in (None, INFER) else section.number("accept", least=0, most=1),
        section.number("cost", least=0) if "cost" in section.entries else None,
        section.number("delta") if "delta" in section.entries else None,
    )
    return Block(
        task=section.text("task"),
        seat=section.count("seat", 0, least=0),
        tutorial=section.flag("tutorial", True),
        practice=section.count("practice", 1 if is_trial else 0, 0, MAX_TRIALS),
        trials=section.count("trials", 3 if is_trial else 4, 1, MAX_TRIALS),
        model=section.text("model", ""),
        coaching=coaching,
    )
