"""The `afhttp` command: hands its arguments to the session's daemon and relays the answer.

A bare interpreter starts in about 15 ms, and `json` and `socket` would double that. So this module imports only C
modules, and leaves all parsing to the daemon. With no daemon to ask, it falls back on the real command line.
"""

import os
import sys

from afhttp.ipc import addresses
from afhttp.ipc.relay import relay


def _guess_session(argv: list[str]) -> str:
    """A wrong guess is harmless: the daemon parses properly, and sends back a command that is not its own."""
    for index, argument in enumerate(argv):
        if argument.startswith("--session="):
            return argument[10:]
        if argument == "--session" and argv[index + 1 :]:
            return argv[index + 1]
    return os.environ.get("AFHTTP_SESSION") or "default"


def main() -> None:
    argv, outcome = sys.argv[1:], None
    try:
        session = _guess_session(argv)
        direct = "--no-daemon" in argv or os.environ.get("AFHTTP_DAEMON") == "0" or not addresses.is_valid_name(session)
        if not direct and (sock := addresses.connect(addresses.socket_folder(), session)):
            outcome = relay(sock, argv)
        if not isinstance(outcome, int):
            from afhttp.cli.entry import run

            outcome = run(argv, None if direct else session, outcome)
    except KeyboardInterrupt:
        outcome = 130
    os._exit(outcome)  # Everything is written unbuffered, and the interpreter's own shutdown takes milliseconds.
