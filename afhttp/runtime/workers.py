"""Processes for conversions that would stall every other caller, or that only a kill can stop at the deadline."""

import asyncio
import contextlib
import gc
import importlib
import os
import pickle
import signal
import sys
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from afhttp.protocol.deadline import Deadline
from afhttp.protocol.effort import CORES
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.forks import keep_input_from_children
from afhttp.protocol.snapshots import Snapshot
from afhttp.protocol.traffic import Response
from afhttp.runtime import memory

P = ParamSpec("P")
T = TypeVar("T")
INLINE_BYTES = 1 << 20
"""A conversion of more than this leaves the event loop."""
INLINE_BYTES_IN_A_CROWD = 24 << 10
"""The same, when many pages are waiting for the loop and other cores are not."""
INLINE_S = 0.15
"""And so does one that turns out to take longer than this."""
MAX_MEMORY_BYTES = 4 << 30
_RETIRE_BYTES = 16 << 20  # After a job this large a worker holds memory that it would never give back.
_IDLE_S = 60
_SECOND_IDLE_S = 2  # One worker is enough to wait with.
_TRIM_BYTES = 1 << 19


def weight(response: Response, snapshot: Snapshot | None) -> int:
    """A conversion's cost, in bytes. Dense markup costs more, and nested shadow roots overflow the parser's stack."""
    if snapshot:
        return snapshot.size // 2
    if response.size > INLINE_BYTES:
        return response.size
    body = response.read()
    tags = body.count(b"<")
    shadow_roots = body.lower().count(b"shadowroot") if tags > 500 else 0
    return max(len(body), 50 * tags, 2000 * shadow_roots)


class Workers:
    def __init__(self) -> None:
        self._idle: dict[asyncio.subprocess.Process, asyncio.TimerHandle] = {}
        self._slots = asyncio.Semaphore(CORES)
        self._exiting: set[asyncio.Task[int]] = set()

    async def call(self, deadline: Deadline, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        with deadline.queueing():
            await self._slots.acquire()
        with contextlib.ExitStack() as turn:
            turn.callback(self._slots.release)
            job = pickle.dumps((function, args, kwargs))
            worker = await self._take()
            assert worker.stdin and worker.stdout
            try:
                worker.stdin.writelines([len(job).to_bytes(8), job])
                reply = await worker.stdout.readexactly(int.from_bytes(await worker.stdout.readexactly(8)))
            except asyncio.IncompleteReadError:
                self._retire(worker)
                raise AfhttpError("artifact_capture_failed", "the converter crashed, or ran out of memory") from None
            except BaseException:
                self._retire(worker)
                raise
            if max(len(job), len(reply)) > _RETIRE_BYTES:
                self._retire(worker)
                worker = await self._spawn()  # It imports while nobody is waiting for it.
            patience = _SECOND_IDLE_S if self._idle else _IDLE_S
            self._idle[worker] = asyncio.get_running_loop().call_later(patience, self._retire, worker)
        result: T | AfhttpError = pickle.loads(reply)
        if isinstance(result, AfhttpError):
            raise result
        return result

    async def _take(self) -> asyncio.subprocess.Process:
        while self._idle:
            worker, timer = self._idle.popitem()
            timer.cancel()
            if worker.returncode is None:
                return worker
        return await self._spawn()

    async def _spawn(self) -> asyncio.subprocess.Process:
        pipe = asyncio.subprocess.PIPE
        command = (sys.executable, "-P", "-m", __name__)
        worker = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.DEVNULL, limit=1 << 24, start_new_session=True
        )
        keep_input_from_children(worker)
        return worker

    def _retire(self, worker: asyncio.subprocess.Process) -> None:
        if timer := self._idle.pop(worker, None):
            timer.cancel()
        with contextlib.suppress(ProcessLookupError):
            if worker.returncode is None:  # `kill` would reap one that has crashed, and asyncio then complains.
                os.kill(worker.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._exiting.add(task := asyncio.create_task(worker.wait()))
        task.add_done_callback(self._exiting.discard)

    async def close(self) -> None:
        for worker in list(self._idle):
            self._retire(worker)
        await asyncio.gather(*self._exiting)


def _serve() -> None:
    with contextlib.suppress(ImportError, ValueError, OSError):  # Windows has no such limit, or it is lower already.
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    importlib.import_module("afhttp.content.convert")
    gc.freeze()
    gc.disable()  # A job makes millions of objects and next to no cycles; collecting meanwhile is worse than linear.
    jobs, replies = sys.stdin.buffer, sys.stdout.buffer
    while header := jobs.read(8):
        function, args, kwargs = pickle.loads(jobs.read(size := int.from_bytes(header)))
        try:
            result = function(*args, **kwargs)
        except MemoryError:
            result = AfhttpError("artifact_capture_failed", "the converter ran out of memory")
        except Exception as error:
            result = AfhttpError.from_exception(error)
        reply = pickle.dumps(result)
        replies.writelines([len(reply).to_bytes(8), reply])
        replies.flush()
        del args, kwargs, result, reply
        if size > _TRIM_BYTES:
            memory.trim()
        else:
            gc.collect()


if __name__ == "__main__":
    _serve()
