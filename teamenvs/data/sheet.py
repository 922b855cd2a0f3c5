"""Reading CSV tables as spreadsheets save them, with errors that name the file, the row and the column."""

import io
import itertools
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from teamenvs.common.errors import InputError, unknown
from teamenvs.common.files import BYTES_PER_CHARACTER, PathLike, read_text
from teamenvs.common.limits import check_memory
from teamenvs.data.spreadsheets import MISSING, column_name, folded
from teamenvs.task import NONE

_COUNT = re.compile(r"([0-9]{1,9})([.,]0*)?")
_SAVE_AS = "save it as UTF-8, and a workbook as CSV"
_LINE = re.compile(r".*\n?")
_SPLIT = "Or split the file, and read a part at a time"
_BYTES_PER_ROW, _BYTES_PER_CELL, _BYTES_PER_TEXT = 50, 5, 200  # By the time that the rows are episodes.
_SAMPLE = 10_000  # Rows.
_LONGEST_TITLE = 1000  # Lines above the header.


class Sheet:
    """The rows below the first line that names all `key_columns`. Blank rows are skipped."""

    def __init__(self, path: PathLike, key_columns: Sequence[str]) -> None:
        self.path = path
        text = read_text(path, _SAVE_AS)
        self.header_row, start, separator = self._find_header(text, key_columns)
        rows, columns = text.count("\n") + 1, next(_LINE.finditer(text, start))[0].count(separator) + 1
        size = BYTES_PER_CHARACTER * len(text) + rows * (_BYTES_PER_ROW + _BYTES_PER_CELL * columns)
        check_memory(what := f"reading {path} ({rows:,} rows)", size, _SPLIT)
        # Blank lines stand in for the title, so that the parser's line numbers are the file's.
        content = ("\n" * (self.header_row - 1) + text[start:]).encode()
        del text

        def parse(most_rows: int | None) -> pd.DataFrame:
            return pd.read_csv(
                io.BytesIO(content), sep=separator, skiprows=self.header_row - 1, nrows=most_rows, header=None,
                dtype="category", na_filter=False, skip_blank_lines=False, skipinitialspace=True,
            )  # fmt: skip

        try:
            if rows > 10 * _SAMPLE:  # A column whose cells all differ, such as a time, takes far more.
                unique = (parse(_SAMPLE).nunique() > 0.9 * _SAMPLE).sum()
                check_memory(what, size + int(unique) * rows * _BYTES_PER_TEXT, _SPLIT)
            table = parse(None)
        except pd.errors.ParserError as error:
            raise InputError(f"{path}: {str(error).strip().rpartition('error: ')[2]}") from error
        self._columns = [_distinct_texts(table[column]) for column in table]
        self.header = [column_name(names[codes[0]]) for names, codes in self._columns]
        self._refuse_swallowed_rows(separator)
        is_filled = np.logical_or.reduce(
            [  # A column with no name holds row numbers, if R or pandas wrote the file.
                np.array([name.lower() not in MISSING for name in names])[codes]
                for column, (names, codes) in zip(self.header, self._columns, strict=True)
                if column
            ]
        )
        self._rows = np.flatnonzero(is_filled)[1:]
        if not len(self._rows):
            raise InputError(f"{path}: there are no rows below the header")

    @property
    def row_numbers(self) -> np.ndarray:
        """Each row's number as a spreadsheet shows it."""
        return self._rows + self.header_row

    def reorder(self, order: np.ndarray) -> None:
        self._rows = self._rows[order]

    def error(self, row: int, column: str | None, problem: str) -> InputError:
        where = f", column {column}" if column else ""
        return InputError(f"{self.path}, row {self.row_numbers[row]}{where}: {problem}")

    def require(self, holds: np.ndarray, columns: Sequence[str], problem: str) -> None:
        """Raise for the first cell where `holds[R, columns]` is false."""
        if not holds.all():
            row, column = np.argwhere(~holds.reshape(len(self._rows), -1))[0]
            raise self.error(row, columns[column], f"the cell {problem}")

    def texts(self, column: str) -> tuple[list[str], np.ndarray]:
        """Return a column's texts, trimmed, and the index [R] of each row's. An absent column is blank."""
        column = column_name(column)
        if column not in self.header:
            return [""], np.zeros(len(self._rows), np.int8)
        if self.header.count(column) > 1:
            raise InputError(f"{self.path}, row {self.header_row}: the column {column} appears more than once")
        names, codes = self._columns[self.header.index(column)]
        return names, codes[self._rows]

    def cells(self, column: str) -> set[str]:
        """Return the distinct texts below every header of this name."""
        alike = (each for name, each in zip(self.header, self._columns, strict=True) if name == column)
        return {names[code] for names, codes in alike for code in np.flatnonzero(np.bincount(codes[self._rows]))}

    def codes(self, column: str, kind: str, valid: Sequence[str]) -> np.ndarray:
        """Return each row's index [R] in `valid`, whatever the letter case, or -1 for a missing value."""
        names, rows = self.texts(column)
        known = dict.fromkeys(MISSING, NONE) | {folded(name): index for index, name in enumerate(valid)}
        whole = {name: count[1] for name in names if (count := _COUNT.fullmatch(name))}  # 3.0 may mean "3".
        found = [known.get(folded(name), known.get(whole.get(name, folded(name)), NONE - 1)) for name in names]
        codes = np.array(found, np.int16)[rows]
        if len(bad := np.flatnonzero(codes < NONE)):
            raise self.error(bad[0], column, unknown(kind, names[rows[bad[0]]], valid))
        return codes

    def whole_numbers(self, column: str) -> np.ndarray:
        """Return a column of counts [R], which may be written as 3, 3.0 or 3,0."""
        names, rows = self.texts(column)
        matches = [_COUNT.fullmatch(name) for name in names]
        numbers = np.array([int(match[1]) if match else NONE for match in matches])[rows]
        if len(bad := np.flatnonzero(numbers == NONE)):
            raise self.error(bad[0], column, f"expected a whole number from 0, found {names[rows[bad[0]]]!r}")
        return numbers

    def _refuse_swallowed_rows(self, separator: str) -> None:
        """A cell that begins with a quote runs on to the next quote, and takes in any rows between them."""
        for column, (names, codes) in zip(self.header, self._columns, strict=True):
            swallowing = [code for code, name in enumerate(names) if "\n" in name and self._holds_rows(name, separator)]
            if swallowing:
                raise InputError(
                    f"{self.path}, row {self.header_row + np.isin(codes, swallowing).argmax()}, column {column}: "
                    "the cell begins with a quote that is closed only in a later row, so it swallows the rows "
                    "between. Remove the stray quote"
                )

    def _holds_rows(self, text: str, separator: str) -> bool:
        """A note may have several lines, but none with a number among as many cells as half of the header has."""
        lines = (line.split(separator) for line in text.split("\n")[1:])
        return any(
            2 * len(cells) > sum(map(bool, self.header)) and any(_COUNT.fullmatch(cell.strip()) for cell in cells)
            for cells in lines
        )

    def _find_header(self, text: str, key_columns: Sequence[str]) -> tuple[int, int, str]:
        """Return the header's line number, where it starts in `text`, and its separator."""
        if not text or text.isspace():
            raise InputError(f"{self.path}: the file is empty")
        if "\0" in text:
            raise InputError(f"{self.path}: the text is not UTF-8 (it has zero bytes); {_SAVE_AS}")
        for number, line in enumerate(itertools.islice(_LINE.finditer(text), _LONGEST_TITLE + 1), 1):
            for separator in ",;\t":
                if {cell.strip().strip('"').strip() for cell in line[0].lower().split(separator)} >= {*key_columns}:
                    return number, line.start(), separator
        raise InputError(
            f"{self.path}: found no header: a row that names the columns {' and '.join(key_columns)}, "
            "separated by commas, semicolons or tabs"
        )


def _distinct_texts(column: pd.Series) -> tuple[list[str], np.ndarray]:
    # A cell that a short row lacks has code -1, which finds the blank at the end.
    names = [name.strip() for name in column.cat.categories] + [""]
    return names, column.cat.codes.to_numpy().astype(np.int32) % len(names)
