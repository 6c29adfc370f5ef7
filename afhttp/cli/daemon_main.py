"""The daemon's process: `python -m afhttp.cli.daemon_main SESSION`, started by `Starter`."""

import asyncio
import contextlib
import json
import logging
import os
import sys

from afhttp.cli.parser import parse
from afhttp.cli.preload import load_engine
from afhttp.cli.run_in_daemon import in_daemon
from afhttp.identity.browser_pool import BrowserPool
from afhttp.protocol.caller import Caller
from afhttp.server.daemon.state_files import StateFiles


def _say_ready() -> None:
    with contextlib.suppress(BrokenPipeError):  # The first caller was interrupted. Others may be waiting.
        os.write(1, b"ready\n")


async def _serve(files: StateFiles, first_call: bytes) -> None:
    pool, call = BrowserPool(keep_spares=True), json.loads(first_call)
    try:
        await load_engine(pool, parse(call["argv"], call["env"]), Caller(call["cwd"], call["env"]))
        from afhttp.server.daemon.server import Daemon

        daemon = Daemon(files, files.listen(), pool, in_daemon)
    except BaseException:
        files.release()
        await pool.close()
        raise
    _say_ready()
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
        _say_ready()
    os._exit(0)  # A thread that is stuck in a name lookup must not keep the process.


if __name__ == "__main__":
    main()
