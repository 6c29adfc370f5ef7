"""Starting a session's daemon, once however many callers ask."""

import contextlib
import os
import subprocess
import sys
import threading
import time

from afhttp.ipc.addresses import PROVIDER_PREFIXES, connect

START_TIMEOUT_S = 20.0
DECLINED = "declined"
"""A new daemon's last word, if its first call is rejected or belongs elsewhere."""
_NO_CALL = b'{"argv": [], "cwd": "/", "env": {}}\n'
# These are one caller's, and not the next one's. A caller's temporary folder may be gone as soon as the caller is.
_NOT_INHERITED = ("AFHTTP_TOKEN_SECRET", "SSL_CERT_FILE", "TMPDIR", *PROVIDER_PREFIXES)


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def _remove(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)


def start_daemon(folder: str, session: str, first_call: bytes = _NO_CALL) -> str | None:
    """Wait until the session has a daemon, this one or a rival. Returns `DECLINED`, or what went wrong, or None.

    Callers take turns, so that fifty at once start one daemon.
    first_call: the launcher's message, so that a browser that it needs can start meanwhile.
    """
    turn, give_up_at = contextlib.ExitStack(), time.monotonic() + START_TIMEOUT_S
    with contextlib.suppress(OSError):  # Then the daemon cannot use the folder either, and says why.
        os.makedirs(folder, 0o700, exist_ok=True)
        descriptor = os.open(path := f"{folder}/.{session}.lock", os.O_WRONLY | os.O_CREAT, 0o600)
        turn.callback(_remove, path)
        turn.callback(os.close, descriptor)
        while True:
            is_ours = _try_lock(descriptor) or time.monotonic() > give_up_at
            if rival := connect(folder, session):
                rival.close()
                turn.close()
                return None
            if is_ours:
                break
            time.sleep(0.05)
    with turn:
        said = _spawn(folder, session, first_call)
    if "ready" in said:
        return None
    return said[-1] if said else "it exited, or did not start in time"


def _spawn(folder: str, session: str, first_call: bytes) -> list[str]:
    """The lines that the new process printed before it was ready, or ended."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
    if os.name != "nt":
        env = {name: value for name, value in env.items() if name not in ("TEMP", "TMP")}
    # It shares no descriptor with the caller, so a pipe that the caller writes to closes when the caller exits.
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "afhttp.cli.daemon_main", session],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
        cwd="/",
        env=env | {"AFHTTP_SOCKET_DIR": folder, "MALLOC_ARENA_MAX": "1"},
        start_new_session=True,
    )
    assert process.stdin and process.stdout
    watchdog = threading.Timer(START_TIMEOUT_S, process.kill)
    watchdog.start()
    with contextlib.suppress(BrokenPipeError):  # If it has died, its output says why.
        process.stdin.write(first_call)
    with process.stdin, process.stdout:
        said = process.stdout.read().decode(errors="replace").strip()
    watchdog.cancel()
    threading.Thread(target=process.wait, daemon=True).start()  # A long-lived caller keeps no zombie.
    return said.splitlines()
