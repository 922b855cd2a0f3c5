"""The memory limit, which refuses a job before it starts rather than letting it exhaust the machine."""

import os

from teamenvs.common.errors import InputError, TooBigError, check_number

LIMIT_VARIABLE = "TEAMCOACH_MEMORY_GB"
DEFAULT_GIGABYTES = 4.0


def memory_limit() -> float:
    """The limit in bytes."""
    text = os.environ.get(LIMIT_VARIABLE, str(DEFAULT_GIGABYTES))
    try:
        gigabytes = float(text)
    except ValueError:
        raise InputError(f"{LIMIT_VARIABLE} must be a number of gigabytes, not {text!r}") from None
    return check_number(LIMIT_VARIABLE, gigabytes, least=0) * 1e9


def check_memory(what: str, size: int, remedy: str = "") -> None:
    """Refuse `what` if its `size` in bytes passes the limit. A `remedy` is a sentence on what else to do."""
    if size > (limit := memory_limit()):
        raise TooBigError(
            f"{what} is too big: it needs {readable(size // 10**6, 1000)} GB, and the limit is "
            f"{limit / 1e9:g} GB. Set {LIMIT_VARIABLE} to change the limit{remedy and '. '}{remedy}"
        )


def readable(count: int, unit: int = 1) -> str:
    """Write `count / unit` for a message, even where it is past the range of a float."""
    if count // unit >= 10**12:
        return f"about 10^{int((count // unit).bit_length() * 0.30103)}"
    return f"{count // unit:,}" if count >= 100 * unit or unit == 1 else f"{count / unit:.3g}"
