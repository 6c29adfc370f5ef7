"""The command line that fetches a page again after a takeover. Its secrets are read from private files."""

import contextlib
import os
import shlex
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from afhttp.ipc import addresses
from afhttp.profiles.state import write_privately
from afhttp.protocol import urls
from afhttp.protocol.caller import Caller
from afhttp.protocol.endpoints import Endpoint
from afhttp.protocol.option_types import Viewport, Wait
from afhttp.protocol.options import FetchOptions, flag_name, flag_of, spelled
from afhttp.protocol.redaction import Redactor

_KEEP_S = 86_400
_NOT_CARRIED = {"url", "method", "data", "form", "tab", "token_secret", "endpoint_url", "cdp"}
"""A request that is not a GET is never sent again."""


def _stash(secret: str, caller: Caller) -> Path:
    folder = Path(addresses.socket_folder(caller.env), "takeover")
    folder.parent.mkdir(0o700, parents=True, exist_ok=True)
    for old in folder.glob("*"):
        with contextlib.suppress(OSError):
            if old.stat().st_mtime < time.time() - _KEEP_S:
                old.unlink()
    write_privately(file := folder / os.urandom(8).hex(), secret.encode())
    return file


def _words(name: str, value: Any, caller: Caller) -> Iterator[str]:
    if isinstance(value, Wait):
        argument = value.ms if value.mode == "ms" else value.selector
        mode = value.mode.replace("_", "-")
        yield mode if argument == "" else f"{mode}:{argument}"
    elif isinstance(value, Viewport):
        yield f"{value.width}x{value.height}"
    elif isinstance(value, Path) or (name == "pipeline" and caller.path(value).is_file()):
        yield str(caller.path(value))
    elif not isinstance(value, tuple):
        yield str(value)
    elif flag_of(FetchOptions.model_fields[name]).repeats:
        separator = ":" if "headers" in name else "="
        yield from (item if isinstance(item, str) else separator.join(item) for item in value)
    else:
        yield ",".join(value)


def _token_flag(options: FetchOptions, endpoint: Endpoint, caller: Caller) -> list[str]:
    flags = []
    if endpoint.token:
        reference = options.token_secret or caller.env.get("AFHTTP_TOKEN_SECRET", "")
        named = caller.path(reference[5:]) if reference.startswith("file:") else None
        files = [file for file in (named, endpoint.own_token_file(caller.env)) if file and file.is_file()]
        known = next((file for file in files if file.read_text("utf-8-sig").strip() == endpoint.token), None)
        flags += ["--token-secret", f"file:{known or _stash(endpoint.token, caller)}"]
    return flags


def recommended_command(
    options: FetchOptions, tab_id: str, endpoint: Endpoint | None, caller: Caller, redactor: Redactor
) -> str:
    def quoted(word: str, is_secret: bool = False) -> str:
        if is_secret or redactor.text(word) != word:
            return f'"$(cat {shlex.quote(str(_stash(word, caller)))})"'
        return shlex.quote(word)

    words = ["afhttp", "fetch", quoted(urls.normalise(options.url)), "--tab", shlex.quote(tab_id)]
    if endpoint and (source := options.source(caller.env)):
        address = urls.without_userinfo(source[1].strip())
        words += [
            spelled(source[0]),
            quoted(address, "?" in address),
            *map(shlex.quote, _token_flag(options, endpoint, caller)),
        ]
    for name, field in FetchOptions.model_fields.items():
        if (
            name in _NOT_CARRIED
            or name not in options.model_fields_set
            or (value := getattr(options, name)) is None
            or value is False
        ):
            continue
        flag = flag_name(name, field)
        if value is True:
            words.append(flag)
            continue
        for word in _words(name, value, caller):
            is_reference = name.startswith("secret_")
            words += [flag, shlex.quote(word) if is_reference else quoted(word, name == "cookies")]
    return " ".join(words)
