"""Loading the engine takes about as long as starting a browser, so a first command does both at once."""

import asyncio
import contextlib
import gc
from importlib import import_module

from afhttp.cli.parser import Invocation
from afhttp.engine import catalogue
from afhttp.identity.browser_pool import BrowserPool
from afhttp.identity.launch_options import launch_options
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import BROWSER_ARTIFACTS, CallOptions, FetchOptions
from afhttp.request.proxies import Proxies


def _sure_to_launch(invocation: Invocation) -> CallOptions | None:
    """The call's options, if it is plain without a plan that it needs a browser."""
    if isinstance(fetch := invocation.arguments, FetchOptions):
        asks = fetch.render == "always" or fetch.browser_options or BROWSER_ARTIFACTS.intersection(fetch.want or ())
        return fetch if asks and fetch.render != "none" and not (fetch.takeover or fetch.named_tab) else None
    return invocation.options if invocation.command and invocation.command.name == "open" else None


async def load_engine(pool: BrowserPool, invocation: Invocation, caller: Caller) -> None:
    options = _sure_to_launch(invocation)
    with contextlib.suppress(AfhttpError):  # The command itself will report it.
        if options and options.profile is None and not (options.source(caller.env) or options.ca_cert):
            pool.browser_for(launch_options(options, Proxies.of(options.proxy_url, caller.env), "", caller))
    gc.disable()  # Importing makes no garbage, and looking for some takes a tenth of the time.
    await asyncio.to_thread(lambda: (import_module("afhttp.core.core"), catalogue.installed()))
    gc.freeze()  # The modules live for ever, so no collection need look at them again.
    gc.enable()
