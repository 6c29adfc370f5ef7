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
        if rules := tab.interceptor.rules:  # A session's, or one that is kept for a person.
            undo.callback(tab.set_rules, rules)
            undo.callback(tab.restore, tab.settings)
            for owner, name in ((tab, "on_popup"), (tab.dialogs, "left_open"), (tab.interceptor, "attended")):
                undo.callback(setattr, owner, name, getattr(owner, name))
            undo.callback(setattr, tab.network, "on_end", list(tab.network.on_end))
        else:
            undo.callback(context.leave, tab)
        if tab.dialogs.current:
            await tab.dialogs.answer(False)
        tab.interceptor.attended = False
        if not keep_logs:
            tab.clear_logs()
        tab.session.post("Page.bringToFront")
        return tab, undo.pop_all()
