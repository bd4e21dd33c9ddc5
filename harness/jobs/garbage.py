"""Runs are many small objects with no cycles, which Python's garbage collector would keep scanning in vain."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_SELDOM = 100_000


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Saves a third of the time on large runs. No user's function may run inside, since its garbage may be large."""
    usual = gc.get_threshold()
    if not 0 < usual[0] < _SELDOM:  # The command, the user or another thread has seen to it.
        yield
        return
    gc.set_threshold(_SELDOM)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
