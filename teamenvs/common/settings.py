"""Reading the TOML files that users write, with errors that name the file and the key; and writing layouts."""

import json
import math
import re
import tomllib
from collections.abc import Iterable, Sequence
from typing import Any

from teamenvs.common.errors import InputError, check_count, check_number, unknown

_REQUIRED: Any = object()
_MOST_CHARACTERS, _MOST_LEVELS, _MOST_DIGITS = 5_000_000, 20, 100


class Section:
    """One TOML table. A key is required unless the reader passes a default."""

    def __init__(self, entries: dict[str, Any], where: str) -> None:
        self.entries = entries
        self.where = where

    @classmethod
    def parse(cls, text: str, where: str) -> "Section":
        if len(text) > _MOST_CHARACTERS:
            raise InputError(f"{where}: the file has {len(text):,} characters; the limit is {_MOST_CHARACTERS:,}")
        try:
            entries = tomllib.loads(text)
            _check_size(entries, _MOST_LEVELS)
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{where}: not valid TOML: {error}") from error
        except RecursionError:
            raise InputError(f"{where}: lists or tables are nested more than {_MOST_LEVELS} deep") from None
        except ValueError:
            raise InputError(f"{where}: a number has more than {_MOST_DIGITS} digits") from None
        return cls(entries, where)

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.where}: {problem}")

    def allow(self, *keys: str) -> None:
        """Refuse any other key. Call it first, so that a misspelt key is not reported as a missing one."""
        for key in self.entries:
            if key not in keys:
                raise self.error(unknown("key", key, keys))

    def value(self, key: str, kind: type, expected: str, default: Any = _REQUIRED) -> Any:
        if key not in self.entries:
            if default is _REQUIRED:
                raise self.error(f"the key {key!r} is missing; expected {expected}")
            return default
        if not isinstance(self.entries[key], kind):
            raise self.error(f"{key} must be {expected}, not {self.entries[key]!r}")
        return self.entries[key]

    def text(self, key: str, default: Any = _REQUIRED) -> str:
        return self.value(key, str, "text in quotes", default)

    def texts(self, key: str, default: Any = _REQUIRED) -> list[str]:
        values = self.value(key, list, "a list of texts", default)
        if not all(isinstance(value, str) for value in values):
            raise self.error(f"{key} must be a list of texts, not {values!r}")
        return values

    def flag(self, key: str, default: Any = _REQUIRED) -> bool:
        return self.value(key, bool, "true or false", default)

    def choice(self, key: str, valid: Iterable[str], default: Any = _REQUIRED) -> str:
        if (value := self.text(key, default)) not in (names := list(valid)):
            raise self.error(unknown(key, value, names))
        return value

    def count(self, key: str, default: Any = _REQUIRED, least: int = 1, most: float = math.inf) -> int:
        value = self.value(key, object, "a whole number", default)
        return check_count(f"{self.where}: {key}", value, least, most)

    def number(self, key: str, default: Any = _REQUIRED, least: float = -math.inf, most: float = math.inf) -> float:
        return check_number(f"{self.where}: {key}", self.value(key, object, "a number", default), least, most)

    def name(self, key: str) -> str:
        """Read a name that will appear in episode files, where case and spaces are not told apart."""
        name = self.text(key)
        if not re.fullmatch(r"[^\W\d_]\w*", name) or name != name.lower():
            raise self.error(
                f"{key} {name!r} must be lower-case letters, digits and underscores, starting with a letter"
            )
        return name

    def sections(self, key: str, default: Any = _REQUIRED) -> list["Section"]:
        tables = self.value(key, list, "a list of tables", default)
        if not all(isinstance(table, dict) for table in tables):
            raise self.error(f"{key} must be a list of tables, such as [[{key}]]")
        return [Section(table, f"{self.where}, {key} entry {n}") for n, table in enumerate(tables, 1)]

    def grid(self, key: str, symbols: Sequence[str], most: int) -> list[str]:
        """Read a rectangular ASCII map of at most `most` rows and columns."""
        rows = [line.strip() for line in self.text(key).strip().splitlines()]
        if not rows:
            raise self.error(f"the {key} is empty")
        if max(len(rows), len(rows[0])) > most:
            raise self.error(f"the {key} is {len(rows[0])} x {len(rows)}; the limit is {most} x {most}")
        for number, row in enumerate(rows, 1):
            if len(row) != len(rows[0]):
                raise self.error(f"{key} row {number} has {len(row)} cells, but row 1 has {len(rows[0])}")
            for column, symbol in enumerate(row, 1):
                if symbol not in symbols:
                    raise self.error(
                        f"{key} row {number}, column {column}: unknown symbol {symbol!r}. "
                        f"Expected one of: {''.join(symbols)}"
                    )
        return rows


def to_toml(entries: dict[str, Any]) -> str:
    """Write a line for each entry that is not None."""
    return "".join(f"{key} = {toml_value(key, value)}\n" for key, value in entries.items() if value is not None)


def toml_value(key: str, value: Any) -> str:
    """Write a dict as an inline table. JSON's texts, finite numbers and lists are also TOML's."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{name} = {toml_value(name, each)}" for name, each in value.items()) + " }"
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False, default=lambda array: array.tolist())
    except (AttributeError, ValueError):
        raise InputError(f"{key} must be text, a finite number or a list of them, not {value!r}") from None


def _check_size(value: Any, levels: int) -> None:
    """Raise what the parser does for far deeper tables or far longer numbers, so that no reader meets either."""
    if levels < 0:
        raise RecursionError
    if isinstance(value, int) and abs(value) >= 10**_MOST_DIGITS:
        raise ValueError
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _check_size(each, levels - 1)
