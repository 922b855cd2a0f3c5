"""A study's SQLite database."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar

from coach.web.records import Participant, Step, Trial
from teamenvs import InputError
from teamenvs._core.files import check_writable

SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"TmCo")
_TABLES = {Participant: "participants", Trial: "trials", Step: "steps"}
_LISTS = {"state", "advice", "actions", "intents"}

Record = TypeVar("Record", Participant, Trial, Step)


class Store:
    """One connection, which threads take turns at: use it only inside `transaction`. With no path it is in memory."""

    def __init__(self, path: Path | None = None, read_only: bool = False) -> None:
        self._lock = threading.Lock()
        self._read_only = read_only
        address = ":memory:"
        if path is not None:
            address = path.resolve().as_uri() + "?mode=ro" * read_only
            if not read_only:
                check_writable(path)
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))  # It will hold personal data and the secret.
        self._db = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)
        self._db.row_factory = sqlite3.Row
        try:
            with readable(path):
                self._prepare(path)
        except InputError:
            self._db.close()
            raise

    def _prepare(self, path: Path | None) -> None:
        if not self._read_only and not self.value("SELECT count(*) FROM sqlite_master"):
            schema = (resources.files("coach.web") / "schema.sql").read_text(encoding="utf-8")
            marks = f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {SCHEMA_VERSION};"
            self._db.executescript(f"BEGIN; {schema} {marks} COMMIT;")
        if self.value("PRAGMA application_id") != _APPLICATION_ID:
            raise InputError(f"{path}: not a teamcoach study database")
        if (version := self.value("PRAGMA user_version")) > SCHEMA_VERSION:
            raise InputError(
                f"{path}: the database has schema version {version}, and this teamcoach reads up to "
                f"{SCHEMA_VERSION}; upgrade teamcoach"
            )
        if not self._read_only:
            # With a write-ahead log, an export never holds up play. FULL keeps commits through a power cut.
            self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;")

    def close(self) -> None:
        with self._lock:
            if not self._read_only:
                with suppress(sqlite3.OperationalError):  # Somebody is reading; the log then stays.
                    self._db.execute("PRAGMA journal_mode = DELETE")
            self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All that the block writes is on disk when it ends, or none of it if it raises."""
        with self._lock, self._db:
            self._db.execute("BEGIN" if self._read_only else "BEGIN IMMEDIATE")
            yield

    def run(self, sql: str, *values: Any) -> list[sqlite3.Row]:
        return self._db.execute(sql, values).fetchall()

    def value(self, sql: str, *values: Any) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(sql, *values)
        return rows[0][0] if rows else None

    def find(self, kind: type[Record], **wanted: Any) -> list[Record]:
        """The records whose columns have the wanted values, in order of their keys."""
        where = " AND ".join(f"{column} = ?" for column in wanted) or "1"
        rows = self.run(f"SELECT * FROM {_TABLES[kind]} WHERE {where} ORDER BY 1, 2", *wanted.values())
        return [
            kind(**{name: json.loads(cell) if name in _LISTS else cell for name, cell in dict(row).items()})
            for row in rows
        ]

    def save(self, record: Participant | Trial | Step) -> None:
        """Add a record and give it its id, or update one that has an id. Steps are only ever added."""
        cells = {name: json.dumps(cell) if name in _LISTS else cell for name, cell in vars(record).items()}
        table, known_id = _TABLES[type(record)], cells.pop("id", None)
        columns, marks = ", ".join(cells), ", ".join("?" * len(cells))
        if known_id is not None:
            self.run(f"UPDATE {table} SET ({columns}) = ({marks}) WHERE id = ?", *cells.values(), known_id)
            return
        cursor = self._db.execute(f"INSERT INTO {table} ({columns}) VALUES ({marks})", [*cells.values()])
        if not isinstance(record, Step):
            record.id = cursor.lastrowid


@contextmanager
def readable(path: Path | None) -> Iterator[None]:
    """Report what SQLite finds wrong with a file as the user's to fix."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path}: cannot use the study database: {error}") from error
