"""`get`, `is` and `eval`: questions whose answer is in `value`. They are explicit reads, and are not redacted."""

from afhttp.browser.readiness.waiter import Waiter
from afhttp.engine.stage import stage
from afhttp.page.actions import ActionResult, act
from afhttp.page.targets import find, matches
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.session_commands import Eval, Get, Is
from afhttp.protocol.targets import Locator, parse_target
from afhttp.runtime.output_limit import bounded
from afhttp.runtime.run import Run

_OF_THE_PAGE = {"title": "document.title", "url": "location.href", "html": "document.documentElement.outerHTML"}


@stage(needs=["page"], gives="answer", page="shared", options=Get, answers=True)
async def get(run: Run, page: Waiter, options: Get) -> ActionResult:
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
    return await bounded(run, "value", value, run.max_output)


@stage(needs=["page"], gives="verdict", page="shared", options=Is, answers=True)
async def is_state(run: Run, page: Waiter, options: Is) -> ActionResult:
    """Ask whether an element is visible, enabled or checked."""
    locator = parse_target(options.target)
    if options.state == "visible" and not (await matches(run, page.tab, locator, limit=0))[1]:
        return {"value": False}
    handle = await find(run, page.tab, options.target)
    if (value := await handle.call(options.state)) is None:
        raise AfhttpError(
            "element_unsuitable", f"{await handle.call('describe')} is no checkbox, radio button or switch"
        )
    return {"value": value}


@stage(needs=["page"], page="exclusive", options=Eval, answers=True)
async def evaluate(run: Run, page: Waiter, options: Eval) -> ActionResult:
    """Run JavaScript, and give its value."""

    async def running() -> ActionResult:
        run.awaiting("the script to finish")
        return await bounded(run, "value", await page.tab.run_script(run.with_inputs(options.script)), run.max_output)

    return await act(run, page, running())
