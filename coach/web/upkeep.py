"""Looking after a study's database. All of it may be done while the study is served."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from coach.web.records import Participant
from coach.web.store import Store, readable
from coach.web.study_file import stored_study
from coach.web.visitors import RELEASED
from teamenvs import InputError
from teamenvs.common.files import replacing


def remove_participant(study: Path, name: str, is_number: bool) -> Participant:
    """Erase all that a participant left. Their number is never given again."""
    with _editing(study) as store:
        participant = _find(store, name, is_number)
        store.run("DELETE FROM steps WHERE trial IN (SELECT id FROM trials WHERE participant = ?)", participant.id)
        store.run("DELETE FROM trials WHERE participant = ?", participant.id)
        store.run("DELETE FROM answers WHERE participant = ?", participant.id)
        store.run("DELETE FROM participants WHERE id = ?", participant.id)
    database = stored_study(study)
    with readable(database), closing(Store(database)) as store:
        store.run("VACUUM")  # Free pages may hold older copies of their rows.
    return participant


def release_participant(study: Path, name: str, is_number: bool) -> Participant:
    """Let the next browser that opens a participant's link go on where they were."""
    with _editing(study) as store:
        participant = _find(store, name, is_number)
        if not participant.link_id:
            raise InputError(f"participant {participant.id} came with no id in their link, so no link can find them")
        participant.browser = RELEASED
        store.save(participant)
    return participant


def back_up(study: Path, copy: Path) -> int:
    """Write the database as it is at one moment to a new file, and return how many participants that holds."""
    if copy.exists():
        raise InputError(f"{copy} already exists; choose another name")
    with closing(Store.snapshot(stored_study(study))) as store, replacing(copy) as draft, readable(copy):
        draft.touch(0o600)
        store.run("VACUUM INTO ?", str(draft))
        return store.value("SELECT count(*) FROM participants")


@contextmanager
def _editing(study: Path) -> Iterator[Store]:
    database = stored_study(study)
    with readable(database), closing(Store(database)) as store, store.transaction():
        yield store


def _find(store: Store, name: str, is_number: bool) -> Participant:
    """An id is never taken for a number unasked: ids can be numbers too, and a removal cannot be undone."""
    everybody, name = store.find(Participant), name.strip()
    numbered = {str(participant.id): participant for participant in everybody}
    linked = {participant.link_id: participant for participant in everybody if participant.link_id}
    if found := (numbered if is_number else linked).get(name):
        return found
    if is_number:
        raise InputError(f"no participant has the number {name!r}")
    hint = f". For participant number {name}, add --number" if name in numbered else ""
    raise InputError(f"no participant came with the id {name!r}{hint}")
