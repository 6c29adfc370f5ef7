"""The engine, held warm: the browsers, the identities and the sessions of one process, and the runs that use them."""

import asyncio
import contextlib
import os
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from afhttp.content.formats.html import check_selector
from afhttp.core.daemon_client import DaemonLink
from afhttp.core.results import conclude, keep_record, write_answers
from afhttp.core.session import LiveSession
from afhttp.engine.catalogue import Catalogue, installed
from afhttp.engine.executor import Execution
from afhttp.engine.stage import Stage
from afhttp.identity.browser_pool import BrowserPool
from afhttp.identity.identity import Identity
from afhttp.identity.registry import Identities, OwnedByDaemon
from afhttp.identity.tab_set import TabSet
from afhttp.ipc import addresses
from afhttp.planner.job import Job, bind, plan
from afhttp.profiles.state import State
from afhttp.protocol import urls
from afhttp.protocol.caller import Caller
from afhttp.protocol.deadline import Deadline
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import CallOptions, FetchOptions
from afhttp.protocol.redaction import Redactor
from afhttp.protocol.results import FetchResult, FetchWarning, Trace
from afhttp.request import prepare
from afhttp.runtime.artifact_folder import ArtifactFolder, default_root, is_request_id
from afhttp.runtime.asset_cache import AssetCache
from afhttp.runtime.run import Run
from afhttp.runtime.workers import Workers
from afhttp.takeover.kept_tabs import Handover, with_a_place_for_the_login

MAX_RUNS = 512
OWNER_ROUNDS = 200
"""Tries at a profile whose daemon is shutting down, a twentieth of a second apart."""
_SENSITIVE = {"no_network_redact": "network_redact_off", "capture_ws": "capture_ws", "capture_sse": "capture_sse"}


def owner_takes_no_calls() -> AfhttpError:
    return AfhttpError("profile_locked", "the profile belongs to a daemon that takes no calls")


def deadline_for(options: CallOptions, caller: Caller, in_daemon: bool = True) -> Deadline:
    """Waiting for a turn is not counted, unless the caller set a time and is behind other people's calls."""
    usual = None if "timeout_ms" in options.model_fields_set else caller.milliseconds("AFHTTP_DEFAULT_TIMEOUT")
    is_set = bool(usual) or "timeout_ms" in options.model_fields_set
    return Deadline(usual or options.timeout_ms, counts_queueing=in_daemon and is_set)


def _scrubbed(error: AfhttpError, redactor: Redactor) -> AfhttpError:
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
        raise _scrubbed(AfhttpError.from_exception(raised), redactor) from None


@dataclass(frozen=True)
class BatchContext:
    """What a batch adds to one of its fetches."""

    identity: Identity | None = None
    """Whose cookies to use, if the options name nobody's."""
    request_id: str | None = None
    robots: Mapping[str, str] | None = None
    """For a crawl: the text of each `robots.txt` that has been read, by origin."""
    assets: AssetCache | None = None
    with_links: bool = False
    has_manifest: bool = False
    """Its line there says all that there is to say of a plain HTTP fetch."""
    crowded: bool = False
    """Other pages are waiting for the loop, in a run long enough to repay starting more processes."""

    def for_a_daemon(self) -> dict[str, Any]:
        return {"with_links": self.with_links, "request_id": self.request_id, "robots": self.robots}

    @classmethod
    def from_message(cls, message: Mapping[str, Any]) -> "BatchContext":
        request_id, robots = message.get("request_id"), message.get("robots")
        if not (request_id is None or is_request_id(str(request_id))) or not isinstance(robots, dict | None):
            raise AfhttpError("invalid_argument", "request_id is twelve hex digits, and robots an object")
        return cls(with_links=bool(message.get("with_links")), request_id=request_id and str(request_id), robots=robots)


