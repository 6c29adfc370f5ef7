"""A daemon's files in the socket folder. Whoever holds the lock owns the rest, so a stale pid can never mislead."""

import os
import socket
import time
from pathlib import Path

import filelock
import orjson

from afhttp.ipc import addresses, handshake
from afhttp.profiles.state import write_privately

_PREDECESSOR_WAIT_S = 16.0


class StateFiles:
    def __init__(self, session: str) -> None:
        self.session = session
        self.folder = Path(addresses.socket_folder())
        self.secret = handshake.nonce() if addresses.uses_port() else None
        self.socket_file = self.folder / f"{session}.{'port' if self.secret else 'sock'}"
        self.pid_file = self.folder / f"{session}.pid"
        self._lock = filelock.FileLock(self.folder / f"{session}.lock", mode=0o600)

    def claim(self) -> bool:
        """Take the session's lock. Returns False if another daemon serves this session."""
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        give_up_at = time.monotonic() + _PREDECESSOR_WAIT_S
        while True:
            try:
                self._lock.acquire(timeout=0.02, poll_interval=0.01)
                return True
            except filelock.Timeout:  # Its holder is serving, or about to, or on its way out.
                if rival := addresses.connect(str(self.folder), self.session):
                    rival.close()
                    return False
                if time.monotonic() > give_up_at:
                    raise

    def listen(self) -> socket.socket:
        for suffix in ("sock", "port"):
            (self.folder / f"{self.session}.{suffix}").unlink(missing_ok=True)
        self.pid_file.write_text(f"{os.getpid()}\n")
        return self._listen_on_port() if self.secret else self._listen_on_socket()

    def _listen_on_socket(self) -> socket.socket:
        listener = socket.socket(socket.AF_UNIX)
        addresses.reach(listener, "bind", str(self.folder), self.session)
        self.socket_file.chmod(0o600)  # Before it listens, so nobody else has had a chance.
        listener.listen(socket.SOMAXCONN)
        return listener

    def _listen_on_port(self) -> socket.socket:
        try:
            listener = socket.create_server(("127.0.0.1", handshake.port_for(self.session)))
        except OSError:  # Something else has it. The file says which port was taken instead.
            listener = socket.create_server(("127.0.0.1", 0))
        write_privately(self.socket_file, orjson.dumps({"port": listener.getsockname()[1], "secret": self.secret}))
        return listener

    def release(self) -> None:
        self.socket_file.unlink(missing_ok=True)
        self.pid_file.unlink(missing_ok=True)
        self._lock.release()
