"""Calls that another process answers: a named session's daemon, or the one that owns a profile."""

import asyncio
import base64
import contextlib
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import orjson

from afhttp import __version__
from afhttp.identity.registry import OwnedByDaemon
from afhttp.ipc import addresses
from afhttp.ipc.daemon_starter import start_daemon
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.events import error_of
from afhttp.protocol.options import FetchOptions, Options
from afhttp.protocol.results import CommandResult, FetchResult

_MAX_REPLY_BYTES = 1 << 28


@dataclass
class DaemonLink:
    folder: str
    session: str

    @classmethod
    async def to_owner(cls, owner: OwnedByDaemon) -> "DaemonLink | None":
        """A link to the daemon that has a profile. None, after a moment, if that daemon is shutting down."""
        if sock := addresses.connect(owner.folder, owner.session):
            sock.close()
            return cls(owner.folder, owner.session)
        await asyncio.sleep(0.05)
        return None

    async def fetch(
        self,
        options: FetchOptions,
        caller: Caller,
        *,
        start: bool = False,
        guest: str | None = None,
        extra: Mapping[str, Any] | None = None,
    ) -> FetchResult:
        message: dict[str, Any] = {
            "command": "fetch",
            "options": _as_json(options, exclude={"data"}),
            **(extra or {}),
        }
        if options.data is not None:
            message["data_base64"] = base64.b64encode(options.data).decode()
        return FetchResult(**await self._call(message, caller, start, guest))

    async def command(
        self, name: str, *options: Options, caller: Caller, start: bool = False, guest: str | None = None
    ) -> CommandResult:
        flat = {key: value for part in options for key, value in _as_json(part).items()}
        return CommandResult(**await self._call({"command": name, "options": flat}, caller, start, guest))

    async def close_guest(self, name: str) -> None:
        with contextlib.suppress(AfhttpError):
            await self._call({"command": "close"}, Caller("/", {}), False, name)

    async def _connect(self, start: bool) -> socket.socket:
        sock = addresses.connect(self.folder, self.session)
        if sock is None and start:
            if problem := await asyncio.to_thread(start_daemon, self.folder, self.session):
                raise AfhttpError("daemon_unavailable", f"the daemon could not start: {problem}")
            sock = addresses.connect(self.folder, self.session)
        if sock is None:
            raise AfhttpError("daemon_unavailable", f"session {self.session} has no daemon")
        return socket.socket(fileno=sock.detach())

    async def _call(self, message: dict[str, Any], caller: Caller, start: bool, guest: str | None) -> dict[str, Any]:
        words = orjson.dumps(message.get("options", {})).decode().split('"')
        message |= {
            "cwd": caller.cwd,
            "env": addresses.relevant(caller.env, words),
            "version": __version__,
            "attended": True,
        }
        message |= {} if guest is None else {"guest": guest}
        may_start = start and caller.env.get("AFHTTP_DAEMON") != "0"
        reader, writer = await asyncio.open_connection(sock=await self._connect(may_start), limit=_MAX_REPLY_BYTES)
        try:
            writer.write(orjson.dumps(message) + b"\n")
            while (line := await asyncio.wait_for(reader.readline(), addresses.SILENCE_S)) == b"{}\n":
                pass
        except (TimeoutError, ConnectionError):
            line = b""
        finally:
            writer.close()
        if not line.endswith(b"\n"):
            raise AfhttpError(
                "daemon_unavailable", "the daemon exited, or stopped answering; the request may have been sent"
            )
        event = orjson.loads(line)
        if event["kind"] == "error":
            raise error_of(event)
        return dict(event["result"])


def _as_json(options: Options, exclude: set[str] | None = None) -> dict[str, Any]:
    return options.model_dump(mode="json", exclude_unset=True, exclude=exclude)
