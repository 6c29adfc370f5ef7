"""Every regular expression in the package takes linear time, whatever long run it is fed."""

import ast
import importlib
import pkgutil
import re
import time
from pathlib import Path
from re import _parser

import pytest

import afhttp

LENGTH = 100_000
SLOW_S = 0.3
"""A linear pass takes some milliseconds, and a quadratic one seconds."""
METHODS = {"search", "match", "fullmatch", "sub", "subn", "findall", "finditer", "split"}
CLASSES = {"CATEGORY_DIGIT": "0", "CATEGORY_SPACE": " ", "CATEGORY_WORD": "a"}


def modules():
    for found in pkgutil.walk_packages(afhttp.__path__, "afhttp."):
        if not found.name.endswith("__main__"):
            yield importlib.import_module(found.name)


def patterns():
    """Each with whether it is only ever tried at one place, and not searched for."""
    for module in modules():
        nodes = list(ast.walk(ast.parse(Path(module.__file__).read_text(encoding="utf-8"))))
        uses = [node for node in nodes if isinstance(node, ast.Attribute) and node.attr in METHODS]
        for name, value in vars(module).items():
            methods = {use.attr for use in uses if getattr(use.value, "id", None) == name}
            mentions = sum(getattr(node, "id", None) == name for node in nodes) - 1
            anchored = methods <= {"match", "fullmatch"} and mentions == sum(
                getattr(it.value, "id", 0) == name for it in uses
            )
            for pattern in value.values() if isinstance(value, dict) else [value]:
                if isinstance(pattern, re.Pattern):
                    yield f"{module.__name__}.{name}", pattern, anchored or (module.__name__, name) in ANCHORED
        for call in (node for node in nodes if isinstance(node, ast.Call) and node.func in uses and node.args):
            if getattr(call.func.value, "id", None) == "re":
                try:
                    source = eval(compile(ast.Expression(call.args[0]), "pattern", "eval"), vars(module))
                except NameError:  # It is made of escaped text, at run time.
                    continue
                yield f"{module.__name__}:{call.lineno}", re.compile(source), "match" in call.func.attr


ANCHORED = {
    ("afhttp.content.clean.visibility", name) for name in ("_ZERO", "_TINY", "_FAR", "_VANISHED", "_OFF_SCREEN")
}
ANCHORED |= {("afhttp.batch.url_lists", "_URL"), ("afhttp.batch.url_lists", "_BARE_URL")}
ANCHORED |= {("afhttp.profiles.cookies", "_DATE_FIELDS")}


def samples(items, before=""):
    """Walks a parsed pattern. Yields texts that lead up to each repetition, with a text that it repeats on."""
    for kind, value in items:
        kind = str(kind)
        if kind == "LITERAL":
            before += chr(value)
        elif kind in ("ANY", "NOT_LITERAL"):
            before += "a"
        elif kind == "IN":
            first, inner = str(value[0][0]), value[0][1]
            before += {"LITERAL": lambda it: chr(it), "RANGE": lambda it: chr(it[0])}.get(
                first, lambda it: CLASSES.get(str(it), "a")
            )(inner)
        elif kind == "BRANCH":
            ends = []
            for branch in value[1]:
                ends.append((yield from samples(branch, before)))
            before = ends[0]
        elif kind in ("SUBPATTERN", "ATOMIC_GROUP"):
            before = yield from samples(value[-1] if kind == "SUBPATTERN" else value, before)
        elif kind.startswith("ASSERT"):
            yield from samples(value[1], before)
        elif kind.endswith("_REPEAT"):
            unit = (yield from samples(value[2], before)).removeprefix(before)
            if value[1] > 1000:
                yield before, unit
            before += unit * min(value[0], 50)
    return before


def long_runs(pattern):
    found = set(samples(_parser.parse(pattern.pattern, pattern.flags)))
    for before, unit in found:
        for repeated in {unit, before, before + unit, " ", "0", "a", "\n", "-", ".", ";", "<"} - {""}:
            yield before + repeated * (LENGTH // len(repeated)) + "\x01"


def seconds(pattern, text, anchored):
    text = text.encode(errors="replace") if isinstance(pattern.pattern, bytes) else text
    began = time.thread_time()
    if anchored:
        pattern.fullmatch(text)
    else:
        pattern.findall(text)
    return time.thread_time() - began


PATTERNS = list({(pattern, anchored): (name, pattern, anchored) for name, pattern, anchored in patterns()}.values())


def test_the_patterns_are_found():
    assert len(PATTERNS) > 150


@pytest.mark.parametrize(("name", "pattern", "anchored"), PATTERNS, ids=[name for name, *_ in PATTERNS])
def test_a_pattern_takes_linear_time(name, pattern, anchored):
    slow = next((text for text in long_runs(pattern) if seconds(pattern, text, anchored) > SLOW_S), None)
    assert slow is None, f"{pattern.pattern!r} on {slow[:60]!r}"
