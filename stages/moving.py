"""`open`, `back`, `forward`, `reload` and `tab`."""

from afhttp.browser.waiting import Waiter
from afhttp.engine.stage import optional, stage
from afhttp.protocol import commands
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.urls import BLANK
from afhttp.runtime.acting import Account, whereabouts
from afhttp.runtime.arriving import arrive, open_url, step_through_history
from afhttp.runtime.run import Run


@stage(name="open", needs=[optional("page")], page="exclusive", options=commands.Open)
async def open_(run: Run, page: Waiter | None, options: commands.Open) -> Account:
    """Go to a URL."""
    return await open_url(run, page, options.url)


@stage(needs=["page"], page="exclusive")
async def back(run: Run, page: Waiter) -> Account:
    """Go back."""
    return await step_through_history(run, page, -1)


@stage(needs=["page"], page="exclusive")
async def forward(run: Run, page: Waiter) -> Account:
    """Go forward."""
    return await step_through_history(run, page, 1)


@stage(needs=["page"], page="exclusive")
async def reload(run: Run, page: Waiter) -> Account:
    """Load the page again."""
    return await arrive(run, page, page.tab.move("Page.reload"))


@stage(needs=[optional("page")], page="exclusive", options=commands.Tab)
async def tab(run: Run, page: Waiter | None, options: commands.Tab) -> Account:
    """List, open, switch or close tabs. For sessions alone: a pipeline has one tab."""
    tabs, account = run.tabs, {}
    if not tabs.lasting:
        raise AfhttpError("invalid_pipeline", "a pipeline has one tab; `tab` is for sessions")
    if options.action == "new":
        account = await open_url(run, None, options.argument or BLANK)
    elif options.action == "close":
        tabs.close(page if page and not options.argument else tabs.named(options.argument or ""))
    elif options.action != "list":
        tabs.activate(tabs.named(options.action))
    ordered = sorted(tabs.pages.items(), key=lambda item: int(item[0][1:]))
    listed = [
        {"tab_id": name, "target_id": it.tab.id, "active": it is tabs.active, **await whereabouts(it.tab)}
        for name, it in ordered
    ]
    return account | {"tabs": listed}
