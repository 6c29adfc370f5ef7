"""Carries out one session command in this process: in its turn, as a plan that starts on the session's page."""

import asyncio
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from afhttp.browser.input.elements import GROUP
from afhttp.browser.page import Page
from afhttp.core.batch_context import NO_BATCH
from afhttp.core.core import Core, classified, deadline_for
from afhttp.core.fetch import run_fetch
from afhttp.core.results import conclude, conclude_command
from afhttp.core.session import LiveSession
from afhttp.engine.compiler import Step, compile_plan
from afhttp.engine.executor import Execution
from afhttp.page.actions import unresponsive
from afhttp.planner.job import GIVEN_BY_SESSION, Job, plan
from afhttp.protocol.caller import Caller
from afhttp.protocol.deadline import Deadline
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import CallOptions, FetchOptions, Options, PageOptions, SessionOptions
from afhttp.protocol.results import CommandResult, FetchResult, FetchWarning
from afhttp.protocol.session_commands import Capture, Export, Find, Read, SessionCommand
from afhttp.protocol.targets import Locator
from afhttp.request.prepare import prepare
from afhttp.runtime.output_limit import end_of_part
from afhttp.runtime.run import Run

MAX_QUEUED = 256
_FENCE_OR_HEADING = re.compile(r"^(?:(`{3,}+)(.*)|#{1,6} .*)", re.M)


def split_options(core: Core, name: str, given: dict[str, Any]) -> tuple[Options, SessionOptions]:
    """A command's own arguments and the session's options, from one flat set."""
    if name not in core.catalogue.commands:
        raise AfhttpError("invalid_argument", "there is no such command", "docs/sessions.md lists them.")
    own = core.catalogue.commands[name].arguments
    arguments = own.parse({key: value for key, value in given.items() if key in own.model_fields})
    return arguments, SessionOptions.parse({key: value for key, value in given.items() if key not in own.model_fields})


async def run_command(
    core: Core, session: LiveSession, name: str, arguments: Options, options: SessionOptions, caller: Caller
) -> CommandResult:
    with classified(session.redactor):
        command = _Command(core, session, core.catalogue.commands[name], arguments, options, caller)
        return session.redactor.scrub(await command.run())


def _spelled_out(find: Find) -> tuple[str, dict[str, Any]]:
    """`find` is another command, with a locator for its target."""
    given: dict[str, Any] = {"target": str(Locator(find.by, find.value, find.name))}
    if find.action == "text":
        return "get", given | {"what": "text"}
    if find.text is not None:
        given["choices" if find.action == "select" else "text"] = find.text
    return find.action, given


