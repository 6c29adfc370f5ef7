"""Where a session's daemon listens, and how to reach it. The launcher imports this, so it loads only C modules."""

import _socket
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

SILENCE_S = 10.0
"""A working daemon sends a line every second."""
_VARIABLES = (
    "PATH",
    "HOME",
    "TMPDIR",
    "TEMP",
    "TZ",
    "LANG",
    "LANGUAGE",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "SSL_CERT_FILE",
)
PROVIDER_PREFIXES = ("BROWSERBASE_", "BROWSER_USE_", "KERNEL_")
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
_MAX_SOCKET_PATH = 100


def build() -> str:
    """An id that tells this installation from any other, and from itself before an upgrade."""
    return str(os.stat(__file__).st_mtime_ns)


def user_id() -> int:
    """Windows has none, and says that every file is user 0's."""
    return 0 if os.name == "nt" else os.getuid()


def is_valid_name(name: str) -> bool:
    return 0 < len(name) <= 64 and not name.strip(_NAME_CHARACTERS) and not name.startswith(".")


def variables_named(words: list[str]) -> set[str]:
    return {word.rpartition("env:")[2] for word in words if "env:" in word}


def relevant(env: "Mapping[str, str]", words: list[str]) -> dict[str, str]:
    """The variables that a daemon needs to act for this caller, with those that `words` name as `env:NAME`."""
    named = variables_named([*words, env.get("AFHTTP_TOKEN_SECRET", "")])
    return {
        name: env[name]
        for name in env
        if name in _VARIABLES
        or name in named
        or name.startswith(("AFHTTP_", "XDG_", "LIGHTPANDA_", *PROVIDER_PREFIXES))
        or name.lower().endswith("_proxy")
    }


def socket_folder(env: "Mapping[str, str]" = os.environ) -> str:
    return os.path.abspath(env.get("AFHTTP_SOCKET_DIR") or os.path.expanduser("~/.afhttp"))


def uses_port() -> bool:
    """Windows gets a loopback port in place of a Unix socket."""
    return os.name == "nt" or os.environ.get("AFHTTP_TRANSPORT") == "tcp"


def reach(sock: _socket.socket, method: str, folder: str, session: str) -> None:
    """Bind or connect. A socket's path is limited to about 100 bytes, so a long one goes through a short link."""
    if os.stat(folder).st_uid != os.getuid():
        raise PermissionError(1, "it belongs to another user", folder)
    path = f"{folder}/{session}.sock"
    if len(os.fsencode(path)) < _MAX_SOCKET_PATH:
        getattr(sock, method)(path)
        return
    link = f"/tmp/afhttp-{os.urandom(6).hex()}"
    os.symlink(folder, link)
    try:
        getattr(sock, method)(f"{link}/{session}.sock")
    finally:
        os.unlink(link)


def connect(folder: str, session: str) -> _socket.socket | None:
    by_port = os.name == "nt" or os.path.exists(f"{folder}/{session}.port")
    sock = _socket.socket(_socket.AF_INET if by_port else _socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        sock.settimeout(SILENCE_S)
        if by_port:
            from afhttp.ipc import handshake

            handshake.as_client(sock, f"{folder}/{session}.port")
        else:
            reach(sock, "connect", folder, session)
    except OSError:
        sock.close()
        return None
    return sock
