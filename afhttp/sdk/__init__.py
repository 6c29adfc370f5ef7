"""The Python interface. The daemon and the command line call it too."""

from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import FetchOptions
from afhttp.protocol.results import FetchResult
from afhttp.sdk.async_client import AsyncClient
from afhttp.sdk.client import Client, fetch

__all__ = ["AfhttpError", "AsyncClient", "Client", "FetchOptions", "FetchResult", "fetch"]
