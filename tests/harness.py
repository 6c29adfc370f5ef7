"""The product's interfaces, wrapped so that every event is validated and every code is counted."""

import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from agent_first_data import validate_protocol_event

import afhttp
from afhttp.engine.catalogue import installed
from afhttp.protocol.events import error_event, result_event
from tests.generated_code import result_fields

AFHTTP = str(Path(sys.executable).with_name("afhttp"))
# glibc refuses this name without asking a server, and this argument does the same for any name in a browser.
UNRESOLVABLE = "-nowhere.invalid"
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
PAGE = "<title>Plain</title><h1>Plain page</h1><p>This sentence is long enough to count as real content.</p>"
provoked = {"error": set(), "warning": set()}


def checked(event):
    validate_protocol_event(event)
    payload = event[event["kind"]]
    if event["kind"] == "error":
        assert payload["hint"]
        provoked["error"].add(payload["code"])
    elif event["kind"] == "progress" and payload.get("code") == "fetch_failed":
        provoked["error"].add(payload["error"]["code"])
    provoked["warning"].update(warning["code"] for warning in payload.get("warnings", ()))
    return event


def codes(result):
    return {warning.code for warning in result.warnings}


def load(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def eventually(condition, seconds=10):
    give_up_at = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up_at, "the condition never came true"
        time.sleep(0.02)
    return value


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def browser_folders(pid):
    """A daemon keeps them in the system's temporary folder, and not in its first caller's."""
    return list(Path("/tmp").glob(f"afhttp-browser-{pid}-*"))


def closed_port_url():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{unused.getsockname()[1]}/"


def refusal(code, call, *arguments, **options):
    with pytest.raises(afhttp.AfhttpError) as caught:
        call(*arguments, **options)
    assert caught.value.code == code, caught.value
    return caught.value


def ref(snapshot, label):
    """The ref on the snapshot's line for `role "name"`."""
    return "@" + re.search(rf"- {re.escape(label)} \[ref=(e\d+)\]", snapshot)[1]


class CheckedSession(afhttp.Session):
    """Holds each result to the fields that its command declares."""

    def _call(self, command, options):
        result = super()._call(command, options)
        declared = result_fields(installed().commands[command])
        present = {name for name, value in result.model_extra.items() if value is not None}
        assert present <= declared.keys(), command
        assert {name for name, (_, is_required) in declared.items() if is_required} <= result.model_extra.keys(), (
            command
        )
        return result


class CheckedClient(afhttp.Client):
    def _wait(self, work):
        try:
            result = super()._wait(work)
        except afhttp.AfhttpError as error:
            checked(error_event(error))
            raise
        if isinstance(result, afhttp.BatchItem):
            checked({"kind": "progress", "progress": result.payload, "trace": {}})
        elif result is not None:
            checked(result_event(result))
        return result

    def session(self, name=None, **options):
        return CheckedSession(self, self._client.session(name, **options))

    def fail(self, code, url, **options):
        return refusal(code, self.fetch, url, **options)


@dataclass
class Reply:
    status: int
    stdout: str
    stderr: str

    @property
    def events(self):
        return [checked(json.loads(line)) for line in (self.stderr + self.stdout).split("\n") if line]

    @property
    def result(self):
        assert self.status == 0, self.stderr
        return self.events[-1]["result"]

    @property
    def error(self):
        assert self.status, self.stdout
        return self.events[-1]["error"]


class Cli(contextlib.AbstractContextManager):
    def __init__(self, folder):
        self.folder = folder
        self.sockets = folder / "sockets"
        own = {"AFHTTP_SOCKET_DIR": self.sockets, "TMPDIR": folder, "XDG_DATA_HOME": folder / "data"}
        self.env = os.environ | {name: str(path) for name, path in own.items()}

    def start(self, *arguments, env=None, cwd=None):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        arguments = [argument if isinstance(argument, bytes) else str(argument) for argument in arguments]
        return subprocess.Popen([AFHTTP, *arguments], env=self.env | (env or {}), cwd=cwd or self.folder, **pipes)

    def finish(self, process, stdin=b""):
        stdout, stderr = process.communicate(stdin, timeout=90)
        return Reply(process.returncode, stdout.decode(), stderr.decode())

    def __call__(self, *arguments, stdin=b"", **options):
        return self.finish(self.start(*arguments, **options), stdin)

    def connect(self, session="default"):
        sock = socket.socket(socket.AF_UNIX)
        sock.settimeout(30)
        sock.connect(str(self.sockets / f"{session}.sock"))
        return sock

    def __exit__(self, *_):
        for pid_file in list(self.folder.rglob("*.pid")):
            with contextlib.suppress(FileNotFoundError):
                pid = int(pid_file.read_text())
                closing = self("close", "--session", pid_file.stem, env={"AFHTTP_SOCKET_DIR": str(pid_file.parent)})
                if closing.result["closed"]:
                    eventually(lambda pid=pid: is_gone(pid))
