"""`open`, `back`, `forward`, `reload` and `tab`."""

from afhttp.browser.readiness.waiter import Waiter
from afhttp.engine.stage import optional, stage
from afhttp.page.actions import ActionResult, location_of
from afhttp.page.navigation import arrive, open_url, step_through_history
from afhttp.protocol import session_commands
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.urls import BLANK
from afhttp.runtime.run import Run


@stage(name="open", needs=[optional("page")], page="exclusive", options=session_commands.Open)
async def open_(run: Run, page: Waiter | None, options: session_commands.Open) -> ActionResult:
    """Go to a URL."""
    return await open_url(run, page, options.url)


@stage(needs=["page"], page="exclusive")
async def back(run: Run, page: Waiter) -> ActionResult:
    """Go back."""
    return await step_through_history(run, page, -1)


@stage(needs=["page"], page="exclusive")
async def forward(run: Run, page: Waiter) -> ActionResult:
    """Go forward."""
    return await step_through_history(run, page, 1)


@stage(needs=["page"], page="exclusive")
async def reload(run: Run, page: Waiter) -> ActionResult:
    """Load the page again."""
    return await arrive(run, page, page.tab.move("Page.reload"))


@stage(needs=[optional("page")], page="exclusive", options=session_commands.Tab)
async def tab(run: Run, page: Waiter | None, options: session_commands.Tab) -> ActionResult:
    """List, open, switch or close tabs. For sessions alone: a pipeline has one tab."""
    tabs, result = run.tabs, {}
    if not tabs.lasting:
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
    return result | {"tabs": listed}
