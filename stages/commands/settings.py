"""`set`, `network route` and `network unroute`: how the tabs behave from now on."""

import contextlib
from typing import Annotated, Any, Literal, TypedDict

import orjson
from pydantic import Field, TypeAdapter, ValidationError

from afhttp.browser.devices import device_named
from afhttp.browser.page import Page
from afhttp.engine.command import command
from afhttp.page.actions import act
from afhttp.protocol import option_types, urls
from afhttp.protocol.arguments import flag, positional
from afhttp.protocol.command_fields import ActionResult
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import Options
from afhttp.protocol.traffic import Response
from afhttp.runtime.run import Run

_MEDIA_FEATURES = {
    "dark": ("prefers-color-scheme", "dark"),
    "light": ("prefers-color-scheme", "light"),
    "reduced-motion": ("prefers-reduced-motion", "reduce"),
}


class RouteTo(Options):
    url: Annotated[str, positional("GLOB", "The URLs to answer; * stands for anything.")]
    abort: Annotated[bool, flag("Fail them.")] = False
    body: Annotated[str | None, flag("Answer with this.", "TEXT")] = None
    status: Annotated[int, Field(ge=200, le=599), flag("The answer's status.", "N")] = 200

    def _contradiction(self) -> str | None:
        answers = self.body is not None or "status" in self.model_fields_set
        return "give either --abort, or --body and --status" if self.abort == answers else None


class Unroute(Options):
    url: Annotated[str | None, positional("GLOB", "The route to remove (all).")] = None


class Set(Options):
    setting: Annotated[
        Literal["viewport", "device", "headers", "media", "offline"],
        positional("viewport|device|headers|media|offline", "What to set."),
    ]
    to: Annotated[
        option_types.Strings,
        positional(
            "VALUE",
            "WIDTH HEIGHT [SCALE]; a name; a JSON object; dark, light, reduced-motion, print; on, off.",
            repeats=True,
        ),
    ] = ()


class Routes(TypedDict):
    routes: list[str]


class SettingFields(ActionResult):
    setting: str


def _expected(what: str) -> AfhttpError:
    return AfhttpError("invalid_argument", f"expected {what}")


def _viewport(run: Run, words: tuple[str, ...]) -> None:
    with contextlib.suppress(ValidationError):
        run.tabs.viewport = TypeAdapter(option_types.ViewportValue).validate_python(
            words[0] if len(words) == 1 else words[:3]
        )
        return
    raise _expected("WIDTH HEIGHT [SCALE], each side from 1 to 10000")


def _device(run: Run, words: tuple[str, ...]) -> None:
    device, tabs = device_named(" ".join(words)), run.tabs
    tabs.viewport = device.viewport
    tabs.settings["Emulation.setTouchEmulationEnabled"] = {"enabled": device.viewport.mobile}
    tabs.settings["Network.setUserAgentOverride"] = {
        "userAgent": device.user_agent or tabs.identity.state.user_agent or ""
    }


def _headers(run: Run, words: tuple[str, ...]) -> None:
    try:
        headers = dict(
            TypeAdapter(option_types.Headers).validate_python(
                orjson.loads(words[0]) if words[0].startswith("{") else words
            )
        )
    except (ValueError, IndexError):
        raise _expected("a JSON object of header names and values") from None
    for name, value in headers.items():
        run.redactor.learn_header(name, value)
    url = run.page.url if run.page else ""
    run.tabs.headers[urls.origin_of(url) if url.startswith("http") else None] = headers


def _media(run: Run, words: tuple[str, ...]) -> None:
    if not words or not set(words) <= {*_MEDIA_FEATURES, "print", "screen"}:
        raise _expected("dark, light, reduced-motion, print or screen")
    features = [
        dict(zip(("name", "value"), _MEDIA_FEATURES[word], strict=True)) for word in words if word in _MEDIA_FEATURES
    ]
    run.tabs.settings["Emulation.setEmulatedMedia"] = {
        "media": "print" if "print" in words else "",
        "features": features,
    }


def _offline(run: Run, words: tuple[str, ...]) -> None:
    if words not in ((), ("on",), ("off",)):
        raise _expected("on or off")
    conditions: dict[str, Any] = {
        "offline": words != ("off",),
        "latency": 0,
        "downloadThroughput": -1,
        "uploadThroughput": -1,
    }
    run.tabs.settings["Network.emulateNetworkConditions"] = conditions


async def _apply_to_all(run: Run) -> None:
    for page in run.tabs.pages.values():
        run.tabs.apply_settings(page.tab)
    if run.page and not run.page.tab.session.ended:
        await run.page.tab.responds()


@command(
    changes_page=True,
    options=Set,
    example="device 'iPhone 15'",
    stage_name="set",
    needs_page=False,
    harmless=True,
    topic="state",
    works_past="failed_page",
    in_mcp=False,
    replay=lambda options: "gap" if options.setting == "headers" else "repeat",
)
async def set_(run: Run, page: Page | None, options: Set) -> SettingFields:
    """Change how the session's tabs behave.

    That is the viewport, the device, headers for the page's origin, media features, or being offline.
    """
    setters = {"viewport": _viewport, "device": _device, "headers": _headers, "media": _media, "offline": _offline}
    setters[options.setting](run, options.to)
    if page and page.tab.has_document and not page.tab.session.ended:
        return {"setting": options.setting, **await act(run, page, _apply_to_all(run))}
    await _apply_to_all(run)
    return {"setting": options.setting}


@command(
    changes_page=True,
    options=RouteTo,
    example="'*/api/*' --body '[]'",
    needs_page=False,
    harmless=True,
    topic="state",
    works_past="dialog",
    in_mcp=False,
)
async def network_route(run: Run, page: Page | None, options: RouteTo) -> Routes:
    """Answer or fail requests."""
    body = options.body or ""
    kind = {"{": "application/json", "[": "application/json", "<": "text/html"}.get(body.lstrip()[:1], "text/plain")
    headers = {"content-type": f"{kind}; charset=utf-8", "access-control-allow-origin": "*"}
    run.tabs.routes[options.url] = None if options.abort else Response("", options.status, headers, body.encode())
    await _apply_to_all(run)
    return {"routes": list(run.tabs.routes)}


@command(
    changes_page=True,
    options=Unroute,
    needs_page=False,
    harmless=True,
    topic="state",
    works_past="dialog",
    in_mcp=False,
)
async def network_unroute(run: Run, page: Page | None, options: Unroute) -> Routes:
    """Remove routes."""
    routes = run.tabs.routes
    if options.url is not None and options.url not in routes:
        raise _expected(f"one of the routes: {', '.join(routes) or 'there are none'}")
    for pattern in [options.url] if options.url else list(routes):
        del routes[pattern]
    return {"routes": list(routes)}
