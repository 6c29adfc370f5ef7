"""Loads the engine for a first command, and starts its browser meanwhile: the two take about as long."""

import asyncio
import contextlib
import gc
from importlib import import_module

from afhttp.engine import catalogue
from afhttp.identity.browser_pool import BrowserPool
from afhttp.identity.launch_options import launch_options
from afhttp.protocol.caller import Caller
from afhttp.protocol.declared import BROWSER_ARTIFACTS
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import CallOptions, FetchOptions, Options
from afhttp.request.proxies import Proxies


def sure_to_launch(arguments: Options) -> CallOptions | None:
    """A fetch's options, if it is plain without a plan that it needs a browser."""
    if not isinstance(arguments, FetchOptions) or arguments.render == "none":
        return None
    if arguments.takeover or arguments.named_tab:
        return None
    wants_browser_artifact = not BROWSER_ARTIFACTS.isdisjoint(arguments.want or ())
    return arguments if arguments.render == "always" or arguments.browser_options or wants_browser_artifact else None


async def load_engine(pool: BrowserPool, options: CallOptions | None, caller: Caller) -> None:
    """options: those of a call that is sure to need a browser."""
    with contextlib.suppress(AfhttpError):  # The command itself will report it.
        if options and options.profile is None and not (options.source(caller.env) or options.ca_cert):
            pool.browser_for(launch_options(options, Proxies.of(options.proxy_url, caller.env), "", caller))
    gc.disable()  # Importing makes no garbage, and looking for some takes a tenth of the time.
    await asyncio.to_thread(lambda: (import_module("afhttp.core.router"), catalogue.installed()))
    gc.freeze()  # The modules live for ever, so no collection need look at them again.
    gc.enable()
