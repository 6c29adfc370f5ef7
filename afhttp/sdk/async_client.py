"""The asynchronous interface."""

import contextlib
import os
from collections.abc import Collection, Coroutine, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

from afhttp.core import router
from afhttp.core.core import Core
from afhttp.core.daemon_client import DaemonLink
from afhttp.core.session_commands import split_options
from afhttp.engine.stage import Stage
from afhttp.ipc import addresses
from afhttp.protocol.batch_options import BatchOptions, CrawlOptions
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.host_options import CONTROL_COMMANDS, Control, Panel
from afhttp.protocol.options import FetchOptions, SessionOptions
from afhttp.protocol.results import CommandResult, FetchResult, UntypedResult
from afhttp.sdk.host_methods import Controls
from afhttp.sdk.session_methods import AsyncCommands

if TYPE_CHECKING:
    from afhttp.batch.batch import Batch


class AsyncClient(Controls[Coroutine[Any, Any, UntypedResult]]):
    """Fetches pages, and keeps its browsers and connections until it is closed. It belongs to one event loop.

    stages: your own, for pipelines to use.
    defaults: options for every call, such as `timeout_ms` or `out`.
    """

    def __init__(self, *, stages: Iterable[Stage] = (), **defaults: Any) -> None:
        self._stages = tuple(stages)
        self._cores: dict[int, Core] = {}
        self._defaults = defaults

    @property
    def core(self) -> Core:
        """A forked child gets an engine of its own, and leaves its parent's untouched."""
        if (pid := os.getpid()) not in self._cores:
            self._cores.setdefault(pid, Core(stages=self._stages))
        return self._cores[pid]

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self.core.close()

    async def fetch(self, url: str, **options: Any) -> FetchResult:
        """Fetch a page. The options are the fields of `FetchOptions`; every failure is an `AfhttpError`."""
        return await router.fetch(self.core, FetchOptions.parse({**self._defaults, **options, "url": url}), Caller())

    async def control(self, command: str, /, **options: Any) -> UntypedResult:
        usual = {name: value for name, value in self._defaults.items() if name in Control.model_fields}
        return UntypedResult.of(
            await router.control(
                self.core, command, CONTROL_COMMANDS[command].arguments.parse(usual | options), Caller()
            )
        )

    def fetch_many(self, urls: Iterable[str | Mapping[str, Any]], **options: Any) -> "Batch":
        """Each of `urls` may also be a mapping of a `url` and the pipeline's inputs. They are read as needed."""
        from afhttp.batch.batch import Batch, streamed
        from afhttp.batch.url_lists import item_of

        if isinstance(urls, str):
            raise AfhttpError("invalid_argument", "fetch_many takes a list of URLs, not one")
        items = streamed(map(item_of, urls), may_block=not isinstance(urls, Collection))
        return Batch(self.core, Caller(), BatchOptions.parse(self._defaults | options), items)

    def crawl(self, url: str, **options: Any) -> "Batch":
        from afhttp.batch.batch import Batch

        return Batch(self.core, Caller(), CrawlOptions.parse(self._defaults | options), url)

    def session(self, name: str | None = None, **options: Any) -> "AsyncSession":
        """A browser session. A named one is the command line's own, in its daemon; any other lives in this process."""
        return AsyncSession(self.core, name, self._defaults, options)


class AsyncSession(AsyncCommands):
    def __init__(self, core: Core, name: str | None, defaults: dict[str, Any], options: dict[str, Any]) -> None:
        self._core = core
        self._defaults = defaults
        self._options = options | ({} if name is None else {"session": name})
        SessionOptions.parse(self._options)
        self._link = None if name is None else DaemonLink(addresses.socket_folder(), name)
        self._key = name or f"sdk-{os.urandom(6).hex()}"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _call(self, command: str, options: dict[str, Any]) -> CommandResult:
        usual = {name: value for name, value in self._defaults.items() if name in SessionOptions.model_fields}
        arguments, session_options = split_options(self._core, command, usual | self._options | options)
        if self._link:
            return await self._link.command(command, arguments, session_options, caller=Caller(), start=True)
        return await router.command(
            self._core, self._core.session(self._key), command, arguments, session_options, Caller()
        )

    async def run(self, command: str, /, **options: Any) -> UntypedResult:
        """Run a command by its name, such as one that another package declares."""
        return UntypedResult.of(await self._call(command, options))

    async def fetch(self, url: str, **options: Any) -> FetchResult:
        """Fetch with the session's cookies. Its tabs stay where they are."""
        shared = {name: value for name, value in self._options.items() if name in FetchOptions.model_fields}
        parsed = FetchOptions.parse({**self._defaults, **shared, **options, "url": url})
        return await router.fetch(self._core, parsed, Caller(), None if self._link else self._core.session(self._key))

    async def panel(self, **options: Any) -> UntypedResult:
        """A URL at which a person can use the session's tabs."""
        if self._link:
            return UntypedResult.of(
                await router.control(self._core, "panel", Panel.parse(options | {"session": self._key}), Caller())
            )
        return UntypedResult.of(
            await router.control(self._core, "panel", Panel.parse(options), Caller(), self._core.session(self._key))
        )

    async def close(self) -> None:
        if self._link:
            with contextlib.suppress(AfhttpError):  # It has no daemon, so there is nothing to close.
                await self._link.command("close", caller=Caller())
        elif not self._core.is_inherited and (session := self._core.sessions.pop(self._key, None)):
            await session.close()
