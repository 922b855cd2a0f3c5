"""The folder of a study's results, whose files are private, and are replaced only by the study that wrote them."""

import hashlib
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from teamenvs import InputError
from teamenvs.common.files import replacing

_LEDGER = ".teamcoach-files"  # A JSON list of the study, the name and the digest of all that was written.


@contextmanager
def publishing(folder: Path, study_id: str, names: list[str]) -> Iterator[Path]:
    """Yield a folder for drafts, which then replace the files with these names. One that has no draft is deleted.

    If any is not as this study wrote it, or the folder has another study's results, nothing changes.
    """
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as temporary:
        yield (drafts := Path(temporary))
        ledger = _read_ledger(folder / _LEDGER)
        for study, name, digest in sorted(ledger):
            if study != study_id and _digest(folder / name) == digest:
                raise InputError(f"{folder / name} holds another study's results. Choose another folder with -o")
        ledger = {entry for entry in ledger if entry[0] == study_id}
        ledger |= {(study_id, draft.name, _digest(draft)) for draft in drafts.iterdir()}
        for name in names:
            if (folder / name).exists() and (study_id, name, _digest(folder / name)) not in ledger:
                raise InputError(
                    f"{folder / name} is not known to be this study's, or has been edited. Move it away, or choose "
                    "another folder with -o"
                )
        with replacing(folder / _LEDGER) as draft:  # First, so that an interrupted export can be run again.
            draft.write_text(json.dumps(sorted(ledger)), encoding="utf-8")
        for name in names:
            if (drafts / name).exists():
                (drafts / name).chmod(0o600)
                (drafts / name).replace(folder / name)
            else:
                (folder / name).unlink(missing_ok=True)


def _read_ledger(path: Path) -> set[tuple[str, str, str]]:
    try:
        return {(study, name, digest) for study, name, digest in json.loads(path.read_bytes())}
    except (FileNotFoundError, ValueError, TypeError):
        return set()


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""
