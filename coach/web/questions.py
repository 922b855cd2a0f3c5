"""A study's questions, and checking the answers."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from teamenvs import InputError
from teamenvs.common.errors import check_choice, check_count, check_number
from teamenvs.common.settings import Section

SCALE = ("Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree")
MAX_ANSWER = 5000  # Characters.
PARTICIPANT_COLUMNS = ("participant", "link_id", "simulated", "group", "stage", "began", "completed", "code")
_OWN_KEYS = {"scale": (), "choice": ("options",), "number": ("least", "most"), "text": ()}


class Question(NamedTuple):
    id: str
    text: str
    kind: str
    options: tuple[str, ...]
    least: float
    most: float
    required: bool
    coached_only: bool

    def check(self, answer: Any) -> Any:
        """Return an answer as it is stored: None for none."""
        if isinstance(answer, str):
            answer = "\n".join(answer.encode(errors="replace").decode().strip().splitlines()) or None
        name = f"The answer to “{self.text}”"
        if answer is None:
            if self.required:
                raise InputError(f"{name} is missing")
            return None
        match self.kind:
            case "scale":
                return check_count(name, answer, 1, len(SCALE))
            case "choice":
                return check_choice("answer", answer, self.options)
            case "number":
                check_number(name, answer, self.least, self.most)
            case _ if not isinstance(answer, str) or len(answer) > MAX_ANSWER:
                raise InputError(f"{name} must be text of at most {MAX_ANSWER} characters")
        return answer


def read_question(section: Section, may_be_coached_only: bool) -> Question:
    common = ("id", "text", "kind", "required", *(["coached_only"] if may_be_coached_only else []))
    section.allow(*common, *(key for keys in _OWN_KEYS.values() for key in keys))
    kind = section.choice("kind", _OWN_KEYS)
    section.allow(*common, *_OWN_KEYS[kind])
    if (name := section.name("id")) in PARTICIPANT_COLUMNS:
        raise section.error(f"the id cannot be {name!r}: the exported answers use that column")
    options: tuple[str, ...] = SCALE if kind == "scale" else ()
    if kind == "choice":
        options = tuple(option.strip() for option in section.texts("options"))
        if len(set(options)) < max(len(options), 2) or not all(options):
            raise section.error("options must list two or more different texts")
    least = section.number("least", 0)
    most = section.number("most", 1e9, least=least)
    required, coached_only = section.flag("required", kind != "text"), section.flag("coached_only", False)
    return Question(name, section.text("text"), kind, options, least, most, required, coached_only)


def check_answers(questions: Sequence[Question], answers: Any) -> dict[str, Any]:
    if not isinstance(answers, Mapping) or not set(answers) <= {question.id for question in questions}:
        raise InputError("The answers do not match the questions; please reload the page")
    return {question.id: question.check(answers.get(question.id)) for question in questions}
