"""The `afhttp` command: hands its arguments to the session's daemon and relays the answer.

A bare interpreter starts in about 15 ms, and `json` and `socket` would double that. So this module imports only C
modules, and leaves all parsing to the daemon. With no daemon to ask, it falls back on the real command line.
"""

import _json
import _socket
import os
import sys

from afhttp import __version__, addresses

_quote = _json.encode_basestring_ascii
_UNWRITTEN = (
    '{"kind":"error","error":{"code":"io_error","message":%s,"retryable":true,'
    '"hint":"The command has run. Check that the disk has room."},"trace":{}}\n'
)


def _guess_session(argv: list[str]) -> str:
    """A wrong guess is harmless: the daemon parses properly, and sends back a command that is not its own."""
    for index, argument in enumerate(argv):
        if argument.startswith("--session="):
            return argument[10:]
        if argument == "--session" and argv[index + 1 :]:
            return argv[index + 1]
    return os.environ.get("AFHTTP_SESSION") or "default"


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
    """Standard input and `/dev/fd/N` exist in this process alone."""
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


def main() -> None:
    argv, outcome = sys.argv[1:], None
    try:
        session = _guess_session(argv)
        direct = "--no-daemon" in argv or os.environ.get("AFHTTP_DAEMON") == "0" or not addresses.is_valid_name(session)
        if not direct and (sock := addresses.connect(addresses.socket_folder(), session)):
            outcome = relay(sock, argv)
        if not isinstance(outcome, int):
            from afhttp.cli.cold import run

            outcome = run(argv, None if direct else session, outcome)
    except KeyboardInterrupt:
        outcome = 130
    os._exit(outcome)  # Everything is written unbuffered, and the interpreter's own shutdown takes milliseconds.
