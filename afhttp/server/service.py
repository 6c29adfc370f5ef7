"""What a daemon and a host share: one engine, served until a signal or its own rules end it."""

import asyncio
import contextlib
import signal
from abc import ABC, abstractmethod

from afhttp.browser.source import remove_orphaned_folders
from afhttp.sdk.core import Core


class Service(ABC):
    def __init__(self, core: Core) -> None:
        self.core = core
        self.stopping = asyncio.Event()

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
            with contextlib.suppress(NotImplementedError):  # On Windows, `close` is the only way.
                loop.add_signal_handler(number, self.abort)
        remove_orphaned_folders()
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(self.core.close)
            await self.serve(stack)

    @abstractmethod
    async def serve(self, stack: contextlib.AsyncExitStack) -> None:
        """Listen until it is time to stop. `stack` takes what must then be undone."""

    def abort(self) -> None:
        self.stopping.set()
