"""The engine, held warm."""

from typing import Any, Self

from afhttp.content.markup import check_selector
from afhttp.engine import catalogue
from afhttp.engine.deadline import Deadline
from afhttp.engine.executor import Execution
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import FetchOptions
from afhttp.protocol.redaction import Redactor
from afhttp.protocol.results import FetchResult, Trace
from afhttp.runtime import outbound
from afhttp.runtime.folder import ArtifactFolder, default_root
from afhttp.runtime.pool import BrowserPool
from afhttp.runtime.run import Run
from afhttp.runtime.workers import Workers
from afhttp.sdk.outcome import conclude
from afhttp.sdk.planning import Job, plan_fetch

_SENSITIVE = {"no_network_redact": "network_redact_off", "capture_ws": "capture_ws", "capture_sse": "capture_sse"}


class AsyncClient:
    """Fetches pages, and keeps its browsers and connections until it is closed. It belongs to one event loop.

    defaults: options for every fetch, such as `timeout_ms` or `out`.
    keep_spares: whether to open the next tab ahead of time, which a single fetch has no use for.
    """

    def __init__(self, *, keep_spares: bool = True, **defaults: Any) -> None:
        self.pool = BrowserPool(keep_spares)
        self._workers = Workers()
        self._defaults = defaults

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self.pool.close()
        await self._workers.close()

    async def fetch(self, url: str, **options: Any) -> FetchResult:
        """Fetch a page. The options are the fields of `FetchOptions`; every failure is an `AfhttpError`."""
        return await self.run(FetchOptions.parse({**self._defaults, **options, "url": url}), Caller())

    async def run(self, options: FetchOptions, caller: Caller) -> FetchResult:
        """Fetch on behalf of `caller`, whose working folder and environment apply."""
        redactor = Redactor()
        try:
            job = await plan_fetch(options, caller, catalogue.installed(), redactor)
            run = await self._begin(job, caller, redactor)
        except Exception as raised:
            error = AfhttpError.from_exception(raised)
            raise AfhttpError(error.code, redactor.text(error.message), error.hint) from None
        succeeded = False
        try:
            async with run.cleanup:
                execution = Execution(job.plan, run, job.stage_options)
                await execution.run()
                result = conclude(run, job, execution)
            succeeded = True
            return result
        finally:
            run.folder.close(keep_empty=succeeded)

    async def _begin(self, job: Job, caller: Caller, redactor: Redactor) -> Run:
        options = job.options
        usual = None if "timeout_ms" in options.model_fields_set else caller.milliseconds("AFHTTP_DEFAULT_TIMEOUT")
        deadline = Deadline(usual or options.timeout_ms)
        for flag, selector in (("--selector", options.selector), ("--expect", options.expect)):
            if selector is not None:
                check_selector(selector, flag)
        sensitive = [name for option, name in _SENSITIVE.items() if getattr(options, option)]
        return Run(
            options,
            caller,
            deadline,
            await outbound.prepare(options, caller, redactor),
            redactor,
            ArtifactFolder(caller.path(options.out) if options.out else default_root(caller.env)),
            Trace(render_mode=options.render, timeout_ms=deadline.timeout_ms, sensitive_capture=sensitive or None),
            self.pool,
            self._workers,
            wanted=frozenset(filter(None, (node.stage.artifact for node in job.outputs.values()))),
            insisted=job.insisted,
            needs_browser=job.needs_browser,
        )
