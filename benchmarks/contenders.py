"""The tools that are timed. Each answers a job with the milliseconds that it took and the text that it got."""

import contextlib
import json
import os
import platform
import socket
import subprocess
import sys
import time
from pathlib import Path

from mcp import StdioServerParameters

from tests.mcp.client import connected

TIMEOUT_MS = 8000
PEERS = Path(__file__).parent / ".peers"
AFHTTP = str(Path(sys.executable).with_name("afhttp"))
_DRIVERS = Path(__file__).parent / "drivers"
_MACHINES = {"x86_64": "x64", "aarch64": "arm64", "arm64": "arm64"}


def timed(*command):
    started = time.perf_counter()
    # Without `close_fds`, Python uses posix_spawn, which adds the least of its own.
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, close_fds=False)
    return (time.perf_counter() - started) * 1000, done.stdout.decode(errors="replace")


def content_of(line):
    result = json.loads(line).get("result")
    return Path(result["content_file"]).read_text() if result else line


class Library(contextlib.AbstractContextManager):
    """A Python library, warm in a process of its own."""

    def __init__(self, name, browser):
        python = sys.executable if name == "afhttp" else PEERS / "bin/python"
        command = [python, _DRIVERS / f"with_{name}.py", browser, str(TIMEOUT_MS)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def run(self, *job):
        print(json.dumps(job), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def content(self, url):
        return self.run("content", url)

    def __exit__(self, *_):
        self.process.communicate(timeout=30)


class Afhttp(contextlib.AbstractContextManager):
    """The command line, and the socket behind it."""

    def content(self, url, *flags):
        ms, output = timed(AFHTTP, "fetch", url, *(flags or ("--want", "content")), "--timeout-ms", str(TIMEOUT_MS))
        return ms, content_of(output)

    def over_socket(self, command, **options):
        started = time.perf_counter()
        with socket.socket(socket.AF_UNIX) as sock:
            sock.connect(f"{os.environ['AFHTTP_SOCKET_DIR']}/default.sock")
            sock.sendall(json.dumps({"command": command, "options": options, "env": dict(os.environ)}).encode() + b"\n")
            line = sock.makefile().readline()
        return (time.perf_counter() - started) * 1000, line

    def content_over_socket(self, url):
        ms, line = self.over_socket("fetch", url=url, want="content")
        return ms, content_of(line)

    def __exit__(self, *_):
        timed(AFHTTP, "close")


class AgentBrowser(contextlib.AbstractContextManager):
    """Its native binary, with no Node wrapper in between."""

    binary = str(PEERS / f"node_modules/agent-browser/bin/agent-browser-{sys.platform}-{_MACHINES[platform.machine()]}")

    def __init__(self, browser, folder):
        os.environ |= {
            "AGENT_BROWSER_EXECUTABLE_PATH": browser,
            "AGENT_BROWSER_SOCKET_DIR": str(folder),
            "AGENT_BROWSER_DEFAULT_TIMEOUT": str(TIMEOUT_MS),
        }

    def run(self, *arguments):
        return timed(self.binary, *arguments)

    def content(self, url):
        answer = self.run("batch", "--bail", f"open {url}", "wait --load networkidle", "get text body")
        # Or the page would go on using the cores during the next contender's turn.
        if "✗" in self.run("open", "about:blank")[1]:
            self.run("close")  # A dialog that stays open must not cost it the pages that follow.
            self.run("open", "about:blank")
        self.run("cookies", "clear")
        return answer

    def __exit__(self, *_):
        self.run("close")


class McpServer(contextlib.ExitStack):
    def __init__(self, command, *arguments, cwd):
        super().__init__()
        parameters = StdioServerParameters(command=command, args=[*map(str, arguments)], env=dict(os.environ), cwd=cwd)
        self._ask = self.enter_context(connected(parameters))

    def definitions(self):
        tools = self._ask("list_tools").tools
        return json.dumps(
            [{"name": it.name, "description": it.description, "input_schema": it.input_schema} for it in tools]
        )

    def call(self, tool, /, **arguments):
        return self._ask("call_tool", tool, arguments).content[0].text

    def run(self, tool, /, **arguments):
        started = time.perf_counter()
        text = self.call(tool, **arguments)
        return (time.perf_counter() - started) * 1000, text

    def content(self, url):
        return self.run("fetch", url=url)
