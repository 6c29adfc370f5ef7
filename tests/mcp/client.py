"""The official MCP client, for code that is not asynchronous."""

import contextlib

from anyio.from_thread import start_blocking_portal
from mcp import Client


@contextlib.contextmanager
def connected(parameters):
    """Gives a blocking call of any of the client's methods."""
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(parameters)) as client:
        yield lambda method, *arguments: portal.call(getattr(client, method), *arguments)
