import contextlib
import json
import os
import shutil
import signal
import stat
import subprocess
import threading
import time

import psutil
import pytest

from afhttp.cli.entry import NEVER_START
from afhttp.cli.registry import all_commands
from afhttp.engine.catalogue import installed
from afhttp.planner.job import plan
from afhttp.protocol.declared import BROWSER_ARTIFACTS
from afhttp.protocol.options import FetchOptions
from tests.harness import AFHTTP, PAGE, browser_folders, checked, eventually, is_gone
from tests.site.server import Visit


@pytest.fixture
def url(server):
    return server.add("/", PAGE)


def ask(sock, *messages):
    sock.sendall(b"".join(json.dumps(message).encode() + b"\n" for message in messages))
    with sock.makefile() as lines:
        return [checked(json.loads(lines.readline())) for _ in messages]


def test_the_daemon_starts_by_itself_privately_and_with_no_browser(fresh_cli, url):
    assert fresh_cli("fetch", url).result["status"] == 200
    session = fresh_cli("session").result
    assert session["pid"] == int((fresh_cli.sockets / "default.pid").read_text())
    assert psutil.Process(session["pid"]).children() == []
    assert [stat.S_IMODE(path.stat().st_mode) for path in (fresh_cli.sockets, fresh_cli.sockets / "default.sock")] == [
        0o700,
        0o600,
    ]


def test_browsers_are_pooled_by_their_launch_options(fresh_cli, url):
    counts = []
    for flags in ([], ["--viewport", "500x500"], ["--browser-arg=--lang=de"], []):
        assert fresh_cli("fetch", url, "--render", "always", *flags).result["status"] == 200
        counts.append(len(fresh_cli("session").result["browser_pids"]))
    assert counts == [1, 1, 2, 2]


