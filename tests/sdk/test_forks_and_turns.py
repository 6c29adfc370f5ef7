import asyncio
import subprocess
import sys

import afhttp
from afhttp.identity.browser_pool import MAX_TABS
from tests.harness import PAGE, eventually, is_gone

POOL = """
import multiprocessing, sys, afhttp
origin, out = sys.argv[1:]
inherited = afhttp.Client(out=out, timeout_ms=8000)
def one(number):
    client = inherited if number % 2 else afhttp.Client(out=out, timeout_ms=8000)
    return client.fetch(f"{origin}/?n={number}", want="content").content
afhttp.fetch(origin + "/?n=0", out=out), inherited.fetch(origin + "/?n=0", render="always")
with multiprocessing.get_context("fork").Pool(4) as pool:
    pages = pool.map(one, range(40), chunksize=1)
assert [f"Number {number}." in page for number, page in enumerate(pages)] == [True] * 40
assert "Number 7." in inherited.fetch(origin + "/?n=7", render="always").content
"""
ORPHAN = """
import os, sys, afhttp, psutil
afhttp.fetch(sys.argv[1], render="always", out=sys.argv[2])
print(psutil.Process().children()[0].pid, flush=True)
if os.fork() == 0:
    sys.stdin.read()
os._exit(0)
"""


def test_forked_children_each_get_their_own_pages(server, tmp_path):
    server.add("/", lambda visit: visit.send(f"{PAGE}<p>Number {visit.query['n']}.", delay_ms=10))
    done = subprocess.run([sys.executable, "-Pc", POOL, server.origin, tmp_path], capture_output=True, timeout=100)
    assert done.returncode == 0, done.stderr.decode()


def test_a_forked_child_does_not_keep_its_parents_browser_alive(server, tmp_path):
    command = [sys.executable, "-Pc", ORPHAN, server.add("/", PAGE), tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        browser = int(parent.stdout.readline())
        eventually(lambda: is_gone(browser))


def test_gathered_fetches_take_turns_and_each_gets_its_whole_time(server, tmp_path):
    url = server.add("/", PAGE, delay_ms=3000)

    async def gather():
        async with afhttp.AsyncClient(out=tmp_path, render="always", want="content", timeout_ms=10_000) as client:
            return await asyncio.gather(*(client.fetch(f"{url}?{number}") for number in range(4 * MAX_TABS)))

    results = asyncio.run(gather())
    assert {result.status for result in results} == {200} and max(it.trace.queued_ms or 0 for it in results) > 9000


def test_in_a_daemon_a_set_timeout_holds_behind_other_callers(fresh_cli, server):
    stuck = server.add("/stuck", lambda visit: visit.hang())
    others = [fresh_cli.start("fetch", f"{stuck}?{n}", "--render", "always") for n in range(MAX_TABS)]
    eventually(lambda: len(server.hits) == MAX_TABS, 60)
    assert fresh_cli("fetch", stuck, "--render", "always", "--timeout-ms", "600").error["code"] == "queue_full"
    for other in others:
        other.kill()
        fresh_cli.finish(other)
