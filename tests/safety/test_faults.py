import contextlib
import os
import signal
import threading
import time
from pathlib import Path

import psutil
import pytest

from tests.harness import PAGE, codes, eventually

LATE = "<title>Late</title><main id=app>Loading…</main><button id=b onclick=\"this.textContent = 'Done'\">Go</button><script>setTimeout(() => app.textContent = 'The real content, which came a moment later.', 150)</script>"
TIMEOUT_MS = 4000


def renderers(daemon):
    found = []
    for child in daemon.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            found += [child] * ("--type=renderer" in " ".join(child.cmdline()))
    return found


@pytest.mark.parametrize("victim", ["renderer", "browser", "daemon", "client"])
def test_a_kill_at_each_stage_ends_the_call_and_costs_no_login(victim, fresh_cli, server):
    cli, me = (
        fresh_cli,
        server.add(
            "/me", lambda visit: visit.send(f"<p>This visitor's cookies are {visit.headers['Cookie']}, just now.")
        ),
    )
    cli(
        "fetch",
        server.add("/in", PAGE + "<script>document.cookie = 'who=ann'</script>"),
        "--render",
        "always",
        "--profile",
        "p",
    )
    reached = threading.Event()
    trap = server.add("/trap", lambda visit: (reached.set(), visit.hang()))
    stages = {
        "navigate": [trap],
        "wait_readiness": [server.add("/waits", "<main id=app></main><script>fetch('/trap')</script>")],
        "evaluate_after_wait": [server.add("/", PAGE), "--evaluate-after-wait", "await fetch('/trap')"],
        "capture": [
            server.add("/long", "<p>A line of a long page.</p>" * 30_000),
            "--evaluate-after-wait",
            "navigator.sendBeacon('/trap')",
        ],
    }
    for stage, arguments in stages.items():
        reached.clear()
        client = cli.start(
            "fetch", *arguments, "--render", "always", "--profile", "p", "--out", stage, "--timeout-ms", 20_000
        )
        assert reached.wait(20), stage
        session = cli("session").result
        daemon = psutil.Process(session["pid"])
        if victim == "browser":
            os.killpg(session["browser_pids"][0], signal.SIGKILL)
        for process in {"renderer": renderers(daemon), "daemon": [daemon], "client": [client], "browser": []}[victim]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        reply = cli.finish(client)
        expected = {"renderer": "tab_crashed", "browser": "cdp_unavailable", "daemon": "daemon_unavailable"}.get(victim)
        if expected and reply.status:
            assert reply.error["code"] == expected, stage
        elif expected:  # It had its content already, and says what it lost.
            assert stage == "capture" and reply.result["warnings"]
        for file in (cli.folder / stage).glob("*/content.md"):
            assert file.read_text().count("A line of") in (0, 30_000)
        after = cli("fetch", me, "--render", "always", "--profile", "p", "--want", "content").result
        assert "who=ann" in Path(after["content_file"]).read_text(), stage


def test_a_full_disk_is_an_io_error_and_leaves_no_torn_file(fresh_cli, server):
    """A limit on the size of a file fails a write part-way, as a full disk does, and needs no privileges."""
    cli, jar = fresh_cli, fresh_cli.folder / "jar.json"
    cli("fetch", server.add("/in", PAGE, headers={"Set-Cookie": "who=ann"}), "--cookie-jar", jar)
    daemon, stored = psutil.Process(cli("session").result["pid"]), jar.read_bytes()
    usual = daemon.rlimit(psutil.RLIMIT_FSIZE)
    daemon.rlimit(psutil.RLIMIT_FSIZE, (3000, usual[1]))
    for size in (1000, 100_000):
        assert cli("fetch", server.add("/", PAGE * size), "--out", "full").error["code"] == "io_error"
    assert (
        cli("fetch", server.add("/", PAGE, headers={"Set-Cookie": "big=" + "x" * 4000}), "--cookie-jar", jar).error[
            "code"
        ]
        == "io_error"
    )
    assert jar.read_bytes() == stored and {file.name for file in (cli.folder / "full").glob("*/*")} <= {".result.json"}
    daemon.rlimit(psutil.RLIMIT_FSIZE, usual)
    assert cli("fetch", server.origin, "--cookie-jar", jar).result["title"] == "Plain"


@pytest.mark.parametrize(
    "script",
    [
        "for (;;);",
        "for (const all = []; ; ) all.push(new Array(1e5).fill(all.length))",
        "setInterval(() => { for (let i = 0; i < 3; i++) open('/popup') })",
        "for (;;) alert(1)",
        "setInterval(() => confirm(1))",
        "setInterval(() => { for (let i = 0; i < 200; i++) console.log('x'.repeat(2000)) })",
        "setInterval(() => { for (let i = 0; i < 20; i++) fetch('/popup') })",
    ],
)
def test_a_hostile_page_ends_in_time_and_harms_no_other_caller(script, cli, server):
    plain = server.add("/popup", PAGE)
    cli("fetch", plain, "--render", "always")
    daemon, started = psutil.Process(cli("session").result["pid"]), time.monotonic()
    before = len(renderers(daemon))
    hostile = cli.start(
        "fetch",
        server.add("/", f"{PAGE}<script>setTimeout(() => {{ {script} }}, 20)</script>"),
        "--render",
        "always",
        "--timeout-ms",
        TIMEOUT_MS,
    )
    assert cli("fetch", plain, "--render", "always").result["title"] == "Plain"
    reply = cli.finish(hostile)
    trace = reply.events[-1]["trace"] or reply.result["trace"]
    assert (
        reply.error["code"] in ("tab_crashed", "navigation_timeout")
        if reply.status
        else reply.result["title"] == "Plain"
    )
    assert trace["duration_ms"] < TIMEOUT_MS + 2000 and time.monotonic() - started < 30
    eventually(lambda: len(renderers(daemon)) <= before + 2)  # Its two spares.


@pytest.mark.parametrize(
    "script",
    [
        "JSON.stringify = JSON.parse = () => { throw 1 }; Object.prototype.toJSON = () => 1",
        "Array.prototype.map = Array.prototype.filter = Array.prototype.some = () => 7; Array.from = null",
        "Array.prototype[Symbol.iterator] = null",
        "Promise = function () { return { then() {} } }",
        "Document.prototype.querySelectorAll = Element.prototype.getBoundingClientRect = Element.prototype.checkVisibility = null",
        "Set = Map = WeakMap = RegExp = MutationObserver = getComputedStyle = requestAnimationFrame = undefined",
        "String.prototype.trim = () => ({}); Math.max = () => 'x'",
    ],
)
def test_a_page_that_overrides_built_ins_is_still_read_and_worked(script, client, session, server):
    url = server.add("/", f"{LATE}<script>{script}</script>")
    result = client.fetch(url, timeout_ms=15_000)
    assert (
        "The real content" in result.content
        and result.screenshot_file
        and result.observation_file
        and not codes(result)
    )
    session.open(url)
    session.click("#b")
    assert 'button "Done"' in session.snapshot().snapshot
