"""What one process keeps warm between calls: its browsers, workers, identities and sessions."""

import contextlib
import os
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from functools import cached_property

from afhttp.content.formats.html import check_selector
from afhttp.core.batch_context import NO_BATCH, BatchContext
from afhttp.core.session import LiveSession
from afhttp.engine.catalogue import Catalogue, installed
from afhttp.engine.stage import Stage
from afhttp.identity.browser_pool import BrowserPool
from afhttp.identity.registry import Identities, OwnedByDaemon
from afhttp.identity.tab_set import TabSet
from afhttp.planner.job import Job
from afhttp.protocol.caller import Caller
from afhttp.protocol.deadline import Deadline
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import CallOptions
from afhttp.protocol.redaction import Redactor
from afhttp.protocol.results import Trace
from afhttp.request.prepare import prepare
from afhttp.runtime.artifact_folder import ArtifactFolder, default_root
from afhttp.runtime.asset_cache import AssetCache
from afhttp.runtime.run import Run
from afhttp.runtime.workers import Workers
from afhttp.takeover.kept_tabs import Handover

_SENSITIVE = {"no_network_redact": "network_redact_off", "capture_ws": "capture_ws", "capture_sse": "capture_sse"}


def deadline_for(options: CallOptions, caller: Caller, in_daemon: bool = True) -> Deadline:
    """The call's deadline. Time in a queue counts only if the caller set a timeout on a call to a daemon."""
    usual = None if "timeout_ms" in options.model_fields_set else caller.milliseconds("AFHTTP_DEFAULT_TIMEOUT")
    is_set = bool(usual) or "timeout_ms" in options.model_fields_set
    return Deadline(usual or options.timeout_ms, counts_queueing=in_daemon and is_set)


def scrubbed(error: AfhttpError, redactor: Redactor) -> AfhttpError:
    fields = {name: value for name, value in vars(error).items() if name != "files"}
    vars(error).update(redactor.scrub(fields))
    error.args = (error.code, error.message, error.hint)
    return error


@contextlib.contextmanager
def classified(redactor: Redactor) -> Iterator[None]:
    """Whatever goes wrong around a run leaves as an `AfhttpError`, redacted."""
    try:
        yield
    except OwnedByDaemon:
        raise
    except Exception as raised:
        raise scrubbed(AfhttpError.from_exception(raised), redactor) from None


class Core:
    def __init__(
        self, pool: BrowserPool | None = None, home: tuple[str, str] | None = None, stages: Iterable[Stage] = ()
    ) -> None:
        """home: the socket folder and the session of the daemon that this is, if it is one."""
        self.home = home
        self._own_stages = tuple(stages)
        self.pool = pool or BrowserPool(keep_spares=True)
        self.workers = Workers()
        self.identities = Identities(self.pool, {"socket_folder": home[0], "session": home[1]} if home else {})
        self.sessions: dict[str, LiveSession] = {}
        self.handover = Handover(self.identities)
        self._pid = os.getpid()
        self._assets = AssetCache()
        self.runs = 0
        self.started = time.monotonic()

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue([*installed().stages.values(), *self._own_stages]) if self._own_stages else installed()

    @property
    def is_inherited(self) -> bool:
        return self._pid != os.getpid()

    def check_process(self) -> None:
        if self.is_inherited:
            raise AfhttpError("invalid_argument", "this session or run was begun before a fork", "Begin another.")

    def session(self, name: str) -> LiveSession:
        self.check_process()
        if name not in self.sessions:
            self.sessions[name] = LiveSession(name, self.identities, self.home[0] if self.home else None)
        return self.sessions[name]

    async def close(self) -> None:
        """Stop everything. A session that was not closed by name is lost, and the next daemon says so."""
        for session in self.sessions.values():
            with contextlib.suppress(AfhttpError, OSError):
                await session.end()
        await self.handover.close()
        await self.identities.close()
        await self.pool.close()
        await self.workers.close()

    @contextlib.asynccontextmanager
    async def running(
        self,
        job: Job,
        caller: Caller,
        deadline: Deadline,
        redactor: Redactor,
        tabs: TabSet,
        url: str | None = None,
        named_tab: str | None = None,
        batch_context: BatchContext = NO_BATCH,
    ) -> AsyncIterator[Run]:
        """The `Run` for a job, cleaned up afterwards. A session command has no `url`."""
        options = job.options
        for flag, selector in (("--selector", options.selector), ("--expect", options.expect)):
            if selector is not None:
                check_selector(selector, flag)
        sensitive = [name for option, name in _SENSITIVE.items() if getattr(options, option)]
        run = Run(
            options,
            caller,
            deadline,
            await prepare(url, options, caller, redactor),
            redactor,
            ArtifactFolder(
                lambda: caller.path(options.out) if options.out else default_root(caller), batch_context.request_id
            ),
            Trace(render_mode=options.render, timeout_ms=deadline.timeout_ms, sensitive_capture=sensitive or None),
            self.pool,
            tabs,
            self.workers,
            wanted=frozenset(filter(None, (node.stage.artifact for node in job.plan.nodes))),
            insisted=job.insisted,
            needs_browser=job.needs_browser,
            named_tab=named_tab,
            inputs=job.inputs,
            awaited=job.awaited,
            with_links=batch_context.with_links,
            crowded=batch_context.crowded,
            assets=batch_context.assets or self._assets,
        )
        succeeded = False
        self.runs += 1
        try:
            async with run.cleanup:
                yield run
            succeeded = True
        finally:
            self.runs -= 1
            run.folder.close(keep_empty=succeeded)
