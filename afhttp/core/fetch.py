"""Carries out one fetch in this process: plan it, choose its identity, run it, and make its result."""

import asyncio
import contextlib

from afhttp.core.batch_context import BatchContext
from afhttp.core.core import Core, classified, deadline_for, scrubbed
from afhttp.core.results import conclude, keep_record, write_answers
from afhttp.core.session import LiveSession
from afhttp.engine.executor import Execution
from afhttp.identity.tab_set import TabSet
from afhttp.planner.job import Job, bind, plan
from afhttp.profiles.state import State
from afhttp.protocol import urls
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import FetchOptions
from afhttp.protocol.redaction import Redactor
from afhttp.protocol.results import FetchResult, FetchWarning
from afhttp.runtime.run import Run

MAX_RUNS = 512


async def run_fetch(
    core: Core, options: FetchOptions, caller: Caller, session: LiveSession | None, batch_context: BatchContext
) -> FetchResult:
    if core.home and core.runs >= MAX_RUNS:
        raise AfhttpError("queue_full", f"the daemon has {MAX_RUNS} calls under way")
    redactor = session.redactor if session else Redactor()
    with classified(redactor):
        asked = options
        if session:
            options, caller = await session.join(options, caller)
            options = session.with_tab_resolved(options)
        job = plan(options, await bind(options, caller, core.catalogue, redactor), core.catalogue)
        shared = session.tabs.identity if session else batch_context.identity
        identity = core.identities.share(shared) if shared else await core.identities.acquire(options, caller)
        tabs = TabSet(identity, outlives_call=False)
        tabs.headers = dict(session.tabs.headers) if session else {}
        try:
            async with core.running(
                job,
                caller,
                deadline_for(job.options, caller, bool(core.home)),
                redactor,
                tabs,
                options.url,
                options.named_tab,
                batch_context,
            ) as run:
                result = await _carry_out(run, job, batch_context)
                if options.named_tab and run.page:
                    result.tab_id = asked.tab
                if options.takeover:
                    await core.handover.offer(run, result, asked)
                elif run.page and not (job.touches_page or run.page.waiter.timed_out):
                    identity.leave_warm(run.page.tab)
        finally:
            tabs.close_all()
            await core.identities.release(identity)
    if not identity.keeps_cookies and not job.acts:
        result.warnings += await _unused_login(core, result.request_url)
    return result


async def _carry_out(run: Run, job: Job, batch_context: BatchContext) -> FetchResult:
    identity, policy = run.tabs.identity, run.outbound.policy
    run.folder.create()  # Before a request is sent that cannot be sent again.
    policy.adds_cookies, policy.robots = identity.keeps_cookies, batch_context.robots
    if identity.endpoint and identity.endpoint.token:
        run.redactor.learn(identity.endpoint.token)
    run.trace.cookie_jar_file = identity.file_path
    policy.headers = {origin: it for origin, it in run.tabs.headers.items() if origin} | policy.headers
    if not identity.keeps_cookies:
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
            keep_record(run, scrubbed(error, run.redactor))
        error.details |= for_a_batch
        raise
    if run.page or not batch_context.has_manifest:
        keep_record(run, result)
    return result.model_copy(update=for_a_batch) if for_a_batch else result


async def _unused_login(core: Core, url: str) -> list[FetchWarning]:
    default, cookies = core.sessions.get("default"), []
    if default and default.is_open and not default.tabs.identity.endpoint:
        with contextlib.suppress(AfhttpError, OSError, TimeoutError):  # That session's troubles are its own.
            cookies = await asyncio.wait_for(asyncio.shield(default.tabs.identity.cookies()), 0.2)
    if any(cookie.is_for(urls.host_of(url)) for cookie in cookies):
        detail = "this fetch was anonymous; add --session default to use that session's cookies for this site"
        return [FetchWarning(artifact="content", code="session_not_used", detail=detail)]
    return []
