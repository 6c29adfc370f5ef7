"""The small grammars of option values. A message here never repeats the value, which may be a secret."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from afhttp.ipc.addresses import is_valid_name
from afhttp.protocol.declared import Artifact

Pairs = tuple[tuple[str, str], ...]

NAME_RULE = "1 to 64 of A-Z a-z 0-9 . _ - with no leading dot"
_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_FRAMING_HEADERS = {"content-length", "transfer-encoding", "connection", "host", "upgrade"}


class Wait(NamedTuple):
    mode: Literal["auto", "load", "idle", "selector", "selector_visible", "ms"] = "auto"
    selector: str = ""
    ms: int = 0


class Viewport(NamedTuple):
    width: int = 1280
    height: int = 720
    scale: float = 1
    mobile: bool = False


def _wait(value: object) -> object:
    if not isinstance(value, str):
        return value
    mode, _, argument = value.partition(":")
    if value in ("auto", "load", "idle"):
        return (value,)
    if mode in ("selector", "selector-visible") and argument.strip():
        return (mode.replace("-", "_"), argument)
    if mode == "ms" and re.fullmatch(r"[0-9]{1,9}", argument):
        return (mode, "", int(argument))
    raise ValueError("expected auto, load, idle, selector:CSS, selector-visible:CSS or ms:N")


def _viewport(value: object) -> object:
    if not isinstance(value, str):
        return value
    if not (match := re.fullmatch(r"([0-9]{1,5})[xX]([0-9]{1,5})", value)):
        raise ValueError("expected WIDTHxHEIGHT, such as 1280x720")
    return match.groups()


def _viewport_range(viewport: Viewport) -> Viewport:
    if not all(0 < side <= 10_000 for side in viewport[:2]) or not 0 < viewport.scale <= 4:
        raise ValueError("each side must be from 1 to 10000 pixels, and the scale at most 4")
    return viewport


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _comma_separated(value: object) -> object:
    if not isinstance(value, str):
        return value
    return [item.strip().lower() for item in value.split(",") if item.strip()]


def _pairs(separator: str) -> Callable[[object], object]:
    def split(item: object) -> object:
        if not isinstance(item, str):
            return item
        name, found, value = item.partition(separator)
        if not found or not name:
            raise ValueError(f"expected NAME{separator}VALUE")
        return name, value

    def parse(value: object) -> object:
        items = list(value.items()) if isinstance(value, Mapping) else _listed(value)
        return [split(item) for item in items] if isinstance(items, list | tuple) else items

    return parse


def header_value(value: str) -> str:
    if _CONTROL.search(value):
        raise ValueError("a value cannot hold a line break or a control character")
    return value.strip()


def _named_values(pairs: Pairs) -> Pairs:
    if not all(_TOKEN.fullmatch(name.strip()) for name, _ in pairs):
        raise ValueError("a name may hold only letters, digits and punctuation such as - and _")
    return tuple((name.strip(), header_value(value)) for name, value in pairs)


def _headers(pairs: Pairs) -> Pairs:
    if any(name.strip().lower() in _FRAMING_HEADERS for name, _ in pairs):
        raise ValueError("Host, Connection, Upgrade, Content-Length and Transfer-Encoding are set by the transport")
    return _named_values(pairs)


def _cookies(pairs: Pairs) -> Pairs:
    if any(";" in value for _, value in pairs):
        raise ValueError("a cookie's value cannot hold a semicolon; give each cookie separately")
    return _named_values(pairs)


def _secret_references(pairs: Pairs) -> Pairs:
    if not all(re.fullmatch(r"(env|file):.+", value) for _, value in pairs):
        raise ValueError("the value must be env:NAME or file:PATH")
    return pairs


def _name(value: str) -> str:
    if not is_valid_name(value):
        raise ValueError(f"a name is {NAME_RULE}")
    return value


def _method(value: str) -> str:
    if not _TOKEN.fullmatch(value) or value.upper() == "CONNECT":
        raise ValueError("expected an HTTP method such as GET or POST")
    return value.upper()


def _domains(patterns: tuple[str, ...]) -> tuple[str, ...]:
    if not patterns or not all(re.fullmatch(r"(\*\.)?[\w.-]+|\[[0-9a-f:]+\]", item, re.I) for item in patterns):
        raise ValueError("expected host names such as example.com or *.example.com, with no scheme or port")
    return tuple(item.strip("[]").rstrip(".").encode("idna").decode().lower() for item in patterns)


WaitValue = Annotated[Wait, BeforeValidator(_wait)]
ViewportValue = Annotated[Viewport, BeforeValidator(_viewport), AfterValidator(_viewport_range)]
Strings = Annotated[tuple[str, ...], BeforeValidator(_listed)]


def _or_installed(name: object, as_built_in: ValidatorFunctionWrapHandler) -> object:
    """Another package adds an artifact by a stage named `capture_<artifact>`."""
    try:
        return as_built_in(name)
    except ValidationError:
        from importlib.metadata import entry_points

        if isinstance(name, str) and entry_points(group="afhttp.stages", name=f"capture_{name}"):
            return name
        raise


Artifacts = Annotated[tuple[Annotated[Artifact, WrapValidator(_or_installed)], ...], BeforeValidator(_comma_separated)]
Domains = Annotated[tuple[str, ...], BeforeValidator(_comma_separated), AfterValidator(_domains)]
Assignments = Annotated[Pairs, BeforeValidator(_pairs("="))]
SecretAssignments = Annotated[Assignments, AfterValidator(_secret_references)]
Cookies = Annotated[Assignments, AfterValidator(_cookies)]
Headers = Annotated[Pairs, BeforeValidator(_pairs(":")), AfterValidator(_headers)]
SecretHeaders = Annotated[Headers, AfterValidator(_secret_references)]
HeaderValue = Annotated[str, AfterValidator(header_value)]
PathText = Annotated[str, BeforeValidator(lambda value: str(value.absolute()) if isinstance(value, Path) else value)]
Name = Annotated[str, AfterValidator(_name)]
Method = Annotated[str, AfterValidator(_method)]
