"""The daemon's process: `python -m afhttp.cli.daemon SESSION`, started by `Starter`."""

import asyncio
import gc
import logging
import os
import sys

from afhttp.cli.running import in_daemon
from afhttp.engine import catalogue
from afhttp.server.daemon import Daemon
from afhttp.server.state_files import StateFiles


def main() -> None:
    files = StateFiles(sys.argv[1])
    daemon = Daemon(files, in_daemon)
    catalogue.installed()
    if not sys.stdin.buffer.read(1):
        return
    daemon.listener = files.claim()
    print("ready", flush=True)
    if daemon.listener is None:
        return
    log = os.open(files.folder / f"{files.session}.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    for descriptor in (1, 2):
        os.dup2(log, descriptor)
    logging.basicConfig(format="%(asctime)s %(name)s %(message)s")
    logging.getLogger("afhttp").setLevel(logging.DEBUG if os.environ.get("AFHTTP_DEBUG") else logging.WARNING)
    gc.freeze()  # The modules live for ever, so no collection need look at them again.
    asyncio.run(daemon.run())
    os._exit(0)  # A thread that is stuck in a name lookup must not keep the process.


if __name__ == "__main__":
    main()
