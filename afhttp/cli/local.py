"""Commands that run in the caller's own process."""

import asyncio
import logging
import os
import signal

from pydantic import BaseModel

from afhttp import launcher
from afhttp.cli import output, running
from afhttp.cli.parser import Invocation
from afhttp.protocol.caller import Caller
from afhttp.protocol.results import CloseResult, SessionResult


def run(invocation: Invocation) -> list[output.Message]:
    if os.environ.get("AFHTTP_DEBUG"):
        logging.basicConfig(format="%(name)s %(message)s")
        logging.getLogger("afhttp").setLevel(logging.DEBUG)
    loop = asyncio.new_event_loop()  # Not `asyncio.run`, which would wait for a thread stuck past the deadline.
    task = loop.create_task(running.answer(_work(invocation), invocation))
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, task.cancel)
    try:
        return loop.run_until_complete(task)
    except asyncio.CancelledError:
        return [{"exit": 130}]


async def _work(invocation: Invocation) -> BaseModel:
    assert invocation.command
    name, session = invocation.command.name, invocation.session(os.environ)
    if name == "session":
        return SessionResult(session=session, running=False)
    if name == "close":
        return CloseResult(session=session, closed=False)
    if name == "install":
        from afhttp.browser.install import install

        return await asyncio.to_thread(install, os.environ, lambda message: _progress(message, invocation))
    from afhttp.sdk import AsyncClient

    async with AsyncClient(keep_spares=False) as client:
        return await running.fetch(client, invocation, Caller())


def _progress(message: str, invocation: Invocation) -> None:
    event = {"kind": "progress", "progress": {"code": "install", "message": message}, "trace": {}}
    for stream, text in output.printed(event, invocation.common).items():
        launcher.write(1 if stream == "stdout" else 2, text)
