"""How the harness talks to a library that runs warm in a process of its own: a JSON line in, a JSON line out."""

import asyncio
import json
import sys
import time


async def serve(jobs):
    """Each job is timed here, inside the library's process."""
    replies, sys.stdout = sys.stdout, sys.stderr
    while line := await asyncio.to_thread(sys.stdin.readline):
        job, *arguments = json.loads(line)
        started = time.perf_counter()
        try:
            text, tidy = await jobs[job](*arguments)
        except Exception as error:
            text, tidy = f"failed: {error}", None
        elapsed = time.perf_counter() - started
        if tidy:
            await tidy()
        print(json.dumps([elapsed * 1000, text]), file=replies, flush=True)
