"""`make soak`: mixed fetches from many clients through one daemon, with a fault every hundred or so."""

import argparse
import contextlib
import json
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from tests.harness import Cli, browser_folders
from tests.site.server import Server

TIMEOUT_MS, HOSTILE_TIMEOUT_MS, LATE_MS = 20_000, 3000, 500
TOLD = {"tab_crashed", "cdp_unavailable", "browser_launch_failed"}
"""What a bystander may hear while a browser is being killed."""
FILLER = "<p>Some words that make this page long enough to be content.</p>"
HOSTILE = {
    "spins": "for (;;);",
    "opens popups": "setInterval(() => open('/static?n=0'), 20)",
    "opens dialogs": "for (;;) alert(1)",
    "overrides built-ins": "Array.prototype.map = JSON.stringify = Promise = null",
}


def install(server):
    def cut(visit):
        visit.start_stream()
        visit.chunk(FILLER)
        visit.drop()

    def word(visit):
        return f"answer{visit.query['n']}x"

    late = "<main id=app></main><script>fetch('/api' + location.search).then(r => r.json()).then(j => app.innerHTML = j.html)</script>"
    server.add("/static", lambda visit: visit.send(f"<h1>{word(visit)}</h1>{FILLER * 20}"))
    server.add("/large", lambda visit: visit.send(f"{FILLER * 20_000}<h1>{word(visit)}</h1>"))
    server.add("/api", lambda visit: visit.send({"html": word(visit) + FILLER}, delay_ms=20))
    server.add("/redirect", lambda visit: visit.redirect(f"/static?n={visit.query['n']}"))
    server.add("/rendered", late)
    server.add("/everything", late)
    server.add("/cut", cut)
    server.add("/hangs", lambda visit: visit.hang())
    for number, script in enumerate(HOSTILE.values()):
        server.add(f"/hostile{number}", f"{FILLER}<script>setTimeout(() => {{ {script} }})</script>")


class Soak:
    def __init__(self, cli, server, seed):
        self.cli, self.server, self.seed = cli, server, seed
        self.problems, self.outcomes, self.kills = [], Counter(), []
        self.worst_overrun_ms = -TIMEOUT_MS
        self.fetch("/everything", 0)
        self.daemon = psutil.Process(cli("session").result["pid"])

    def fetch(self, path, number, *flags, timeout_ms=TIMEOUT_MS):
        started = time.monotonic()
        wanted = () if path == "/everything" else ("--want", "content")
        reply = self.cli("fetch", f"{self.server.origin}{path}?n={number}", *wanted, *flags, "--timeout-ms", timeout_ms)
        overrun_ms = (time.monotonic() - started) * 1000 - timeout_ms
        self.worst_overrun_ms = max(self.worst_overrun_ms, overrun_ms)
        if overrun_ms > LATE_MS:
            self.problems.append(f"{number} {path}: {overrun_ms:.0f} ms over its deadline")
        return reply, started

    def ordinary(self, number, draw):
        (path,) = draw.choices(
            ["/static", "/redirect", "/api", "/rendered", "/everything", "/large"], [50, 10, 10, 24, 5, 1]
        )
        reply, started = self.fetch(path, number)
        near_a_kill = any(started - 1 < at for at in self.kills[-1:])
        if reply.status:
            self.outcomes[f"told {reply.error['code']}"] += 1
            if not (near_a_kill and reply.error["code"] in TOLD):
                self.problems.append(f"{number} {path}: {reply.error}")
        elif f"answer{number}x" in Path(reply.result.get("content_file", os.devnull)).read_text():
            self.outcomes["right"] += 1
        elif near_a_kill and "content_file" not in reply.result and reply.result["warnings"]:
            self.outcomes["told by a warning"] += 1
        else:
            self.problems.append(f"{number} {path}: a wrong answer: {reply.result}")

    def fault(self, number, draw):
        kind = draw.choice(["renderer", "browser", "client", "cut", "hangs", *HOSTILE])
        self.outcomes[f"fault: {kind}"] += 1
        if kind in ("renderer", "browser"):
            self.kills.append(time.monotonic())
            with contextlib.suppress(psutil.Error, ProcessLookupError, IndexError):
                if kind == "browser":
                    os.killpg(self.cli("session").result["browser_pids"][0], signal.SIGKILL)
                else:
                    draw.choice(self.renderers()).kill()
            self.kills.append(time.monotonic())
        elif kind == "client":
            client = self.cli.start("fetch", self.server.origin + "/hangs", "--render", "always")
            time.sleep(draw.random())
            client.kill()
            client.communicate()
        elif kind in HOSTILE:
            self.fetch(
                f"/hostile{list(HOSTILE).index(kind)}", number, "--render", "always", timeout_ms=HOSTILE_TIMEOUT_MS
            )
        elif not self.fetch(f"/{kind}", number, timeout_ms=HOSTILE_TIMEOUT_MS)[0].status:
            self.problems.append(f"{number} {kind}: a false success")

    def run(self, numbers, clients):
        def one(number):
            draw = random.Random(f"{self.seed} {number}")
            (self.fault if draw.random() < 0.01 else self.ordinary)(number, draw)
            self.server.hits.clear()

        with ThreadPoolExecutor(clients) as pool:
            list(pool.map(one, numbers))

    def renderers(self):
        found = []
        for child in self.daemon.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                found += [child] * ("--type=renderer" in " ".join(child.cmdline()))
        return found

    def at_rest(self):
        self.fetch("/everything", 0)
        time.sleep(3)
        return {
            "memory, MiB": round(self.daemon.memory_info().rss / 2**20, 1),
            "descriptors, less idle connections": self.daemon.num_fds() - len(self.daemon.net_connections("tcp")),
            "processes": len(self.daemon.children(recursive=True)),
            "renderers": len(self.renderers()),
            "temp folders": len(browser_folders(self.daemon.pid)),
            "partial files": sum(
                name.endswith(".part") or name.startswith(".scratch")
                for *_, names in os.walk(self.cli.folder)
                for name in names
            ),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fetches", type=int, default=5000)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Server() as server:
        with Cli(Path(folder)) as cli:
            install(server)
            cli.env.pop("AFHTTP_DEBUG", None)  # Anything in the log is then a fault.
            soak = Soak(cli, server, arguments.seed)
            soak.run(range(1, 501), arguments.clients)
            early = soak.at_rest()
            soak.run(range(501, arguments.fetches + 1), arguments.clients)
            late, family = soak.at_rest(), soak.daemon.children(recursive=True)
            soak.problems += filter(None, [(cli.sockets / "default.log").read_text()[:3000]])
        alive = [it for it in psutil.wait_procs(family, timeout=5)[1] if it.status() != psutil.STATUS_ZOMBIE]
        soak.problems += [f"{it} outlived the daemon" for it in (*alive, *browser_folders(soak.daemon.pid))]
    # A converter process, with its two pipes, may be idle at one count and gone at the other.
    slack = {"memory, MiB": early["memory, MiB"] * 0.1, "descriptors, less idle connections": 4, "processes": 2}
    soak.problems += [
        f"{name} grew from {early[name]} to {late[name]}"
        for name in early
        if late[name] > early[name] + slack.get(name, 0)
    ]
    report = {
        "outcomes": soak.outcomes,
        "worst overrun, ms": round(soak.worst_overrun_ms),
        "after 500": early,
        "at the end": late,
    }
    print(json.dumps(report, indent=1), *soak.problems[:30], sep="\n")
    sys.exit(bool(soak.problems))


if __name__ == "__main__":
    main()
