"""The blocking interface. Its event loop has a thread of its own, so it also works where one is already running."""

import asyncio
import atexit
import contextlib
import os
import threading
from collections.abc import Coroutine, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self, TypeVar

from afhttp.protocol.batch_options import BatchItem, BatchResult
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.results import CommandResult, FetchResult, UntypedResult
from afhttp.sdk.async_client import AsyncClient, AsyncSession
from afhttp.sdk.host_methods import Controls
from afhttp.sdk.session_methods import Commands

if TYPE_CHECKING:
    from afhttp.batch.batch import Batch

T = TypeVar("T")


_locks: dict[int, threading.Lock] = {}


def _lock_of(pid: int) -> threading.Lock:
    """A lock that was held at a fork would never be released in the child."""
    return _locks.setdefault(pid, threading.Lock())


class _LoopThread:
    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, name="afhttp", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()


class Client(Controls[UntypedResult]):
    """Fetches pages, and keeps its browsers and connections until it is closed. Threads may share one.

    stages: your own, for pipelines to use.
    defaults: options for every fetch, such as `timeout_ms` or `out`.
    """

    def __init__(self, **defaults: Any) -> None:
        self._client = AsyncClient(**defaults)
        self._closed = False
        self._loops: dict[int, _LoopThread] = {}
        """By process, since a forked child has none of its parent's threads."""
        atexit.register(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def fetch(self, url: str, **options: Any) -> FetchResult:
        """Fetch a page. The options are the fields of `FetchOptions`; every failure is an `AfhttpError`."""
        return self._wait(self._client.fetch(url, **options))

    def control(self, command: str, /, **options: Any) -> UntypedResult:
        return self._wait(self._client.control(command, **options))

    def fetch_many(self, urls: Iterable[str | Mapping[str, Any]], **options: Any) -> "Results":
        """See `AsyncClient.fetch_many`."""
        return Results(self, self._client.fetch_many(urls, **options))

    def crawl(self, url: str, **options: Any) -> "Results":
        return Results(self, self._client.crawl(url, **options))

    def session(self, name: str | None = None, **options: Any) -> "Session":
        """A browser session. A named one is the command line's own, in its daemon; any other lives in this process."""
        return Session(self, self._client.session(name, **options))

    def close(self) -> None:
        if self._closed:
            return
        atexit.unregister(self.close)
        if thread := self._loops.get(os.getpid()):
            self._wait(self._shut_down())
            thread.stop()
        self._closed = True

    async def _shut_down(self) -> None:
        await self._client.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        if self._closed:
            work.close()
            raise AfhttpError("invalid_argument", "this client is closed", "Make a new one.")
        if (pid := os.getpid()) not in self._loops:
            with _lock_of(pid):
                if pid not in self._loops:
                    self._loops[pid] = _LoopThread()
        future = asyncio.run_coroutine_threadsafe(work, self._loops[pid].loop)
        try:
            return future.result()
        finally:
            future.cancel()  # After an interrupt, the work stops too.


class Results:
    """Iterate over it for each URL's outcome as it finishes; `summary` then has the totals."""

    def __init__(self, client: Client, batch: "Batch") -> None:
        self._client = client
        self._batch = batch

    @property
    def summary(self) -> BatchResult | None:
        return self._batch.summary

    def __iter__(self) -> Iterator[BatchItem]:
        items = self._batch.__aiter__()

        async def following() -> BatchItem | None:
            return await anext(items, None)

        async def finish() -> None:
            with contextlib.suppress(RuntimeError):  # After an interrupt, it is being cancelled already.
                await items.aclose()

        try:
            while item := self._client._wait(following()):
                yield item
        finally:
            if not self._client._closed:
                self._client._wait(finish())


class Session(Commands):
    def __init__(self, client: Client, session: AsyncSession) -> None:
        self._wait = client._wait
        self._session = session

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, command: str, options: dict[str, Any]) -> CommandResult:
        return self._wait(self._session._call(command, options))

    def run(self, command: str, /, **options: Any) -> UntypedResult:
        """Run a command by its name, such as one that another package declares."""
        return self._wait(self._session.run(command, **options))

    def fetch(self, url: str, **options: Any) -> FetchResult:
        """Fetch with the session's cookies. Its tabs stay where they are."""
        return self._wait(self._session.fetch(url, **options))

    def panel(self, **options: Any) -> UntypedResult:
        """A URL at which a person can use the session's tabs."""
        return self._wait(self._session.panel(**options))

    def close(self) -> None:
        self._wait(self._session.close())


_shared: Client | None = None


def fetch(url: str, **options: Any) -> FetchResult:
    """Fetch a page with a client that stays warm until the program ends. See `Client.fetch`."""
    global _shared
    with _lock_of(os.getpid()):
        if _shared is None or _shared._closed:
            _shared = Client()
        client = _shared
    return client.fetch(url, **options)
