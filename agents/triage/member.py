"""One HCM agent's memory, and the file that keeps it."""

import gzip
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np

from teamenvs.common.errors import InputError, check_number, check_version
from teamenvs.common.files import PathLike, is_gzipped, read_text, replacing
from teamenvs.common.settings import Section
from teamenvs.families.triage.pomdp import ACTIONS, CONDITIONS, READINGS
from teamenvs.families.triage.task import TriageTask

FORMAT, VERSION = "teamcoach HCM agent", 1
_INTENTS = TriageTask.intents
_VALUES_SHAPE = len(_INTENTS), len(ACTIONS), len(ACTIONS)
_LARGEST = 1e15  # Counts stay exact as floats, and sums of values stay finite.


@dataclass(frozen=True, eq=False, repr=False)
class HCMAgent:
    """All that an agent has learned. `HCMAgent(role)` knows nothing yet; change one with `dataclasses.replace`.

    The two maps are keyed by a teammate's role, so an agent keeps what it knows of every role it has worked with.

    Attributes:
        role: the agent's own.
        knowledge: for each role, how it reads a victim [C, R]: R readings for each of C conditions.
        credibility: for each role, the probability that its reports are not noise.
        intent_map: what the teammate does [X, K], given this agent's own intent.
        values: [X, own K, teammate's K].
        updates: how often each value was updated.
    """

    role: str
    knowledge: Mapping[str, np.ndarray] = field(default_factory=dict)
    credibility: Mapping[str, float] = field(default_factory=dict)
    intent_map: np.ndarray = field(default_factory=lambda: np.full(_VALUES_SHAPE[:2], 1 / len(ACTIONS)))
    values: np.ndarray = field(default_factory=lambda: np.zeros(_VALUES_SHAPE))
    updates: np.ndarray = field(default_factory=lambda: np.zeros(_VALUES_SHAPE))

    def __post_init__(self) -> None:
        if not isinstance(self.role, str):
            raise InputError(f"role must be the name of a role, not {self.role!r}")
        checked = {
            "knowledge": {
                role: _probs(f"knowledge of {role!r}", table, (len(CONDITIONS), len(READINGS)))
                for role, table in _by_role("knowledge", self.knowledge).items()
            },
            "credibility": {
                role: check_number(f"credibility of {role!r}", value, 0, 1)
                for role, value in _by_role("credibility", self.credibility).items()
            },
            "intent_map": _probs("intent_map", self.intent_map, _VALUES_SHAPE[:2]),
            "values": _numbers("values", self.values, _VALUES_SHAPE, -_LARGEST, _LARGEST),
            "updates": _numbers("updates", self.updates, _VALUES_SHAPE, 0, _LARGEST),
        }
        vars(self).update(checked)

    def __repr__(self) -> str:
        return f"<HCM {self.role}, trained on {self.updates.sum():,.0f} steps>"

    def describe(self) -> str:
        """The maps, and the value of each action given the intent map, as tables of text."""
        utilities = np.einsum("xm,xam->xa", self.intent_map, self.values)
        parts = [
            _table("value of own action", _INTENTS, ACTIONS, utilities),
            _table("teammate's action", _INTENTS, ACTIONS, self.intent_map),
            *(_table(f"{role} reads", CONDITIONS, READINGS, table) for role, table in self.knowledge.items()),
            *(f"credibility of {role}: {value:.3f}" for role, value in self.credibility.items()),
        ]
        return "\n\n".join(parts)

    def save(self, path: PathLike) -> None:
        """Write a JSON file at `path`, with one line for each field. It is gzipped if its name ends in .gz."""
        entries = {"format": FORMAT, "version": VERSION, **asdict(self)}
        lines = [f'  "{key}": {json.dumps(value, default=np.ndarray.tolist)}' for key, value in entries.items()]
        text = "{\n" + ",\n".join(lines) + "\n}\n"
        with replacing(path) as draft:
            draft.write_bytes(gzip.compress(text.encode(), mtime=0) if is_gzipped(path) else text.encode())

    @classmethod
    def load(cls, path: PathLike) -> "HCMAgent":
        """Read what `save` wrote at `path`. Raise `InputError` for any other file."""
        text = read_text(path)
        try:
            entries = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}: not a saved HCM agent, since it is not valid JSON: {error}") from error
        if not isinstance(entries, dict) or entries.get("format") != FORMAT:
            raise InputError(f'{path}: not a saved HCM agent, since it lacks "format": "{FORMAT}"')
        section = Section(entries, str(path))
        check_version(path, section.count("version"), VERSION)
        names = [each.name for each in fields(cls)]
        section.allow("format", "version", *names)
        values = [section.value(name, object, "what HCMAgent.save writes") for name in names]
        try:
            return cls(*values)
        except InputError as error:
            raise section.error(str(error)) from None


def _by_role(name: str, value: Any) -> Mapping[str, Any]:
    if not isinstance(value, Mapping) or not all(isinstance(role, str) for role in value):
        raise InputError(f"{name} must be a dict with an entry for each teammate's role, not {value!r:.60}")
    return value


def _numbers(name: str, value: Any, shape: tuple[int, ...], least: float, most: float) -> np.ndarray:
    """Return a checked copy, which kernels can trust since it is read-only."""
    expected = f"{name} must be {' x '.join(map(str, shape))} numbers from {least:g} to {most:g}"
    try:
        array = np.array(value, float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{expected}: {error}") from None
    if array.shape != shape:
        raise InputError(f"{expected}, not an array of shape {array.shape}")
    if len(wrong := array[~((least <= array) & (array <= most))]):
        raise InputError(f"{expected}, but holds {wrong[0]:g}")
    array.flags.writeable = False
    return array


def _probs(name: str, value: Any, shape: tuple[int, ...]) -> np.ndarray:
    array = _numbers(name, value, shape, 0, 1)
    if len(wrong := np.flatnonzero(abs(array.sum(axis=1) - 1) > 1e-6)):
        raise InputError(f"row {wrong[0] + 1} of {name} must sum to 1, not {array[wrong[0]].sum():.7g}")
    return array


def _table(title: str, rows: tuple[str, ...], columns: tuple[str, ...], numbers: np.ndarray) -> str:
    import pandas as pd

    return pd.DataFrame(numbers, rows, pd.Index(columns, name=title)).to_string(float_format="{:.2f}".format)
