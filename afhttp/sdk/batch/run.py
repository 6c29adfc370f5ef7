"""One run over many URLs. Its input and its results both stream, so its memory does not grow with them."""

import asyncio
import contextlib
import os
import shutil
import tempfile
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterable
from pathlib import Path
from typing import Any

import tenacity

from afhttp.protocol import urls
from afhttp.protocol.batches import BatchItem, BatchOptions, BatchResult, CrawlOptions
from afhttp.protocol.caller import Caller
from afhttp.protocol.commands import Extract
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import FetchOptions
from afhttp.protocol.redaction import Redactor
from afhttp.protocol.results import FetchResult
from afhttp.runtime.folder import default_root
from afhttp.runtime.retrying import PASSING_STATUSES
from afhttp.sdk import pipelines
from afhttp.sdk.batch.crawling import MAX_SITEMAP_BYTES, Crawl
from afhttp.sdk.batch.fetchers import Fetcher, LocalFetcher
from afhttp.sdk.batch.manifest import Manifest
from afhttp.sdk.batch.pacing import Pacer
from afhttp.sdk.batch.url_lists import Item, column_name
from afhttp.sdk.checking import try_out
from afhttp.sdk.core import Core, classified
from afhttp.sdk.planning import plan

LOOKAHEAD = 500
"""How far past a slow site the run reads, to find work for another."""
MAX_RETRY_AFTER_S = 120
_PASSING_ERRORS = ("dns_resolution_failed", "target_unreachable", "tab_crashed", "cdp_unavailable", "host_unreachable")
_CREDENTIALS = {"headers": (), "secret_headers": (), "cookies": ()}


async def streamed(items: Iterable[Item], may_block: bool) -> AsyncIterator[Item]:
    """may_block: the next item may be on a pipe that has nothing yet."""
    iterator = iter(items)
    while item := await asyncio.to_thread(next, iterator, None) if may_block else next(iterator, None):
        yield item


def _only_reads(options: BatchOptions | FetchOptions) -> bool:
    return options.method in (None, "GET", "HEAD") and options.data is None and not options.form


