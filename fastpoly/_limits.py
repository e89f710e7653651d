"""The stated limits, checked before any work starts."""

import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

MAX_DEGREE = 200
_ALWAYS_FITS = 2**24


class TooLargeError(ValueError, MemoryError):
    """A request whose result cannot fit in memory."""


@cache
def _installed_memory() -> int:
    if sys.platform == "win32":
        return sys.maxsize  # Windows does not overcommit, so NumPy's allocation fails at once.
    size = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with suppress(OSError, ValueError):  # Absent, or "max", outside a limited container.
        size = min(size, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return size


def _usable_memory() -> int:
    if sys.platform == "win32":
        return _installed_memory()
    import resource

    caps = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min([_installed_memory(), *(cap for cap in caps if cap != resource.RLIM_INFINITY)])


def require_memory(nbytes: int, what: str, way_out: str) -> None:
    """Refuse a request for more memory than this process may have."""
    if nbytes > _ALWAYS_FITS and nbytes > (usable := _usable_memory()):
        raise TooLargeError(
            f"{what} would take {nbytes / 1e9:,.1f} GB, and this process may use "
            f"{usable / 1e9:,.1f} GB. {way_out}"
        )
