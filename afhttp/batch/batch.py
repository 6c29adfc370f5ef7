"""One run over many URLs. Its input and its results both stream, so its memory does not grow with them."""

import asyncio
import contextlib
import itertools
import tempfile
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import tenacity

from afhttp.batch import sitemaps
from afhttp.batch.anchors import without_anchors
from afhttp.batch.crawl import Crawl, Site
from afhttp.batch.effects import may_have_acted
from afhttp.batch.folder import RunFolder
from afhttp.batch.job_record import job_of
from afhttp.batch.local_fetcher import Fetcher, LocalFetcher, Sharing
from afhttp.batch.manifest import Manifest
from afhttp.batch.pacer import Pacer
from afhttp.batch.resume import EarlierRun
from afhttp.batch.robots_files import RobotsFiles
from afhttp.batch.url_lists import Item, column_name
from afhttp.core.batch_context import BatchContext
from afhttp.core.core import Core, classified
from afhttp.planner import loader
from afhttp.planner.job import plan
from afhttp.planner.steps import try_out
from afhttp.protocol import robots, urls
from afhttp.protocol.batch_options import BatchItem, BatchOptions, BatchResult, CrawlOptions
from afhttp.protocol.caller import Caller
from afhttp.protocol.deadline import Deadline
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.extraction import Extract
from afhttp.protocol.options import FetchOptions, PageOptions
from afhttp.protocol.pipeline import Pipeline
from afhttp.protocol.redaction import Redactor
from afhttp.protocol.results import FetchResult
from afhttp.protocol.retry_rules import PASSING_STATUSES, RETRIED_IN_A_BATCH
from afhttp.protocol.traffic import MAX_REDIRECTS
from afhttp.runtime.artifact_folder import default_root, new_request_id
from afhttp.runtime.workers import INLINE_BYTES_IN_A_CROWD

LOOKAHEAD = 500
"""How far past a slow site the run reads, to find work for another."""
MAX_RETRY_AFTER_S = 120
_CREDENTIALS = {"headers": (), "secret_headers": (), "cookies": ()}


async def streamed(items: Iterable[Item], may_block: bool) -> AsyncIterator[Item]:
    """may_block: the next item may be on a pipe that has nothing yet."""
    iterator = iter(items)
    while item := await asyncio.to_thread(next, iterator, None) if may_block else next(iterator, None):
        yield item


def _only_reads(options: PageOptions) -> bool:
    return options.method in (None, "GET", "HEAD") and options.data is None and not options.form


async def _numbered(items: AsyncIterable[Item], taken: set[int]) -> AsyncIterator[tuple[int, Item]]:
    free = (index for index in itertools.count() if index not in taken)
    async for item in items:
        yield next(free), item


