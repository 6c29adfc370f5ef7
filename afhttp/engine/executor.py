"""Runs a plan. Timing, cancelling and classifying happen here alone, so that a stage is only its own work.

A stage starts when its parents have settled. A stage that fails the run stops its descendants and nothing else: the
artifacts that can still be written explain the failure.
"""

import asyncio
import contextlib
import logging
import time
import traceback
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from pydantic import BaseModel

from afhttp.engine.compiler import Node, Plan
from afhttp.engine.stage import Recovery
from afhttp.protocol.deadline import Deadline
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.results import FetchWarning, StageTiming

log = logging.getLogger(__name__)


class Context(Protocol):
    """What the executor needs of the run that it hands to each stage."""

    deadline: Deadline

    def page_version(self) -> int:
        """A number that changes whenever the page's document is replaced."""


@dataclass(eq=False)
class Attempt:
    node: Node
    started: float
    status: Literal["ok", "error", "timeout", "started"] = "started"
    ended: float = 0.0
    value: Any = None
    error: AfhttpError | None = None
    """Set only when the failure fails the run."""
    excused: AfhttpError | None = None
    """A failure that its policy let the run go on from."""
    warnings: list[FetchWarning] = field(default_factory=list)
    files: dict[str, Path] = field(default_factory=dict)
    """What it has written, by result field, for an error to list."""
    awaiting: str = ""
    """What the stage is waiting for, to explain a timeout."""

    @property
    def timing(self) -> StageTiming:
        duration_ms = round(((self.ended or time.monotonic()) - self.started) * 1000)
        return StageTiming(name=self.node.id, status=self.status, duration_ms=duration_ms, started=self.started)


current_attempt: ContextVar[Attempt] = ContextVar("current_attempt")


