"""The scripts that run in the page. Each file is one function expression, and takes its arguments as JSON."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import orjson

NUDGE_BINDING = "__afhttpNudge"
PROBE = "globalThis.__afhttp"


@cache
def script(name: str) -> str:
    return (Path(__file__).parent / "scripts" / f"{name}.js").read_text(encoding="utf-8").strip().rstrip(";")


def call(name: str, *arguments: object) -> str:
    return f"{script(name)}(...{orjson.dumps(arguments).decode()})"


def probe_source(patterns: Mapping[str, str]) -> str:
    parts = ",\n".join(script(name) for name in ("work", "view", "scroll"))
    return f"{script('probe')}({orjson.dumps(dict(patterns)).decode()},\n{parts})"