def _shown(item: Item) -> str:
    return Redactor().listed_url(item.url)[:2000]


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
        self._actions: set[str] = set()
        self._opens_by_reading = self._repeatable = _only_reads(options)

    def __aiter__(self) -> AsyncGenerator[BatchItem, None]:
        return self._run()

    async def _read_pipeline(self) -> Pipeline | None:
        name = self._options.pipeline
        if not name or name == "default":
            return None
        binding = try_out(await loader.load(name, self._caller), self._core.catalogue)
        self._inputs = {column_name(name): name for name in binding.source.pipeline.inputs}
        self._extracts = [name for name, it in binding.stage_options.items() if isinstance(it, Extract)]
        job = plan(self._template, binding, self._core.catalogue)
        stages = {name: node.stage for name, node in job.plan.steps.items()}
        self._actions = {name for name, stage in stages.items() if stage.changes_page and not stage.harmless}
        self._opens_by_reading &= _only_reads(job.options)
        self._repeatable = self._opens_by_reading and not job.acts
        return binding.source.pipeline

    async def _connect(self) -> Fetcher:
        options = self._options
        sharing: Sharing = "assets"
        if options.share_state or options.isolate:
            sharing = "state" if options.share_state else "nothing"
        if not options.scheduler:
            return LocalFetcher(self._core, self._caller, sharing)
        if not self._repeatable:
            hint = "Run it without --scheduler."
            raise AfhttpError("invalid_argument", "a lost worker's task is run again, so it cannot post or act", hint)
        from afhttp.batch.cluster_fetcher import ClusterFetcher

        return await ClusterFetcher.connect(options.scheduler, self._template, self._caller, sharing)

    async def _prepare(self, stack: contextlib.AsyncExitStack) -> RunFolder:
        options, caller = self._options, self._caller
        given = {name: value for name, value in options.given().items() if name in FetchOptions.model_fields}
        self._template = FetchOptions.parse(
            given | {"url": "", "retry": 0} | ({} if options.pipeline or options.want else {"want": "content"})
        )
        start = self._source if isinstance(self._source, str) else None
        job = job_of(options, self._template, await self._read_pipeline(), start)
        self._fetcher = await self._connect()
        stack.push_async_callback(self._fetcher.close)
        self._folder = caller.path(options.out) if options.out else default_root(caller) / new_request_id()
        folder = stack.enter_context(contextlib.closing(RunFolder(self._folder, job, options.resume)))
        limit = self._fetcher.concurrency
        named = "concurrency" in options.model_fields_set
        self._pacer = Pacer(
            min(options.concurrency, limit or options.concurrency) if named or not limit else limit,
            options.rate_per_site,
        )
        if start is not None:
            assert isinstance(options, CrawlOptions)
            has_login = options.names_identity(caller.env) or any(getattr(options, name) for name in _CREDENTIALS)
            site = Site(RobotsFiles(self._download, self._pacer), self._sitemap, self._landing)
            self._crawl = stack.enter_context(contextlib.closing(Crawl(start, options, folder, site, has_login)))
        return folder

    def _with_used_columns(self, item: Item) -> Item:
        used = {name: value for name, value in item.inputs.items() if name in self._inputs}
        unused = {name: value for name, value in item.inputs.items() if name not in used}
        if self._inputs and len(self._unused_columns) < 50:
            self._unused_columns |= dict.fromkeys(unused)
        return replace(item, inputs=used, unused=unused)

    async def _left_to_do(self, earlier: EarlierRun) -> AsyncIterator[tuple[int, Item]]:
        if self._crawl:
            self._crawl.take_up(earlier, _shown)
            return _numbered(self._crawl.items(), earlier.indexes)
        assert not isinstance(self._source, str)
        rest = _numbered((self._with_used_columns(item) async for item in self._source), set())
        read = await earlier.match(rest, _shown)

        async def all_of_them() -> AsyncIterator[tuple[int, Item]]:
            for numbered in read:
                yield numbered
            async for numbered in rest:
                yield numbered

        return all_of_them()

    async def _run(self) -> AsyncGenerator[BatchItem, None]:
        async with contextlib.AsyncExitStack() as stack:
            with classified(Redactor()):
                folder = await self._prepare(stack)
                earlier = EarlierRun(folder, self._repeatable)
                items = await self._left_to_do(earlier)
                self._manifest = stack.enter_context(contextlib.closing(Manifest(folder, earlier.kept_lines())))
            for _, unknown in earlier.unknown:
                yield unknown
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
                if isinstance(outcome, Exception):
                    raise self.summary.added_to(AfhttpError.from_exception(outcome))
                self._manifest.finish()
                if self._crawl and not self.summary.failed:
                    self._crawl.forget_secrets()

    async def _feed(
        self, items: AsyncIterable[tuple[int, Item]], room: asyncio.Semaphore, finished: asyncio.Queue[Any]
    ) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                async for index, item in items:
                    await room.acquire()
                    group.create_task(self._do(index, item, room, finished))
        except ExceptionGroup as failures:
            finished.put_nowait(failures.exceptions[0])
        else:
            finished.put_nowait(None)

    async def _do(self, index: int, item: Item, room: asyncio.Semaphore, finished: asyncio.Queue[Any]) -> None:
        outcome, links, landing = BatchItem(index, _shown(item), item.line), [], None
        try:
            if item.problem:
                raise AfhttpError("invalid_argument", item.problem, "Correct the list.")
            outcome.result = await self._within_robots(self._options_for(urls.normalise(item.url), item), item, outcome)
            extra = outcome.result.model_extra or {}
            links, landing = extra.pop("links", []), extra.pop("landing_url", None)
            statuses = extra.pop("post_statuses", [])
            links = without_anchors(links, landing, outcome.result.content_file) if landing else links
        except Exception as raised:
            outcome.error = self._explained(AfhttpError.from_exception(raised), item)
            statuses = outcome.error.details.pop("post_statuses", [])
            outcome.url = str(outcome.error.details.pop("request_url", outcome.url))[:2000]
            if self._crawl and self._crawl.is_ruled_out(item, outcome.error):
                self._crawl.finished(item, None, [], counts=False)
                room.release()
                return
        if self._crawl:
            self._crawl.finished(item, landing if outcome.ok else None, links if outcome.ok else [])
        entry = outcome.payload
        if not (outcome.ok or self._repeatable):
            posts = not self._opens_by_reading
            entry = entry | {"may_have_acted": may_have_acted(outcome, self._actions, posts, statuses)}
        self._manifest.add(item, entry)
        finished.put_nowait(outcome)
        allowed = self._options.max_failures
        if allowed is not None and self._manifest.causes.total() > allowed:
            raise AfhttpError("too_many_failures", f"the run was stopped after more than {allowed} failures")

    def _explained(self, error: AfhttpError, item: Item) -> AfhttpError:
        error.message = Redactor().text(error.message)
        if item.line and error.code == "invalid_argument":
            error.message = f"line {item.line}: {error.message}"
        return error

    def _options_for(self, url: str, item: Item) -> FetchOptions:
        changes: dict[str, Any] = {"url": url, "out": self._folder}
        if columns := {self._inputs[name]: value for name, value in item.inputs.items()}:
            changes["inputs"] = tuple((dict(self._template.inputs) | columns).items())
        if self._crawl:  # The caller named one origin, and the credentials are for that one.
            start = self._crawl.start
            if urls.origin_of(url) == urls.origin_of(start):
                changes["url"] = urls.without_userinfo(url).replace(
                    urls.origin_text(urls.without_userinfo(url)), urls.origin_text(start), 1
                )
            else:
                changes |= _CREDENTIALS
        return self._template.model_copy(update=changes)

    async def _within_robots(self, options: FetchOptions, item: Item | None, outcome: BatchItem | None) -> FetchResult:
        """A redirect stops short of an origin whose `robots.txt` is unread. That is then read, and all begins again."""
        if not self._crawl:
            return await self._with_retries(options, BatchContext(), item, outcome)
        await self._crawl.robots.admit(options.url)
        batch_context = BatchContext(with_links=True, robots=self._crawl.robots.texts)
        for _ in range(MAX_REDIRECTS if self._repeatable else 0):
            try:
                return await self._with_retries(options, batch_context, item, outcome)
            except AfhttpError as error:
                if robots.UNREAD not in error.details:
                    raise
                await self._crawl.robots.load(str(error.details[robots.UNREAD]))
        return await self._with_retries(options, batch_context, item, outcome)

    async def _attempt(
        self, options: FetchOptions, batch_context: BatchContext, item: Item | None, outcome: BatchItem | None
    ) -> FetchResult:
        async with self._pacer.turn(options.url):
            if item and outcome:
                if outcome.request_id:
                    self._manifest.discard(outcome.request_id)
                outcome.request_id = self._manifest.start(item, durably=not self._repeatable)
                batch_context = replace(batch_context, request_id=outcome.request_id)
            result = await self._fetcher.fetch(options, batch_context)
            if result.retry_after_s:
                self._pacer.hold_back(options.url, min(result.retry_after_s, MAX_RETRY_AFTER_S))
        return result

    async def _with_retries(
        self, options: FetchOptions, batch_context: BatchContext, item: Item | None, outcome: BatchItem | None
    ) -> FetchResult:
        """Each try queues afresh, so that it counts against the rate and holds no slot while it waits."""

        def passing(result: FetchResult) -> bool:
            return (
                result.status in PASSING_STATUSES
                and not result.page_kind
                and (result.retry_after_s or 0) <= MAX_RETRY_AFTER_S
            )

        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(lambda error: getattr(error, "code", None) in RETRIED_IN_A_BATCH)
            | tenacity.retry_if_result(passing),
            stop=tenacity.stop_after_attempt(1 + (self._options.retry if self._repeatable or item is None else 0)),
            wait=tenacity.wait_exponential(multiplier=self._options.backoff_ms / 1000, max=MAX_RETRY_AFTER_S),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        return await retrying(self._attempt, options, batch_context, item, outcome)

    async def _download(self, url: str, is_page: bool = False) -> tuple[FetchResult, bytes]:
        """A `robots.txt` or a sitemap, by way of the same policy and proxy as the pages."""
        usual = self._options_for(urls.normalise(url), Item(url)).given()
        kept = {
            name: value
            for name, value in usual.items()
            if name in (*_CREDENTIALS, "url") or name in BatchOptions.transport_names()
        }
        with tempfile.TemporaryDirectory(prefix="afhttp-crawl-") as scratch:
            options = FetchOptions.parse(
                kept
                | {"render": "none", "want": "body", "out": Path(scratch), "max_response_bytes": sitemaps.MAX_BYTES}
            )
            if is_page:
                result = await self._within_robots(options, None, None)
            else:
                result = await self._with_retries(options, BatchContext(), None, None)
            return result, result.body_file.read_bytes() if result.body_file else b""

    async def _landing(self, url: str) -> str:
        result, _ = await self._download(url, is_page=True)
        return str((result.model_extra or {})["landing_url"])

    async def _sitemap(self, url: str) -> sitemaps.Sitemap:
        reply, body = await self._download(url)
        if (reply.status or 200) >= 300:
            return sitemaps.Sitemap(is_whole=False)
        if len(body) < INLINE_BYTES_IN_A_CROWD and not body.startswith(b"\x1f\x8b"):
            return sitemaps.read_sitemap(body)
        return await self._core.workers.call(Deadline(self._options.timeout_ms), sitemaps.read_sitemap, body)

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
