"""`dialog`: answers an alert, confirm or prompt."""

from afhttp.browser.readiness.waiter import Waiter
from afhttp.engine.stage import optional, stage
from afhttp.page.actions import ActionResult, act
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.session_commands import Dialog
from afhttp.runtime.run import Run


@stage(needs=[optional("page")], page="exclusive", options=Dialog, harmless=True)
async def dialog(run: Run, page: Waiter | None, options: Dialog) -> ActionResult:
    """Answer the open dialog. In a pipeline, say how to answer the dialogs that later stages open."""
    if page and not page.lasting:
        page.tab.dialogs.standing_answer = (options.action == "accept", options.text)
        return {}
    holders = [it for it in run.tabs.pages.values() if it.tab.dialogs.current]
    current = holders[-1].tab.dialogs.current if holders else None
    if options.action == "status":
        return {"open": bool(current), "dialog": current}
    if not holders:
        raise AfhttpError("no_dialog", "no dialog is open")
    holder = holders[-1]
    answering = holder.tab.dialogs.answer(options.action == "accept", options.text)
    return {"answered": current} | await act(run, holder, answering)
