"""The daemon's process: `python -m afhttp.cli.daemon_main SESSION`, started by `start_daemon`."""

import asyncio
import contextlib
import json
import logging
import os
import sys

from afhttp.cli.parser import Invocation, parse, shared_options
from afhttp.cli.preload import load_engine, sure_to_launch
from afhttp.cli.registry import own_command
from afhttp.cli.run_in_daemon import in_daemon
from afhttp.identity.browser_pool import BrowserPool
from afhttp.ipc.daemon_starter import DECLINED
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.server.daemon.state_files import StateFiles


def _say(word: str) -> None:
    with contextlib.suppress(BrokenPipeError):  # The first caller was interrupted. Others may be waiting.
        os.write(1, f"{word}\n".encode())


def _is_for(session: str, invocation: Invocation, caller: Caller) -> bool:
    """Whether the call is a reason for this daemon to exist."""
    command = invocation.command
    if command is None or invocation.rejection or invocation.text:
        return False
    return command.runs in ("in_engine", "in_session") and invocation.session(caller.env) == session


async def _load_for(pool: BrowserPool, session: str, argv: list[str], caller: Caller) -> bool:
    """Load the engine, with a browser starting beside it. False if the first call turns out not to need a daemon."""
    if not argv:  # The SDK's.
        await load_engine(pool, None, caller)
        return True
    if own_command(*argv[:2]):
        invocation = parse(argv, caller.env)
        if is_needed := _is_for(session, invocation, caller):
            await load_engine(pool, sure_to_launch(invocation.arguments), caller)
        return is_needed
    options = None
    if argv[0] == "open":
        with contextlib.suppress(AfhttpError):
            options = shared_options(argv)
    await load_engine(pool, options, caller)  # A stage declares this command, so it cannot be parsed sooner.
    return _is_for(session, parse(argv, caller.env), caller)


async def _serve(files: StateFiles, first_call: bytes) -> None:
    pool, call = BrowserPool(keep_spares=True), json.loads(first_call)
    async with contextlib.AsyncExitStack() as undo:
        undo.push_async_callback(pool.close)
        undo.callback(files.release)
        if not await _load_for(pool, files.session, call["argv"], Caller(call["cwd"], call["env"])):
            _say(DECLINED)
            return
        from afhttp.server.daemon.server import Daemon

        daemon = Daemon(files, files.listen(), pool, in_daemon)
        undo.pop_all()
    _say("ready")
    log = os.open(files.folder / f"{files.session}.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    for descriptor in (1, 2):
        os.dup2(log, descriptor)
    logging.basicConfig(format="%(asctime)s %(name)s %(message)s")
    logging.getLogger("afhttp").setLevel(logging.DEBUG if os.environ.get("AFHTTP_DEBUG") else logging.WARNING)
    await daemon.run()


def main() -> None:
    files = StateFiles(sys.argv[1])
    if not (first_call := sys.stdin.buffer.readline()):
        return
    if files.claim():
        asyncio.run(_serve(files, first_call))
    else:
        _say("ready")
    os._exit(0)  # A thread that is stuck in a name lookup must not keep the process.


if __name__ == "__main__":
    main()
