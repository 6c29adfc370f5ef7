"""afhttp: the real page behind a URL, as files.

The launcher imports this module on every command, so the public names load on first use.
"""

__version__ = "0.1.0"
_HOMES = {
    "browser.page": ("Page",),
    "engine.command": ("command",),
    "engine.stage": ("stage",),
    "protocol.declared": ("ErrorCode", "WarningCode"),
    "protocol.batch_options": ("BatchItem", "BatchResult"),
    "protocol.errors": ("AfhttpError",),
    "protocol.options": ("FetchOptions",),
    "protocol.results": ("CommandResult", "FetchResult"),
    "runtime.run": ("DOCUMENT", "Document", "Run"),
    "sdk.async_client": ("AsyncClient", "AsyncSession"),
    "sdk.client": ("Client", "Session", "fetch"),
}

TYPE_CHECKING = False  # Importing `typing` for the real one would cost the launcher several milliseconds.
if TYPE_CHECKING:
    from afhttp.browser.page import Page as Page
    from afhttp.engine.command import command as command
    from afhttp.engine.stage import stage as stage
    from afhttp.protocol.batch_options import BatchItem as BatchItem
    from afhttp.protocol.batch_options import BatchResult as BatchResult
    from afhttp.protocol.declared import ErrorCode as ErrorCode
    from afhttp.protocol.declared import WarningCode as WarningCode
    from afhttp.protocol.errors import AfhttpError as AfhttpError
    from afhttp.protocol.options import FetchOptions as FetchOptions
    from afhttp.protocol.results import CommandResult as CommandResult
    from afhttp.protocol.results import FetchResult as FetchResult
    from afhttp.runtime.run import DOCUMENT as DOCUMENT
    from afhttp.runtime.run import Document as Document
    from afhttp.runtime.run import Run as Run
    from afhttp.sdk.async_client import AsyncClient as AsyncClient
    from afhttp.sdk.async_client import AsyncSession as AsyncSession
    from afhttp.sdk.client import Client as Client
    from afhttp.sdk.client import Session as Session
    from afhttp.sdk.client import fetch as fetch
else:
    __all__ = [name for names in _HOMES.values() for name in names]

    def __getattr__(name: str) -> object:
        if home := next((home for home, names in _HOMES.items() if name in names), None):
            from importlib import import_module

            return getattr(import_module(f"afhttp.{home}"), name)
        raise AttributeError(f"module 'afhttp' has no attribute {name!r}")
