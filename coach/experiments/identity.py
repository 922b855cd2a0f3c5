"""Digests of all that a benchmark's result depends on: settings, objects, and the code behind them."""

import functools
import hashlib
import importlib
import io
import re
import secrets
import site
import sys
from collections.abc import Iterable
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

from teamenvs import TeamSpec
from teamenvs.common.cache import per_object

_OUR_PACKAGES = ("teamenvs", "agents", "coach")
# Everything of ours that can move a result.
_OUR_SOURCES = (
    "teamenvs/**/*.py",
    "agents/**/*.py",
    "coach/model.py",
    "coach/learning/**/*.py",
    "coach/values/**/*.py",
    "coach/advising/*.py",
    *(f"coach/experiments/{name}.py" for name in ("cells", "scenarios", "tuning")),
)
_IMPORT_LINE = re.compile(rb"^\s*(?:from|import)\s(.*)", re.MULTILINE)
_CLASS_BOOKKEEPING = ("__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl")


class Identity(NamedTuple):
    """What tells one value from another, in any process."""

    content: str
    modules: tuple[str, ...]  # The modules, other than ours, from which it takes code.
    code: str  # Their digest, with ours.

    def is_current(self) -> bool:
        """Whether this process runs the same code."""
        return _digest_of_code(self.modules) == self.code


def identify(value: Any) -> Identity:
    """Digest a value as it would be sent to a worker. A notebook's functions count by their code and globals."""
    describer = _Describer(stream := io.BytesIO())
    try:
        describer.dump(value)
    except Exception:  # Nothing shows that it is unchanged, so its results are never used again.
        stream.write(secrets.token_bytes())
    modules = tuple(sorted(describer.modules))
    return Identity(_digest([stream.getvalue()]), modules, _digest_of_code(modules))


class _Describer(cloudpickle.Pickler):
    """Leaves out of a pickle what differs between runs of one program, and notes the modules that it refers to."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.modules: set[str] = set()
        self._classes: list[type] = []

    def persistent_id(self, value: Any) -> Any:
        if type(value) is str:  # Pickle tells equal strings apart by their addresses.
            return value.encode(errors="surrogatepass")
        if isinstance(value, set | frozenset) and all(type(item) is str for item in value):
            return sorted(value)
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        if isinstance(value, functools.cached_property):
            return (value.func,)
        if isinstance(value, TeamSpec):
            return value.fingerprint(with_horizon=True), value.advice_cost, dict(value.default_deltas)
        if isinstance(value, ModuleType):
            self._note(value.__name__)
        elif isinstance(value, FunctionType | type):
            self._note(value.__module__)
        if isinstance(value, type) and value not in self._classes:
            self._classes.append(value)
            for base in value.__mro__:
                self._note(base.__module__)
            if not _is_importable(value):
                members = {name: member for name, member in vars(value).items() if name not in _CLASS_BOOKKEEPING}
                return value.__qualname__, value.__bases__, members
        return self._classes.index(value) if isinstance(value, type) and not _is_importable(value) else None

    def _note(self, module: str | None) -> None:
        if module and _has_file(module) and module.split(".")[0] not in (*_OUR_PACKAGES, *sys.stdlib_module_names):
            self.modules.add(module)


def _has_file(module: str) -> bool:
    return module != "__main__" and bool(getattr(sys.modules.get(module), "__file__", None))


def _is_importable(cls: type) -> bool:
    is_standard = cls.__module__.split(".")[0] in sys.stdlib_module_names
    return is_standard or (_has_file(cls.__module__) and "<locals>" not in cls.__qualname__)


def _digest_of_code(modules: Iterable[str]) -> str:
    return _digest(part.encode() for part in (_our_digest(), *map(_digest_of_module, modules)))


@functools.cache
def _our_digest() -> str:
    root = Path(__file__).parents[2]
    return _digest(path.read_bytes() for pattern in _OUR_SOURCES for path in sorted(root.glob(pattern)))


def _digest_of_module(name: str) -> str:
    """Cover the module's whole package and, unless it is installed, the modules beside it that it imports."""
    module = importlib.import_module(name)
    root = Path(str(module.__file__)).parents[name.count(".") + hasattr(module, "__path__")]
    if str(root) in (*site.getsitepackages(), site.getusersitepackages()):
        return _digest_of_installed(root, name.split(".")[0])
    sources: dict[Path, bytes] = {}
    pending, seen = {name.split(".")[0]}, set(_OUR_PACKAGES)
    while pending:
        seen.add(top := pending.pop())
        for path in _files_of(root, top):
            sources[path] = _source(root, path)
            lines = b" ".join(_IMPORT_LINE.findall(sources[path])).decode(errors="replace")
            pending |= set(re.findall(r"\w+", lines)) - seen
    return _digest(sources[path] for path in sorted(sources))


@functools.cache
def _digest_of_installed(root: Path, package: str) -> str:
    return _digest(path.read_bytes() for path in _files_of(root, package))


def _files_of(root: Path, package: str) -> list[Path]:
    return sorted((*root.glob(f"{package}.py"), *root.glob(f"{package}/**/*.py")))


def _source(root: Path, path: Path) -> bytes:
    """After an edit, a process runs the old code until the module is reloaded, which gives it a new spec."""
    name = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    spec = getattr(sys.modules.get(name), "__spec__", None)
    return _source_as_imported(spec) if spec and spec.origin == str(path) else path.read_bytes()


@per_object
def _source_as_imported(spec: Any) -> bytes:
    return Path(spec.origin).read_bytes()


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]
