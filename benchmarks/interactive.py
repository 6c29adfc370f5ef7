"""Sessions against agent-browser's, and state files against Playwright's."""

import json
import sys
import time

from benchmarks.contenders import AFHTTP, timed
from tests.site import shop

API_DELAY_MS = 40
ROUNDS = 10


def _task(url):
    """Ten steps. After each is the element that the peer must wait for to be right, which is its quickest wait."""
    return [
        (["open", url], "form"),
        (["fill", "[name=u]", "ann"], None),
        (["fill", "[name=p]", shop.PASSWORD], None),
        (["click", "button"], "#q"),
        (["fill", "#q", "Sencha"], "#found button"),
        (["click", "#found li:first-child button"], "#size"),
        (["select", "#size", "Large"], None),
        (["click", "label span"], None),
        (["click", "#buy"], "main p"),
        (["get", "text", "main p"], None),
    ]


def _perform(run, steps, wait):
    answers = []
    for step, awaited in steps:
        answers += [run(*step), run(*wait(awaited))] if awaited and wait else [run(*step)]
    return sum(ms for ms, _ in answers), "Sencha leaf, Large, wrapped" in answers[-1][1]


def interactive(arena):
    work, url, peer = "Ten-step task, ms", shop.install(arena.server, API_DELAY_MS), arena.agent_browser
    contenders = {
        "afhttp CLI": (lambda *command: timed(AFHTTP, *command), None),
        "agent-browser, networkidle waits": (peer.run, lambda _: ["wait", "--load", "networkidle"]),
        "agent-browser, a wait for each element": (peer.run, lambda selector: ["wait", selector]),
    }
    for round_ in range(ROUNDS + 1):
        for name, (run, wait) in contenders.items():
            run("open", url + "logout")
            time.sleep(0.35)
            ms, right = _perform(run, _task(url), wait)
            if round_:  # The first warms up.
                arena.board.record(work, name, "task", ms, right)
    for name in list(contenders)[1:]:
        arena.board.compare(work, "afhttp CLI", name, faster=2)
    _questions(arena, url)
    _state_files(arena, url)


def _questions(arena, url):
    for run in (lambda *command: timed(AFHTTP, *command), arena.agent_browser.run):
        run("open", url + "logout")
        run("open", url)
        run("wait", "form")
    asked = {"get text h1": {"what": "text", "target": "h1"}, "snapshot -i": {"interactive": True}}
    for line, options in asked.items():
        work, words = f"{line}, ms", line.split()
        for _ in range(100):
            answers = {
                "afhttp socket": arena.cli.over_socket(words[0], **options),
                "afhttp CLI": timed(AFHTTP, *words),
                "agent-browser": arena.agent_browser.run(*words),
            }
            bare = timed(sys.executable, "-c", "pass")[0]
            for name, (ms, text) in answers.items():
                arena.board.record(work, name, line, ms, "Sign in" in text)
            arena.board.record(work, "python -c pass", line, bare)
            arena.board.record(work, "what the CLI adds", line, answers["afhttp CLI"][0] - answers["afhttp socket"][0])
        arena.board.compare(work, "afhttp socket", "agent-browser", at_most=1)
        arena.board.compare(work, "what the CLI adds", "python -c pass", at_most=1.3)


def _state_files(arena, url):
    work, playwright = "Signing in from the other's state file, ms", arena.library("playwright")
    theirs, ours = str(arena.folder / "theirs.json"), str(arena.folder / "ours.json")
    playwright.run("sign_in", url, shop.PASSWORD, theirs)
    steps = [f"state load {theirs}", f"open {url}", "eval \"view.firstChild.textContent + ' ' + localStorage.theme\""]
    ms, output = timed(AFHTTP, "batch", "cookies clear", *steps)
    arena.board.record(
        work, "afhttp", "state", ms, json.loads(output)["result"]["results"][-1]["value"] == "Welcome, Ann dark"
    )
    signing_in = [["open", url + "logout"], *(step for step, _ in _task(url)[:4]), ["state", "save", ours]]
    for step in signing_in:
        timed(AFHTTP, *step)
    ms, text = playwright.run("resume", url, ours)
    arena.board.record(work, "Playwright", "state", ms, text == "Welcome, Ann dark")
