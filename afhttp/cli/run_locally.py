"""Commands that run in the caller's own process."""

import asyncio
import contextlib
import logging
import os
import socket
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import orjson
from pydantic import BaseModel

from afhttp.cli import output, run_in_daemon
from afhttp.cli.parser import Invocation
from afhttp.cli.registry import Close, Completion, Container, CrawlFrom, FetchMany, Profiles, Report, Skill, UiTakeover
from afhttp.ipc import addresses
from afhttp.protocol import extras
from afhttp.protocol.caller import Caller
from afhttp.protocol.host_options import Control, HostOptions
from afhttp.protocol.options import FetchOptions, McpOptions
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
    name, arguments, session = invocation.command.name, invocation.arguments, invocation.session(os.environ)
    progress = partial(output.emit_progress, common=invocation.common)
    if name == "session":
        return SessionResult(session=session, running=False)
    if name == "session list":
        from afhttp.cli.commands.takeover import open_panels

        return CommandResult(code="session", sessions=_ask_all("session"), panels=open_panels() or None)
    if isinstance(arguments, Close):
        closed = [result["session"] for result in _ask_all("close")] if arguments.all else []
        for marker in Path(addresses.socket_folder()).glob("*.page" if arguments.all else f"{session}.page"):
            marker.unlink()
        return (
            CommandResult(code="close", closed=bool(closed), sessions=closed)
            if arguments.all
            else CloseResult(session=session, closed=False)
        )
    if isinstance(arguments, Profiles):
        from afhttp.cli.commands import profile

        return profile.run(name.split()[1], arguments, os.environ)
    if name.startswith("pipeline "):
        from afhttp.cli.commands import pipeline

        return await pipeline.run(name.split()[1], arguments)
    if isinstance(arguments, Report):
        from afhttp.cli.commands.report import write_report

        return write_report(arguments.folder)
    if isinstance(arguments, HostOptions):
        from afhttp.server.host.server import Host

        await (host := Host(arguments, Caller(), progress)).run()
        return host.summary
    if isinstance(arguments, Container):
        from afhttp.cli.commands import container

        return await container.run(name.split()[1], arguments, progress)
    if isinstance(arguments, McpOptions):
        extras.require("mcp", "`afhttp mcp`")
        from afhttp.mcp.server import serve

        await serve(arguments)
        return CommandResult(code="mcp")
    if isinstance(arguments, Skill):
        from afhttp.cli.commands import skill

        return skill.run(name.split()[1], arguments, os.environ)
    if isinstance(arguments, Completion):
        from afhttp.cli.completion import completion_script

        return CommandResult(code="completion", script=completion_script(arguments.shell))
    if name == "doctor":
        from afhttp.cli.commands import doctor

        return await doctor.run()
    if name == "install":
        from afhttp.browser.launch.install import install

        return await asyncio.to_thread(
            install, os.environ, lambda message: progress({"code": "install", "message": message})
        )
    return await _in_engine(invocation, progress)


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
