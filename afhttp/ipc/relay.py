"""Sends a command line to a daemon and prints the answer. The launcher imports this, so it loads only C modules."""

import _json
import _socket
import os

from afhttp import __version__
from afhttp.ipc import addresses

_quote = _json.encode_basestring_ascii
_UNWRITTEN = (
    '{"kind":"error","error":{"code":"io_error","message":%s,"retryable":true,'
    '"hint":"The command has run. Check that the disk has room."},"trace":{}}\n'
)


def request(argv: list[str]) -> bytes:
    env = ",".join(f"{_quote(name)}:{_quote(value)}" for name, value in addresses.relevant(os.environ, argv).items())
    arguments = ",".join(map(_quote, argv))
    identity = f'"version":"{__version__}","build":"{addresses.build()}"'
    return f'{{"argv":[{arguments}],"cwd":{_quote(os.getcwd())},"env":{{{env}}},{identity}}}\n'.encode()


def write(descriptor: int, text: str) -> None:
    data = text.encode(errors="replace")
    while data:
        try:
            data = data[os.write(descriptor, data) :]
        except BlockingIOError:
            import select

            select.select([], [descriptor], [])
        except BrokenPipeError:
            os._exit(141)  # Whoever was reading has had enough, as `head` does.
        except OSError as error:
            if descriptor == 1:
                write(2, _UNWRITTEN % _quote(f"standard output cannot be written: {error.strerror}"))
            os._exit(1)


def _file_reply(name: str) -> bytes:
    """Read a file for the daemon, which cannot open this process's standard input or `/dev/fd/N`."""
    from binascii import b2a_base64

    try:
        with open(0 if name == "-" else name, "rb", closefd=name != "-") as file:
            return b'{"data":"%s"}\n' % b2a_base64(file.read(), newline=False)
    except OSError as error:
        return f'{{"errno":{error.errno}}}\n'.encode()


def relay(sock: _socket.socket, argv: list[str]) -> int | str:
    """The exit status, or why there is none: `local` (run it yourself), `lost` or `silent`."""
    pending = b""
    try:
        sock.sendall(request(argv))
        while chunk := sock.recv(1 << 20):
            *lines, pending = (pending + chunk).split(b"\n")
            for line in lines:
                key, _, rest = line.decode().partition(":")
                if key == '{"exit"':
                    return int(rest[:-1])
                if key == '{"local"':
                    return "local"
                if key == '{"read"':
                    sock.sendall(_file_reply(_json.scanstring(rest, 1)[0]))
                elif key == '{"variable"':
                    value = os.environ.get(_json.scanstring(rest, 1)[0], "")
                    sock.sendall(f'{{"value":{_quote(value)}}}\n'.encode())
                elif key in ('{"stdout"', '{"stderr"'):
                    write(1 if key == '{"stdout"' else 2, _json.scanstring(rest, 1)[0])
    except FileNotFoundError:  # The working folder was deleted.
        return "local"
    except TimeoutError:
        return "silent"
    except ConnectionError:
        pass
    finally:
        sock.close()
    return "lost"
