"""Starts a daemon. It is started on a guess and imports while the command line is parsed; only `confirm` commits it."""

import contextlib
import os
import subprocess
import sys
import threading

from afhttp.addresses import PROVIDER_PREFIXES

START_TIMEOUT_S = 20.0
_NOT_INHERITED = ("AFHTTP_TOKEN_SECRET", "SSL_CERT_FILE", *PROVIDER_PREFIXES)  # One caller's, and not the next one's.


class Starter:
    def __init__(self, folder: str, session: str) -> None:
        self.session = session
        env = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
        # It shares no descriptor with the caller, so a pipe that the caller writes to closes when the caller exits.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "afhttp.cli.daemon", session],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            cwd="/",
            env=env | {"AFHTTP_SOCKET_DIR": folder, "MALLOC_ARENA_MAX": "1"},
            start_new_session=True,
        )

    def confirm(self, first_call: bytes = b'{"argv": [], "cwd": "/", "env": {}}\n') -> str | None:
        """Wait until the session has a daemon, this one or a rival. Returns what went wrong, if anything did.

        first_call: the launcher's message, so that a browser that it needs can start meanwhile.
        """
        assert self._process.stdin and self._process.stdout
        watchdog = threading.Timer(START_TIMEOUT_S, self._process.kill)
        watchdog.start()
        with contextlib.suppress(BrokenPipeError):  # If it has died, its output says why.
            self._process.stdin.write(first_call)
        with self._process.stdin, self._process.stdout:
            said = self._process.stdout.read().decode(errors="replace").strip()
        watchdog.cancel()
        threading.Thread(target=self._process.wait, daemon=True).start()  # A long-lived caller keeps no zombie.
        return (
            None if "ready" in said.splitlines() else said.rpartition("\n")[2] or "it exited, or did not start in time"
        )

    def abandon(self) -> None:
        self._process.kill()
        self._process.wait()
