"""A session in its daemon: its launch options, its loss, and its transports."""

import json
import os
import signal
import socket
import threading

import psutil
import pytest

from afhttp.ipc import addresses, handshake
from tests.harness import PAGE, checked, eventually, is_gone, load


@pytest.fixture
def url(server):
    return server.add("/", PAGE + "<input>")


def test_launch_options_stick_and_a_conflict_costs_no_page(fresh_cli, url):
    fresh_cli("--user-agent", "Mine", "open", url)
    fresh_cli("fill", "input", "- typed")
    assert fresh_cli("snapshot", "--user-agent", "Other").error["code"] == "option_conflict"
    assert fresh_cli("snapshot", "--profile", "late").error["code"] == "option_conflict"
    script = "[navigator.userAgent, document.querySelector('input').value]"
    assert fresh_cli("eval", script, env={"HTTP_PROXY": "127.0.0.1:1"}).result["value"] == ["Mine", "- typed"]
    assert fresh_cli("tab", "new", url, env={"HTTP_PROXY": "127.0.0.1:1"}).result["status"] == 200


@pytest.mark.parametrize("cause", ["idle", "daemon killed", "browser killed"])
def test_a_lost_page_is_stated(fresh_cli, url, cause):
    fresh_cli("open", url, env={"AFHTTP_IDLE_TIMEOUT_MS": "1000"} if cause == "idle" else {})
    session = fresh_cli("session").result
    victim = session["browser_pids"][0] if cause == "browser killed" else session["pid"]
    if cause != "idle":
        (os.killpg if cause == "browser killed" else os.kill)(victim, signal.SIGKILL)
    eventually(lambda: is_gone(victim) and is_gone(session["browser_pids"][0]))
    for _ in range(2):
        error = fresh_cli("snapshot").error
        assert error["code"] == "session_lost" and url in error["message"]
    assert [warning["code"] for warning in fresh_cli("open", url).result["warnings"]] == ["session_lost"]
    fresh_cli("close")
    assert fresh_cli("snapshot").error["code"] == "no_page"


def test_close_and_session_never_queue(fresh_cli, url, server):
    fresh_cli("open", url)
    stuck = fresh_cli.start("eval", "fetch('/started'); await new Promise(() => {})")
    eventually(lambda: server.hits_on("/started"))
    assert fresh_cli("session").result["tabs"] == 1 and fresh_cli("close").result["closed"]
    assert fresh_cli.finish(stuck).error["code"] == "session_lost"


def test_a_newer_client_replaces_an_idle_daemon_but_not_one_with_tabs(fresh_cli, url):
    def as_newer(*argv):
        with fresh_cli.connect() as sock:
            sock.sendall(json.dumps({"argv": argv, "version": "99.0", "build": "1"}).encode() + b"\n")
            return json.loads(sock.makefile().readline())

    fresh_cli("open", url)
    pid = fresh_cli("session").result["pid"]
    assert "99.0" in checked(json.loads(as_newer("snapshot")["stderr"]))["error"]["message"]
    fresh_cli("tab", "close")
    assert as_newer("snapshot") == {"local": True}
    eventually(lambda: is_gone(pid))


def test_batch(cli, url):
    flags = ("--session", "batch")
    assert (
        cli("batch", *flags, stdin=f"\ufeffopen {url}\r\n\r\n# then\r\nget title\r\n".encode()).result["results"][1][
            "value"
        ]
        == "Plain"
    )
    for bail, count in (((), 2), (("--bail",), 1)):
        error = cli("batch", *bail, "click @e99", "get url", *flags).error
        assert (error["code"], len(error["results"]), error["results"][0]["error"]["code"]) == (
            "batch_failed",
            count,
            "ref_unknown",
        )
    assert cli("batch", "fill input typed", "clack", *flags).status == 2
    assert cli("get", "value", "input", *flags).result["value"] == ""


def test_session_commands_over_the_socket(cli, url):
    cli("open", url, "--session", "wire")
    with cli.connect("wire") as sock:
        sock.sendall(b'{"command": "get", "options": {"what": "title", "timeout_ms": 5000}}\n')
        assert json.loads(sock.makefile().readline())["result"]["value"] == "Plain"


def test_the_port_transport_needs_proof_from_both_ends(fresh_cli, url):
    assert fresh_cli("open", url, "--session", "win", env={"AFHTTP_TRANSPORT": "tcp"}).result["status"] == 200
    file, pid = fresh_cli.sockets / "win.port", fresh_cli("session", "--session", "win").result["pid"]
    address = load(file)
    assert file.stat().st_mode & 0o077 == 0 and not (fresh_cli.sockets / "win.sock").exists()
    assert [it.laddr for it in psutil.Process(pid).net_connections() if it.status == "LISTEN"] == [
        ("127.0.0.1", address["port"])
    ]
    for lines in (b'{"command": "close"}\n', b'{"challenge": "x"}\n{"proof": "guess"}\n{"command": "close"}\n'):
        with socket.create_connection(("127.0.0.1", address["port"])) as stranger:
            stranger.sendall(lines)
            heard = stranger.makefile().read()
        assert "result" not in heard and address["secret"] not in heard
    assert fresh_cli("get", "title", "--session", "win").result["value"] == "Plain"

    heard = []
    with socket.create_server(("127.0.0.1", 0)) as impostor:

        def answer():
            with impostor.accept()[0] as client:
                client.sendall(json.dumps({"proof": handshake.proof("wrong", "daemon", ""), "challenge": "x"}).encode())
                heard.append(client.makefile().read())

        listener = threading.Thread(target=answer)
        listener.start()
        (fresh_cli.sockets / "fake.port").write_text(json.dumps({"port": impostor.getsockname()[1], "secret": "real"}))
        impostor.settimeout(10)
        assert addresses.connect(str(fresh_cli.sockets), "fake") is None
        listener.join()
    assert list(json.loads(heard[0])) == ["challenge"]


def test_a_browser_that_dies_during_a_command_is_a_lost_session(fresh_cli, url, server):
    fresh_cli("open", url)
    browser = fresh_cli("session").result["browser_pids"][0]
    waiting = fresh_cli.start("eval", "fetch('/begun').then(() => new Promise(() => {}))")
    eventually(lambda: any("/begun" in hit.path for hit in server.hits))
    os.killpg(browser, signal.SIGKILL)
    error = fresh_cli.finish(waiting).error
    assert error["code"] == "session_lost" and url in error["message"]
