"""Cookies and web storage in a file: Playwright's storage-state format, with a version and session storage added."""

import contextlib
import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import orjson
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic.alias_generators import to_camel

from afhttp.profiles.cookies import Cookie
from afhttp.protocol.errors import AfhttpError

VERSION = 1
Area = Literal["localStorage", "sessionStorage"]
AREAS: tuple[Area, ...] = ("localStorage", "sessionStorage")
_ONE_LINE = r"^[^\r\n]*$"


class _Stored(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, hide_input_in_errors=True, defer_build=True)


class _Cookie(_Stored):
    name: str = Field(pattern=_ONE_LINE)
    value: str = Field(pattern=_ONE_LINE)
    domain: str = Field(min_length=1)
    path: str = "/"
    expires: float = Field(-1, allow_inf_nan=False)
    secure: bool = False
    http_only: bool = False
    same_site: Literal["Strict", "Lax", "None"] | None = None
    partition_key: str | None = None
    same_site_unset: bool = False

    @field_validator("same_site", mode="before")
    @classmethod
    def _in_any_case(cls, written: object) -> object:
        return written.strip().capitalize() if isinstance(written, str) else written

    def live(self) -> Cookie:
        cookie = Cookie(**self.model_dump(exclude={"same_site_unset"}))
        return replace(cookie, same_site=None) if self.same_site_unset else cookie


class _Item(_Stored):
    name: str
    value: str


class _Origin(_Stored):
    origin: str = Field(pattern=r"^https?://[^/]+$")
    local_storage: list[_Item] = []
    session_storage: list[_Item] = []
    databases: list[Any] = Field([], alias="indexedDB")


class _File(_Stored):
    version: int = VERSION
    cookies: list[_Cookie]
    origins: list[_Origin] = []
    user_agent: str | None = None


@dataclass
class State:
    """Cookies and web storage. It also serves as a set of changes, in which None removes a cookie or an item."""

    cookies: dict[tuple[str, ...], Cookie | None] = field(default_factory=dict)
    storage: dict[tuple[str, Area], dict[str, str | None]] = field(default_factory=dict)
    user_agent: str | None = None
    """The browser's, when it signed in. Some sites tie a login to it, so the HTTP path sends it too."""
    databases: dict[str, list[Any]] = field(default_factory=dict)
    """Playwright's IndexedDB records by origin. They are not loaded, but a file that is kept up to date keeps them."""

    @classmethod
    def of(cls, cookies: Iterable[Cookie]) -> "State":
        return cls({cookie.key: cookie for cookie in cookies})

    @property
    def live_cookies(self) -> list[Cookie]:
        return [cookie for cookie in self.cookies.values() if cookie]

    def __bool__(self) -> bool:
        return bool(self.cookies or self.storage or self.user_agent)

    def apply(self, changes: "State") -> None:
        self.cookies = {key: cookie for key, cookie in (self.cookies | changes.cookies).items() if cookie}
        for place, changed in changes.storage.items():
            items = self.storage.pop(place, {}) | changed
            if kept := {name: value for name, value in items.items() if value is not None}:
                self.storage[place] = {**kept}
        self.user_agent = changes.user_agent or self.user_agent


def changes_between(before: Iterable[Cookie], after: Iterable[Cookie]) -> State:
    old, new = State.of(before).cookies, State.of(after).cookies
    return State({key: new.get(key) for key in old | new if old.get(key) != new.get(key)})


def decode(content: bytes, where: object) -> State:
    import json  # It finds the encoding, with or without a BOM.

    try:
        stored = _File.model_validate(json.loads(content))
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "the top level"
        raise AfhttpError("state_invalid", f"{where} is not a state file: {place}: {problem['msg']}") from None
    except (ValueError, RecursionError) as error:
        raise AfhttpError("state_invalid", f"{where} is not JSON: {error}") from None
    if stored.version > VERSION:
        raise AfhttpError("state_invalid", f"{where} has format version {stored.version}", "Upgrade afhttp.")
    state = State.of(map(_Cookie.live, stored.cookies))
    state.user_agent = stored.user_agent
    state.databases = {origin.origin: origin.databases for origin in stored.origins if origin.databases}
    for origin in stored.origins:
        for area, items in zip(AREAS, (origin.local_storage, origin.session_storage), strict=True):
            state.storage |= {(origin.origin, area): {item.name: item.value for item in items}} if items else {}
    return state


def cookie_json(cookie: Cookie) -> dict[str, Any]:
    fields = {to_camel(name): value for name, value in vars(cookie).items() if value is not None}
    # Playwright insists on a SameSite, but a browser treats a cookie that has none more leniently than a Lax one.
    return fields if cookie.same_site else fields | {"sameSite": "Lax", "sameSiteUnset": True}


def encode(state: State) -> bytes:
    origins: dict[str, dict[str, Any]] = {
        origin: {"origin": origin, "localStorage": [], "indexedDB": kept} for origin, kept in state.databases.items()
    }
    for (origin, area), items in state.storage.items():
        entry = origins.setdefault(origin, {"origin": origin, "localStorage": []})
        entry[area] = [{"name": name, "value": value} for name, value in items.items()]
    stored = {"version": VERSION, "cookies": [*map(cookie_json, state.live_cookies)], "origins": [*origins.values()]}
    stored |= {"userAgent": state.user_agent} if state.user_agent else {}
    return orjson.dumps(stored, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def write_privately(path: Path, content: bytes) -> None:
    """Write an owner-only file atomically: a reader, or a crash, sees the old content or the new."""
    path = path.resolve()
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    descriptor, scratch = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        os.replace(scratch, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(scratch)
        raise


class StateFile:
    """A file that several processes may keep up to date at once: each writes only its own changes into it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> State:
        try:
            content = self.path.read_bytes()
        except FileNotFoundError:
            return State()
        return decode(content, self.path) if content.strip() else State()  # `mktemp` makes an empty file.

    def merge(self, changes: State) -> None:
        import filelock

        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        try:
            with filelock.FileLock(self.path.with_name(f".{self.path.name}.lock"), timeout=10, mode=0o600):
                state = self.read()
                state.apply(changes)
                write_privately(self.path, encode(state))
        except filelock.Timeout:
            raise AfhttpError("io_error", f"another process keeps {self.path} locked") from None
