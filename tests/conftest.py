import hashlib
import os
from pathlib import Path

ROOT = Path(__file__).parents[1]


def _inlined_source_digest():
    """Numba's cache misses edits to a subkernel in another file, so the tests key the cache on those files."""
    sources = [
        path.read_bytes() for name in ("teamenvs", "agents", "coach") for path in sorted(ROOT.glob(f"{name}/**/*.py"))
    ]
    return hashlib.sha256(b"".join(source for source in sources if b"@subkernel" in source)).hexdigest()[:16]


os.environ.setdefault("NUMBA_CACHE_DIR", str(ROOT / ".numba_cache" / _inlined_source_digest()))
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("OMP_NUM_THREADS", "1")
