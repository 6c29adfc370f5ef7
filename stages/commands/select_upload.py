"""`select` and `upload`: the controls whose choices a browser makes in a window of its own."""

import asyncio
import base64
import mimetypes
import os
import re
from pathlib import Path
from typing import Annotated

from pydantic import Field

from afhttp.browser import page_scripts
from afhttp.browser.cdp.connection import CdpSession, Params
from afhttp.browser.input import elements, mouse
from afhttp.browser.input.elements import Handle
from afhttp.browser.page import Page
from afhttp.browser.tab import Tab
from afhttp.engine.command import command
from afhttp.page.actions import act, stayed
from afhttp.page.observation import page_elements
from afhttp.page.targets import aim_at, best_named
from afhttp.protocol import option_types
from afhttp.protocol.arguments import OnTarget, positional
from afhttp.protocol.command_fields import ActionResult
from afhttp.protocol.errors import AfhttpError
from afhttp.runtime.run import Run

MAX_INLINE_UPLOAD_BYTES = 32 << 20
_CHOOSER_PATIENCE_S = 2.0


class Select(OnTarget):
    choices: Annotated[
        option_types.Strings, Field(min_length=1), positional("OPTION", "A value or a label.", repeats=True)
    ]


class Upload(OnTarget):
    files: Annotated[
        option_types.Strings,
        Field(min_length=1),
        positional("FILE", "A file to give it.", repeats=True, operator_only=True),
    ]


class Selected(ActionResult, total=False):
    values: list[str]


class Uploaded(ActionResult, total=False):
    files: list[Path]
    size_bytes: int


def _unmatched(choice: str, labels: list[str]) -> AfhttpError:
    listed = ", ".join(labels[:20])
    if len(labels) > 20:
        listed += f" and {len(labels) - 20} more"
    return AfhttpError("option_unmatched", f"there is no one option {choice!r}; the options are: {listed or 'none'}")


@command(changes_page=True, options=Select, example="@e3 Large")
async def select(run: Run, page: Page, options: Select) -> Selected:
    """Choose in a list.

    It may be a `select` or a widget with ARIA options.
    """
    tab = page.tab
    aim = await aim_at(run, tab, options.target)
    field = await aim.handle.related("control") or aim.handle
    about = await field.call("kind")

    async def natively() -> Selected:
        if options.choices[1:] and not about["multiple"]:
            raise AfhttpError("element_unsuitable", f"{about['self']} takes one choice")
        await aim.point()
        report = await field.call("choose", options.choices)
        if "missing" in report:
            raise _unmatched(report["missing"], report["labels"])
        if "obstacle" in report:
            raise mouse.obstacle(report)
        return {"values": report["values"]}

    async def by_clicking() -> Selected:
        if not await field.call("opensList"):
            raise AfhttpError("element_unsuitable", f"{about['self']} is no list to choose from")
        chosen = []
        for choice in options.choices:
            if not await field.call("listIsOpen"):
                await mouse.click(tab, aim)
                await page.settle(run.deadline)
            listed = [element for element in (await page_elements(run, tab))[1].values() if element.role == "option"]
            whole_words = re.compile(rf"(?<![A-Za-z\d]){re.escape(' '.join(choice.split()))}(?![A-Za-z\d])", re.I)
            found = best_named([it for it in listed if whole_words.search(" ".join(it.label.split()))], choice)
            if len(found) != 1:
                raise _unmatched(choice, [element.label for element in listed])
            option = await aim_at(run, tab, f"@{found[0].ref}")
            if not await option.handle.call("isTicked"):
                await mouse.click(tab, option)
                await page.settle(run.deadline)
            chosen.append(found[0].label)
        return {"values": chosen}

    if about["kind"] != "select":
        return await act(run, page, by_clicking())
    result = await act(run, page, natively())
    if stayed(result) and await field.call("connected"):
        held = await field.call("value")
        if set(held := held if about["multiple"] else [held]) != set(result["values"]):
            run.warn("value_differs", f"{about['self']} now holds {held!r:.200}")
            result["values"] = held
    return result


async def _chooser_behind(tab: Tab, aim: mouse.Aim) -> Handle:
    opened: asyncio.Future[Params] = asyncio.get_running_loop().create_future()

    def note(_: CdpSession, params: Params) -> None:
        if not opened.done():
            opened.set_result(params)

    with tab.listening("Page.fileChooserOpened", note):
        await aim.handle.frame.session.send("Page.setInterceptFileChooserDialog", enabled=True)
        await mouse.click(tab, aim)
        try:
            chooser = await asyncio.wait_for(opened, _CHOOSER_PATIENCE_S)
        except TimeoutError:
            raise AfhttpError(
                "element_unsuitable", "it is no file input, and a click on it asked for no file"
            ) from None
    return await elements.by_backend_id(tab.frames.by_id[chooser["frameId"]], chooser["backendNodeId"])


async def _give(run: Run, field: Handle, paths: list[Path]) -> None:
    session, context = field.frame.session, run.tabs.identity.context
    assert context
    if delivered := await context.source.deliver(paths):
        await session.send("DOM.setFileInputFiles", files=delivered, objectId=field.object_id)
        return
    if sum(path.stat().st_size for path in paths) > MAX_INLINE_UPLOAD_BYTES:
        raise AfhttpError("backend_unsupported", f"this browser takes at most {MAX_INLINE_UPLOAD_BYTES} bytes of files")
    files = [(it.name, mimetypes.guess_type(it)[0] or "", base64.b64encode(it.read_bytes()).decode()) for it in paths]
    await session.call(field.object_id, page_scripts.script("give_files"), files)


@command(changes_page=True, options=Upload, example="@e3 report.pdf")
async def upload(run: Run, page: Page, options: Upload) -> Uploaded:
    """Give files to a file input or its button."""
    paths = [run.caller.path(file) for file in options.files]
    if missing := next((path for path in paths if not (path.is_file() and os.access(path, os.R_OK))), None):
        raise AfhttpError("upload_file_missing", f"{missing} is not a file that can be read")
    aim = await aim_at(run, page.tab, options.target)

    async def giving() -> Uploaded:
        field = await aim.handle.related("control") or aim.handle
        if (await field.call("kind"))["kind"] != "file":
            field = await _chooser_behind(page.tab, aim)
        about = await field.call("kind")
        if not await field.call("enabled"):
            raise mouse.obstacle({"obstacle": "disabled", **about})
        if paths[1:] and not about["multiple"]:
            raise AfhttpError("element_unsuitable", f"{about['self']} takes one file")
        await _give(run, field, paths)
        return {"files": paths, "size_bytes": sum(path.stat().st_size for path in paths)}

    return await act(run, page, giving())
