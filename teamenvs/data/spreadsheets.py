"""Names as spreadsheets hold them, and writing CSV files in which users' text is never run as a formula."""

import gzip
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from teamenvs.common.files import PathLike, is_gzipped, replacing

# Missing values, in lower case, as R, pandas, databases and spreadsheets write them.
MISSING = ("", "na", "nan", "<na>", "n/a", "#n/a", "none", "null")
# Leading apostrophes belong to the pattern, so that `unquote` undoes `quote` for any text.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_PART = 1 << 24  # Bytes that are written at once.
_LEAST_EXPONENT = -300  # Smaller probabilities are written as 0.


def quote(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unquote(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def column_name(text: str) -> str:
    """Read "Intent 0" as intent_0."""
    return "_".join(folded(text).split())


def folded(text: str) -> str:
    """Ignore letter case, and whether accents are stored apart from their letters, as macOS may store them."""
    return unicodedata.normalize("NFC", text).lower()


def named(codes: np.ndarray, names: Sequence[str]) -> Any:
    """Make a column of names from their indices, blank for -1."""
    import pandas as pd

    return pd.Categorical.from_codes(codes, list(names))


def write_sheet(columns: Mapping[str, Any], path: PathLike) -> None:
    """Write columns of names, integers or probabilities, whole or not at all.

    pandas makes a call for each cell. This looks cells up as bytes that are padded with zeros, and then drops those.
    """
    cells, size = [_cells(column) for column in columns.values()], len(next(iter(columns.values())))
    chunk = _PART // sum(piece.nbytes for each in cells for piece in each(slice(1))) + 1
    with (
        replacing(path) as draft,
        draft.open("wb") as raw,
        # With no name and no time in its header, a gzipped file depends on its rows alone.
        gzip.GzipFile("", "wb", 3, raw, mtime=0) if is_gzipped(path) else raw as file,
    ):
        file.write(",".join(map(_escaped, columns)).encode() + b"\n")
        for start in range(0, size, chunk):
            pieces = [piece[:, None].view(np.uint8) for each in cells for piece in each(slice(start, start + chunk))]
            lines = np.hstack(pieces)
            lines[:, -1] = ord("\n")  # In place of the last comma.
            file.write(lines.tobytes().translate(None, b"\0"))


def _cells(column: Any) -> Callable[[slice], list[np.ndarray]]:
    """Return a function from rows to the pieces of their cells, as byte strings. A cell's last byte is a comma."""
    import pandas as pd

    if column.dtype.kind == "f":
        return lambda rows: _six_digits(np.asarray(column)[rows])
    names = pd.Categorical(column)
    texts = _padded([*(_escaped(str(name)) for name in names.categories), ""], end=",")
    return lambda rows: [texts[names.codes[rows]]]


def _six_digits(probs: np.ndarray) -> list[np.ndarray]:
    """Write probabilities as "%.6g" does."""
    heads, tails, endings, scales = _digit_tables()
    places = -np.floor(np.log10(np.where(probs > 10.0**_LEAST_EXPONENT, probs, 1) * (1 + 5e-7))).astype(np.int64)
    first, rest = np.divmod(np.rint(probs * scales[places]).clip(0, 999_999).astype(np.int64), 100_000)
    return [heads[20 * places + 2 * first + (rest > 0)], tails[rest], endings[places]]


@cache
def _digit_tables() -> tuple[np.ndarray, ...]:
    """A number's text up to its first digit; its next five; and its exponent. `places` is the exponent, negated."""
    all_places, digits = range(-_LEAST_EXPONENT + 1), [(first, dot) for first in range(10) for dot in ("", ".")]
    heads = [
        f"0.{first:0{places}}" if 0 < places < 5 else f"{first}{dot}" for places in all_places for first, dot in digits
    ]
    tails = [f"{rest:05}".rstrip("0") for rest in range(100_000)]
    endings = [f"e-{places:02}" * (places >= 5) for places in all_places]
    return _padded(heads), _padded(tails), _padded(endings, end=","), 1e5 * 10.0 ** np.array(all_places)


def _padded(texts: list[str], end: str = "") -> np.ndarray:
    width = max(len(text.encode()) for text in texts)
    return np.array([text.encode().ljust(width, b"\0") + end.encode() for text in texts])


def _escaped(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",\r\n]', text) else text
