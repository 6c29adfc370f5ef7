"""Commands that run in the caller's own process."""

import asyncio
import contextlib
import logging
import os
import socket
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import orjson
from pydantic import BaseModel

from afhttp.cli import output, run_in_daemon
from afhttp.cli.parser import Invocation
from afhttp.cli.registry import CrawlFrom, FetchMany, UiTakeover
from afhttp.ipc import addresses
from afhttp.protocol import extras
from afhttp.protocol.caller import Caller
from afhttp.protocol.host_options import Control
from afhttp.protocol.options import FetchOptions
from afhttp.protocol.results import CloseResult, CommandResult, SessionResult
from afhttp.server.signals import on_stop_signal


def run(invocation: Invocation) -> list[output.Message]:
    if os.environ.get("AFHTTP_DEBUG"):
        logging.basicConfig(format="%(name)s %(message)s")
        logging.getLogger("afhttp").setLevel(logging.DEBUG)
    loop = asyncio.new_event_loop()  # Not `asyncio.run`, which would wait for a thread stuck past the deadline.
    task = loop.create_task(run_in_daemon.answer(_work(invocation), invocation))
    on_stop_signal(loop, task.cancel)
    try:
        return loop.run_until_complete(task)
    except asyncio.CancelledError:
        return [{"exit": 130}]


async def _work(invocation: Invocation) -> BaseModel:
    assert invocation.command
    family, _, action = invocation.command.name.partition(" ")
    progress = partial(output.emit_progress, common=invocation.common)
    if handler := _HANDLERS.get(family):
        return await handler(_Call(action, invocation.arguments, invocation.session(os.environ), progress))
    return await _in_engine(invocation, progress)


@dataclass
class _Call:
    action: str
    """The second word of the command's name, if it has one."""
    arguments: Any
    session: str
    progress: Callable[[dict[str, Any]], None]


async def _session(call: _Call) -> BaseModel:
    if call.action != "list":
        return SessionResult(session=call.session, running=False)
    from afhttp.cli.commands.takeover import open_panels

    return CommandResult(code="session", sessions=_ask_all("session"), panels=open_panels() or None)


async def _close(call: _Call) -> BaseModel:
    folder = Path(addresses.socket_folder())
    if not call.arguments.all:
        for marker in folder.glob(f"{call.session}.page"):
            marker.unlink()
        return CloseResult(session=call.session, closed=False)
    closed = [result["session"] for result in _ask_all("close")]
    for marker in folder.glob("*.page"):
        marker.unlink()
    return CommandResult(code="close", closed=bool(closed), sessions=closed)


async def _profile(call: _Call) -> BaseModel:
    from afhttp.cli.commands import profile

    return profile.run(call.action, call.arguments, os.environ)


async def _pipeline(call: _Call) -> BaseModel:
    from afhttp.cli.commands import pipeline

    return await pipeline.run(call.action, call.arguments)


async def _report(call: _Call) -> BaseModel:
    from afhttp.cli.commands.report import write_report

    return write_report(call.arguments.folder)


async def _host(call: _Call) -> BaseModel:
    from afhttp.server.host.server import Host

    host = Host(call.arguments, Caller(), call.progress)
    await host.run()
    return host.summary


async def _container(call: _Call) -> BaseModel:
    from afhttp.cli.commands import container

    return await container.run(call.action, call.arguments, call.progress)


async def _mcp(call: _Call) -> BaseModel:
    extras.require("mcp", "`afhttp mcp`")
    from afhttp.mcp.server import serve

    await serve(call.arguments)
    return CommandResult(code="mcp")


async def _skill(call: _Call) -> BaseModel:
    from afhttp.cli.commands import skill

    return skill.run(call.action, call.arguments, os.environ)


async def _completion(call: _Call) -> BaseModel:
    from afhttp.cli.completion import completion_script

    return CommandResult(code="completion", script=completion_script(call.arguments.shell))


async def _doctor(_: _Call) -> BaseModel:
    from afhttp.cli.commands import doctor

    return await doctor.run()


async def _install(call: _Call) -> BaseModel:
    from afhttp.browser.launch.install import install

    return await asyncio.to_thread(
        install, os.environ, lambda text: call.progress({"code": "install", "message": text})
    )


_HANDLERS = {
    "close": _close,
    "completion": _completion,
    "container": _container,
    "doctor": _doctor,
    "host": _host,
    "install": _install,
    "mcp": _mcp,
    "pipeline": _pipeline,
    "profile": _profile,
    "report": _report,
    "session": _session,
    "skill": _skill,
}
"""By a command's first word. Each imports only what it needs; the other commands need the engine."""


async def _in_engine(invocation: Invocation, progress: Callable[[dict[str, Any]], None]) -> BaseModel:
    from afhttp.cli.preload import load_engine, sure_to_launch
    from afhttp.identity.browser_pool import BrowserPool

    assert invocation.command
    name, arguments = invocation.command.name, invocation.arguments
    pool = BrowserPool(keep_spares=isinstance(arguments, FetchMany | CrawlFrom))
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(pool.close)
        await load_engine(pool, sure_to_launch(arguments), Caller())
        from afhttp.core import router
        from afhttp.core.core import Core

        stack.push_async_callback((core := Core(pool)).close)
        if isinstance(arguments, FetchMany | CrawlFrom):
            from afhttp.cli.commands import fetch_many

            return await fetch_many.run(core, arguments, invocation.common)
        if isinstance(arguments, UiTakeover):
            from afhttp.cli.commands import takeover

            return await takeover.run(core, arguments, progress)
        if isinstance(arguments, Control):
            return await router.control(core, name, arguments, Caller())
        assert isinstance(arguments, FetchOptions)
        return await router.fetch(core, await run_in_daemon.with_body_read(arguments, Caller()), Caller())


def _ask_all(command: str) -> list[dict[str, Any]]:
    """Each running daemon's result."""
    folder, results = addresses.socket_folder(), []
    for pid_file in sorted(Path(folder).glob("*.pid")):
        if raw := addresses.connect(folder, pid_file.stem):
            with socket.socket(fileno=raw.detach()) as sock, contextlib.suppress(OSError, ValueError, KeyError):
                sock.settimeout(addresses.SILENCE_S)
                sock.sendall(orjson.dumps({"command": command}) + b"\n")
                results.append(orjson.loads(sock.makefile("rb").readline())["result"])
    return [{key: value for key, value in result.items() if key != "code"} for result in results]
