"""The working folder and environment that a command uses. In the daemon they are the client's, not the process's."""

import asyncio
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from afhttp.protocol.errors import AfhttpError


@dataclass
class Caller:
    cwd: str = field(default_factory=os.getcwd)
    env: Mapping[str, str] = field(default_factory=lambda: os.environ)

    def path(self, path: str | Path) -> Path:
        text = str(path)
        if text.startswith("~/") and "HOME" in self.env:
            text = self.env["HOME"] + text[1:]
        return Path(os.path.normpath(os.path.join(self.cwd, text)))

    async def read(self, name: str, limit: int = -1) -> bytes:
        """The bytes of a file, or of standard input for `-`."""

        def reading() -> bytes:
            if name == "-":
                return sys.stdin.buffer.read(limit)
            with self.path(name).open("rb") as file:
                return file.read(limit)

        return await asyncio.to_thread(reading)

    async def bring_variables(self, words: list[str]) -> None:
        """Have in `env` the variables that `words` name as `env:NAME`. A caller in this process has them already."""

    async def secret(self, reference: str, flag: str) -> str:
        """The value behind `env:NAME` or `file:PATH`."""
        source, _, name = reference.partition(":")
        if source == "file":
            return (await self.read(name)).decode("utf-8-sig", "replace").strip("\r\n")
        if not self.env.get(name):
            raise AfhttpError("invalid_argument", f"{flag}: the environment variable that it names is not set")
        return self.env[name]

    def milliseconds(self, variable: str) -> int | None:
        text = self.env.get(variable, "").strip()
        if text and not text.isdecimal():
            raise AfhttpError("invalid_argument", f"{variable} must be a whole number of milliseconds")
        return int(text) if text else None