@pytest.mark.parametrize("ending", ["close", signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_shutdown_leaves_nothing(fresh_cli, url, ending):
    fresh_cli("fetch", url, "--render", "always")
    daemon = psutil.Process(fresh_cli("session").result["pid"])
    pids = [daemon.pid, *(child.pid for child in daemon.children(recursive=True))]
    fresh_cli("close") if ending == "close" else daemon.send_signal(ending)
    eventually(lambda: all(map(is_gone, pids)))
    assert {path.suffix for path in fresh_cli.sockets.iterdir()} <= {".log", ".lock"}
    assert not browser_folders(daemon.pid) and not fresh_cli("close").result["closed"]


def test_after_a_kill_the_caller_is_told_and_the_next_call_cleans_up(fresh_cli, server, url):
    fresh_cli("fetch", url, "--render", "always")
    session = fresh_cli("session").result
    server.add("/kill", lambda _: os.kill(session["pid"], signal.SIGKILL))
    assert fresh_cli("fetch", server.origin + "/kill").error["code"] == "daemon_unavailable"
    eventually(lambda: is_gone(session["browser_pids"][0]) and not psutil.pid_exists(session["pid"]))
    (fresh_cli.sockets / "default.pid").write_text(str(os.getpid()))
    assert fresh_cli("fetch", url, "--render", "always").result["status"] == 200
    assert (browser_folders(session["pid"]), len(browser_folders(fresh_cli("session").result["pid"]))) == ([], 1)


def test_five_clients_at_once_get_one_daemon_even_on_a_very_long_path(fresh_cli, url):
    env = {"AFHTTP_SOCKET_DIR": str(fresh_cli.folder / ("deep" * 40))}
    clients = [fresh_cli.start("fetch", url, env=env) for _ in range(5)]
    assert [fresh_cli.finish(client).result["status"] for client in clients] == [200] * 5

    def daemons():
        processes = psutil.process_iter(["environ", "pid"])
        return [p.pid for p in processes if (p.info["environ"] or {}).items() >= env.items()]

    eventually(lambda: daemons() == [fresh_cli("session", env=env).result["pid"]])


def test_an_idle_daemon_exits(fresh_cli, server):
    fresh_cli("fetch", server.add("/", PAGE, delay_ms=900), env={"AFHTTP_IDLE_TIMEOUT_MS": "600"}).result["status"]
    eventually(lambda: not (fresh_cli.sockets / "default.pid").exists())


def test_close_lets_a_running_fetch_finish(fresh_cli, server):
    closed = threading.Event()
    slow = fresh_cli.start("fetch", server.add("/", lambda visit: closed.wait(20) and visit.send(PAGE)))
    eventually(lambda: server.hits)
    assert fresh_cli("close").result["closed"]
    closed.set()
    assert fresh_cli.finish(slow).result["status"] == 200


def test_an_interrupted_client_takes_its_work_with_it(cli, server):
    left = threading.Event()
    client = cli.start("fetch", server.add("/", lambda visit: (Visit.hang(visit), left.set())))
    eventually(lambda: server.hits)
    client.send_signal(signal.SIGINT)
    reply = cli.finish(client)
    assert (reply.status, reply.stderr) == (130, "") and left.wait(5)


def test_no_daemon_leaves_none_and_an_unusable_socket_folder_needs_none(fresh_cli, url):
    assert fresh_cli("fetch", url, "--no-daemon", "--render", "always").result["status"] == 200
    assert fresh_cli("fetch", url, env={"AFHTTP_DAEMON": "0"}).result["status"] == 200
    assert [path.name for path in fresh_cli.folder.iterdir()] == [f"afhttp-out-{os.getuid()}"]
    nowhere = {"AFHTTP_SOCKET_DIR": "/dev/null/sockets"}
    assert fresh_cli("fetch", url, env=nowhere).result["status"] == 200
    assert fresh_cli("fetch", url, env=nowhere | {"AFHTTP_DAEMON": "1"}).error["code"] == "daemon_unavailable"


def test_any_program_can_speak_to_the_socket(cli, url):
    cli("fetch", url)
    with cli.connect() as sock:
        fetched, unknown, session = ask(
            sock, {"command": "fetch", "options": {"url": url}}, {"command": "x"}, {"command": "session"}
        )
    assert (fetched["result"]["status"], unknown["error"]["code"], session["result"]["running"]) == (
        200,
        "invalid_argument",
        True,
    )


def test_http_and_garbage_are_refused(cli, url):
    cli("fetch", url)
    with cli.connect() as sock:
        sock.sendall(b'POST / HTTP/1.1\r\nHost: x\r\n\r\n{"command": "close"}\n')
        assert sock.recv(100) == b""
    with cli.connect() as sock:
        sock.sendall(b"{nonsense\n")
        assert checked(json.loads(sock.recv(1000)))["error"]["code"] == "invalid_argument"
    assert cli("session").result["running"]


def test_a_client_that_does_not_read_loses_nothing_and_holds_up_nobody(cli, url):
    cli("fetch", url)
    with cli.connect() as sock:
        writer = threading.Thread(target=sock.sendall, args=(b'{"command": "session"}\n' * 5000,))
        writer.start()
        assert cli("fetch", url).result["status"] == 200
        with sock.makefile() as lines:
            assert all(json.loads(lines.readline())["result"]["running"] for _ in range(5000))
        writer.join()


def test_a_session_starts_no_daemon_where_daemons_are_forbidden(fresh_cli, url):
    assert fresh_cli("fetch", url, "--session", "x", env={"AFHTTP_DAEMON": "0"}).error["code"] == "daemon_unavailable"
    assert fresh_cli("fetch", url, "--no-daemon", env={"AFHTTP_SESSION": "x"}).status == 2
    assert not fresh_cli.sockets.exists()


def test_a_first_fetch_uses_the_browser_that_started_while_the_engine_loaded(fresh_cli, url):
    assert fresh_cli("fetch", url, "--want", "screenshot", "--browser-arg=--lang=de").result["status"] == 200
    assert len(fresh_cli("session").result["browser_pids"]) == 1


def test_the_daemon_outlives_a_first_caller_that_leaves_as_it_starts(fresh_cli, url):
    first = fresh_cli.start("fetch", url)
    eventually((fresh_cli.sockets / "default.lock").exists)
    first.kill()
    fresh_cli.finish(first)
    eventually(lambda: fresh_cli("session").result["running"])


def test_the_guesses_made_before_the_engine_loads_agree_with_it():
    assert {
        name.split()[0] for name, it in all_commands().items() if it.runs in ("locally", "in_daemon")
    } == NEVER_START
    names = filter(None, (stage.artifact for stage in installed().stages.values() if stage.name.startswith("capture_")))
    jobs = {name: plan(FetchOptions(url="a.test", want=name), None, installed()) for name in names}
    assert {name for name, job in jobs.items() if job.needs_browser} == BROWSER_ARTIFACTS


def test_the_working_folder_is_the_callers_even_for_tmpdir_and_even_if_it_is_gone(cli, url, tmp_path):
    assert (
        cli("fetch", url, env={"TMPDIR": "temp"}, cwd=tmp_path).result["content_file"].startswith(f"{tmp_path}/temp/")
    )
    command = ["sh", "-c", 'mkdir gone && cd gone && rmdir ../gone && exec "$0" fetch "$1"', AFHTTP, url]
    done = subprocess.run(command, cwd=tmp_path, env=cli.env, capture_output=True)
    assert checked(json.loads(done.stderr))["error"]["code"] == "io_error"


def test_later_callers_do_not_need_the_first_ones_temporary_folder(fresh_cli, server, url):
    (own := fresh_cli.folder / "first").mkdir()
    assert fresh_cli("fetch", url, "--render", "always", env={"TMPDIR": str(own)}).result["status"] == 200
    shutil.rmtree(own)
    assert fresh_cli("fetch", url, "--render", "always").result["status"] == 200
    assert fresh_cli("fetch", url, "--render", "always", "--browser-arg=--lang=de").result["status"] == 200


def test_a_crowd_on_a_cold_start_starts_one_daemon(fresh_cli, url):
    clients, daemons = [fresh_cli.start("fetch", url) for _ in range(20)], set()
    while any(client.poll() is None for client in clients):
        for child in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                daemons |= {child.pid} if "afhttp.cli.daemon_main" in child.cmdline() else set()
        time.sleep(0.02)
    assert [fresh_cli.finish(client).result["status"] for client in clients] == [200] * 20
    assert daemons == {fresh_cli("session").result["pid"]}
