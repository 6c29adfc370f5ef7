"""The Python interface. The daemon and the command line call it too."""

from afhttp.engine.stage import stage
from afhttp.protocol.batches import BatchItem, BatchResult
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import FetchOptions
from afhttp.protocol.results import CommandResult, FetchResult
from afhttp.runtime.run import DOCUMENT, Document, Run
from afhttp.sdk.async_client import AsyncClient, AsyncSession
from afhttp.sdk.client import Client, Session, fetch

__all__ = [
    "DOCUMENT",
    "AfhttpError",
    "AsyncClient",
    "AsyncSession",
    "BatchItem",
    "BatchResult",
    "Client",
    "CommandResult",
    "Document",
    "FetchOptions",
    "FetchResult",
    "Run",
    "Session",
    "fetch",
    "stage",
]
