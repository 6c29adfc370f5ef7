"""A limit on how long work on a page may keep the event loop. Past it, the work starts again in another process."""

import contextlib
import os
import time
from collections.abc import Iterator
from contextvars import ContextVar
from math import inf

CORES = max(2, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 2)
_give_up_at = ContextVar("give_up_at", default=inf)


class TooSlow(Exception):
    pass


@contextlib.contextmanager
def limited_to(seconds: float) -> Iterator[None]:
    token = _give_up_at.set(time.thread_time() + seconds)
    try:
        yield
    finally:
        _give_up_at.reset(token)


def is_limited() -> bool:
    return _give_up_at.get() < inf


def check() -> None:
    """Raise `TooSlow` past the limit. Call it in any loop whose work a page can make grow faster than its size."""
    if is_limited() and time.thread_time() > _give_up_at.get():
        raise TooSlow
