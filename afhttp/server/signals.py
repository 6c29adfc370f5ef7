"""The signals that ask a process to stop."""

import asyncio
import contextlib
import signal
from collections.abc import Callable


def on_stop_signal(loop: asyncio.AbstractEventLoop, stop: Callable[[], object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        with contextlib.suppress(NotImplementedError):  # Windows has only KeyboardInterrupt.
            loop.add_signal_handler(number, stop)
