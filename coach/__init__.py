"""Who watches: learning a team's habits, inferring its intents, and advising when that pays."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from coach._public import *  # noqa: F403
    from teamenvs import __version__ as __version__
else:
    # The names load on first use, so that `teamcoach --help` need not wait for NumPy and Numba.

    def __getattr__(name: str) -> Any:
        public = importlib.import_module("coach._public")
        if name not in ("__all__", "__version__", *public.__all__):
            raise AttributeError(f"module 'coach' has no attribute {name!r}")
        return globals().setdefault(name, getattr(public, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__getattr__("__all__")})
