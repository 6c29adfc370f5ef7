"""The loopback-port transport. Any local user can reach a port, or take it first, so each end proves that it knows a
secret from an owner-only file, and neither sends it. docs/daemon.md gives the exchange.
"""

import _socket
import hmac
import json
import os
import zlib

FIRST_PORT, PORTS = 49152, 16384


def port_for(session: str) -> int:
    return FIRST_PORT + zlib.crc32(session.encode()) % PORTS


def nonce() -> str:
    return os.urandom(16).hex()


def proof(secret: str, role: str, challenge: object) -> str:
    return hmac.new(secret.encode(), f"{role} {challenge}".encode(errors="replace"), "sha256").hexdigest()


def proves(message: object, expected: str) -> bool:
    return isinstance(message, dict) and hmac.compare_digest(ascii(message.get("proof")), ascii(expected))


def as_client(sock: _socket.socket, port_file: str) -> None:
    try:
        with open(port_file, "rb") as file:
            address = json.load(file)
        sock.connect(("127.0.0.1", address["port"]))
        sock.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        sock.sendall(json.dumps({"challenge": (challenge := nonce())}).encode() + b"\n")
        reply = json.loads(sock.recv(4096))
    except ValueError:
        reply = None
    if reply is None or not proves(reply, proof(address["secret"], "daemon", challenge)):
        raise ConnectionRefusedError("whatever is on that port is not this session's daemon")
    sock.sendall(json.dumps({"proof": proof(address["secret"], "client", reply["challenge"])}).encode() + b"\n")
