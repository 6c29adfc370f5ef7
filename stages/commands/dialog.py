"""`dialog`: answers an alert, confirm or prompt."""

from typing import Annotated, Any, Literal, cast

from afhttp.browser.page import Page
from afhttp.engine.command import command
from afhttp.page.actions import act
from afhttp.protocol.arguments import positional
from afhttp.protocol.command_fields import ActionResult
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import Options
from afhttp.runtime.run import Run


class Dialog(Options):
    action: Annotated[Literal["accept", "dismiss", "status"], positional("accept|dismiss|status", "What to do.")]
    text: Annotated[str | None, positional("TEXT", "The answer to a prompt.")] = None


class DialogFields(ActionResult, total=False):
    open: bool
    answered: dict[str, Any] | None


@command(
    changes_page=True,
    options=Dialog,
    example="accept",
    needs_page=False,
    harmless=True,
    works_past="dialog",
    in_mcp=False,
    replay=lambda options: "skip" if options.action == "status" else "repeat",
)
async def dialog(run: Run, page: Page | None, options: Dialog) -> DialogFields:
    """Answer an alert, confirm or prompt.

    In a pipeline, say how to answer the dialogs that later stages open.
    """
    if page and not page.outlives_call:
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
    result: DialogFields = {"answered": current}
    result |= cast(DialogFields, await act(run, holder, answering))
    return result
