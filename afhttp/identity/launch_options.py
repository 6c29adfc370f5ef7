"""Turning a call's options into the `LaunchOptions` or the endpoint of its browser."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import replace

from afhttp.browser.launch.backends import backend_of
from afhttp.browser.launch.discovery import family_of, find_browser
from afhttp.browser.launch.source import LaunchOptions
from afhttp.ipc.addresses import user_id
from afhttp.profiles.folders import DEFAULT_BACKEND
from afhttp.protocol.caller import Caller
from afhttp.protocol.endpoints import Endpoint
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import CallOptions
from afhttp.request.proxies import Proxies

_CALLER_VARIABLES = ("TZ", "LANG", "LANGUAGE")
_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY")
_found: dict[tuple[str | None, bool, str], str] = {}


def profile_backend(options: CallOptions) -> str:
    """The name of the folder that holds this browser's profiles. All browsers that `auto` finds share one."""
    return DEFAULT_BACKEND if options.browser in ("auto", "chrome-headless-shell") else options.browser


def _source(options: CallOptions, caller: Caller) -> tuple[str, str]:
    name, value = options.source(caller.env) or ("", "")
    if name and (clash := options.unhonoured_by(name)):  # Flags were checked already, so this is a variable.
        raise AfhttpError("invalid_argument", f"{clash}, which AFHTTP_{name.upper()} sets")
    if options.token_secret and name not in ("endpoint_url", "cdp"):
        raise AfhttpError("invalid_argument", "--token-secret needs --endpoint-url")
    return name, value


async def endpoint_of(options: CallOptions, caller: Caller) -> Endpoint | None:
    name, value = _source(options, caller)
    if name not in ("endpoint_url", "cdp"):
        return None
    endpoint = await Endpoint.parse(value, may_be_host=name == "endpoint_url").signed(options.token_secret, caller)
    return replace(endpoint, profile=options.profile or endpoint.profile)


def _rental(name: str, env: Mapping[str, str]) -> LaunchOptions:
    from afhttp.browser.launch.cloud import PROVIDERS

    if name not in PROVIDERS:
        raise AfhttpError("invalid_argument", f"AFHTTP_PROVIDER must be one of {', '.join(PROVIDERS)}")
    prefix = PROVIDERS[name].prefix
    if not env.get(f"{prefix}_API_KEY"):
        raise AfhttpError("provider_failed", f"{name} needs a key", f"Set {prefix}_API_KEY.")
    return LaunchOptions(
        provider=name, env=tuple((key, env[key]) for key in sorted(env) if key.startswith(f"{prefix}_"))
    )


def launch_options(options: CallOptions, proxies: Proxies, authorities: str, caller: Caller) -> LaunchOptions:
    env, (source, value) = caller.env, _source(options, caller)
    if source == "provider":
        return _rental(value, env)
    named = options.browser_bin or (env.get("AFHTTP_BROWSER_BIN") if options.browser == "auto" else None)
    binary = _locate(named, caller) if named else _find(env, options.headed, options.browser)
    backend = backend_of(family_of(binary) if options.browser == "auto" else options.browser)
    for flag, given in (("--headed", options.headed), ("--ca-cert", authorities), ("--proxy-url", proxies.variables())):
        if given:
            backend.require(flag)
    passed = [*_CALLER_VARIABLES]
    if options.headed:
        passed += _DISPLAY_VARIABLES
    if not backend.is_chromium:
        passed.append("PATH")
    own_env = {name: env[name] for name in passed if name in env} | ({} if backend.is_chromium else proxies.variables())
    return LaunchOptions(
        binary,
        (*(_fences(options, proxies) if backend.is_chromium else ()), *options.browser_args),
        sandbox=user_id() != 0 and env.get("AFHTTP_NO_SANDBOX") != "1",
        headed=options.headed,
        authorities=authorities,
        env=tuple(own_env.items()),
        proxy_logins=tuple(proxy.netloc for proxy in (proxies.http, proxies.https) if proxy),
        family=backend.family,
    )


def _fences(options: CallOptions, proxies: Proxies) -> list[str]:
    """Flags that restrict what interception never sees: preconnects, WebRTC, WebTransport and shared workers."""
    fences, through = [*proxies.browser_args()], [it.hostname or "" for it in (proxies.http, proxies.https) if it]
    if options.allowed_domains:
        hosts = dict.fromkeys(
            form for it in (*options.allowed_domains, *through) for form in (it, it.removeprefix("*."))
        )
        fences.append(f"--host-resolver-rules=MAP * ~NOTFOUND, {', '.join(f'EXCLUDE {host}' for host in hosts)}")
    if options.allowed_domains or options.refuse_addresses or through:
        fences += [f"--{prefix}webrtc-ip-handling-policy=disable_non_proxied_udp" for prefix in ("force-", "")]
    return fences


def _find(env: Mapping[str, str], headed: bool, family: str) -> str:
    key = env.get("PATH"), headed, family
    if key not in _found or not os.path.exists(_found[key]):
        _found[key] = find_browser(env, headed, "foxbridge" if family == "camoufox" else family)
    return _found[key]


def _locate(binary: str, caller: Caller) -> str:
    found = str(caller.path(binary)) if os.sep in binary else shutil.which(binary, path=caller.env.get("PATH"))
    if found is None:
        raise AfhttpError("browser_launch_failed", f"{binary} is not on the PATH")
    return found