class Batch:
    """Iterate over it for each URL's outcome as it finishes; `summary` then has the totals."""

    def __init__(self, core: Core, caller: Caller, options: BatchOptions, source: AsyncIterable[Item] | str) -> None:
        """source: the URLs, or the one that a crawl starts from."""
        self.summary: BatchResult | None = None
        self._core, self._caller, self._options, self._source = core, caller, options, source
        self._crawl: Crawl | None = None
        self._inputs: dict[str, str] = {}
        self._unused_columns: dict[str, None] = {}
        self._extracts: list[str] = []
        self._repeatable = _only_reads(options)

    def __aiter__(self) -> AsyncGenerator[BatchItem, None]:
        return self._run()

    async def _prepare(self, stack: contextlib.AsyncExitStack) -> AsyncIterable[Item]:
        options, caller = self._options, self._caller
        given = {name: value for name, value in options.given().items() if name in FetchOptions.model_fields}
        self._template = FetchOptions.parse(
            given | {"url": "", "retry": 0} | ({} if options.pipeline or options.want else {"want": "content"})
        )
        if options.pipeline and options.pipeline != "default":
            binding = try_out(await pipelines.load(options.pipeline, caller), self._core.catalogue)
            self._inputs = {column_name(name): name for name in binding.source.pipeline.inputs}
            self._extracts = [name for name, it in binding.stage_options.items() if isinstance(it, Extract)]
            job = plan(self._template, binding, self._core.catalogue)
            self._repeatable &= not job.acts and _only_reads(job.options)
        if options.scheduler and not self._repeatable:
            hint = "Run it without --scheduler."
            raise AfhttpError("invalid_argument", "a lost worker's task is run again, so it cannot post or act", hint)
        if options.scheduler:
            from afhttp.sdk.batch.cluster import ClusterFetcher

            self._fetcher: Fetcher = await ClusterFetcher.connect(
                options.scheduler, self._template, caller, options.isolate
            )
        else:
            self._fetcher = LocalFetcher(self._core, caller, options.isolate)
        stack.push_async_callback(self._fetcher.close)
        self._folder = caller.path(options.out) if options.out else default_root(caller) / os.urandom(6).hex()
        self._manifest = Manifest(self._folder, options.resume)
        stack.callback(self._manifest.close)
        limit = self._fetcher.concurrency
        named = "concurrency" in options.model_fields_set
        self._pacer = Pacer(
            min(options.concurrency, limit or options.concurrency) if named or not limit else limit,
            options.rate_per_site,
        )
        if not isinstance(self._source, str):
            return self._source
        assert isinstance(options, CrawlOptions)
        has_login = options.names_identity(caller.env) or any(getattr(options, name) for name in _CREDENTIALS)
        self._crawl = Crawl(
            self._source, options, self._pacer, self._download, self._folder / ".links.jsonl", has_login
        )
        stack.callback(self._crawl.close)
        return self._crawl.items()

    async def _run(self) -> AsyncGenerator[BatchItem, None]:
        async with contextlib.AsyncExitStack() as stack:
            with classified(Redactor()):
                items = await self._prepare(stack)
            finished: asyncio.Queue[BatchItem | Exception | None] = asyncio.Queue()
            room = asyncio.Semaphore(LOOKAHEAD + self._options.concurrency)
            feeder = asyncio.create_task(self._feed(items, room, finished))
            try:
                while isinstance(outcome := await finished.get(), BatchItem):
                    room.release()
                    yield outcome
            finally:
                feeder.cancel()
                await asyncio.gather(feeder, return_exceptions=True)
            with classified(Redactor()):
                self.summary = self._summarise()
                if self._crawl and outcome is None and not self.summary.failed:
                    self._crawl.forget_secrets()
                if isinstance(outcome, Exception):
                    error = AfhttpError.from_exception(outcome)
                    error.details |= self.summary.model_dump(mode="json", exclude={"code"}, exclude_none=True)
                    raise error

    async def _feed(self, items: AsyncIterable[Item], room: asyncio.Semaphore, finished: asyncio.Queue[Any]) -> None:
        index = -1
        try:
            async with asyncio.TaskGroup() as group:
                async for item in items:
                    index += 1
                    if not self._manifest.take_done(item):
                        await room.acquire()
                        group.create_task(self._do(index, item, finished))
                    elif self._crawl:
                        self._crawl.finished(item, None, [])
        except ExceptionGroup as failures:
            finished.put_nowait(failures.exceptions[0])
        else:
            finished.put_nowait(None)

    async def _do(self, index: int, item: Item, finished: asyncio.Queue[Any]) -> None:
        outcome, links = BatchItem(index, Redactor().url(item.url[:2000]), item.line), []
        try:
            if item.problem:
                raise AfhttpError("invalid_argument", item.problem, "Correct the list.")
            url = urls.normalise(item.url)
            outcome.result = await self._with_retries(url, self._options_for(url, item), self._crawl is not None)
            links = (outcome.result.model_extra or {}).pop("links", [])
        except Exception as raised:
            outcome.error = error = AfhttpError.from_exception(raised)
            if item.line and error.code == "invalid_argument":
                error.message = f"line {item.line}: {error.message}"
        if self._crawl:
            self._crawl.finished(item, outcome.result if outcome.ok else None, links if outcome.ok else [])
        self._manifest.add(item, outcome.payload)
        finished.put_nowait(outcome)
        allowed = self._options.max_failures
        if allowed is not None and self._manifest.causes.total() > allowed:
            raise AfhttpError("too_many_failures", f"the run was stopped after more than {allowed} failures")

    def _options_for(self, url: str, item: Item) -> FetchOptions:
        changes: dict[str, Any] = {"url": url, "out": self._folder}
        if columns := {self._inputs[name]: value for name, value in item.inputs.items() if name in self._inputs}:
            changes["inputs"] = tuple((dict(self._template.inputs) | columns).items())
        if self._inputs and len(self._unused_columns) < 50:
            self._unused_columns |= {name: None for name in item.inputs if name not in self._inputs}
        if self._crawl:  # The caller named one origin, and the credentials are for that one.
            start = self._crawl.start
            if urls.origin_of(url) == urls.origin_of(start):
                changes["url"] = urls.without_userinfo(url).replace(
                    urls.origin_text(urls.without_userinfo(url)), urls.origin_text(start), 1
                )
            else:
                changes |= _CREDENTIALS
        return self._template.model_copy(update=changes)

    async def _attempt(self, url: str, options: FetchOptions, with_links: bool) -> FetchResult:
        async with self._pacer.turn(url):
            result = await self._fetcher.fetch(options, with_links)
            if result.retry_after_s:
                self._pacer.hold_back(url, min(result.retry_after_s, MAX_RETRY_AFTER_S))
        return result

    async def _with_retries(self, url: str, options: FetchOptions, with_links: bool) -> FetchResult:
        """Each try queues afresh, so that it counts against the rate and holds no slot while it waits."""

        def passing(result: FetchResult) -> bool:
            return (
                result.status in PASSING_STATUSES
                and not result.page_kind
                and (result.retry_after_s or 0) <= MAX_RETRY_AFTER_S
            )

        def discard(state: tenacity.RetryCallState) -> None:
            if state.outcome and not state.outcome.failed:
                shutil.rmtree(self._folder / state.outcome.result().request_id, ignore_errors=True)

        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(lambda error: getattr(error, "code", None) in _PASSING_ERRORS)
            | tenacity.retry_if_result(passing),
            stop=tenacity.stop_after_attempt(1 + self._options.retry * self._repeatable),
            wait=tenacity.wait_exponential(multiplier=self._options.backoff_ms / 1000, max=MAX_RETRY_AFTER_S),
            before_sleep=discard,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        return await retrying(self._attempt, url, options, with_links)

    async def _download(self, url: str) -> tuple[FetchResult, bytes]:
        """A `robots.txt` or a sitemap, by way of the same policy and proxy as the pages."""
        usual = self._options_for(urls.normalise(url), Item(url)).given()
        kept = {
            name: value
            for name, value in usual.items()
            if name in (*_CREDENTIALS, "url") or name in BatchOptions.transport_names()
        }
        with tempfile.TemporaryDirectory(dir=self._folder, prefix=".") as scratch:
            options = FetchOptions.parse(
                kept | {"render": "none", "want": "body", "out": Path(scratch), "max_response_bytes": MAX_SITEMAP_BYTES}
            )
            result = await self._with_retries(url, options, with_links=False)
            return result, result.body_file.read_bytes() if result.body_file else b""

    def _summarise(self) -> BatchResult:
        manifest, crawl = self._manifest, self._crawl
        merged = {f"{name}_file": path for name in self._extracts if (path := manifest.merge(name, crawl is not None))}
        return BatchResult(
            total=manifest.succeeded + manifest.causes.total(),
            succeeded=manifest.succeeded,
            failed=manifest.causes.total(),
            resumed=manifest.resumed or None,
            by_status=dict(manifest.statuses),
            by_cause=dict(manifest.causes),
            by_warning=dict(manifest.warnings) or None,
            unused_columns=list(self._unused_columns) or None,
            disallowed_by_robots=(crawl and crawl.disallowed) or None,
            truncated=(crawl and crawl.truncated) or None,
            manifest_file=manifest.path,
            **merged,
        )
