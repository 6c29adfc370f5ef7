"""The Python interface. The daemon and the command line call it too."""

from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import FetchOptions
from afhttp.protocol.results import CommandResult, FetchResult
from afhttp.sdk.async_client import AsyncClient, AsyncSession
from afhttp.sdk.client import Client, Session, fetch

__all__ = [
    "AfhttpError",
    "AsyncClient",
    "AsyncSession",
    "Client",
    "CommandResult",
    "FetchOptions",
    "FetchResult",
    "Session",
    "fetch",
]
