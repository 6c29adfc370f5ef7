"""One fetch or session command, as its stages see it."""

import asyncio
import contextlib
import sys
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import orjson
from pydantic import BaseModel

from afhttp import __version__
from afhttp.browser.page import Page
from afhttp.browser.readiness.waiter import Expectations
from afhttp.content.convert import Converted, ConvertOptions, kind_of, read
from afhttp.engine.executor import current_attempt
from afhttp.engine.stage import either
from afhttp.identity.browser_pool import BrowserPool
from afhttp.identity.launch_options import launch_options
from afhttp.identity.tab_set import TabSet
from afhttp.profiles.cookies import CookieJar
from afhttp.protocol import effort
from afhttp.protocol.caller import Caller
from afhttp.protocol.deadline import Deadline
from afhttp.protocol.declared import WarningCode
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.known_secrets import MASK
from afhttp.protocol.media_types import Kind
from afhttp.protocol.options import PageOptions
from afhttp.protocol.redaction import Redactor
from afhttp.protocol.results import FetchWarning, Trace
from afhttp.protocol.retry_rules import REPEATABLE_METHODS
from afhttp.protocol.snapshots import Snapshot
from afhttp.protocol.traffic import Exchange, Response
from afhttp.request.prepare import Outbound
from afhttp.runtime.artifact_folder import ArtifactFolder, write_whole
from afhttp.runtime.asset_cache import AssetCache
from afhttp.runtime.traffic_secrets import learn_from_exchanges, learn_from_tab
from afhttp.runtime.workers import INLINE_BYTES, INLINE_BYTES_IN_A_CROWD, INLINE_S, Workers, weight

if TYPE_CHECKING:
    from afhttp.http.transfer import Transfer

T = TypeVar("T")
USER_AGENT = f"Mozilla/5.0 (compatible; afhttp/{__version__})"
_QUICK_WRITE_BYTES = 1 << 20
_NEED_ASSETS = {"screenshot", "observation", "network"}
TEXT_VIEWS = frozenset({"content", "content_json", "text"})


@dataclass
class Document:
    """A response and what it says, from either path."""

    response: Response
    reading: Converted
    snapshot: Snapshot | None = None

    def has(self, run: "Run", view: str) -> bool:
        """Whether there is a view to write, or a failure to report."""
        unreadable = self.reading.unreadable
        return view in self.reading.views or bool(
            unreadable and (view in run.insisted or self.reading.kind != "binary")
        )

    def view(self, name: str) -> bytes:
        if self.reading.unreadable:
            raise self.reading.unreadable
        return self.reading.views[name]


DOCUMENT = either("rendered_document", "fetched_document")


def masking_warning(artifact: str) -> FetchWarning:
    detail = f"a secret in the page's own words was replaced by {MASK}"
    return FetchWarning(artifact=artifact, code="content_masked", detail=detail)


def has_document(_: "Run", page: Page) -> bool:
    """A guard for the stages that a download has nothing for."""
    return page.tab.has_document


