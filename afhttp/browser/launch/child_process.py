"""A helper program that cannot outlive this process, even when this process is killed."""

import asyncio
import contextlib
import os
import signal
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.forks import keep_input_from_children

START_TIMEOUT_S = 20
# Its standard input is a pipe that only the owner holds. When that closes, or the program exits, the group is ended.
_TETHER = 'exec 9<&0; (read -r _ <&9; kill -TERM 0) & "$@" </dev/null 9<&-; kill -TERM 0'


class Child:
    def __init__(self, process: asyncio.subprocess.Process, name: str, log: Path) -> None:
        self.pid = process.pid
        self._process = process
        self._name = name
        self._log = log

    @classmethod
    async def start(cls, command: Sequence[str], env: Mapping[str, str], folder: Path) -> "Child":
        name = Path(command[0]).name
        with (log := folder / f"{name}.log").open("wb") as output:
            process = await asyncio.create_subprocess_exec(
                "/bin/sh", "-c", _TETHER, name, *command,
                stdin=asyncio.subprocess.PIPE, stdout=output, stderr=output,
                env=env, cwd=folder, start_new_session=True,
            )  # fmt: skip
        keep_input_from_children(process)
        return cls(process, name, log)

    @property
    def alive(self) -> bool:
        return self._process.returncode is None

    @property
    def output(self) -> str:
        return self._log.read_text(errors="replace")

    def failure(self) -> AfhttpError:
        lines = [line for line in self.output.strip().splitlines() if line != "Terminated"]
        said = " ".join(lines[-3:])[:600] or "it printed nothing"
        return AfhttpError("browser_launch_failed", f"{self._name} did not start: {said}")

    async def until(self, ready: Callable[[], object]) -> None:
        give_up_at = asyncio.get_running_loop().time() + START_TIMEOUT_S
        while not ready():
            if not self.alive or asyncio.get_running_loop().time() > give_up_at:
                raise self.failure()
            await asyncio.sleep(0.005)

    async def stop(self) -> None:
        """End the program, after a moment to tidy up: an X server has a socket to remove."""
        assert self._process.stdin
        self._process.stdin.close()
        await self._process.wait()
        with contextlib.suppress(ProcessLookupError, PermissionError):
            for _ in range(20):
                os.killpg(self.pid, 0)
                await asyncio.sleep(0.005)
            os.killpg(self.pid, signal.SIGKILL)
