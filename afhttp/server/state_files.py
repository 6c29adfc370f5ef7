"""A daemon's files in the socket folder. Whoever holds the lock owns the rest, so a stale pid can never mislead."""

import os
import socket
import time
from pathlib import Path

import filelock

from afhttp import launcher

_PREDECESSOR_WAIT_S = 8.0


class StateFiles:
    def __init__(self, session: str) -> None:
        self.session = session
        self.folder = Path(launcher.socket_folder())
        self.socket_file = self.folder / f"{session}.sock"
        self.pid_file = self.folder / f"{session}.pid"
        self._lock = filelock.FileLock(self.folder / f"{session}.lock", mode=0o600)

    def claim(self) -> socket.socket | None:
        """The listening socket, or None if another daemon serves this session."""
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        give_up_at = time.monotonic() + _PREDECESSOR_WAIT_S
        while True:
            try:
                self._lock.acquire(timeout=0.02, poll_interval=0.005)
                break
            except filelock.Timeout:  # Its holder is serving, or about to, or on its way out.
                if rival := launcher.connect(self.session):
                    rival.close()
                    return None
                if time.monotonic() > give_up_at:
                    raise
        self.socket_file.unlink(missing_ok=True)
        listener = socket.socket(socket.AF_UNIX)
        launcher.reach(listener, "bind", self.session)
        self.socket_file.chmod(0o600)  # Before it listens, so nobody else has had a chance.
        self.pid_file.write_text(f"{os.getpid()}\n")
        listener.listen(socket.SOMAXCONN)
        return listener

    def release(self) -> None:
        self.socket_file.unlink(missing_ok=True)
        self.pid_file.unlink(missing_ok=True)
        self._lock.release()
