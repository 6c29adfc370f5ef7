"""Descriptors that a forked child must not keep.

A connection that two processes read from gives each the other's answers, and a browser lives for as long as anyone
holds its pipe.
"""

import asyncio
import contextlib
import os
import weakref
from typing import Protocol


class HasDescriptor(Protocol):
    def fileno(self) -> int: ...


_guarded: weakref.WeakSet[HasDescriptor] = weakref.WeakSet()


def keep_from_children(file: HasDescriptor) -> None:
    _guarded.add(file)


def keep_input_from_children(process: asyncio.subprocess.Process) -> None:
    """For a helper that ends when its standard input does."""
    assert process.stdin
    keep_from_children(process.stdin.transport.get_extra_info("pipe"))


def _disown() -> None:
    """Point each guarded descriptor at the null device. It stays open, since its owner will still close it."""
    with open(os.devnull, "rb") as null:
        for file in list(_guarded):
            with contextlib.suppress(OSError, ValueError):  # It is closed already.
                os.dup2(null.fileno(), file.fileno(), inheritable=False)
    _guarded.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)
