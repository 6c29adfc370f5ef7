"""The base class of a daemon and a host: one engine, served until a signal or the service itself stops it."""

import asyncio
import contextlib
from abc import ABC, abstractmethod

from afhttp.browser.launch.source import remove_orphaned_folders
from afhttp.core.core import Core
from afhttp.server.signals import on_stop_signal


class Service(ABC):
    def __init__(self, core: Core) -> None:
        self.core = core
        self.stopping = asyncio.Event()

    async def run(self) -> None:
        on_stop_signal(asyncio.get_running_loop(), self.abort)
        remove_orphaned_folders()
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(self.core.close)
            await self.serve(stack)

    @abstractmethod
    async def serve(self, stack: contextlib.AsyncExitStack) -> None:
        """Listen until it is time to stop. `stack` takes what must then be undone."""

    def abort(self) -> None:
        self.stopping.set()