@dataclass
class Run:
    options: PageOptions
    caller: Caller
    deadline: Deadline
    outbound: Outbound
    redactor: Redactor
    folder: ArtifactFolder
    trace: Trace
    pool: BrowserPool
    tabs: TabSet
    workers: Workers
    wanted: frozenset[str]
    """The artifacts that the plan may write."""
    insisted: frozenset[str]
    """Of those, the ones that the caller named."""
    needs_browser: bool
    assets: AssetCache
    inputs: Mapping[str, Any] = field(default_factory=dict)
    awaited: tuple[str, ...] = ()
    with_links: bool = False
    crowded: bool = False
    max_output: int = sys.maxsize
    named_tab: str | None = None
    """The open tab that `--tab` chose."""
    durable_targets: dict[str, str] = field(default_factory=dict)
    """For each ref that was acted on, a target that will find the element another day."""
    fields: dict[str, Any] = field(default_factory=dict)
    """What stages add to the result."""
    exchanges: list[Exchange] = field(default_factory=list)
    page: Page | None = None
    """The page that the run is working on."""
    downloads: dict[Path, Response] = field(default_factory=dict)
    """Those that were kept, by where the browser left them."""
    cleanup: AsyncExitStack = field(default_factory=AsyncExitStack)

    def page_version(self) -> int:
        return self.page.tab.frames.version if self.page else 0

    def post_statuses(self) -> list[int | None]:
        """The status of each hop of the opening request that was no GET or HEAD. None: it got no answer."""
        request, shown = self.outbound.request, self.page.tab.main_request if self.page else None
        if self.exchanges or shown is None or request.repeatable:
            return [hop.status for hop in self.exchanges if hop.method not in REPEATABLE_METHODS]
        # The browser logs the request as the GET that it was before interception.
        is_opening = shown.redirect_from is None and shown.url == request.url.partition("#")[0]
        return [shown.status] if is_opening else []

    def warn(self, code: WarningCode, detail: str, artifact: str = "content", request_id: str | None = None) -> None:
        """Add a warning to the result. It is dropped with its stage if the page has to be read again."""
        warning = FetchWarning(artifact=artifact, code=code, detail=detail, request_id=request_id)
        current_attempt.get().warnings.append(warning)

    def warn_of_masking(self, artifact: str) -> None:
        if artifact not in ("rendered_html", "storage", "network"):
            current_attempt.get().warnings.append(masking_warning(artifact))

    async def learn_secrets(self) -> None:
        """Bring the redactor up to date with the traffic, before anything is masked."""
        learn_from_exchanges(self.exchanges, self.redactor)
        for page in self.tabs.pages.values():
            await learn_from_tab(page.tab, self.redactor)

    def with_inputs(self, script: str) -> str:
        """A pipeline's script sees its inputs as the object `inputs`."""
        return f"{{ const inputs = {orjson.dumps(self.inputs).decode()};\n{script}\n}}" if self.inputs else script

    def awaiting(self, what: str) -> None:
        """Say what the stage is waiting for, so that a timeout can name it."""
        current_attempt.get().awaiting = what

    async def save(self, name: str, content: bytes | Path, *, masked: bool = True) -> Path:
        """Write the current stage's artifact. A pipeline's own stage gets its id for the file's name."""
        node = current_attempt.get().node
        is_step = node.id != node.stage.name or not node.id.startswith("capture_")
        if masked and isinstance(content, bytes):
            shown = self.redactor.answer_file(content, is_json=name.endswith(".json"))
            if shown is not content:
                self.warn_of_masking(node.id if is_step else str(node.stage.artifact))
            content = shown
        name = f"{node.id}{Path(name).suffix}" if is_step else name
        path = await self.write(self.folder.reserve(name, owner=node.id), content)
        self.note_file(f"{node.id}_file" if is_step else str(node.stage.gives), path)
        return path

    def note_file(self, field: str, path: Path) -> None:
        """Have an error list the file, should the run fail later."""
        current_attempt.get().files[field] = path

    async def save_as(self, path: Path | None, name: str, content: bytes) -> Path:
        """Like `save`, unless the caller has said where the file goes."""
        if path is None:
            return await self.save(name, content, masked=False)
        (path := self.caller.path(path)).parent.mkdir(parents=True, exist_ok=True)
        return await asyncio.to_thread(write_whole, path, content)

    async def save_model(self, name: str, artifact: BaseModel, *, scrubbed: bool = True) -> Path:
        """Write a description of the page. One that is not scrubbed loses only the caller's declared secrets."""
        if scrubbed:
            await self.learn_secrets()
            artifact = await self.compute(0, self.redactor.scrub, artifact)
        return await self.save(name, artifact.model_dump_json(exclude_none=True).encode(), masked=not scrubbed)

    async def write(self, name: str, content: bytes | Path) -> Path:
        if isinstance(content, bytes) and len(content) <= _QUICK_WRITE_BYTES:
            return self.folder.write(name, content)
        return await asyncio.to_thread(self.folder.write, name, content)

    async def compute(self, size: int, function: Callable[..., T], *args: Any) -> T:
        """Call a pure function on `size` bytes of input, in another process if that is a lot."""
        is_small = size <= (INLINE_BYTES_IN_A_CROWD if self.crowded else INLINE_BYTES)
        with contextlib.suppress(effort.TooSlow), effort.limited_to(INLINE_S):
            if is_small:
                return function(*args)
        return await self.workers.call(self.deadline, function, *args)

    async def read(self, response: Response, snapshot: Snapshot | None = None) -> Document:
        options = self.options
        ask = ConvertOptions(
            self.outbound.shown_url,
            self.wanted & TEXT_VIEWS,
            options.selector,
            options.main,
            options.expect,
            options.readiness_min_text_bytes,
            self.awaited,
            self.with_links,
            options.no_links,
            self.redactor.url(response.url),
        )
        kind: Kind = "html" if snapshot else kind_of(response)
        if kind == "pdf" and not ask.views:
            return Document(response, Converted(kind, expectation_met=not ask.expect))
        # PDFium is not thread-safe and can crash, so it never runs in this process.
        size = INLINE_BYTES + 1 if kind == "pdf" else weight(response, snapshot)
        if kind == "binary":
            size = 0
        return Document(response, await self.compute(size, read, response, snapshot, ask), snapshot)

    def transfer(self, jar: CookieJar, max_bytes: int, log: list[Exchange]) -> "Transfer":
        from afhttp.http.transfer import Transfer  # A fetch that goes straight to the browser never loads requests.

        outbound, usual = self.outbound, self.tabs.identity.state.user_agent or USER_AGENT
        user_agent = usual if outbound.user_agent is None else outbound.user_agent
        return Transfer(
            outbound.policy,
            jar,
            user_agent,
            outbound.trust,
            outbound.proxies.for_url,
            max_bytes,
            self.folder.scratch,
            log,
        )

    def _expectations(self, suspect_wall: bool) -> Expectations:
        options = self.options
        return Expectations(
            options.readiness_min_text_bytes,
            options.readiness_idle_ms / 1000,
            options.readiness_stable_ms / 1000,
            with_assets=not _NEED_ASSETS.isdisjoint(self.wanted),
            selectors=tuple(filter(None, (options.expect, options.selector))),
            suspect_wall=suspect_wall,
        )

    async def take_tab_slot(self) -> None:
        """Wait for one of the pool's slots. A call whose clock keeps running gives up while it has half its time."""
        deadline, slots = self.deadline, self.pool.tab_slots
        try:
            with deadline.queueing():
                async with asyncio.timeout(deadline.remaining / 2 if deadline.counts_queueing else None):
                    await slots.acquire()
        except TimeoutError:
            hint = "Send fewer calls at once, or leave out --timeout-ms to take turns."
            raise AfhttpError("queue_full", "other calls kept every tab for half of this one's time", hint) from None
        self.cleanup.callback(slots.release)

    async def open_tab(self, suspect_wall: bool = False) -> Page:
        options, outbound, identity = self.options, self.outbound, self.tabs.identity
        self.awaiting("the browser to start")
        if identity.endpoint:
            context = await identity.connect()
        elif self.named_tab:
            if not identity.context:
                raise AfhttpError("tab_not_found", "there is no such tab: no browser is open", "Leave out --tab.")
            context = identity.context
        else:
            launch = launch_options(options, outbound.proxies, outbound.trust.authorities, self.caller)
            context = await identity.context_for(launch)
        self.page = await self.tabs.open(context, options, outbound, self._expectations(suspect_wall), self.named_tab)
        return self.page
