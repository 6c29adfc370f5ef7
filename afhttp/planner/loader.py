"""Reading a pipeline file, and noting each key's line number for error messages."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.resources import files

import yaml
from pydantic import ValidationError

from afhttp.planner.inputs import SELECTORS
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import cause_of
from afhttp.protocol.pipeline import Pipeline

MAX_BYTES = 1 << 20
MAX_NODES = 100_000
_PLAIN_VALUE = re.compile(r"true|false|0|-?[1-9]\d*|-?(?:0|[1-9]\d{0,7})\.(?:0|\d{0,3}[1-9])")
_CUT_SHORT = re.compile(r"[ \t]+#[^\s#]")
Place = tuple[str, ...]
Problem = tuple[Place, str]


@dataclass(eq=False)
class Source:
    where: str
    text: str = ""
    pipeline: Pipeline = field(default_factory=Pipeline)
    lines: dict[Place, int] = field(default_factory=dict)

    def error(self, problems: Iterable[Problem]) -> AfhttpError:
        def line_of(place: Place) -> int:
            return next((self.lines[place[:end]] for end in range(len(place), 0, -1) if place[:end] in self.lines), 1)

        return _error(self.where, sorted((line_of(at), f"{'.'.join(at) or 'the file'}: {why}") for at, why in problems))


def _error(where: str, found: list[tuple[int, str]]) -> AfhttpError:
    error = AfhttpError("invalid_pipeline", "; ".join(f"{where}:{line}: {cause}" for line, cause in found[:10]))
    error.details["problems"] = [{"file": where, "line": line, "cause": cause} for line, cause in found[:100]]
    return error


def built_in_names() -> list[str]:
    return sorted(item.name[:-5] for item in files("afhttp.pipelines").iterdir() if item.name.endswith(".yaml"))


@cache
def built_in(name: str) -> Source:
    if name not in built_in_names():
        hint = f"Choose from {', '.join(built_in_names())}, or give the path of a YAML file."
        raise AfhttpError("invalid_pipeline", f"there is no built-in pipeline named {name}", hint)
    return parse((files("afhttp.pipelines") / f"{name}.yaml").read_bytes(), name)


async def load(name: str, caller: Caller) -> Source:
    if re.fullmatch(r"\w[\w-]*", name):
        return built_in(name)
    content = await caller.read(name, MAX_BYTES + 1)
    # PyYAML takes seconds over a megabyte. In a thread it leaves the loop its turns.
    return await asyncio.to_thread(parse, content, name) if len(content) > 1 << 14 else parse(content, name)


@lru_cache(maxsize=16)
def parse(content: bytes, where: str) -> Source:
    if len(content) > MAX_BYTES:
        raise AfhttpError("invalid_pipeline", f"{where} is larger than {MAX_BYTES} bytes")
    source = Source(where, content.decode("utf-8-sig", "replace"))
    try:
        loader = yaml.SafeLoader(content)
        root = loader.get_single_node()
        problems = _survey(root, source)
        source.pipeline = Pipeline.model_validate(None if root is None else loader.construct_document(root))
    except ValidationError as error:
        raise source.error((tuple(map(str, it["loc"])), cause_of(it)) for it in error.errors()) from None
    except (yaml.YAMLError, RecursionError, ValueError, LookupError, AttributeError) as error:  # The last for `!!bool`.
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or "this is not YAML text in UTF-8 or UTF-16"
        raise _error(where, [(mark.line + 1 if mark else 1, cause)]) from None
    if problems:
        raise source.error(problems)
    return source


def _survey(root: yaml.Node | None, source: Source) -> list[Problem]:
    """Note each key's line, and what YAML would lose. It comes before construction, where aliases would explode."""
    pending: list[tuple[Place, yaml.Node | None]] = [((), root)]
    problems: list[Problem] = []
    for place, node in pending:
        if len(pending) > MAX_NODES or len(place) > 50:
            raise AfhttpError(
                "invalid_pipeline", f"{source.where} expands to more than {MAX_NODES} values, or 50 levels"
            )
        if isinstance(node, yaml.ScalarNode) and node.style is None:
            _keep_as_written(node)
            if not {*SELECTORS, "text"}.isdisjoint(place[1:]) and _CUT_SHORT.match(
                node.end_mark.buffer or "", node.end_mark.pointer or 0
            ):
                problems.append((place, "YAML takes this # for a comment: quote the value, or put a space after the #"))
        elif isinstance(node, yaml.SequenceNode):
            pending += [((*place, str(number)), item) for number, item in enumerate(node.value)]
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                inner = (*place, key.value if isinstance(key.value, str) else "?")
                if inner in source.lines and key.value != "<<":
                    problems.append((inner, "this key appears twice"))
                source.lines[inner] = key.start_mark.line + 1
                pending += [(inner, value), (inner, key)]
    return problems


def _keep_as_written(node: yaml.ScalarNode) -> None:
    """To YAML, 02134 is 1116, 12:30 is 750 and NO is false. An option that is no text still reads them."""
    if node.tag.endswith((":int", ":float", ":bool", ":timestamp")) and not _PLAIN_VALUE.fullmatch(node.value):
        node.tag = "tag:yaml.org,2002:str"
