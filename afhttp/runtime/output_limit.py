"""Keeping an answer within `--max-output`. What does not fit goes to a file, whole."""

from typing import Any

import orjson

from afhttp.runtime.run import Run


async def bounded(run: Run, name: str, value: Any, limit: int, whole: str | None = None) -> Any:
    """`{name: value}`, cut if need be. Text keeps its start, and a list its end, which is the latest."""
    await run.learn_secrets()
    value = (await run.compute(0, run.redactor.scrub, {name: value}))[name]  # Before it is cut, or goes to a file.
    text = value if isinstance(value, str) else orjson.dumps(value).decode()
    if len(text) <= limit:
        return {name: value}
    path = await run.write(f"{name}.txt" if isinstance(value, str) else f"{name}.json", (whole or text).encode())
    if isinstance(value, list) and name != "value":
        kept, room = len(value), limit
        while kept and (room := room - len(orjson.dumps(value[kept - 1])) - 1) > 0:
            kept -= 1
        part: Any = value[kept:]
    else:
        part = text[: limit if (cut := text.rfind("\n", 0, limit)) < limit // 2 else cut]
    return {name: part, "truncated": True, "total_chars": len(whole or text), f"{name}_file": path}


def end_of_part(text: str, start: int, limit: int) -> int:
    """Where to cut a part of at most `limit` characters: after a line, unless that wastes half of it."""
    end = start + limit
    if end >= len(text):
        return len(text)
    cut = text.rfind("\n", start, end)
    return cut + 1 if cut > start + limit // 2 else end
