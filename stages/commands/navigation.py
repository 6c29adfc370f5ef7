"""`open`, `back`, `forward`, `reload` and `tab`."""

from typing import Annotated, Any

from afhttp.browser.page import Page
from afhttp.engine.command import command
from afhttp.page.actions import location_of
from afhttp.page.navigation import arrive, open_url, step_through_history
from afhttp.protocol.arguments import positional
from afhttp.protocol.command_fields import ActionResult
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import Options
from afhttp.protocol.urls import BLANK
from afhttp.runtime.run import Run


class Open(Options):
    url: Annotated[str, positional("URL", "With no scheme it gets https://, or http:// on loopback.")]


class TabArgs(Options):
    action: Annotated[str, positional("list|new|close|ID", "An ID switches to that tab.")] = "list"
    argument: Annotated[str | None, positional("URL|ID", "What to open, or which tab to close.")] = None

    def _contradiction(self) -> str | None:
        return "only new and close take an argument" if self.argument and self.action not in ("new", "close") else None


class Tabs(ActionResult):
    tabs: list[dict[str, Any]]


@command(
    changes_page=True,
    options=Open,
    example="example.com",
    stage_name="open",
    needs_page=False,
    topic="navigate",
    works_past="failed_page",
    in_mcp=False,
)
async def open_(run: Run, page: Page | None, options: Open) -> ActionResult:
    """Go to a URL, and wait until the page is done."""
    return await open_url(run, page, options.url)


@command(changes_page=True, topic="navigate", works_past="failed_page")
async def back(run: Run, page: Page) -> ActionResult:
    """Go back."""
    return await step_through_history(run, page, -1)


@command(changes_page=True, topic="navigate", works_past="failed_page")
async def forward(run: Run, page: Page) -> ActionResult:
    """Go forward."""
    return await step_through_history(run, page, 1)


@command(changes_page=True, topic="navigate", works_past="failed_page")
async def reload(run: Run, page: Page) -> ActionResult:
    """Load the page again."""
    return await arrive(run, page, page.tab.move("Page.reload"))


@command(
    changes_page=True,
    options=TabArgs,
    example="new example.com",
    needs_page=False,
    topic="navigate",
    works_past="dialog",
    replay=lambda options: "skip" if options.action == "list" else "gap",
)
async def tab(run: Run, page: Page | None, options: TabArgs) -> Tabs:
    """List, open, switch or close tabs.

    For sessions alone: a pipeline has one tab.
    """
    tabs = run.tabs
    result: ActionResult = {}
    if not tabs.outlives_call:
        raise AfhttpError("invalid_pipeline", "a pipeline has one tab; `tab` is for sessions")
    if options.action == "new":
        result = await open_url(run, None, options.argument or BLANK)
    elif options.action == "close":
        tabs.close(page if page and not options.argument else tabs.named(options.argument or ""))
    elif options.action != "list":
        tabs.activate(tabs.named(options.action))
    ordered = sorted(tabs.pages.items(), key=lambda item: int(item[0][1:]))
    listed = [
        {"tab_id": name, "target_id": it.tab.id, "active": it is tabs.active, **await location_of(it.tab)}
        for name, it in ordered
    ]
    return {**result, "tabs": listed}
