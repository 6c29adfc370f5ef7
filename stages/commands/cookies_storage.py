"""`cookies`, `storage` and `state`. They are explicit reads, and are not redacted."""

import asyncio
import contextlib
from collections.abc import Awaitable
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict

from afhttp.browser import page_scripts
from afhttp.browser.page import Page
from afhttp.engine.command import command
from afhttp.page.actions import act
from afhttp.profiles import state as stored
from afhttp.profiles.cookies import Cookie
from afhttp.protocol import option_types, urls
from afhttp.protocol.arguments import flag, positional
from afhttp.protocol.command_fields import Truncated, ValueOrAction
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import Options
from afhttp.runtime.output_limit import bounded
from afhttp.runtime.run import Run


class Cookies(Options):
    action: Annotated[Literal["get", "set", "clear"], positional("get|set|clear", "What to do.")] = "get"
    name: Annotated[str | None, positional("NAME", "The cookie to set, or the only one to get or clear.")] = None
    value: Annotated[option_types.HeaderValue | None, positional("VALUE", "Its value.")] = None
    url: Annotated[str | None, flag("The site to set it for (the page's), or the only one to get or clear.", "URL")] = (
        None
    )
    domain: Annotated[str | None, flag("Also send it to this domain's subdomains.", "DOMAIN")] = None
    path: Annotated[str, flag("Send it below this path.", "PATH")] = "/"
    http_only: Annotated[bool, flag("Hide it from scripts.")] = False
    secure: Annotated[bool, flag("Send it over https only.")] = False
    same_site: Annotated[Literal["Strict", "Lax", "None"] | None, flag("Its SameSite.", "Strict|Lax|None")] = None
    expires: Annotated[float, flag("When it expires, in seconds since 1970.", "S")] = -1

    def _contradiction(self) -> str | None:
        if self.action == "set":
            return "set takes a name and a value" if self.name is None or self.value is None else None
        return "only set takes a value and attributes" if self.model_fields_set - {"action", "name", "url"} else None


class Storage(Options):
    area: Annotated[Literal["local", "session"], positional("local|session", "Which storage.")]
    action: Annotated[str, positional("get|set|remove|clear", "Anything else is a key to get.")] = "get"
    key: Annotated[str | None, positional("KEY", "The item.")] = None
    value: Annotated[str | None, positional("VALUE", "Its value.")] = None

    def _contradiction(self) -> str | None:
        given = (self.key is not None) + (self.value is not None)
        fits = given in {"get": (0, 1), "set": (2,), "remove": (1,)}.get(self.action, (0,))
        return None if fits else "set takes a key and a value, get and remove a key, and clear nothing"


class StateArgs(Options):
    action: Annotated[Literal["save", "load"], positional("save|load", "What to do.")]
    file: Annotated[Path, positional("FILE", "In Playwright's storage-state format.", operator_only=True)]


class CookieFields(Truncated, total=False):
    cookies: list[dict[str, Any]]
    cookies_file: Path
    cleared: int
    set: str


class StateFields(TypedDict):
    state_file: Path
    cookies: int
    origins: int


