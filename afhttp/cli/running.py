"""Runs a parsed command, in the daemon or in the caller's own process."""

from collections.abc import Awaitable
from typing import TYPE_CHECKING

from pydantic import BaseModel

from afhttp.cli import output
from afhttp.cli.parser import Invocation, parse
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.events import result_event
from afhttp.protocol.options import FetchOptions
from afhttp.protocol.results import FetchResult

if TYPE_CHECKING:
    from afhttp.sdk import AsyncClient
    from afhttp.server.daemon import Daemon


async def answer(work: Awaitable[BaseModel], invocation: Invocation) -> list[output.Message]:
    try:
        return [output.printed(result_event(await work), invocation.common), {"exit": 0}]
    except Exception as error:
        return output.failed(AfhttpError.from_exception(error), invocation.common)


async def fetch(client: "AsyncClient", invocation: Invocation, caller: Caller) -> FetchResult:
    options = invocation.options
    assert isinstance(options, FetchOptions)
    if options.data and options.data.startswith(b"@"):
        options = options.model_copy(update={"data": await caller.read(options.data[1:].decode())})
    return await client.run(options, caller)


async def in_daemon(daemon: "Daemon", argv: list[str], caller: Caller) -> list[output.Message]:
    invocation = parse(argv, caller.env)
    if messages := output.immediate(invocation):
        return messages
    assert invocation.command
    if invocation.command.runs == "locally" or invocation.session(caller.env) != daemon.session:
        return [{"local": True}]

    async def work() -> BaseModel:
        if isinstance(invocation.options, FetchOptions):
            return await fetch(daemon.client, invocation, caller)
        return await daemon.close() if invocation.command and invocation.command.name == "close" else daemon.describe()

    return await answer(work(), invocation)
