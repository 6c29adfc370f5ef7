import asyncio
import gzip
import json
import resource
import subprocess
import threading
import time
from pathlib import Path

import pytest

import afhttp
from afhttp.core.fetch import MAX_RUNS
from afhttp.core.session_commands import MAX_QUEUED
from tests.harness import AFHTTP, PAGE, Reply, checked, eventually, refusal

CAP_BYTES = 1 << 30


def capped(cli, *arguments):
    """With a gigabyte of memory."""
    command = [AFHTTP, "fetch", *arguments, "--no-daemon", "--render", "none", "--out", cli.folder]
    done = subprocess.run(
        command,
        env=cli.env,
        capture_output=True,
        text=True,
        timeout=60,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES)),
    )
    return Reply(done.returncode, done.stdout, done.stderr)


def test_a_bomb_is_refused_in_little_memory(fresh_cli, server):
    url = server.add("/", gzip.compress(b" " * (1 << 24)) * 128, headers={"Content-Encoding": "gzip"})
    assert capped(fresh_cli, url, "--max-response-bytes", str(200 << 20)).error["code"] == "response_too_large"
    assert not list(fresh_cli.folder.glob("*/*"))


@pytest.mark.parametrize(
    "markup",
    [b"<p>x" * (17 << 20), b"<p>x" * (15 << 20), b"<div><template shadowrootmode=open>x" * 25_000],
    ids=["over the limit", "over the memory", "over the stack"],
)
def test_a_document_that_cannot_be_converted_says_so(fresh_cli, server, markup):
    assert capped(fresh_cli, server.add("/", markup), "--want", "content").error["code"] == "artifact_capture_failed"


def test_deep_nesting_and_a_long_base_lose_no_text(fresh_cli, server):
    for markup in (
        "<div>" * 100_000 + "The end",
        f"<base href=/{'a' * 500_000}/>" + "<a href=x>Link</a>" * 3000 + "The end",
    ):
        assert "The end" in Path(capped(fresh_cli, server.add("/", markup)).result["content_file"]).read_text()


def test_a_heavy_page_does_not_hold_up_the_daemons_other_callers(cli, server):
    small = server.add("/small", PAGE)
    cli("fetch", small)
    heavy = cli.start("fetch", server.add("/", "<ul><li>x" * 110_000), "--render", "none")
    eventually(lambda: server.hits_on("/"))
    answered = 0
    while heavy.poll() is None:
        answered += cli("fetch", small).result["status"] == 200
    assert answered > 3 and cli.finish(heavy).result["status"] == 200


def test_a_full_queue_refuses_at_once(fresh_cli, server):
    release = threading.Event()
    url = server.add("/", lambda visit: release.wait(30) and visit.send(PAGE))
    fresh_cli("fetch", "about:blank")
    socks = [fresh_cli.connect() for _ in range(MAX_RUNS)]
    for sock in socks:
        sock.sendall(
            json.dumps(
                {"command": "fetch", "options": {"url": url, "want": "body", "out": str(fresh_cli.folder)}}
            ).encode()
            + b"\n"
        )
    assert (
        eventually(lambda: (reply := fresh_cli("fetch", "about:blank")).status and reply.error)["code"] == "queue_full"
    )
    release.set()
    for sock in socks:
        with sock, sock.makefile() as lines:
            assert checked(json.loads(lines.readline()))["result"]["status"] == 200


def test_a_sessions_queue_is_bounded_too():
    async def flood():
        async with afhttp.AsyncClient() as client, client.session() as session:
            await session.open("about:blank")
            return await asyncio.gather(*(session.get("url") for _ in range(MAX_QUEUED + 1)), return_exceptions=True)

    assert [getattr(it, "code", None) for it in asyncio.run(flood())] == ["get"] * MAX_QUEUED + ["queue_full"]


def test_a_command_that_would_close_the_browsers_pipe_is_refused(session, show):
    show(PAGE)
    refusal("invalid_argument", session.eval, "1" * (100 << 20))
    assert session.eval("6 * 7").value == 42


@pytest.mark.parametrize(
    "body",
    [
        f"<p style='font-size:{'0' * 26_000}x'>Text",
        "<div role=table><div role=row><div role=cell>x" * 6000,
        "<style>" + "p:not(.a) ~ p{display:none}" * 5000 + "</style>" + "<p>x" * 5000,
        "<script>fetch('/tokens')</script><div id=root></div>",
    ],
    ids=["zeros", "nested grids", "many rules", "tokens"],
)
def test_no_page_keeps_the_daemon_from_its_other_callers(cli, server, body):
    server.add("/tokens", "eyJ" * 60_000, content_type="text/plain")
    cli("fetch", plain := server.add("/plain", PAGE))
    heavy, slowest = cli.start("fetch", server.add("/", body), "--timeout-ms", "3000"), 0
    while heavy.poll() is None:
        began = time.monotonic()
        assert cli("fetch", plain).result["status"] == 200
        slowest = max(slowest, time.monotonic() - began)
    cli.finish(heavy)
    assert slowest < 2
