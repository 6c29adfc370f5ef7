"""`--tab`: one call's use of a tab that is someone else's."""

import contextlib

from afhttp.browser.context import Context
from afhttp.browser.tab import Tab


async def borrow(context: Context, target_id: str, keep_logs: bool) -> tuple[Tab, contextlib.ExitStack]:
    """The tab, once no other call has it, and what puts it back as it was."""
    turn = context.turns[target_id]
    await turn.acquire()
    with contextlib.ExitStack() as undo:
        undo.callback(turn.release)
        tab = await context.tab_with(target_id)
        if not tab.interceptor.rules:  # It is neither a session's, nor kept for a person.
            undo.callback(context.leave, tab)
        undo.enter_context(tab.lent())
        if tab.dialogs.current:
            await tab.dialogs.answer(False)
        if not keep_logs:
            tab.clear_logs()
        tab.session.post("Page.bringToFront")
        return tab, undo.pop_all()
