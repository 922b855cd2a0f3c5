"""Reading text and arrays within the memory limit, and writing files whole or not at all."""

import gzip
import io
import os
import secrets
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from teamenvs.common.errors import InputError
from teamenvs.common.limits import check_memory

PathLike = str | os.PathLike[str]
BYTES_PER_CHARACTER = 3  # What text takes, with the copies that a parser makes.
_PART = 1 << 22


def read_text(path: PathLike, remedy: str = "save it as UTF-8") -> str:
    """Read a UTF-8 file, through gzip if its name ends in .gz. `remedy` ends the message for any other bytes."""
    opener, what = gzip.open if is_gzipped(path) else open, f"reading {path}"
    check_memory(what, BYTES_PER_CHARACTER * os.path.getsize(path))
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            parts: list[str] = []
            while part := file.read(_PART):  # Neither a gzipped file nor a pipe says how long it is.
                check_memory(f"{what}, as far as it was read,", BYTES_PER_CHARACTER * (_PART * len(parts) + len(part)))
                parts.append(part)
            return "".join(parts)
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: the text is not UTF-8 ({error.reason}); {remedy}") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: not a whole gzip file ({error})") from error


def read_arrays(path: PathLike, kind: str) -> dict[str, np.ndarray]:
    """Read an .npz file with no pickles, and check every byte of it. `kind` says what it should be."""
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                entries = archive.infolist()
                check_memory(f"reading {path}", 3 * sum(entry.file_size for entry in entries))
                if any(entry.comment for entry in entries):  # A wrong length there hides the later entries.
                    raise zipfile.BadZipFile("its list of entries is cut short")
                # Each is read whole, as only then is its checksum compared.
                return {
                    entry.filename.removesuffix(".npy"): np.lib.format.read_array(io.BytesIO(archive.read(entry)))
                    for entry in entries
                }
        except InputError:
            raise
        except Exception as error:  # Damage can show as an error of zipfile, of any codec, or of NumPy's parser.
            raise InputError(f"{path}: not {kind}, or truncated or damaged ({error})") from error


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
