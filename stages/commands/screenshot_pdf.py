"""`screenshot` and `pdf`."""

import base64
from dataclasses import replace
from pathlib import Path
from typing import Annotated, NotRequired, TypedDict

from afhttp.browser import page_scripts
from afhttp.browser.devices import device_named
from afhttp.browser.input import mouse
from afhttp.browser.page import Page
from afhttp.browser.screenshot import take_screenshot
from afhttp.browser.tab import Tab
from afhttp.engine.command import command
from afhttp.page.observation import page_elements
from afhttp.page.targets import find
from afhttp.protocol.arguments import Destination, ToFile, flag
from afhttp.protocol.options import Options
from afhttp.runtime.run import Run


class Screenshot(Options):
    path: Destination = None
    full: Annotated[bool, flag("The whole page, not only the window.")] = False
    annotate: Annotated[bool, flag("Label each control with its ref.")] = False
    target: Annotated[str | None, flag("Only this element.", "TARGET")] = None
    device: Annotated[str | None, flag("As this device shows the page; see `set device`.", "NAME")] = None

    def _contradiction(self) -> str | None:
        return "--full cannot be combined with --target" if self.full and self.target else None


class ScreenshotFields(TypedDict):
    screenshot_file: Path
    screenshot_width_px: int
    screenshot_height_px: int
    annotations: NotRequired[list[str]]


async def _let_pictures_load(run: Run, page: Page) -> None:
    if any(traffic.resource_type in ("Image", "Font") for traffic in page.tab.network.open.values()):
        usual, page.waiter.expectations = page.waiter.expectations, replace(page.waiter.expectations, with_assets=True)
        try:
            await page.settle(run.deadline)
        finally:
            page.waiter.expectations = usual


async def _area_of(run: Run, tab: Tab, target: str) -> tuple[float, ...]:
    handle = await find(run, tab, target)
    if not await handle.call("visible"):
        raise mouse.obstacle({"obstacle": "hidden", "self": await handle.call("describe")})
    await handle.call("scrollTo")
    box = await handle.box()
    left, top = await tab.evaluate("[scrollX, scrollY]")
    cut = await handle.call("cut")
    width, height = max(1, box["width"] - cut[0] - cut[2]), max(1, box["height"] - cut[1] - cut[3])
    if sum(cut) > 2:
        detail = (
            f"a scrolling panel shows {width:.0f}x{height:.0f} of its {box['width']:.0f}x{box['height']:.0f} pixels"
        )
        run.warn("screenshot_clipped", detail, "screenshot")
    return box["x"] + left + cut[0], box["y"] + top + cut[1], width, height


async def _annotate(run: Run, tab: Tab, full: bool) -> None:
    _, top = await tab.evaluate("[scrollX, scrollY]")
    marks = [
        (element, box)
        for element in (await page_elements(run, tab))[1].values()
        if element.actions and (box := element.node.box) and (full or top - box[3] < box[1] < top + tab.viewport.height)
    ][:500]
    await tab.evaluate(page_scripts.call("annotate", [(element.ref, *box) for element, box in marks]))
    run.fields["annotations"] = [
        f"{element.ref} {element.role} {' '.join(element.label.split())[:80]}".strip() for element, _ in marks
    ]


@command(
    changes_page=False,
    options=Screenshot,
    example="page.png --annotate",
    gives="picture_file",
    page="exclusive",
    replay="repeat",
    in_mcp=False,
    result=ScreenshotFields,
)
async def screenshot(run: Run, page: Page, options: Screenshot) -> Path:
    """Take a picture."""
    tab, viewport = page.tab, page.tab.viewport
    try:
        if options.device:
            page.waiter.mark_activity()
            tab.resize(device_named(options.device).viewport)
            await page.settle(run.deadline)
        await _let_pictures_load(run, page)
        area = await _area_of(run, tab, options.target) if options.target else None
        if options.annotate:
            await _annotate(run, tab, options.full)
        shot = await take_screenshot(tab, options.full, area)
    finally:
        if options.annotate:
            tab.session.post("Runtime.evaluate", expression=page_scripts.call("annotate", []))
        if options.device:
            tab.resize(viewport)
    if page.outlives_call:
        run.fields |= {"screenshot_width_px": shot.width, "screenshot_height_px": shot.height}
    if shot.clipped:
        run.warn("screenshot_clipped", shot.clipped, "screenshot")
    return await run.save_as(options.path, "page.png", shot.png)


@command(
    changes_page=False,
    options=ToFile,
    example="page.pdf",
    gives="pdf_file",
    page="exclusive",
    replay="repeat",
    in_mcp=False,
)
async def pdf(run: Run, page: Page, options: ToFile) -> Path:
    """Print the page."""
    page.tab.backend.require("pdf")
    await _let_pictures_load(run, page)
    reply = await page.tab.session.send("Page.printToPDF", printBackground=True, preferCSSPageSize=True)
    return await run.save_as(options.path, "page.pdf", base64.b64decode(reply["data"]))
