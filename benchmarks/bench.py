"""`make bench`: afhttp and its peers take turns on one loopback site and one browser build. Every answer is checked."""

import argparse
import json
import os
import random
import re
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from afhttp.browser.launch.discovery import find_browser
from benchmarks.batches import batches, long_list
from benchmarks.chart import chart
from benchmarks.contenders import AFHTTP, PEERS, Afhttp, AgentBrowser, Library, McpServer, timed
from benchmarks.costs import commands, engine, first_fetch, memory
from benchmarks.interactive import interactive
from benchmarks.pages import documentation
from benchmarks.scaling import scaling
from benchmarks.scoreboard import Scoreboard
from benchmarks.tokens import tokens
from tests.hosting import Host
from tests.site import cases
from tests.site.server import Server

RESULTS = Path(__file__).parent / "results"
REST_S = 0.35
"""Between turns, so that nobody pays for another's tidying up."""
CLI, SDK, SOCKET, MCP = "afhttp CLI", "afhttp SDK", "afhttp socket", "afhttp MCP"
PLAYWRIGHT, CRAWL4AI, AGENT_BROWSER = "Playwright, networkidle", "crawl4ai", "agent-browser, networkidle"
BARE_PYTHON = "python -c pass"


class Arena(ExitStack):
    """The contenders, each started when it is first needed."""

    def __init__(self, seed, data):
        super().__init__()
        self.seed, self.data = seed, data
        self.board = Scoreboard()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.server = self.enter_context(Server())
        self.browser = os.environ.get("AFHTTP_BROWSER_BIN") or find_browser(os.environ)
        os.environ |= {
            "AFHTTP_SOCKET_DIR": str(self.folder),
            "AFHTTP_BROWSER_BIN": self.browser,
            "TMPDIR": str(self.folder),
            "CRAWL4AI_NO_CLOUD_NOTICE": "1",
        }
        self.cli = self.enter_context(Afhttp())
        self._libraries = {}

    def library(self, name):
        if name not in self._libraries:
            self._libraries[name] = self.enter_context(Library(name, self.browser))
        return self._libraries[name]

    @cached_property
    def agent_browser(self):
        return self.enter_context(AgentBrowser(self.browser, self.folder / "peer"))

    @cached_property
    def mcp(self):
        return self.enter_context(McpServer(AFHTTP, "mcp", cwd=self.folder))

    @cached_property
    def playwright_mcp(self):
        flags = ("--headless", "--isolated", "--no-sandbox", "--executable-path", self.browser)
        return self.enter_context(
            McpServer("node", PEERS / "node_modules/@playwright/mcp/cli.js", *flags, cwd=self.folder)
        )

    def race(self, work, contenders, pages, rest_s=REST_S):
        """pages: (name, case). The order of the contenders is drawn anew for each page."""
        for fetch in contenders.values():
            fetch(pages[0][1].url)
        order = random.Random(self.seed)
        for name, case in pages:
            for contender, fetch in order.sample(list(contenders.items()), len(contenders)):
                time.sleep(rest_s)
                ms, text = fetch(case.url)
                self.board.record(work, contender, name, ms - case.own_ms, text is None or not case.text_faults(text))


def _readers(arena):
    return {
        CLI: arena.cli.content,
        SDK: arena.library("afhttp").content,
        PLAYWRIGHT: arena.library("playwright").content,
        CRAWL4AI: arena.library("crawl4ai").content,
        AGENT_BROWSER: arena.agent_browser.content,
    }


