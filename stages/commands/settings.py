"""`set`, `network route` and `network unroute`: how the tabs behave from now on."""

import contextlib
from typing import Any

import orjson
from pydantic import TypeAdapter, ValidationError

from afhttp.browser.devices import device_named
from afhttp.browser.readiness.waiter import Waiter
from afhttp.engine.stage import optional, stage
from afhttp.page.actions import ActionResult, act
from afhttp.protocol import option_types, session_commands, urls
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.traffic import Response
from afhttp.runtime.run import Run

_MEDIA_FEATURES = {
    "dark": ("prefers-color-scheme", "dark"),
    "light": ("prefers-color-scheme", "light"),
    "reduced-motion": ("prefers-reduced-motion", "reduce"),
}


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
    url = run.page.tab.frames.main.url if run.page else ""
    run.tabs.headers[urls.origin_of(url) if url.startswith("http") else None] = headers


def _media(run: Run, words: tuple[str, ...]) -> None:
    if not words or not set(words) <= {*_MEDIA_FEATURES, "print", "screen"}:
        raise _expected("dark, light, reduced-motion, print or screen")
    features = [
        dict(zip(("name", "value"), _MEDIA_FEATURES[word], strict=True)) for word in words if word in _MEDIA_FEATURES
    ]
    run.tabs.settings["Emulation.setEmulatedMedia"] = {"media": "print" * ("print" in words), "features": features}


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


@stage(name="set", needs=[optional("page")], page="exclusive", options=session_commands.Set, harmless=True)
async def set_(run: Run, page: Waiter | None, options: session_commands.Set) -> ActionResult:
    """Set the viewport, the device, headers for the page's origin, media features, or being offline."""
    setters = {"viewport": _viewport, "device": _device, "headers": _headers, "media": _media, "offline": _offline}
    setters[options.setting](run, options.to)
    if page and page.tab.has_document and not page.tab.session.ended:
        return {"setting": options.setting} | await act(run, page, _apply_to_all(run))
    await _apply_to_all(run)
    return {"setting": options.setting}


@stage(needs=[optional("page")], page="exclusive", options=session_commands.RouteTo, harmless=True)
async def network_route(run: Run, page: Waiter | None, options: session_commands.RouteTo) -> ActionResult:
    """Answer or fail the requests that match, in the server's place."""
    body = options.body or ""
    kind = {"{": "application/json", "[": "application/json", "<": "text/html"}.get(body.lstrip()[:1], "text/plain")
    headers = {"content-type": f"{kind}; charset=utf-8", "access-control-allow-origin": "*"}
    run.tabs.routes[options.url] = None if options.abort else Response("", options.status, headers, body.encode())
    await _apply_to_all(run)
    return {"routes": list(run.tabs.routes)}


@stage(needs=[optional("page")], page="exclusive", options=session_commands.Unroute, harmless=True)
async def network_unroute(run: Run, page: Waiter | None, options: session_commands.Unroute) -> ActionResult:
    """Remove one route, or all."""
    routes = run.tabs.routes
    if options.url is not None and options.url not in routes:
        raise _expected(f"one of the routes: {', '.join(routes) or 'there are none'}")
    for pattern in [options.url] if options.url else list(routes):
        del routes[pattern]
    return {"routes": list(routes)}
