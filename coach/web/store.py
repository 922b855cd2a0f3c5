"""A study's SQLite database.

It has a rollback journal, not a write-ahead log, so that whatever is committed is in the one file.
"""

import hashlib
import json
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import resources
from pathlib import Path
from typing import Any, Self, TypeVar

from coach.web.records import Participant, Step, Trial
from teamenvs import InputError
from teamenvs.common.errors import check_version
from teamenvs.common.files import check_writable

SCHEMA_VERSION = 3
LAST_NUMBER = "SELECT seq FROM sqlite_sequence WHERE name = 'participants'"
SIDE_FILES = ("-journal", "-wal")  # What a killed server can leave beside a database. Version 1 had the second.
_APPLICATION_ID = int.from_bytes(b"TmCo")
_TABLES = {Participant: "participants", Trial: "trials", Step: "steps"}
_LISTS = {"state", "advice", "actions", "intents", "undo"}

Record = TypeVar("Record", Participant, Trial, Step)


class Store:
    """One connection, which threads take turns at: use it only inside `transaction`. With no path it is in memory."""

    patience = 10.0  # Seconds to wait for another program's lock.

    def __init__(self, path: Path | None = None, *, _copy_of: sqlite3.Connection | None = None) -> None:
        self._lock = threading.Lock()
        self._is_blocked = False
        if path is not None and not path.exists():
            _create_file(path)
        self._db = _connect(path)
        try:
            if _copy_of is not None:
                _copy_of.backup(self._db)
            with readable(path):
                self._prepare(path)
        except BaseException:
            self._db.close()
            raise

    @classmethod
    def snapshot(cls, path: Path) -> Self:
        """Copy a database into memory, so that its server is held up for a moment only. The file is not upgraded."""
        with readable(path), closing(_connect(path)) as source:
            source.execute("BEGIN")
            _schema_version(source, path)
            return cls(_copy_of=source)

    def _prepare(self, path: Path | None) -> None:
        is_new = not self.value("SELECT count(*) FROM sqlite_master")
        version = 0 if is_new else _schema_version(self._db, path)
        # The first takes in any log that version 1 left. EXTRA keeps a commit through a power cut.
        self._db.executescript("PRAGMA journal_mode = DELETE; PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON")
        if version < SCHEMA_VERSION:
            names = ["schema.sql"] if is_new else [f"upgrade_to_{n + 1}.sql" for n in range(version, SCHEMA_VERSION)]
            script = "".join((resources.files("coach.web") / name).read_text(encoding="utf-8") for name in names)
            marks = f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {SCHEMA_VERSION};"
            self._db.executescript(f"BEGIN IMMEDIATE; {script} {marks} COMMIT;")
        self.run("PRAGMA foreign_keys = ON")

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def transaction(self, writes: bool = True) -> Iterator[None]:
        """All that the block writes is on disk when it ends, or none of it if it raises.

        After one wait in vain for another program's lock, none waits until a write succeeds: readers would queue up.
        """
        with self._lock:
            self.run(f"PRAGMA busy_timeout = {0 if self._is_blocked else round(1000 * self.patience)}")
            try:
                with self._db:
                    self.run("BEGIN IMMEDIATE" if writes else "BEGIN")
                    yield
            except sqlite3.OperationalError:
                self._is_blocked = True
                raise
            self._is_blocked &= not writes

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


def study_id(secret: str) -> str:
    """A name for a study that can be shown."""
    return hashlib.sha256(secret.encode()).hexdigest()[:8]


@contextmanager
def readable(path: Path | None) -> Iterator[None]:
    """Report what SQLite finds wrong with a file as the user's to fix."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path}: cannot use the study database: {error}") from error


def _connect(path: Path | None) -> sqlite3.Connection:
    address = ":memory:" if path is None else path.absolute()  # No URI, which cannot name a Windows share.
    connection = sqlite3.connect(address, Store.patience, isolation_level=None, check_same_thread=False)
    connection.row_factory = sqlite3.Row
    return connection


def _create_file(path: Path) -> None:
    check_writable(path)
    for part in (Path(f"{path}{suffix}") for suffix in SIDE_FILES):
        if part.exists() and part.stat().st_size:  # SQLite would delete it.
            raise InputError(
                f"{part} is part of a database that was moved away after its server was killed. Move {path.name} "
                "back and serve it once, which makes it whole, or use `teamcoach study restore`"
            )
    os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))  # It will hold personal data and the secret.


def _schema_version(connection: sqlite3.Connection, path: Path | None) -> int:
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise InputError(f"{path}: not a teamcoach study database")
    return check_version(path, connection.execute("PRAGMA user_version").fetchone()[0], SCHEMA_VERSION)
