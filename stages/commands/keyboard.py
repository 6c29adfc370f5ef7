"""What is done with the keyboard."""

from dataclasses import replace

from afhttp.browser.input import keyboard
from afhttp.browser.input.elements import Handle
from afhttp.browser.readiness.waiter import Waiter
from afhttp.engine.stage import stage
from afhttp.page.actions import ActionResult, act, stayed
from afhttp.page.targets import aim_at, find
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.secret_signs import card_numbers, is_secret_field
from afhttp.protocol.session_commands import Fill, OnTarget, Press
from afhttp.runtime.run import Run


async def _focus(field: Handle, selection: str | None) -> bool:
    """Returns whether it had the focus already."""
    state = await field.call("focus", selection)
    if not state["focused"]:
        raise AfhttpError("element_unsuitable", f"{await field.call('describe')} does not take the focus")
    return bool(state["had"])


async def _enter(run: Run, page: Waiter, options: Fill, replacing: bool) -> ActionResult:
    session, text = page.tab.session, options.text or ""
    if options.text_secret:
        run.redactor.declare(text := await run.caller.secret(options.text_secret, "--text-secret"))
    aim = await aim_at(run, page.tab, options.target)
    field = await aim.handle.related("control") or aim.handle
    about = await field.call("kind")
    if about["kind"] not in ("text", "picked"):
        raise AfhttpError("element_unsuitable", f"{about['self']} is no text field")
    attributes = about["attributes"]
    run.entered_secret = bool(options.text_secret) or is_secret_field(attributes, about["labels"], text)
    await replace(aim, handle=field).point()
    if (about := await field.call("kind"))["readOnly"]:
        raise AfhttpError("element_disabled", f"{about['self']} is read-only")
    before = await field.call("value")
    for number in card_numbers(text):
        run.redactor.learn(number)
        run.redactor.learn("".join(filter(str.isdigit, number)))
    if run.entered_secret:
        for password in (text, f"{before}{text}"):
            run.redactor.learn_password(password)
            run.redactor.learn_field(attributes["name"] or attributes["id"], password)

    async def enter() -> None:
        had_focus = await _focus(field, "all" if replacing else "end")
        if about["kind"] == "picked":  # A date or a slider has no text to type over.
            await field.call("setValue", text)
        elif replacing:
            if about["rich"]:  # An editor keeps a selection of its own, and follows the keyboard only.
                await keyboard.send(session, keyboard.chord("ControlOrMeta+a"))
            await (keyboard.paste(session, text) if text else keyboard.send(session, keyboard.chord("Delete")))
        else:
            if not had_focus and before:
                await keyboard.send(session, keyboard.chord("Control+End"))
            await keyboard.type_text(session, text)

    result = await act(run, page, enter())
    replacing |= about["kind"] == "picked"
    # Typing may move the focus along, as the boxes of a code do, and an editor adds characters of its own.
    comparable = "connected" if replacing else "holdsFocus"
    if stayed(result) and await field.call(comparable):
        after, expected = await field.call("value"), text if replacing else f"{before or ''}{text}"
        if after is not None and after.split() != expected.split() and (replacing or "\n" not in text):
            unchanged = replacing and after == before and (not about["rich"] or after)
            if unchanged or (text and not after and about["kind"] == "picked"):
                raise AfhttpError("input_rejected", f"{about['self']} did not take that text")
            shown = "something else" if run.entered_secret else repr(after[:200])
            run.warn("value_differs", f"{about['self']} now holds {shown}")
    return result


@stage(needs=["page"], page="exclusive", options=Fill)
async def fill(run: Run, page: Waiter, options: Fill) -> ActionResult:
    """Replace a field's text."""
    return await _enter(run, page, options, replacing=True)


@stage(name="type", needs=["page"], page="exclusive", options=Fill)
async def type_(run: Run, page: Waiter, options: Fill) -> ActionResult:
    """Add text to a field, key by key."""
    return await _enter(run, page, options, replacing=False)


@stage(needs=["page"], page="exclusive", options=Press)
async def press(run: Run, page: Waiter, options: Press) -> ActionResult:
    """Press a key."""
    events = keyboard.chord(options.key)

    async def pressing() -> None:
        try:
            await keyboard.send(page.tab.session, events)
        except AfhttpError:
            if not page.tab.closed:
                raise

    return await act(run, page, pressing())


@stage(needs=["page"], page="exclusive", options=OnTarget)
async def focus(run: Run, page: Waiter, options: OnTarget) -> ActionResult:
    """Focus an element."""
    handle = await find(run, page.tab, options.target)

    async def focusing() -> None:
        await _focus(handle, None)

    return await act(run, page, focusing())
