"""Many pages at equal concurrency against crawl4ai, and how a long list scales."""

import json
import random
import subprocess
import time

import psutil

from benchmarks.contenders import AFHTTP
from benchmarks.pages import documentation
from tests.site import cases

CONCURRENCY = 8


def _pages(arena, count, rendered):
    kit = cases.Kit(arena.server, f"/many{rendered:d}/", random.Random(arena.seed))
    pages = {}
    for number in range(count):
        answer = kit.answer()
        markup = (
            f"<div id={kit.slot}></div><script>{kit.show(kit.report(answer))}</script>"
            if rendered
            else kit.report(answer) + kit.prose(12)
        )
        pages[kit.add(str(number), kit.frame(markup))] = answer
    return pages


def batches(arena):
    for kind, pages, peer_job, goal in (
        ("client-rendered pages", _pages(arena, 80, rendered=True), "many", 2.5),
        ("small static pages", _pages(arena, 1500, rendered=False), "many_http", 4),
        ("pages of Python's manual", documentation(arena, 200), "many_http", 4),
    ):
        if not (count := len(pages)):
            continue
        work = f"Batch of {kind}, ms a page"
        runs = {
            "afhttp": ("afhttp", "many"),
            "afhttp --isolate": ("afhttp", "many_isolated"),
            "crawl4ai": ("crawl4ai", peer_job),
        }
        for urls in (list(pages)[:16], list(pages), list(pages)):
            for name, (library, job) in runs.items():
                ms, texts = arena.library(library).run(job, urls, CONCURRENCY)
                if len(urls) == count:
                    right = isinstance(texts, dict) and all(
                        answer in texts.get(url, "") for url, answer in pages.items()
                    )
                    arena.board.record(work, name, kind, ms / count, right)
        arena.board.compare(work, "afhttp", "crawl4ai", faster=goal)


def long_list(arena):
    urls = list(_pages(arena, 100, rendered=False))
    for count in (10_000, 100_000):
        (listing := arena.folder / "urls.txt").write_text("".join(f"{urls[n % 100]}?{n}\n" for n in range(count)))
        started = time.perf_counter()
        process = subprocess.Popen([AFHTTP, "fetch-many", listing], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        peak = _peak_mib(process)
        right = json.loads(process.stdout.read())["result"]["succeeded"] == count
        arena.board.record("A long list, s", f"{count:,} URLs", "list", time.perf_counter() - started, right)
        arena.board.record("A long list, peak MiB", f"{count:,} URLs", "list", peak, right)
        arena.server.hits.clear()
    arena.board.compare("A long list, s", "100,000 URLs", "10,000 URLs", at_most=12)
    arena.board.compare("A long list, peak MiB", "100,000 URLs", "10,000 URLs", at_most=1.1)


def _peak_mib(process):
    """Sampled until it ends. The system's own figure for a child starts from its parent's peak."""
    watched, peak = psutil.Process(process.pid), 0
    while process.poll() is None:
        peak = max(peak, watched.memory_info().rss)
        time.sleep(0.1)
    return peak / 2**20
