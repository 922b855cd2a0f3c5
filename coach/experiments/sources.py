"""Which code a process runs: ours, and that of the user's modules in the working folder."""

import functools
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path

from teamenvs.common.cache import per_object
from teamenvs.task.fingerprint import digest

_OURS = ("teamenvs", "agents", "coach")


def search_in(folder: str) -> None:
    """Let users' modules be imported from `folder`. It comes last, so that their `agents/` cannot hide ours."""
    if folder not in sys.path:
        sys.path.append(folder)


@functools.cache
def our_digest() -> str:
    root = Path(__file__).parents[2]
    return digest([path.read_bytes() for package in _OURS for path in sorted(root.glob(f"{package}/**/*.py"))])


def loaded_sources(folder: str) -> dict[str, str]:
    """Return a digest of teamcoach, and of each module that this process has imported from `folder`."""
    found = {"teamcoach": our_digest()}
    for name, module in list(sys.modules.items()):
        top = name.partition(".")[0]
        if top not in _OURS and str(getattr(module, "__file__", "")).startswith(str(Path(folder, top))):
            found[name] = _digest_of_module(module.__spec__)
    return found


@per_object
def _digest_of_module(spec: ModuleSpec) -> str:
    """After an edit, a process runs the old code until the module is reloaded, which gives it a new spec."""
    return digest(Path(str(spec.origin)).read_bytes())
