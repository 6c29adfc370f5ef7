"""What afhttp itself costs: a first fetch, its memory, its engine, and each command through each interface."""

import asyncio
import json
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import psutil

import afhttp
from afhttp.engine.catalogue import Catalogue, installed
from afhttp.engine.executor import Execution
from afhttp.planner.job import plan
from afhttp.protocol.deadline import Deadline
from benchmarks import pages
from benchmarks.contenders import AFHTTP, PEERS, Library, content_of, timed
from tests.site import cases


def first_fetch(arena):
    work, script = "First fetch with a screenshot, ms", Path(__file__).parent / "drivers/playwright_script.py"

    def ours(*flags):
        def fetch(url):
            timed(AFHTTP, "close")
            time.sleep(0.3)
            ms, output = timed(AFHTTP, "fetch", url, "--want", "content,screenshot", *flags)
            timed(AFHTTP, "close")
            return ms, content_of(output)

        return fetch

    contenders = {
        "afhttp CLI": ours(),
        "afhttp CLI, --no-daemon": ours("--no-daemon"),
        "a Playwright script": lambda url: timed(
            PEERS / "bin/python", script, arena.browser, url, arena.folder / "page.png"
        ),
    }
    arena.race(work, contenders, [(str(seed), cases.build("A1-one_request", arena.server, seed)) for seed in range(8)])
    arena.board.compare(work, "afhttp CLI", "a Playwright script", faster=2)


def _own_mib(pid):
    """With its helpers, and without the browser."""
    family = [process := psutil.Process(pid), *process.children()]
    return sum(it.memory_info().rss for it in family if "chrom" not in it.name().lower()) / 2**20


def memory(arena):
    url, saved = cases.build("A1-one_request", arena.server, 0).url, pages.saved_pages(arena)
    timed(AFHTTP, "close")
    with Library("playwright", arena.browser) as playwright:
        for work, urls, share in (("fresh", [url], 0.5), ("after the saved pages", saved, 0.6)):
            if not urls:
                continue
            for each in urls:  # Whatever they load from elsewhere is refused.
                arena.cli.content(each, "--render", "always", "--allowed-domains", "127.0.0.1")
                playwright.run("offline", each)
            time.sleep(3)
            pids = {
                "afhttp's daemon": json.loads(timed(AFHTTP, "session")[1])["result"]["pid"],
                "Playwright": playwright.process.pid,
            }
            for name, pid in pids.items():
                arena.board.record(f"Memory {work}, MiB", name, work, _own_mib(pid))
            arena.board.compare(f"Memory {work}, MiB", *pids, at_most=share)


def engine(arena):
    """The default fetch's graph on the browser path, with stages that do nothing."""

    async def nothing(*_, **__):
        return True

    idle = Catalogue(replace(stage, work=nothing, when=None) for stage in installed().stages.values())

    async def once():
        started = time.perf_counter()
        job = plan(afhttp.FetchOptions(url="about:blank"), None, idle)
        execution = Execution(job.plan, SimpleNamespace(deadline=Deadline(1000), page_version=int), {})
        await execution.run()
        stages = [attempt.timing for attempt in execution.attempts.values()]
        arena.board.record("Engine cost, ms", f"{len(stages)} stages", "", (time.perf_counter() - started) * 1000)

    async def many():
        for _ in range(1000):
            await once()

    asyncio.run(many())


_CONTROLS = """<input id=f><select id=s><option>A<option>B</select><input type=checkbox id=c>
<button id=b onclick="this.textContent = Math.random()">Press</button><p>Marker</p>"""
_COMMANDS = [
    ("open {url}", {"url": "{url}"}, ("open", {"url": "{url}"})),
    ("reload", {}, ("act", {"action": "reload"})),
    ("snapshot -i", {"interactive": True}, ("snapshot", {"interactive": True})),
    ("snapshot", {}, ("snapshot", {})),
    ("read", {}, ("read", {})),
    ("screenshot", {}, ("screenshot", {})),
    ("capture", {}, None),
    ("pdf", {}, None),
    ("get text #b", {"what": "text", "target": "#b"}, None),
    ("is visible #b", {"state": "visible", "target": "#b"}, None),
    ("eval 6*7", {"script": "6*7"}, ("evaluate", {"script": "6*7"})),
    ("click #b", {"target": "#b"}, ("act", {"action": "click", "target": "#b"})),
    ("hover #b", {"target": "#b"}, ("act", {"action": "hover", "target": "#b"})),
    ("fill #f tea", {"target": "#f", "text": "tea"}, ("act", {"action": "fill", "target": "#f", "value": "tea"})),
    ("press a", {"key": "a"}, ("act", {"action": "press", "value": "a"})),
    ("select #s B", {"target": "#s", "choices": "B"}, ("act", {"action": "select", "target": "#s", "value": "B"})),
    ("check #c", {"target": "#c"}, ("act", {"action": "check", "target": "#c"})),
    ("scroll", {}, ("act", {"action": "scroll"})),
    ("find text Marker text", {"by": "text", "value": "Marker", "action": "text"}, None),
    ("console", {}, None),
    ("cookies", {}, None),
    ("tab", {}, ("act", {"action": "tab"})),
]


def commands(arena):
    manual = pages.PYTHON_DOCS / "library/stdtypes.html"
    bodies = {"small": "<h1>A small page</h1><p>It has a few words, and a few controls."}
    bodies |= {"large": manual.read_text()} if manual.exists() else {}
    with afhttp.Client() as client, client.session() as session:
        for size, body in bodies.items():
            url = arena.server.add(f"/commands/{size}", _CONTROLS + body)
            timed(AFHTTP, "open", url)
            for line, options, tool in _COMMANDS:
                words, given = line.format(url=url).split(), {"url": url} if "url" in options else options
                for _ in range(3):
                    started = time.perf_counter()
                    session.run(words[0], **given)
                    answers = {"SDK": ((time.perf_counter() - started) * 1000, "")}
                    answers |= {"socket": arena.cli.over_socket(words[0], **given), "CLI": timed(AFHTTP, *words)}
                    if tool:
                        answers["MCP"] = arena.mcp.run(tool[0], **given if "url" in options else tool[1])
                    for way, (ms, text) in answers.items():
                        right = not text.startswith(("error", '{"kind":"error"'))
                        arena.board.record(f"{line.replace(' {url}', '')}, {size} page, ms", way, size, ms, right)
    timed(AFHTTP, "close")