def static(arena):
    work, kit = "Static page, ms", cases.Kit(arena.server, "/static/", random.Random(arena.seed))
    answers = {str(number): kit.answer() for number in range(100)}
    documents = {name: kit.frame(kit.report(word) + kit.prose(12)) for name, word in answers.items()}
    pages = [(name, cases.Case(kit.add(name, documents[name]), [word])) for name, word in answers.items()]
    contenders = {
        CLI: arena.cli.content,
        "afhttp CLI, all five artifacts": lambda url: arena.cli.content(url, "--render", "auto"),
        "afhttp launcher alone": lambda _: (timed(AFHTTP, "session")[0], None),
        BARE_PYTHON: lambda _: (timed(sys.executable, "-c", "pass")[0], None),
        SOCKET: arena.cli.content_over_socket,
        SDK: arena.library("afhttp").content,
        MCP: arena.mcp.content,
        "agent-browser read": lambda url: arena.agent_browser.run("read", url),
    }
    arena.race(work, contenders, pages, rest_s=0.005)
    for ours in (CLI, "afhttp CLI, all five artifacts"):
        arena.board.compare(work, ours, BARE_PYTHON, at_most=1.5 if ours == CLI else 1.6)
    for ours in (SDK, SOCKET):
        arena.board.compare(work, ours, "agent-browser read", faster=2)
    if real := documentation(arena, 60):
        work = "Static page of Python's manual, ms"
        both = {name: contenders[name] for name in (SDK, SOCKET, "agent-browser read")}
        arena.race(work, both, [(url, cases.Case(url, [words])) for url, words in real.items()], rest_s=0.005)
        arena.board.compare(work, SDK, "agent-browser read", faster=2)


def one_request(arena):
    work = "Renders after one request, ms over its own"
    pages = [
        (str(seed), cases.build("A1-one_request", arena.server, seed)) for seed in range(arena.seed, arena.seed + 10)
    ]
    arena.race(work, _readers(arena) | {MCP: arena.mcp.content}, pages)
    for peer in (PLAYWRIGHT, AGENT_BROWSER):
        arena.board.compare(work, CLI, peer, faster=6)


def all_artifacts(arena):
    work = "Renders after one request, all artifacts, ms over its own"
    pages = [
        (str(seed), cases.build("A1-one_request", arena.server, seed)) for seed in range(arena.seed, arena.seed + 20)
    ]
    with Host() as host:
        contenders = {
            CLI: lambda url: arena.cli.content(url, "--render", "auto"),
            "afhttp CLI, through a host": lambda url: arena.cli.content(url, *host.flags),
            PLAYWRIGHT: lambda url: arena.library("playwright").run("everything", url),
        }
        arena.race(work, contenders, pages)
    arena.board.compare(work, "afhttp CLI, through a host", CLI, at_most=1.3)
    arena.board.compare(work, CLI, PLAYWRIGHT, faster=2.5)


def hard_pages(arena):
    """Every page of the test site that needs a browser and whose answer is plain words, which any tool can give."""
    work = "Pages that need a browser, ms over their own"
    built = [(name, cases.build(name, arena.server, arena.seed)) for name in cases.names()]
    pages = [(name, case) for name, case in built if case.browser and case.present]
    arena.race(
        work,
        _readers(arena),
        [page for page in pages if all(re.fullmatch(r"[\w :]+", word) for word in page[1].present)],
    )
    for peer in (PLAYWRIGHT, AGENT_BROWSER):
        arena.board.compare(work, CLI, peer, faster=6)
    arena.board.compare(work, SDK, CRAWL4AI, faster=2)


ROUNDS = {
    work.__name__: work
    for work in (
        static,
        one_request,
        all_artifacts,
        hard_pages,
        first_fetch,
        interactive,
        batches,
        engine,
        memory,
        tokens,
        commands,
        scaling,
        long_list,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rounds", nargs="*", metavar="ROUND", help=f"any of {', '.join(ROUNDS)} (all)")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--data", type=Path, help="a folder that holds saved-pages.tar.xz")
    arguments = parser.parse_args()
    RESULTS.mkdir(exist_ok=True)
    with Arena(arguments.seed, arguments.data) as arena:
        board = arena.board
        for name in arguments.rounds or ROUNDS:
            print(f"{name}...", file=sys.stderr)
            ROUNDS[name](arena)
            report = {"rows": list(board.rows()), "targets": board.targets, "samples": board.samples}
            (RESULTS / "bench.json").write_text(json.dumps(report, indent=1))
            (RESULTS / "chart.svg").write_text(chart(board.targets))
    print(board.markdown())


if __name__ == "__main__":
    main()
