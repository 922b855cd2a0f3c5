"""Looking after a study's database. All but restoring may be done while the study is served."""

from contextlib import closing
from datetime import datetime
from pathlib import Path

from coach.web.records import Participant
from coach.web.store import LAST_NUMBER, SIDE_FILES, Store, readable
from coach.web.study_file import DATABASE_SUFFIX, stored_study
from coach.web.visitors import RELEASED
from teamenvs import InputError
from teamenvs.common.files import replacing
from teamenvs.data.spreadsheets import unquote


def remove_participant(study: Path, name: str, is_number: bool) -> Participant:
    """Erase all that a participant left. Their number is never given again."""
    with readable(database := stored_study(study)), closing(Store(database)) as store:
        with store.transaction():
            _erase(store, (participant := _find(store, name, is_number)).id)
        store.run("VACUUM")  # Free pages may hold older copies of their rows.
    return participant


def release_participant(study: Path, name: str, is_number: bool) -> Participant:
    """Let the next browser that opens a participant's link go on where they were."""
    with readable(database := stored_study(study)), closing(Store(database)) as store, store.transaction():
        participant = _find(store, name, is_number)
        if not participant.link_id:
            raise InputError(f"participant {participant.id} came with no id in their link, so no link can find them")
        participant.released_from, participant.browser = participant.browser or participant.released_from, RELEASED
        store.save(participant)
    return participant


def back_up(study: Path, copy: Path) -> int:
    """Write the database as it is at one moment to a new file, and return how many participants that holds."""
    if copy.exists():
        raise InputError(f"{copy} already exists; choose another name")
    with closing(Store.snapshot(stored_study(study))) as store, replacing(copy) as draft:
        return _write(store, draft)


def restore(backup: Path, study: Path) -> tuple[int, Path | None]:
    """Put a copy of a backup in a study's place. Return how many participants it holds, and where the old file went.

    The study must not be served. Its journal goes with the old file: SQLite would play it into the new one.
    """
    database = study.with_suffix(DATABASE_SUFFIX).resolve()
    if not (study.exists() or study.suffix == DATABASE_SUFFIX):
        raise InputError(f"there is no study file {study}")
    if stored_study(backup) != backup or backup.resolve() == database:
        raise InputError(f"{backup} is a study, not a backup; name the backup first, and then the study")
    with closing(Store.snapshot(backup)) as store, replacing(database) as draft:
        with readable(backup):
            if store.value("PRAGMA integrity_check") != "ok":
                raise InputError(f"{backup} is damaged; choose another backup")
        _take_over(store, database, backup)
        count = _write(store, draft)
        kept = database.with_name(f"{database.stem}-replaced-{datetime.now():%Y%m%d-%H%M%S-%f}{database.suffix}")
        moved = [
            part.rename(f"{kept}{suffix}")
            for suffix in ("", *SIDE_FILES)
            if (part := Path(f"{database}{suffix}")).exists()
        ]
    return count, moved[0] if moved else None


def _take_over(store: Store, database: Path, backup: Path) -> None:
    """If the database that is replaced can be read, it must be the same study. Its numbers and removals stand."""
    try:
        with readable(database), closing(Store.snapshot(stored_study(database))) as old:
            secret, last = old.value("SELECT secret FROM study"), old.value(LAST_NUMBER) or 0
            removed = old.run("SELECT participant FROM removals")
    except InputError:
        return
    if last and secret != store.value("SELECT secret FROM study"):
        raise InputError(f"{backup} is of another study than {database}. To restore it anyway, move that away first")
    for (number,) in removed:
        _erase(store, number)
    last = max(last, store.value(LAST_NUMBER) or 0)
    store.run("DELETE FROM sqlite_sequence WHERE name = 'participants'")
    store.run("INSERT INTO sqlite_sequence VALUES ('participants', ?)", last)


def _erase(store: Store, number: int | None) -> None:
    store.run("DELETE FROM steps WHERE trial IN (SELECT id FROM trials WHERE participant = ?)", number)
    store.run("DELETE FROM trials WHERE participant = ?", number)
    store.run("DELETE FROM answers WHERE participant = ?", number)
    store.run("DELETE FROM participants WHERE id = ?", number)
    store.run("INSERT OR IGNORE INTO removals VALUES (?)", number)


def _write(store: Store, path: Path) -> int:
    path.touch(0o600)
    with readable(path):
        store.run("VACUUM INTO ?", str(path))
    return store.value("SELECT count(*) FROM participants")


def _find(store: Store, name: str, is_number: bool) -> Participant:
    """An id is never taken for a number unasked: ids can be numbers too, and a removal cannot be undone."""
    everybody, name = store.find(Participant), name.strip()
    numbered = {str(participant.id): participant for participant in everybody}
    linked = {participant.link_id: participant for participant in everybody if participant.link_id}
    if found := numbered.get(name) if is_number else linked.get(name) or linked.get(unquote(name)):  # Or as exported.
        return found
    if is_number:
        raise InputError(f"no participant has the number {name!r}")
    hint = f". For participant number {name}, add --number" if name in numbered else ""
    raise InputError(f"no participant came with the id {name!r}{hint}")
