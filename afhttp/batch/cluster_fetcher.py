"""Fetching a batch's URLs on Dask workers. The calling process still paces every start and writes the manifest."""

import asyncio
import contextlib
import logging
import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from afhttp.batch.local_fetcher import LocalFetcher, Sharing
from afhttp.core.batch_context import BatchContext
from afhttp.core.core import Core
from afhttp.ipc import addresses
from afhttp.protocol import extras
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.events import error_event, error_of, result_event
from afhttp.protocol.options import FetchOptions
from afhttp.protocol.results import FetchResult
from afhttp.runtime.artifact_folder import write_whole

CONNECT_TIMEOUT_S = 10
_LOST_WORKER_PATIENCE_S = 60
_FOLDER = "\0out\0"
"""Stands for the folder of artifacts while they travel."""


@dataclass
class _ShippedCaller(Caller):
    """The caller's files come along, since a worker may share no disk with it."""

    files: dict[str, bytes] = field(default_factory=dict)

    async def read(self, name: str, limit: int = -1) -> bytes:
        if name not in self.files:
            raise AfhttpError("invalid_argument", f"{name} is not sent to a cluster's workers")
        return self.files[name]


class _Engine:
    """A worker's `Core` and its fetcher for each batch, kept from its first fetch until it exits."""

    def __init__(self) -> None:
        self.core = Core()
        self.runs: dict[str, LocalFetcher] = {}


def _engine(worker: Any) -> _Engine:
    if not hasattr(worker, "afhttp"):
        worker.afhttp = _Engine()
    engine: _Engine = worker.afhttp
    return engine


def _warm(dask_worker: Any) -> None:
    from afhttp.engine.catalogue import installed

    installed()


async def _forget(run_id: str, dask_worker: Any) -> None:
    if fetcher := _engine(dask_worker).runs.pop(run_id, None):
        await fetcher.close()


async def _fetch_on_worker(job: "_Job") -> tuple[bytes, dict[str, bytes]]:
    from distributed import get_worker

    engine = _engine(get_worker())
    own = {
        name: value
        for name, value in os.environ.items()
        if not name.lower().endswith("_proxy") and not name.startswith("AFHTTP_")
    }
    own |= {name: os.environ[name] for name in ("AFHTTP_BROWSER_BIN", "AFHTTP_NO_SANDBOX") if name in os.environ}
    caller = _ShippedCaller("/nonexistent", own | job.env, job.files)
    fetcher = engine.runs.setdefault(job.run_id, LocalFetcher(engine.core, caller, job.sharing, has_spare_cores=False))
    with tempfile.TemporaryDirectory(prefix="afhttp-worker-") as out:
        try:
            event = result_event(
                await fetcher.fetch(job.options.model_copy(update={"out": Path(out)}), job.batch_context)
            )
        except AfhttpError as error:
            event = error_event(error)
        files = {str(path.relative_to(out)): path.read_bytes() for path in Path(out).rglob("*") if path.is_file()}
    return _rehome(orjson.dumps(event), out, _FOLDER), {
        name: _rehome(content, out, _FOLDER) if name.endswith("/network.json") else content
        for name, content in files.items()
    }


def _rehome(content: bytes, old: object, new: object) -> bytes:
    return content.replace(orjson.dumps(str(old))[1:-1], orjson.dumps(str(new))[1:-1])


@dataclass
class _Job:
    run_id: str
    options: FetchOptions
    batch_context: BatchContext
    sharing: Sharing
    env: dict[str, str]
    files: dict[str, bytes]


class ClusterFetcher:
    def __init__(
        self, client: Any, sharing: Sharing, env: dict[str, str], files: dict[str, bytes], threads: int
    ) -> None:
        # More would queue on the workers, and then start together, faster than the rate allows.
        self.concurrency: int | None = threads
        self._client = client
        self._shared = sharing, env, files
        self._run_id = os.urandom(8).hex()

    @classmethod
    async def connect(cls, address: str, options: FetchOptions, caller: Caller, sharing: Sharing) -> "ClusterFetcher":
        extras.require("cluster", "--scheduler")
        from distributed import Client

        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # Standard error carries events.
        references = [reference for _, reference in (*options.secret_headers, *options.secret_inputs)]
        names = [reference[5:] for reference in references if reference.startswith("file:")]
        if options.ca_cert:
            names.append(str(options.ca_cert))
        if options.pipeline and not options.pipeline.replace("-", "_").isidentifier():
            names.append(options.pipeline)
        files = {name: await caller.read(name) for name in names}
        env = addresses.relevant(caller.env, references)
        env = {
            k: v
            for k, v in env.items()
            if f"env:{k}" in references or k.lower().endswith("_proxy") or k == "AFHTTP_DEFAULT_TIMEOUT"
        }
        client = None
        try:
            client = await Client(address, asynchronous=True, set_as_default=False, timeout=CONNECT_TIMEOUT_S)
            await client.wait_for_workers(1, timeout=CONNECT_TIMEOUT_S)
            await client.run(_warm)
            return cls(client, sharing, env, files, sum((await client.nthreads()).values()))
        except Exception as error:
            if client:
                await client.close()
            hint = "Start `dask scheduler`, and `dask worker ADDRESS` where afhttp is installed."
            raise AfhttpError(
                "host_unreachable", f"the scheduler or its workers cannot be used: {error}", hint
            ) from None

    async def fetch(self, options: FetchOptions, batch_context: BatchContext) -> FetchResult:
        assert options.out
        # Dask runs the task again elsewhere if its worker is lost.
        future = self._client.submit(
            _fetch_on_worker,
            _Job(self._run_id, options, batch_context, *self._shared),
            key=f"afhttp-{os.urandom(8).hex()}",
        )
        try:
            event, files = await future.result(timeout=options.timeout_ms / 1000 + _LOST_WORKER_PATIENCE_S)
        except Exception as error:
            raise AfhttpError(
                "host_unreachable",
                f"no worker finished it ({type(error).__name__})",
                "Check the cluster, then --resume.",
            ) from None
        finally:
            future.release()
        for name, content in files.items():
            if ".." in Path(name).parts or Path(name).is_absolute():
                raise AfhttpError("internal_error", "a worker named a file outside the folder")
            (path := options.out / name).parent.parent.mkdir(0o700, exist_ok=True)
            path.parent.mkdir(0o700, exist_ok=True)
            await asyncio.to_thread(
                write_whole, path, _rehome(content, _FOLDER, options.out) if path.name == "network.json" else content
            )
        decoded = orjson.loads(_rehome(event, _FOLDER, options.out))
        if decoded["kind"] == "error":
            raise error_of(decoded)
        return FetchResult(**decoded["result"])

    async def close(self) -> None:
        with contextlib.suppress(Exception):  # The cluster may be what has gone.
            await asyncio.wait_for(self._client.run(_forget, self._run_id, on_error="ignore"), 5)
        await self._client.close()
