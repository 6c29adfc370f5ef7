"""`get`, `is` and `eval`: questions whose answer is in `value`. They are explicit reads, and are not redacted."""

from typing import Annotated, Literal, TypedDict

from afhttp.browser.page import Page
from afhttp.engine.command import command
from afhttp.page.actions import act
from afhttp.page.targets import find, matches
from afhttp.protocol.arguments import OptionalTarget, Target, positional
from afhttp.protocol.command_fields import Value, ValueOrAction
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import Options
from afhttp.protocol.targets import Locator, parse_target
from afhttp.runtime.output_limit import bounded
from afhttp.runtime.run import Run

_OF_THE_PAGE = {"title": "document.title", "url": "location.href", "html": "document.documentElement.outerHTML"}


class Get(Options):
    what: Annotated[
        Literal["text", "html", "value", "attr", "title", "url", "count", "box"],
        positional("text|html|value|attr|title|url|count|box", "What to get."),
    ]
    target: OptionalTarget = None
    name: Annotated[str | None, positional("NAME", "The attribute, for attr.")] = None

    def _contradiction(self) -> str | None:
        if (self.name is None) == (self.what == "attr"):
            return "attr, and nothing else, takes an attribute's name after the target"
        if self.what in ("title", "url"):
            return f"{self.what} takes no target" if self.target else None
        return None if self.target or self.what in ("text", "html") else f"{self.what} needs a target"


class Is(Options):
    state: Annotated[Literal["visible", "enabled", "checked"], positional("visible|enabled|checked", "What to ask.")]
    target: Target


class Eval(Options):
    script: Annotated[str, positional("JS", "It runs as in the console; a promise is awaited.")]


class Verdict(TypedDict):
    value: bool


@command(changes_page=False, options=Get, example="text @e3", in_mcp=False)
async def get(run: Run, page: Page, options: Get) -> Value:
    """Get a value from the page."""
    tab = page.tab
    if options.target is None:
        value = await tab.evaluate(_OF_THE_PAGE.get(options.what, "document.documentElement.innerText"))
    elif options.what == "count":
        locator = parse_target(options.target)
        _, value = await matches(run, tab, Locator("all", locator.value) if locator.by == "css" else locator, limit=0)
    else:
        handle = await find(run, tab, options.target)
        value = await (handle.box() if options.what == "box" else handle.call(options.what, options.name))
        if options.what == "value" and value is None:
            raise AfhttpError("element_unsuitable", f"{await handle.call('describe')} has no value; get its text")
    answer: Value = await bounded(run, "value", value, run.max_output)
    return answer


@command(changes_page=False, options=Is, example="checked @e3", name="is", in_mcp=False)
async def is_state(run: Run, page: Page, options: Is) -> Verdict:
    """Ask about an element."""
    locator = parse_target(options.target)
    if options.state == "visible" and not (await matches(run, page.tab, locator, limit=0))[1]:
        return {"value": False}
    handle = await find(run, page.tab, options.target)
    if (value := await handle.call(options.state)) is None:
        raise AfhttpError(
            "element_unsuitable", f"{await handle.call('describe')} is no checkbox, radio button or switch"
        )
    return {"value": value}


@command(changes_page=True, options=Eval, example="document.title", name="eval", in_mcp=False, answers=True)
async def evaluate(run: Run, page: Page, options: Eval) -> ValueOrAction:
    """Run JavaScript, and give its value."""

    async def running() -> ValueOrAction:
        run.awaiting("the script to finish")
        value = await page.tab.run_script(run.with_inputs(options.script))
        answer: ValueOrAction = await bounded(run, "value", value, run.max_output)
        return answer

    return await act(run, page, running())