class Execution:
    def __init__(self, plan: Plan, context: Context, options: Mapping[str, BaseModel], **given: Any) -> None:
        self.plan = plan
        self.attempts: dict[Node, Attempt] = {}
        """In the order that they started."""
        self._given = {plan.given[name]: value for name, value in given.items()}
        self.settled = dict.fromkeys(self._given, True)
        """Whether each finished or skipped node lets its children run."""
        self.recaptures = 0
        self._context = context
        self._options = options
        self._running: dict[Node, asyncio.Task[None]] = {}
        self._cancelled: list[asyncio.Task[None]] = []
        self._wanting_page: list[tuple[Node, list[Any]]] = []
        self._round_versions: dict[int, int] = {}
        self._idle = asyncio.Event()

    def value(self, node: Node) -> Any:
        return self.attempts[node].value if node in self.attempts else self._given.get(node)

    def _excused(self, node: Node) -> AfhttpError | None:
        return self.attempts[node].excused if node in self.attempts else None

    async def run(self) -> None:
        self._advance([node for node in self.plan.nodes if all(parent in self._given for parent in node.parents)])
        try:
            while not self._idle.is_set() and (remaining := self._context.deadline.remaining):
                with contextlib.suppress(TimeoutError):  # The clock stands still in a queue, so it is read again.
                    async with asyncio.timeout(remaining):
                        await self._idle.wait()
            for node in self._running:
                self.attempts[node].status, self.attempts[node].ended = "timeout", time.monotonic()
        finally:
            self._cancel(list(self._running))
            if self._cancelled:
                await asyncio.wait(self._cancelled, timeout=0.2)  # Their clean-up; a stubborn one cannot hold us.

    def _cancel(self, nodes: list[Node]) -> None:
        for node in nodes:
            if task := self._running.pop(node, None):
                task.cancel()
                self._cancelled.append(task)

    def _advance(self, candidates: list[Node]) -> None:
        for node in candidates:  # The list grows as skipped nodes settle.
            if node in self.settled or node in self.attempts:
                continue
            if None in (parents := [*map(self.settled.get, node.parents)]):
                continue
            if False in parents:
                self.settled[node] = False
            elif (values := self._admit(node)) is None:
                self.settled.setdefault(node, True)
            elif node.stage.page is None:
                self._start(node, values)
            elif all(node is not waiting for waiting, _ in self._wanting_page):
                self._wanting_page.append((node, values))
            if node in self.settled:
                candidates.extend(node.children)
        if self._wanting_page:
            self._share_page()
        if not self._running:
            self._idle.set()

    def _admit(self, node: Node) -> list[Any] | None:
        """The node's input values, or None if it is to be skipped."""
        values = []
        for need, sources in zip(node.stage.needs, node.inputs, strict=True):
            for source in sources:
                if (value := self._excused(source) if need.is_failure else self.value(source)) is not None:
                    break
            if value is None and need.required:
                return None
            values.append(value)
        try:
            return values if node.stage.when is None or node.stage.when(self._context, *values) else None
        except Exception as error:
            attempt = self.attempts[node] = Attempt(node, time.monotonic())
            self._settle(attempt, None, error)
            return None

    def _share_page(self) -> None:
        """Readers go first: an exclusive stage is the slow kind, and should be the one that a deadline catches."""
        for entry in sorted(self._wanting_page, key=lambda entry: entry[0].stage.page == "exclusive"):
            uses = {node.stage.page for node in self._running} - {None}
            if not uses or uses == {entry[0].stage.page} == {"shared"}:
                self._wanting_page = [other for other in self._wanting_page if other is not entry]
                self._start(*entry)

    def _start(self, node: Node, values: list[Any]) -> None:
        attempt = self.attempts[node] = Attempt(node, time.monotonic())
        self._running[node] = asyncio.create_task(self._perform(attempt, values))

    async def _perform(self, attempt: Attempt, values: list[Any]) -> None:
        node, value, error = attempt.node, None, None
        attempt.started = time.monotonic()
        current_attempt.set(attempt)
        try:
            keywords = {"options": self._options.get(node.id) or node.stage.options()} if node.stage.options else {}
            value = await node.stage.work(self._context, *values, **keywords)
        except Exception as raised:
            error = raised
        if self._running.get(node) is not asyncio.current_task():
            return  # It was cancelled, and finished all the same.
        del self._running[node]
        if node.stage.page and node.round is not None and self._replaced(node.round):
            self._restart(node.round)
        else:
            self._settle(attempt, value, error)
            self._advance(list(node.children))

    def _settle(self, attempt: Attempt, value: Any, raised: Exception | None) -> None:
        node = attempt.node
        attempt.ended, attempt.value, attempt.status = time.monotonic(), value, "error" if raised else "ok"
        if raised:
            error = AfhttpError.from_exception(raised)
            # The place and not the message, which has yet to be redacted.
            log.debug("%s failed with %s\n%s", node.id, error.code, "".join(traceback.format_tb(raised.__traceback__)))
            try:
                warnings = self._as_warnings(node, error)
            except Exception as bug:  # In a user's own policy.
                warnings, error = None, AfhttpError.from_exception(bug)
            if warnings is None:
                attempt.error = error
            else:
                attempt.excused = error
                attempt.warnings += warnings
        self.settled[node] = attempt.error is None

    def _as_warnings(self, node: Node, error: AfhttpError) -> list[FetchWarning] | None:
        if isinstance(node.on_failure, Recovery):
            givers = (self.plan.latest.get(name) for name in node.on_failure.needs)
            return node.on_failure.decide(self._context, error, *(giver and self.value(giver) for giver in givers))
        if callable(node.on_failure):
            return node.on_failure(self._context, error)
        if node.on_failure == "fail" or error.code == "io_error":  # A full disk is no detail of one artifact.
            return None
        artifact = node.id if node.id in self.plan.steps else node.stage.artifact or node.id
        code = error.code if error.code == "backend_unsupported" else "artifact_capture_failed"
        return [FetchWarning(artifact=artifact, code=code, detail=error.message)]

    def _replaced(self, round_: int) -> bool:
        """Whether the document has changed since the round's first stage left it ready for the others."""
        version = self._context.page_version()
        return self._round_versions.setdefault(round_, version) != version

    def _restart(self, round_: int) -> None:
        """Forget what was read from the old document, and read the new one."""
        nodes = [node for node in self.plan.nodes if node.round == round_]
        self._cancel(nodes)
        for node in nodes:
            self.attempts.pop(node, None)
            self.settled.pop(node, None)
        self._wanting_page = [entry for entry in self._wanting_page if entry[0].round != round_]
        del self._round_versions[round_]
        self.recaptures += 1
        self._advance(nodes)
