"""Giving memory back after a burst of work."""

import contextlib
import gc


def trim() -> None:
    """glibc keeps what was freed until it is asked. Other C libraries have no such call, and no such need."""
    import ctypes

    gc.collect()
    with contextlib.suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
