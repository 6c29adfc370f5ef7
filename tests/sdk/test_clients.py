import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import afhttp
from tests.harness import PAGE, eventually, is_gone


def test_the_blocking_call_works_inside_a_running_loop(server, tmp_path):
    async def notebook_cell():
        return afhttp.fetch(server.add("/", PAGE), out=tmp_path)

    result = asyncio.run(notebook_cell())
    assert isinstance(result, afhttp.FetchResult) and "Plain page" in result.content


def test_browser_fetches_run_side_by_side_and_share_nothing(server, tmp_path):
    barrier = threading.Barrier(4, timeout=20)
    server.add("/meet", lambda visit: visit.send(str(barrier.wait())))
    script = """const mine = location.search; localStorage[mine] = document.cookie = mine;
        fetch('/meet' + mine).then(() => document.body.append(` saw ${localStorage.length} ${document.cookie}`))"""
    url = server.add("/", f"<p>Loading…</p><script>{script}</script>")

    async def fetch_all():
        async with afhttp.AsyncClient(out=tmp_path, want="content") as client:
            return await asyncio.gather(*(client.fetch(f"{url}?{number}") for number in range(4)))

    assert [result.content.split("saw ")[1] for result in asyncio.run(fetch_all())] == [f"1 ?{n}\n" for n in range(4)]


def test_threads_share_a_client(client, server):
    urls = [server.add(f"/{number}", f"{PAGE}<p>Number {number}.") for number in range(40)]
    with ThreadPoolExecutor(8) as threads:
        assert all(f"Number {n}." in result.content for n, result in enumerate(threads.map(client.fetch, urls)))


@pytest.mark.parametrize(
    "options", [{"rendr": "none"}, {"timeout_ms": 0}, {"want": "pdf"}, {"data": "x", "form": "a=b"}, {"headers": "X"}]
)
def test_a_bad_option_is_the_one_exception_too(client, options):
    client.fail("invalid_argument", "localhost", **options)


def test_a_closed_client_says_so():
    with afhttp.Client() as client:
        pass
    with pytest.raises(afhttp.AfhttpError, match="closed"):
        client.fetch("localhost")


@pytest.mark.parametrize("ending", ["", "os.kill(os.getpid(), 9)"])
def test_no_browser_outlives_the_program(server, tmp_path, ending):
    program = f"""if True:
        import afhttp, os, psutil
        afhttp.fetch({server.add("/", PAGE)!r}, render="always", out={str(tmp_path)!r})
        print(*(child.pid for child in psutil.Process().children(recursive=True)), flush=True)
        {ending}"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=tmp_path)
    assert done.stdout.split() and done.stderr == ""
    eventually(lambda: all(is_gone(int(pid)) for pid in done.stdout.split()))


def test_a_huge_conversion_stops_at_the_deadline(client, server):
    url = server.add("/", "<table>" + "<tr><td colspan=2>a<td><a href=b>b</a>" * 600_000)
    assert client.fail("navigation_timeout", url, timeout_ms=1000).trace.current_stage == "read_response"
