"""`health` and `capabilities`, of a host and of a daemon alike."""

from typing import Any, get_args

from afhttp import __version__
from afhttp.browser.browser import Browser
from afhttp.browser.launch.backends import Backend, backend_of
from afhttp.browser.launch.discovery import family_of
from afhttp.browser.screenshot import MAX_PIXELS
from afhttp.identity.identity import Identity
from afhttp.protocol.declared import Artifact
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.host_options import HANDOFF_TTL_S
from afhttp.protocol.options import FetchOptions

_RISK = "It may write tokens and personal data into artifacts."


def _backend(browser: Browser | None) -> dict[str, Any]:
    if browser is None:
        return {"connected": False}
    options, backend = browser.source.options, browser.source.backend
    family = family_of(options.binary) if backend.family == "chromium" and options.binary else backend.family
    about = {"family": family, "connected": browser.alive}
    if backend.is_chromium:  # The others give a version of Chrome's that they are not.
        about |= {"version": browser.version.get("product", "").rpartition("/")[2]}
        about |= {"sandbox": options.sandbox} if options.binary else {}
    return about


def profile_summary(identity: Identity | None) -> dict[str, Any]:
    if identity and (profile := identity.profile):
        return {"kind": "persistent", "name": profile.name, "backend": profile.backend, "locked": True}
    return {"kind": "ephemeral", "locked": False}


def health(
    browser: Browser | None, identity: Identity | None, uptime_s: float, tabs: int, failure: AfhttpError | None = None
) -> dict[str, Any]:
    status = "ok"
    if failure:
        status = "degraded"
    elif browser and not browser.version:
        status = "starting"
    return {
        "code": "health",
        "status": status,
        "version": __version__,
        "uptime_s": int(uptime_s),
        "backend": _backend(browser),
        **({"backend_error": {"code": failure.code, "message": failure.message}} if failure else {}),
        "profile": profile_summary(identity),
        "tabs_active": tabs,
        "capabilities_url": "/capabilities",
    }


def _artifact(name: str, backend: Backend) -> dict[str, Any]:
    if name in backend.lacks:
        return {"supported": False, "notes": f"{backend.family} gives no page layout"}
    by_markup = not backend.is_chromium and name in ("content", "content_json", "text")
    return {"supported": True} | (
        {"notes": "Read from the markup, without frames or style sheets"} if by_markup else {}
    )


def capabilities(browser: Browser | None, provider: str | None, recent_requests: bool = False) -> dict[str, Any]:
    backend = browser.source.backend if browser else backend_of("chromium")
    defaults = {
        name: FetchOptions.model_fields[name].default
        for name in ("timeout_ms", "max_response_bytes", "network_body_max_bytes")
    }
    features = {
        "selector_visible": backend.is_chromium,
        "network_body_capture": True,
        "capture_ws": backend.is_chromium,
        "capture_sse": backend.is_chromium,
        "session_commands": backend.is_chromium,
        "takeover": provider is not None,
        "recent_requests": recent_requests,
        "profile_persistence": not backend.one_tab,
    }
    selector_waits = ["selector", "selector_visible"] if backend.is_chromium else ["selector"]
    return {
        "code": "capabilities",
        "backend": _backend(browser),
        "artifacts": {name: _artifact(name, backend) for name in get_args(Artifact)},
        "wait_modes": ["auto", "load", "idle", *selector_waits, "ms"],
        "takeover": {"backend_capable": "takeover" not in backend.lacks, "supported": provider is not None}
        | ({"provider": provider, "panel_url": "/takeover/panel"} if provider else {}),
        "profile": {"persistent": not backend.one_tab, "ephemeral": True},
        "features": {
            name: {"supported": supported} | ({"risk": _RISK} if "capture" in name else {})
            for name, supported in features.items()
        },
        "limits": {f"{name}_default": value for name, value in defaults.items()}
        | {"screenshot_max_pixels": MAX_PIXELS, "handoff_ttl_s_default": HANDOFF_TTL_S},
    }