_ALONE = BatchContext()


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
        self._runs = 0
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

    async def fetch(
        self,
        options: FetchOptions,
        caller: Caller,
        session: LiveSession | None = None,
        batch_context: BatchContext = _ALONE,
    ) -> FetchResult:
        """Fetch here, or in the daemon that has the session or the profile."""
        self.check_process()
        options = with_a_place_for_the_login(options, caller.env)
        name = options.session or caller.env.get("AFHTTP_SESSION")
        if (options.takeover or options.named_tab) and not (name or session):
            source = (options.source(caller.env) or ("", ""))[0]
            if not self.home and (source not in ("endpoint_url", "cdp") or (source == "cdp" and options.takeover)):
                # The tab and its panel must outlive this process.
                daemon = DaemonLink(addresses.socket_folder(caller.env), "default")
                return await daemon.fetch(options, caller, start=True, guest="")
            if self.home and options.named_tab and not options.names_identity(caller.env):
                batch_context = BatchContext(self.handover.identity_with(options.named_tab))
                session = None if batch_context.identity else self.session(self.home[1])
        if name and session is None:
            if not self.home or self.home[1] != name:
                return await DaemonLink(addresses.socket_folder(caller.env), name).fetch(
                    options, caller, start=True, extra=batch_context.for_a_daemon()
                )
            session = self.session(name)
        for _ in range(OWNER_ROUNDS):
            try:
                if session and session.host:
                    call = session.host.fetch(options, caller, guest=session.name, extra=batch_context.for_a_daemon())
                    return await session.forwarded(call)
                return await self._fetch(options, caller, session, batch_context)
            except OwnedByDaemon as owner:
                if link := await DaemonLink.to_owner(owner):
                    if session is None:
                        return await link.fetch(options, caller, guest="", extra=batch_context.for_a_daemon())
                    session.host = link
        raise owner_takes_no_calls()

    async def _fetch(
        self, options: FetchOptions, caller: Caller, session: LiveSession | None, batch_context: BatchContext
    ) -> FetchResult:
        if self.home and self._runs >= MAX_RUNS:
            raise AfhttpError("queue_full", f"the daemon has {MAX_RUNS} calls under way")
        redactor = session.redactor if session else Redactor()
        with classified(redactor):
            asked = options
            if session:
                options, caller = await session.join(options, caller)
                options = session.with_tab_resolved(options)
            job = plan(options, await bind(options, caller, self.catalogue, redactor), self.catalogue)
            shared = session.tabs.identity if session else batch_context.identity
            identity = self.identities.share(shared) if shared else await self.identities.acquire(options, caller)
            tabs = TabSet(identity, lasting=False)
            tabs.headers = dict(session.tabs.headers) if session else {}
            try:
                async with self.running(
                    job, caller, deadline_for(job.options, caller, bool(self.home)), redactor, tabs, batch_context
                ) as run:
                    result = await self._carry_out(run, job, batch_context)
                    if options.named_tab and run.page:
                        result.tab_id = asked.tab
                    if options.takeover:
                        await self.handover.offer(run, result, asked)
                    elif run.page and not (job.touches_page or run.page.timed_out):
                        identity.leave_warm(run.page.tab)
            finally:
                tabs.close_all()
                await self.identities.release(identity)
        if not identity.lasting and not job.acts:
            result.warnings += await self._unused_login(result.request_url)
        return result

    async def _carry_out(self, run: Run, job: Job, batch_context: BatchContext) -> FetchResult:
        identity, policy = run.tabs.identity, run.outbound.policy
        run.folder.create()  # Before a request is sent that cannot be sent again.
        policy.adds_cookies, policy.robots = identity.lasting, batch_context.robots
        if identity.endpoint and identity.endpoint.token:
            run.redactor.learn(identity.endpoint.token)
        run.trace.cookie_jar_file = identity.file_path
        policy.headers = {origin: it for origin, it in run.tabs.headers.items() if origin} | policy.headers
        if not identity.lasting:
            identity.state = State.of(run.outbound.cookies)
        execution = Execution(job.plan, run, job.stage_options)
        await execution.run()
        await run.learn_secrets()
        await write_answers(run, job, execution)
        for_a_batch = {"post_statuses": run.post_statuses()} if batch_context.request_id else {}
        if identity.on_disk and run.page:
            await identity.sync()
        try:
            result = run.redactor.scrub(conclude(run, job, execution))
        except AfhttpError as error:
            if error.files:
                keep_record(run, _scrubbed(error, run.redactor))
            error.details |= for_a_batch
            raise
        if run.trace.render_used or not batch_context.has_manifest:
            keep_record(run, result)
        return result.model_copy(update=for_a_batch) if for_a_batch else result

    async def _unused_login(self, url: str) -> list[FetchWarning]:
        default, cookies = self.sessions.get("default"), []
        if default and default.is_open and not default.tabs.identity.endpoint:
            with contextlib.suppress(AfhttpError, OSError, TimeoutError):  # That session's troubles are its own.
                cookies = await asyncio.wait_for(asyncio.shield(default.tabs.identity.cookies()), 0.2)
        if any(cookie.is_for(urls.host_of(url)) for cookie in cookies):
            detail = "this fetch was anonymous; add --session default to use that session's cookies for this site"
            return [FetchWarning(artifact="content", code="session_not_used", detail=detail)]
        return []

    @contextlib.asynccontextmanager
    async def running(
        self,
        job: Job,
        caller: Caller,
        deadline: Deadline,
        redactor: Redactor,
        tabs: TabSet,
        batch_context: BatchContext = _ALONE,
    ) -> AsyncIterator[Run]:
        options = job.options
        for flag, selector in (("--selector", options.selector), ("--expect", options.expect)):
            if selector is not None:
                check_selector(selector, flag)
        sensitive = [name for option, name in _SENSITIVE.items() if getattr(options, option)]
        run = Run(
            options,
            caller,
            deadline,
            await prepare.prepare(options, caller, redactor),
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
            inputs=job.inputs,
            awaited=job.awaited,
            with_links=batch_context.with_links,
            crowded=batch_context.crowded,
            assets=batch_context.assets or self._assets,
        )
        succeeded = False
        self._runs += 1
        try:
            async with run.cleanup:
                yield run
            succeeded = True
        finally:
            self._runs -= 1
            run.folder.close(keep_empty=succeeded)
