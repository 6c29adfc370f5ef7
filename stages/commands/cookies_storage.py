"""`cookies`, `storage` and `state`. They are explicit reads, and are not redacted."""

import asyncio
import contextlib

from afhttp.browser import page_scripts
from afhttp.browser.readiness.waiter import Waiter
from afhttp.engine.stage import optional, stage
from afhttp.page.actions import ActionResult, act
from afhttp.profiles import state as stored
from afhttp.profiles.cookies import Cookie
from afhttp.protocol import session_commands, urls
from afhttp.protocol.errors import AfhttpError
from afhttp.runtime.output_limit import bounded
from afhttp.runtime.run import Run


@stage(needs=[optional("page")], page="exclusive", options=session_commands.Cookies)
async def cookies(run: Run, page: Waiter | None, options: session_commands.Cookies) -> ActionResult:
    """Get, set or clear the cookies."""
    identity, url = run.tabs.identity, options.url and urls.normalise(options.url)
    identity.lasting = True
    if options.action != "set":
        chosen = [
            cookie
            for cookie in await identity.cookies()
            if options.name in (None, cookie.name) and (not url or cookie.is_for(urls.host_of(url)))
        ]
        if options.action == "get":
            return await bounded(run, "cookies", [*map(stored.cookie_json, chosen)], run.max_output)
        await identity.sync(stored.State({cookie.key: None for cookie in chosen}))
        return {"cleared": len(chosen)}
    domain = options.domain or urls.host_of(url or (page.tab.frames.main.url if page else ""))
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


@stage(needs=["page"], page="exclusive", options=session_commands.Storage)
async def storage(run: Run, page: Waiter, options: session_commands.Storage) -> ActionResult:
    """Get or change the page's web storage."""
    action, key = (
        (options.action, options.key)
        if options.action in ("get", "set", "remove", "clear")
        else ("get", options.action)
    )
    script = page_scripts.call("web_storage", f"{options.area}Storage", action, key, options.value)
    if action == "get":
        return await bounded(run, "value", await page.tab.evaluate(script), run.max_output)
    return await act(run, page, page.tab.evaluate(script))


@stage(needs=[optional("page")], page="exclusive", options=session_commands.State)
async def state(run: Run, page: Waiter | None, options: session_commands.State) -> ActionResult:
    """Save or load cookies and web storage, in Playwright's format."""
    identity, path = run.tabs.identity, run.caller.path(options.file)
    identity.lasting = True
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