class _Command:
    def __init__(
        self,
        core: Core,
        session: LiveSession,
        spec: SessionCommand,
        arguments: Options,
        options: SessionOptions,
        caller: Caller,
    ) -> None:
        self.code = spec.name.split()[0]
        if isinstance(arguments, Find):
            name, given = _spelled_out(arguments)
            spec = core.catalogue.commands[name]
            arguments = spec.arguments.parse(given)
        self.core, self.session, self.spec, self.arguments = core, session, spec, arguments
        self.options, self.caller = options, caller
        self.deadline: Deadline = deadline_for(options, caller)

    async def run(self) -> CommandResult:
        session = self.session
        self.options, self.caller = await session.join(self.options, self.caller)
        if isinstance(self.arguments, Read) and self.arguments.url:
            options = FetchOptions.parse(self._page_options() | {"url": self.arguments.url})
            return self._reading(await run_fetch(self.core, options, self.caller, session, NO_BATCH))
        if isinstance(self.arguments, Export):
            return session.recording.export(self.caller.path(self.arguments.file), session.redactor)
        if self.spec.name == "dialog":
            return await self._in_turn()
        if len(session.commands) >= MAX_QUEUED:
            raise AfhttpError("queue_full", f"session {session.name} has {MAX_QUEUED} commands waiting")
        task = asyncio.create_task(self._queued())
        session.commands.add(task)
        try:
            return await task
        except AfhttpError as error:
            if error.code == "cdp_unavailable":
                session.check_browser()
                if session.lost:
                    raise session.pages_lost() from None
            raise
        except asyncio.CancelledError:
            if (own := asyncio.current_task()) and own.cancelling():
                raise
            raise AfhttpError("session_lost", f"session {session.name} was closed during this command") from None
        finally:
            session.commands.discard(task)

    async def _queued(self) -> CommandResult:
        try:
            await asyncio.wait_for(self.session.queue.acquire(), self.deadline.remaining)
        except TimeoutError:
            raise AfhttpError("navigation_timeout", "time ran out behind the session's earlier commands") from None
        try:
            return await self._in_turn()
        finally:
            self.session.queue.release()

    def _page_options(self) -> dict[str, Any]:
        given = {name: value for name, value in self.options.given().items() if name in CallOptions.model_fields}
        if isinstance(self.arguments, Read):
            given |= {"want": ("content",), **self.arguments.model_dump(include={"main", "selector", "no_links"})}
        elif isinstance(self.arguments, Capture):
            given["want"] = self.arguments.want
        return given

    def _page(self) -> Page | None:
        session, name = self.session, self.spec.name
        session.check_browser()
        page = session.tabs.active
        if page and page.tab.session.ended and name == "open":  # A crashed tab takes no commands, so it is replaced.
            session.tabs.close(page)
            session.lost = "its page's process crashed"
            return None
        if page is None and self.spec.needs_page:
            if session.lost:
                raise session.pages_lost()
            raise AfhttpError("no_page", f"session {session.name} has no page open")
        if page and page.tab.session.ended and self.spec.needs_page:
            raise AfhttpError("tab_crashed", "the page's process crashed", "Run `afhttp open URL`.")
        if page and self.spec.works_past != "dialog":
            page.tab.dialogs.refuse()
        return page

    def _job(self) -> Job:
        options, known = PageOptions.parse(self._page_options()), self.core.catalogue
        if self.spec.name in ("read", "capture"):
            return plan(options, None, known, page_is_given=True)
        compiled = compile_plan(known, (Step(self.spec.stage, self.spec.stage),), (), GIVEN_BY_SESSION)
        return Job(options, compiled, {self.spec.stage: self.arguments}, {}, frozenset(), needs_browser=True)

    async def _take_up_tabs(self, job: Job) -> None:
        """A session on a browser that was running already starts on the page that it shows."""
        session, tabs = self.session, self.session.tabs
        # One whose page has been closed must not find itself on somebody else's.
        wants = tabs.is_unused if self.spec.needs_page else self.spec.name == "tab" and (tabs.is_unused or tabs.pages)
        if session.visited or (tabs.identity.endpoint and wants):
            try:
                async with asyncio.timeout(self.deadline.remaining):
                    await tabs.take_up(
                        job.options, await prepare(None, job.options, self.caller, session.redactor), session.visited
                    )
            except TimeoutError:
                raise AfhttpError("cdp_timeout", "the browser did not list its tabs in time") from None

    async def _in_turn(self) -> CommandResult:
        job = self._job()
        await self._take_up_tabs(job)
        session, page = self.session, self._page()
        lost = session.lost
        async with self.core.running(job, self.caller, self.deadline, session.redactor, session.tabs) as run:
            run.page, run.max_output = page, self.options.max_output
            run.trace.render_decision, run.trace.render_used = "browser", True
            execution = Execution(job.plan, run, job.stage_options, page=page, browser_entry=None)
            try:
                await self._execute(run, execution)
            finally:
                if session.is_open:
                    for frame in page.tab.frames.by_id.values() if page and self.spec.name != "dialog" else ():
                        frame.session.post("Runtime.releaseObjectGroup", objectGroup=GROUP)
                    session.mark()
            await run.learn_secrets()
            if session.tabs.identity.on_disk:
                await session.tabs.identity.sync()
            result = self._conclude(run, job, execution)
            session.recording.note(self.spec, self.arguments, run, result)
        if lost and not session.lost:
            result.warnings.append(
                FetchWarning(artifact="content", code="session_lost", detail=f"the earlier pages are gone: {lost}")
            )
        return result

    async def _execute(self, run: Run, execution: Execution) -> None:
        page, name = run.page, self.spec.name
        if page is None or self.spec.works_past == "dialog":
            await execution.run()
            return

        async def catching_up() -> None:
            if self.spec.works_past is None:
                if page.waiter.settled_version != page.tab.frames.version:  # It has moved on by itself.
                    await page.settle(self.deadline)
                page.tab.check()
            run.outbound.shown_url = run.redactor.url(page.url)

        await page.tab.dialogs.unless_opened(catching_up())
        page.tab.dialogs.refuse()
        step = execution.plan.steps.get(self.spec.stage)
        if step and step.stage.changes_page and name != "wait":
            await execution.run()  # An action answers for the dialogs that it opens.
        else:
            await page.tab.dialogs.unless_opened(execution.run())
            page.tab.dialogs.refuse()
        late = any(attempt.status == "timeout" for attempt in execution.attempts.values())
        if late and page.tab.frames.main.leaving_since is not None:
            page.tab.session.post("Page.stopLoading")  # Or every later command would wait behind it too.
        elif late:
            page.tab.dialogs.refuse()
            if not await page.tab.responds():
                raise unresponsive()

    def _conclude(self, run: Run, job: Job, execution: Execution) -> CommandResult:
        if self.spec.name not in ("read", "capture"):
            return conclude_command(run, execution, self.code, self.spec.stage)
        captured = conclude(run, job, execution)
        if self.spec.name == "read":
            return self._reading(captured)
        fields = {name: value for name, value in captured if name not in ("code", "trace", "request_url")}
        return CommandResult(code="capture", trace=captured.trace.brief(), **fields)

    def _reading(self, fetched: FetchResult) -> CommandResult:
        assert isinstance(self.arguments, Read)
        fields = {
            name: getattr(fetched, name) for name in ("status", "title", "page_kind", "download_file", "warnings")
        }
        if fetched.content_file:
            fields |= _page_of(fetched.content, fetched.content_file, self.arguments, self.options.max_output)
        return CommandResult(code="read", url=fetched.final_url, trace=fetched.trace.brief(), **fields)


def _headings(content: str) -> Iterator[str]:
    fence = None
    for line in _FENCE_OR_HEADING.finditer(content):
        if fence is None and not line[1]:
            yield f"{line[0]} [offset={line.start()}]"
        elif fence is None and "`" not in line[2]:
            fence = line[1]
        elif line[0] == fence:
            fence = None


def _page_of(content: str, file: Path, arguments: Read, limit: int) -> dict[str, Any]:
    if arguments.outline:
        content = "\n".join(_headings(content))
    start, end = arguments.offset, end_of_part(content, arguments.offset, limit)
    if end >= len(content):
        return {"content": content[start:]}
    more = {"truncated": True, "next_offset": end, "total_chars": len(content), "content_file": file}
    return {"content": content[start:end], **more}
