"""One client's connection: JSON lines in both directions."""

import asyncio
import base64
import contextlib
import json
import os
from dataclasses import dataclass, field
from typing import Any

import orjson

from afhttp.ipc import addresses, handshake
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError

MAX_MESSAGE_BYTES = 96 << 20
_HEARTBEAT_S = 1.0
_HANDSHAKE_S = 2.0


class Channel:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self._heartbeat: asyncio.TimerHandle | None = None
        self.reply: asyncio.Future[dict[str, Any]] | None = None
        self._asking = asyncio.Lock()

    async def receive(self) -> dict[str, Any] | None:
        """The next message, or None when the client has no more. Raises `invalid_argument` for one that is not JSON."""
        try:
            first = await self._reader.read(1)
            while first.isspace():
                first = await self._reader.read(1)
            # A web page can aim an HTTP request at a local server, but cannot make one start with a brace.
            if first != b"{":
                if first:
                    self._writer.transport.abort()
                return None
            message: dict[str, Any] = json.loads(
                first + await self._reader.readline()
            )  # orjson refuses raw argv bytes.
        except ConnectionError:
            return None
        except (ValueError, RecursionError):
            raise AfhttpError(
                "invalid_argument", f"a message is one JSON object of at most {MAX_MESSAGE_BYTES} bytes"
            ) from None
        return message

    async def shake_hands(self, secret: str) -> bool:
        """Prove to the client that this is its daemon, and have it prove that it is the daemon's owner."""
        with contextlib.suppress(TimeoutError, AfhttpError):
            async with asyncio.timeout(_HANDSHAKE_S):
                hello, challenge = await self.receive() or {}, handshake.nonce()
                if "challenge" in hello:
                    await self.send(
                        {"proof": handshake.proof(secret, "daemon", hello["challenge"]), "challenge": challenge}
                    )
                    return handshake.proves(await self.receive(), handshake.proof(secret, "client", challenge))
        return False

    async def send(self, *messages: dict[str, Any]) -> None:
        """Waits while the client is behind with its reading."""
        self._writer.write(b"".join(orjson.dumps(message) + b"\n" for message in messages))
        await self._writer.drain()

    async def ask(self, question: dict[str, Any]) -> dict[str, Any]:
        """Send the client a question, and wait for its reply."""
        async with self._asking:
            self.reply = asyncio.get_running_loop().create_future()
            await self.send(question)
            return await self.reply

    def start_heartbeat(self) -> None:
        self._heartbeat = asyncio.get_running_loop().call_later(_HEARTBEAT_S, self._beat)

    def _beat(self) -> None:
        if not self._writer.is_closing():
            if not self._writer.transport.get_write_buffer_size():
                self._writer.write(b"{}\n")
            self.start_heartbeat()

    def close(self) -> None:
        if self._heartbeat:
            self._heartbeat.cancel()
        self._writer.close()


@dataclass
class RemoteCaller(Caller):
    """The CLI process that sent a command. Files that exist only in that process are read through it."""

    channel: Channel = field(kw_only=True)

    async def read(self, name: str, limit: int = -1) -> bytes:
        if name != "-" and not name.startswith(("/dev/", "/proc/self/")):
            return await super().read(name, limit)
        reply = await self.channel.ask({"read": name})
        if "data" not in reply:
            raise OSError(reply["errno"], os.strerror(reply["errno"]), name)
        return base64.b64decode(reply["data"])

    async def bring_variables(self, words: list[str]) -> None:
        for name in addresses.variables_named(words) - self.env.keys():
            if value := (await self.channel.ask({"variable": name})).get("value"):
                self.env = {**self.env, name: str(value)}