@command(
    changes_page=True,
    options=Cookies,
    needs_page=False,
    topic="state",
    works_past="dialog",
    in_mcp=False,
    replay=lambda options: "skip" if options.action == "get" else "gap",
)
async def cookies(run: Run, page: Page | None, options: Cookies) -> CookieFields:
    """Get, set or clear the session's cookies."""
    identity, url = run.tabs.identity, options.url and urls.normalise(options.url)
    identity.keep_cookies()
    if options.action != "set":
        chosen = [
            cookie
            for cookie in await identity.cookies()
            if options.name in (None, cookie.name) and (not url or cookie.is_for(urls.host_of(url)))
        ]
        if options.action == "get":
            listed: CookieFields = await bounded(run, "cookies", [*map(stored.cookie_json, chosen)], run.max_output)
            return listed
        await identity.sync(stored.State({cookie.key: None for cookie in chosen}))
        return {"cleared": len(chosen)}
    domain = options.domain or urls.host_of(url or (page.url if page else ""))
    if not domain:
        raise AfhttpError("invalid_argument", "there is no page to set the cookie for", "Add --url.")
    domain = (
        f".{domain.lstrip('.')}" if options.domain and "." in domain and not urls.literal_address(domain) else domain
    )
    named = options.name or "", options.value or "", domain.lower(), options.path
    cookie = Cookie(*named, options.expires, options.secure, options.http_only, options.same_site)
    if ";" in cookie.name + cookie.value or "=" in cookie.name or not cookie.name.isprintable():
        raise AfhttpError("invalid_argument", "a cookie cannot hold a semicolon, nor its name an equals sign")
    await identity.sync(stored.State.of([cookie]))
    if options.expires < 0 and cookie.key not in {it.key for it in await identity.cookies()}:
        raise AfhttpError(
            "invalid_argument", "the browser refused that cookie", "Check its prefix, --domain and --secure."
        )
    return {"set": cookie.name}


@command(
    changes_page=True,
    options=Storage,
    example="local",
    topic="state",
    in_mcp=False,
    replay=lambda options: "gap" if options.action in ("set", "remove", "clear") else "skip",
)
async def storage(run: Run, page: Page, options: Storage) -> ValueOrAction:
    """Get or change the page's web storage."""
    action, key = (
        (options.action, options.key)
        if options.action in ("get", "set", "remove", "clear")
        else ("get", options.action)
    )
    script = page_scripts.call("web_storage", f"{options.area}Storage", action, key, options.value)
    if action == "get":
        found: ValueOrAction = await bounded(run, "value", await page.tab.evaluate(script), run.max_output)
        return found
    changing: Awaitable[ValueOrAction] = page.tab.evaluate(script)
    return await act(run, page, changing)


@command(
    changes_page=True,
    options=StateArgs,
    example="save login.json",
    needs_page=False,
    topic="state",
    works_past="dialog",
    in_mcp=False,
    replay=lambda options: "skip" if options.action == "save" else "gap",
)
async def state(run: Run, page: Page | None, options: StateArgs) -> StateFields:
    """Save or load cookies and web storage.

    The file is in Playwright's format.
    """
    identity, path = run.tabs.identity, run.caller.path(options.file)
    identity.keep_cookies()
    if options.action == "load":
        found = stored.decode(await run.caller.read(str(options.file)), path)
        await identity.load(found)
        if found.databases:
            run.warn("content_partial", "the file's IndexedDB records were not loaded; such a login needs a profile")
    else:
        found = stored.State.of(await identity.cookies())
        found.apply(stored.State(storage=identity.state.storage))
        if identity.profile:
            run.warn("content_partial", "of a profile's local storage, only that of open pages is sure to be saved")
    # The open documents have the last word on their own storage: a profile's may be older than this session.
    for tab in (it.tab for it in run.tabs.pages.values() if not it.tab.dialogs.current):
        origin = urls.origin_text(tab.frames.main.url)
        for area in stored.AREAS if origin.startswith("http") else ():
            with contextlib.suppress(AfhttpError):
                if options.action == "save":
                    items = await tab.evaluate(page_scripts.call("web_storage", area, "get", None))
                    found.storage.pop((origin, area), None)
                    found.apply(stored.State(storage={(origin, area): items}))
                elif area == "sessionStorage" and (items := found.storage.get((origin, area))):
                    await tab.evaluate(page_scripts.call("web_storage", area, "add", None, items))
    if options.action == "save":
        await asyncio.to_thread(stored.write_privately, path, stored.encode(found))
    return {
        "state_file": path,
        "cookies": len(found.live_cookies),
        "origins": len({origin for origin, _ in found.storage}),
    }
