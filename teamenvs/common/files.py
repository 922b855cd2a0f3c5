"""Reading text, and writing files whole or not at all."""

import gzip
import os
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from teamenvs.common.errors import InputError

PathLike = str | os.PathLike[str]


def read_text(path: PathLike, remedy: str = "save it as UTF-8") -> str:
    """Read a UTF-8 file, through gzip if its name ends in .gz. `remedy` ends the message for any other bytes."""
    opener = gzip.open if is_gzipped(path) else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            return file.read()
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: the text is not UTF-8 ({error.reason}); {remedy}") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: not a whole gzip file ({error})") from error


def is_gzipped(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".gz"


def check_writable(path: PathLike, *inputs: PathLike | None) -> None:
    """Fail now, rather than after the work whose result belongs in `path`."""
    target = Path(path)
    if any(source and Path(source).resolve() == target.resolve() for source in inputs):
        raise InputError(f"cannot write {path}: that would overwrite the input")
    if target.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {target.parent}")
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"cannot write {path}: the folder {target.parent.resolve()} is read-only")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only if the block succeeds."""
    check_writable(path)
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {path}: it is not a regular file")
    draft = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        draft.unlink(missing_ok=True)
