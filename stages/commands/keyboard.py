"""`fill`, `type`, `press` and `focus`."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from afhttp.browser.input import keyboard
from afhttp.browser.input.elements import Handle
from afhttp.browser.page import Page
from afhttp.engine.command import command
from afhttp.page.actions import act, stayed
from afhttp.page.targets import aim_at, find
from afhttp.protocol.arguments import OnTarget, flag, positional
from afhttp.protocol.command_fields import ActionResult
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import Options
from afhttp.protocol.secret_signs import card_numbers, is_secret_field
from afhttp.runtime.run import Run


class Fill(OnTarget):
    text: Annotated[str | None, positional("TEXT", "What to enter.")] = None
    text_secret: Annotated[
        str | None,
        Field(pattern=r"^(env|file):."),
        flag("Take it from env:NAME or file:PATH.", "REF", operator_only=True),
    ] = None

    def _contradiction(self) -> str | None:
        return "give either TEXT or --text-secret" if (self.text is None) == (self.text_secret is None) else None


class Press(Options):
    key: Annotated[str, Field(min_length=1), positional("KEY", "Such as Enter, Tab, a or Control+a.")]


async def _focus(field: Handle, selection: str | None) -> bool:
    """Returns whether it had the focus already."""
    state = await field.call("focus", selection)
    if not state["focused"]:
        raise AfhttpError("element_unsuitable", f"{await field.call('describe')} does not take the focus")
    return bool(state["had"])


async def _enter(run: Run, page: Page, options: Fill, replacing: bool) -> ActionResult:
    session, text = page.tab.session, options.text or ""
    if options.text_secret:
        run.redactor.declare(text := await run.caller.secret(options.text_secret, "--text-secret"))
    aim = await aim_at(run, page.tab, options.target)
    field = await aim.handle.related("control") or aim.handle
    about = await field.call("kind")
    if about["kind"] not in ("text", "picked"):
        raise AfhttpError("element_unsuitable", f"{about['self']} is no text field")
    attributes = about["attributes"]
    page.entered_secret = bool(options.text_secret) or is_secret_field(attributes, about["labels"], text)
    await replace(aim, handle=field).point()
    if (about := await field.call("kind"))["readOnly"]:
        raise AfhttpError("element_disabled", f"{about['self']} is read-only")
    before = await field.call("value")
    for number in card_numbers(text):
        run.redactor.learn(number)
        run.redactor.learn("".join(filter(str.isdigit, number)))
    if page.entered_secret:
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
            shown = "something else" if page.entered_secret else repr(after[:200])
            run.warn("value_differs", f"{about['self']} now holds {shown}")
    return result


@command(changes_page=True, options=Fill, example="@e3 --text-secret env:PASSWORD")
async def fill(run: Run, page: Page, options: Fill) -> ActionResult:
    """Replace a field's text."""
    return await _enter(run, page, options, replacing=True)


@command(changes_page=True, options=Fill, example="@e3 tea", stage_name="type")
async def type_(run: Run, page: Page, options: Fill) -> ActionResult:
    """Add text to a field, key by key."""
    return await _enter(run, page, options, replacing=False)


@command(changes_page=True, options=Press, example="Enter")
async def press(run: Run, page: Page, options: Press) -> ActionResult:
    """Press a key."""
    events = keyboard.chord(options.key)

    async def pressing() -> None:
        try:
            await keyboard.send(page.tab.session, events)
        except AfhttpError:
            if not page.tab.closed:
                raise

    return await act(run, page, pressing())


@command(changes_page=True, options=OnTarget, example="@e3")
async def focus(run: Run, page: Page, options: OnTarget) -> ActionResult:
    """Focus an element."""
    handle = await find(run, page.tab, options.target)

    async def focusing() -> None:
        await _focus(handle, None)

    return await act(run, page, focusing())
