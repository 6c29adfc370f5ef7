"""The `container` commands. The image is built from this very installation, so the host matches its clients."""

import asyncio
import contextlib
import os
import secrets
import shutil
import subprocess
import tempfile
import zipfile
from collections.abc import Callable
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import orjson

from afhttp import __version__
from afhttp.browser.cdp.websocket import EndpointClient
from afhttp.cli.registry import Container
from afhttp.profiles.state import write_privately
from afhttp.protocol.caller import Caller
from afhttp.protocol.endpoints import Endpoint, token_file
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.redaction import Redactor
from afhttp.protocol.results import CommandResult

IMAGE = f"localhost/afhttp-host:{__version__}"
_LABEL = "afhttp.port"
_START_PATIENCE_S = 10
_HARDENING = ("--cap-drop", "ALL", "--security-opt", "no-new-privileges", "--shm-size", "1g")


def _write_wheel(folder: Path) -> None:
    installed, info = metadata.distribution("afhttp"), f"afhttp-{__version__}.dist-info"
    with zipfile.ZipFile(folder / f"afhttp-{__version__}-py3-none-any.whl", "w", strict_timestamps=False) as wheel:
        for package in ("afhttp", "afhttp.stages", "afhttp.pipelines"):  # In an editable install they lie apart.
            root = Path(str(resources.files(package)))
            for file in root.rglob("*"):
                name = f"{package.replace('.', '/')}/{file.relative_to(root)}"
                if file.is_file() and "__pycache__" not in name and name not in wheel.NameToInfo:
                    wheel.write(file, name)
        for name in ("METADATA", "WHEEL", "entry_points.txt"):
            wheel.writestr(f"{info}/{name}", installed.read_text(name) or "")
        wheel.writestr(f"{info}/RECORD", "".join(f"{name},,\n" for name in [*wheel.namelist(), f"{info}/RECORD"]))


class _Engine:
    def __init__(self, options: Container) -> None:
        wanted = [options.runtime] if options.runtime else ["docker", "podman"]
        self.runtime = next((name for name in wanted if shutil.which(name)), "")
        if not self.runtime:
            raise AfhttpError("container_failed", f"{' or '.join(wanted)} is not installed")
        self.name, self.port = options.name, options.port

    async def call(self, *arguments: str, timeout_s: float = 60, **env: str) -> str:
        process = await asyncio.create_subprocess_exec(
            self.runtime,
            *arguments,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | env,
        )
        try:
            said = (await asyncio.wait_for(process.communicate(), timeout_s))[0].decode(errors="replace")
        except TimeoutError:
            said = f"it did not finish within {timeout_s} s"
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
        if await process.wait():
            raise AfhttpError("container_failed", f"{self.runtime} {arguments[0]} failed: {said.strip()[-800:]}")
        return said

    async def inspect(self) -> dict[str, Any] | None:
        try:
            said = await self.call("container", "inspect", self.name)
        except AfhttpError as error:
            if "no such" in error.message.lower() and "file or directory" not in error.message:
                return None
            raise
        with contextlib.suppress(ValueError, IndexError):
            about: dict[str, Any] = orjson.loads(said[said.index("[") : said.rindex("]") + 1])[0]
            if not (port := (about.get("Config", {}).get("Labels") or {}).get(_LABEL)):
                raise AfhttpError(
                    "container_failed", f"the container {self.name} is not afhttp's", "Use another --name."
                )
            return about | {"port": int(port)}
        return None

    @property
    def token_file(self) -> Path:
        return token_file(os.environ, "127.0.0.1", self.port)

    async def status(self) -> dict[str, Any]:
        about = await self.inspect()
        self.port = about["port"] if about else self.port
        status = {"installed": bool(about), "running": bool(about and about["State"]["Running"])}
        endpoint = f"ws://127.0.0.1:{self.port}"
        if status["running"]:
            with contextlib.suppress(AfhttpError):
                async with contextlib.aclosing(
                    EndpointClient(await Endpoint.parse(endpoint, True).signed(None, Caller()))
                ) as line:
                    return status | {"health": (await line.ask("GET", "/health", timeout=5) or {}).get("status")}
        return status

    async def remove(self, about: dict[str, Any]) -> None:
        await self.call("stop", self.name)  # A kill would cost the profile its latest changes.
        await self.call("rm", self.name)
        token_file(os.environ, "127.0.0.1", about["port"]).unlink(missing_ok=True)

    async def install(self, progress: Callable[[dict[str, Any]], None]) -> dict[str, Any]:
        earlier = await self.inspect()
        progress({"code": "container_install", "message": f"building {IMAGE}, which takes minutes the first time"})
        with tempfile.TemporaryDirectory(prefix="afhttp-image-") as folder:
            _write_wheel(Path(folder))
            shutil.copy(Path(__file__).with_name("Dockerfile"), folder)
            await self.call("build", "--tag", IMAGE, folder, timeout_s=3600)
        if earlier:
            await self.remove(earlier)
        token, placing = (
            secrets.token_urlsafe(32),
            ("--publish", f"127.0.0.1:{self.port}:9222", "--volume", f"{self.name}-data:/data"),
        )
        await self.call(
            *(
                "run",
                "--detach",
                "--name",
                self.name,
                "--label",
                f"{_LABEL}={self.port}",
                "--restart",
                "unless-stopped",
            ),
            *(*placing, *_HARDENING, "--env", "AFHTTP_TOKEN_SECRET", IMAGE),
            AFHTTP_TOKEN_SECRET=token,
        )
        write_privately(self.token_file, token.encode())  # Only now: the port may have been another host's.
        give_up_at = asyncio.get_running_loop().time() + _START_PATIENCE_S
        while (status := await self.status())["running"] and status.get("health") != "ok":
            if asyncio.get_running_loop().time() > give_up_at:
                return status | {"health": "starting"}
            await asyncio.sleep(0.25)
        if status["installed"] and not status["running"]:
            raise AfhttpError("container_failed", "the container stopped as it started", "Run `afhttp container logs`.")
        return status


async def run(action: str, options: Container, progress: Callable[[dict[str, Any]], None]) -> CommandResult:
    engine = _Engine(options)
    if action == "logs":
        fields: dict[str, Any] = {
            "logs": Redactor().text((await engine.call("logs", "--tail", "200", engine.name))[-40_000:])
        }
    elif action == "uninstall":
        if about := await engine.inspect():
            await engine.remove(about)
        fields = {"removed": bool(about), "kept_volume": f"{engine.name}-data"}
    else:
        fields = await (engine.install(progress) if action == "install" else engine.status())
        if action == "install" or fields["installed"]:
            fields |= {"endpoint_url": f"ws://127.0.0.1:{engine.port}", "token_file": engine.token_file}
    return CommandResult(code=f"container_{action}", runtime=engine.runtime, name=engine.name, **fields)
