import contextlib
import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pychrome
import pytest
import requests
import websocket
from playwright.sync_api import sync_playwright

from tests.harness import PAGE, checked, closed_port_url, eventually, is_gone, load, refusal
from tests.hosting import TOKEN, Host

APP = "<title>App</title><main id=app></main><script>setTimeout(() => app.textContent = 'Drawn by a script, and long enough.', 30)</script>"
FILE = {"content_type": "application/zip", "headers": {"Content-Disposition": "attachment; filename=data.zip"}}
PUPPETEER = Path(sys.prefix, "node_modules/puppeteer-core")


def whoami(server):
    server.add("/in", PAGE, headers={"Set-Cookie": "who=ann; HttpOnly"})
    return server.add(
        "/who", lambda visit: visit.send(f"<p>The cookies of this visitor are [{visit.headers['Cookie']}].")
    )


@contextlib.contextmanager
def during_a_fetch(host, client, server):
    arrived, release = threading.Event(), threading.Event()
    server.add(
        "/slow", lambda visit: (arrived.set(), release.wait(25), visit.send("The slow answer, which is long enough."))
    )
    url = server.add(
        "/waits", "<main id=app></main><script>fetch('/slow').then(r => r.text()).then(t => app.append(t))</script>"
    )
    with ThreadPoolExecutor() as pool:
        fetching = pool.submit(client.fetch, url, render="always", timeout_ms=60_000, **host.options)
        assert arrived.wait(20)
        yield server.add("/theirs", "<title>Theirs</title><button onclick=\"document.title = 'Clicked'\">Go</button>")
        release.set()
        assert "The slow answer" in fetching.result().content


def test_playwright_drives_it_while_a_fetch_runs(host, client, server):
    with sync_playwright() as playwright, during_a_fetch(host, client, server) as url:
        for endpoint, headers in ((host.url, host.headers), (host.endpoint.replace("//", f"//:{TOKEN}@") + "/cdp", {})):
            browser = playwright.chromium.connect_over_cdp(endpoint, headers=headers)
            for page in (browser.contexts[0].new_page(), browser.new_page()):
                page.goto(url)
                page.click("button")
                assert page.title() == "Clicked"
                page.close()
            browser.close()


@pytest.mark.skipif(not PUPPETEER.exists(), reason="run `make test-tools`")
def test_puppeteer_drives_it_and_cannot_close_it(host, client, server):
    script = """(async ([, library, browserWSEndpoint, url]) => {
      const browser = await require(library).connect({browserWSEndpoint}), page = await browser.newPage();
      await page.goto(url); await page.click('button'); console.log(await page.title());
      await page.close(); await browser.close() })(process.argv)"""
    with during_a_fetch(host, client, server) as url:
        command = ["node", "-e", script, PUPPETEER, host.get("/json/version")["webSocketDebuggerUrl"], url]
        assert subprocess.run(command, capture_output=True, text=True, timeout=20).stdout == "Clicked\n"


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")  # pychrome's own, as it stops.
def test_pychrome_drives_it(host, client, server):
    with during_a_fetch(host, client, server) as url:
        browser = pychrome.Browser(host.url.replace("//", f"//x:{TOKEN}@"))
        (tab := browser.new_tab(url)).start()
        eventually(lambda: tab.Runtime.evaluate(expression="document.title", _timeout=5)["result"]["value"] == "Theirs")
        assert tab.id in [it.id for it in browser.list_tab()] and "Chrome" in browser.version()["Browser"]
        browser.close_tab(tab)


def test_a_fetch_writes_here_and_leaves_no_tab_there(host, cli, server):
    before = cli("tabs", "list", *host.flags).result["targets"]
    result = cli("fetch", server.add("/", APP), *host.flags).result
    assert "Drawn by a script" in Path(result["content_file"]).read_text() and "tab_id" not in result
    assert Path(result["screenshot_file"]).is_relative_to(cli.folder) and "warnings" not in result
    eventually(lambda: cli("tabs", "list", *host.flags).result["targets"] == before)
    assert len(host.get("/recent-requests")["requests"]) in (1, 2, 3)


def test_the_http_path_shares_the_hosts_login_both_ways(host, client, server):
    url = whoami(server)
    client.fetch(server.origin + "/in", render="always", **host.options)
    seen = client.fetch(url, **host.options)
    assert "who=ann" in seen.content and seen.trace.render_decision == "http_only"
    client.fetch(server.add("/out", PAGE, headers={"Set-Cookie": "who=; Max-Age=0"}), **host.options)
    assert "None" in client.fetch(url, render="always", **host.options).content


def test_the_commands_about_a_tab(host, cli, server, tmp_path):
    page = (
        '<title>Form</title><input type=file id=f onchange="files[0].text().then(t => document.title = files[0].name + t)">'
        + PAGE
    )
    with host.connect() as other:
        tab, _ = other.open("about:blank")
    on_tab = ["--tab", tab, *host.flags]
    for _ in range(2):  # The second time it only has a fragment to move to.
        result = cli("fetch", server.add("/", page) + "#top", *on_tab).result
        assert (result["tab_id"], result["status"], result["title"]) == (tab, 200, "Form")
    (tmp_path / "cv é.txt").write_text("hello")
    uploaded = cli("upload", "--selector", "#f", "--file", "cv é.txt", *on_tab, cwd=tmp_path).result
    assert uploaded == {
        "code": "upload",
        "tab_id": tab,
        "selector": "#f",
        "path": str(tmp_path / "cv é.txt"),
        "size_bytes": 5,
    }
    assert list(host.cli.folder.glob("afhttp-browser-*/upload-*/cv é.txt"))
    asked = cli("cdp", "Runtime.evaluate", "--params", "@-", *on_tab, stdin=b'{"expression": "document.title"}').result
    assert asked == {"code": "cdp", "result": {"result": {"type": "string", "value": "cv é.txthello"}}}
    assert cli("cdp", "Page.reload", "--wait-event", "Page.loadEventFired:5s", *on_tab).result["event"]["params"]
    assert cli("cdp", "Page.enable", "--wait-event", "Page.loadEventFired:50", *on_tab).error["code"] == "cdp_timeout"
    assert cli("cdp", "No.such", *on_tab).error["code"] == "cdp_error"
    assert cli("tabs", "close", *on_tab).result == {"code": "tab_closed", "target_id": tab}
    assert cli("fetch", server.origin, *on_tab).error["code"] == "tab_not_found"


def test_a_session_on_the_host_downloads_and_takes_popups(host, client, server):
    url = server.add(
        "/",
        f"<a id=d href={server.add('/data', b'PK bytes', **FILE)}>Data</a> <a id=p target=_blank href={server.add('/p', PAGE)}>More</a>",
    )
    assert (
        client.fetch(server.origin + "/data", render="always", **host.options).download_file.read_bytes() == b"PK bytes"
    )
    before = len(client.tabs(**host.options).targets)
    with client.session(**host.options) as session:
        session.open(url)
        assert session.click("#d").download_file.read_bytes() == b"PK bytes"
        assert session.click("#p").title == "Plain"
    eventually(lambda: len(client.tabs(**host.options).targets) == before)
    assert not list(host.cli.folder.glob("afhttp-browser-*/downloads/*"))


def test_health_and_capabilities(host, client):
    health, able = client.health(**host.options), client.capabilities(**host.options)
    assert (health.status, health.backend["connected"], health.profile["kind"]) == ("ok", True, "ephemeral")
    assert health.tabs_active >= 1 and health.capabilities_url == "/capabilities" and "sandbox" in health.backend
    assert all(it["supported"] for it in able.artifacts.values()) and len(able.artifacts) == 10
    assert able.takeover == {
        "backend_capable": True,
        "supported": True,
        "provider": "screencast",
        "panel_url": "/takeover/panel",
    }
    assert able.features["capture_ws"]["risk"] and "auto" in able.wait_modes and able.limits
    assert requests.get(host.url + "/health").json() == {"status": "ok"}


def test_only_the_hosts_own_port_is_open(host):
    family = [process := psutil.Process(host.process.pid), *process.children(recursive=True)]
    listening = [it.laddr.port for one in family for it in one.net_connections() if it.status == "LISTEN"]
    assert listening == [int(host.url.rpartition(":")[2])]


@pytest.mark.parametrize(
    "route", ["/cdp", "/json", "/json/version", "/capabilities", "/profile", "/recent-requests", "/files/x"]
)
def test_a_missing_or_wrong_token_or_a_foreign_origin_is_refused(host, route):
    secret = host.call("POST", "/takeover/handoff").json()["takeover_url_secret"].rpartition("=")[2]
    for headers in (
        {},
        {"Authorization": "Bearer wrong"},
        {"Authorization": f"Bearer {secret}"},
        {"Authorization": "Basic é"},
    ):
        assert requests.get(f"{host.url}{route}?handoff_secret={secret}", headers=headers).status_code == 401
    assert host.call("GET", route, {"Origin": "http://localhost:1"}).status_code == 403


def test_a_client_says_why_it_cannot_get_in(host, client, cli, server):
    url = server.add("/", PAGE)
    client.fail("unauthorized", url, endpoint_url=host.endpoint, token_secret="wrong")
    client.fail("host_unreachable", url, endpoint_url=closed_port_url())
    client.fail("invalid_endpoint", url, endpoint_url="ftp://127.0.0.1")
    assert cli(
        "health", env={"AFHTTP_ENDPOINT_URL": host.url, "AFHTTP_TOKEN_SECRET": TOKEN, "HTTP_PROXY": closed_port_url()}
    ).result["tabs_active"]
    for flags in (["--cdp", "9222"], ["--browser-bin", "x"], ["--proxy-url", "x"], ["--cookie-jar", "x"]):
        assert cli("fetch", url, *host.flags, *flags).error["code"] == "cli_unregistered_combination"


def test_clients_are_kept_apart_and_a_bad_one_harms_no_other(host, client, server):
    with host.connect() as one, host.connect() as other, host.connect() as large:
        tab, session = one.open("about:blank")
        assert other.send("Runtime.evaluate", session, expression="1")["code"] == -32001
        for nonsense in ("nonsense", "[]", '{"id": "x", "method": 1}'):
            other.socket.send(nonsense)
            assert json.loads(other.socket.recv())["error"]["code"] == -32600
        with pytest.raises((websocket.WebSocketException, OSError, ValueError)):
            large.send("Runtime.evaluate", expression="x" * (65 << 20))
        # From here on it reads nothing, although every new page waits for it.
        other.send("Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=True, flatten=True)
        assert "Drawn by" in client.fetch(server.add("/", APP), **host.options).content
        assert one.send("Runtime.evaluate", session, expression="6*7")["result"]["value"] == 42
        one.send("Target.closeTarget", targetId=tab)


def test_a_client_that_stops_reading_is_cut_off(host):
    with host.connect() as deaf:
        tab, session = deaf.open("about:blank")
        call = {
            "id": 1,
            "sessionId": session,
            "method": "Runtime.evaluate",
            "params": {"expression": "'x'.repeat(1e7)"},
        }
        for _ in range(10):
            deaf.socket.send(json.dumps(call))
        with host.connect() as other:
            eventually(lambda: not other.send("Target.getTargetInfo", targetId=tab)["targetInfo"]["attached"], 30)
            other.send("Target.closeTarget", targetId=tab)


def test_the_tab_of_a_client_that_vanishes_is_closed(host, fresh_cli, server):
    def is_open():
        return any(tab["url"] == url for tab in host.get("/json"))

    url = server.add("/", PAGE)
    fetching = fresh_cli.start("fetch", url, "--wait", "ms:20000", "--no-daemon", *host.flags)
    eventually(is_open)
    fetching.kill()
    fetching.communicate()
    eventually(lambda: not is_open())


def test_files_are_uploads_and_downloads_only(host):
    for name in ("..%2f..%2fetc%2fpasswd", "%2fetc%2fpasswd", "0" * 36):
        assert host.call("GET", f"/files/{name}").status_code == 404
    path = Path(host.call("POST", "/files?name=../../x", data=b"1").json()["path"])
    assert path.parent.name.startswith("upload-") and path.read_bytes() == b"1"


def test_a_crashed_browser_is_degraded_then_back_with_its_login(client, server):
    with Host() as host:
        url = whoami(server)
        client.fetch(server.origin + "/in", **host.options)
        threading.Event().wait(1.3)  # The host copies the cookies every second.
        os.killpg(host.get("/health")["backend"]["pid"], signal.SIGKILL)
        assert eventually(lambda: host.get("/health").get("backend_error"))["code"] == "cdp_unavailable"
        assert "who=ann" in client.fetch(url, render="always", **host.options).content
        assert host.get("/health")["status"] == "ok"


def test_profiles_are_locked_kept_and_switched(fresh_cli, client, server):
    url = whoami(server)
    with Host("--profile", "work", cli=fresh_cli) as host:
        client.fetch(server.origin + "/in", render="always", **host.options)
        client.fetch(server.add("/data", b"PK", **FILE), render="always", **host.options)
        assert fresh_cli("fetch", url, "--profile", "work").error["code"] == "profile_locked"
        assert fresh_cli("host", "--listen", "tcp:127.0.0.1:0", "--profile", "work").error["code"] == "profile_locked"
        with host.connect():
            client.fail("profile_locked", url, profile="home", **host.options)
        eventually(lambda: host.call("GET", "/health").ok)
        assert "None" in client.fetch(url, profile="home", **host.options).content
        assert host.get("/profile")["name"] == "home"
        assert "who=ann" in client.fetch(url, profile="work", render="always", **host.options).content
    assert "who=ann" in Path(fresh_cli("fetch", url, "--profile", "work").result["content_file"]).read_text()
    assert [it["filename"] for it in fresh_cli("profile", "downloads", "work").result["downloads"]] == ["data.zip"]


def test_with_no_token_it_makes_one_that_the_same_users_clients_find(fresh_cli):
    with Host(cli=fresh_cli, token=None) as host:
        file = Path(host.ready["token_file"])
        assert stat.S_IMODE(file.stat().st_mode) == 0o600 and host.call("GET", "/health").status_code == 401
        assert fresh_cli("health", *host.flags).result["status"] == "ok"
        pids = [child.pid for child in psutil.Process(host.process.pid).children(recursive=True)]
    assert not file.exists() and not list(fresh_cli.folder.glob("afhttp-browser-*"))
    eventually(lambda: all(map(is_gone, pids)))


def test_no_auth_is_for_loopback_and_its_own_name(fresh_cli, client, server):
    assert fresh_cli("host", "--listen", "tcp:0.0.0.0:0", "--no-auth").status == 2
    with Host("--no-auth", "--no-health", "--takeover-provider", "off", token=None) as host:
        assert host.call("GET", "/json").ok
        for headers in ({"Host": "rebound.example"}, {"Origin": "null"}, {"Sec-Fetch-Site": "cross-site"}):
            reply = host.call("GET", "/json", headers)
            assert reply.status_code == 403 and checked(reply.json())["error"]["code"] == "forbidden"
        with pytest.raises(websocket.WebSocketBadStatusException):
            host.connect(origin="http://localhost:1")
        assert [
            host.call("GET", route).status_code for route in ("/health", "/recent-requests", "/takeover/panel")
        ] == [404] * 3
        refusal("backend_unsupported", client.panel, **host.options)


def test_a_unix_socket(fresh_cli, server):
    with Host(cli=fresh_cli, token=None, listen="unix:host.socket") as host:
        assert stat.S_IMODE((fresh_cli.folder / "host.socket").stat().st_mode) == 0o600
        assert fresh_cli("fetch", server.add("/", APP), *host.flags).result["title"] == "App"
        assert requests.get(fresh_cli("panel", *host.flags).result["takeover_url_secret"]).ok


def test_a_hosts_proxy_carries_every_page(client, server, proxy):
    proxy.login = "ann:proxy-password"
    with Host(
        "--proxy-url", proxy.origin.replace("//", "//ann:proxy-password@"), "--engine-env", "TZ=Asia/Tokyo"
    ) as host:
        url = server.add(
            "/", PAGE + "<script>document.title = Intl.DateTimeFormat().resolvedOptions().timeZone</script>"
        )
        assert client.fetch(url, **host.options).title == "Asia/Tokyo"
        client.fail("proxy_failed", url, render="none", **host.options)
    assert {hit.headers["Via"] for hit in server.hits} == {"test-proxy"}


def test_what_stops_a_host_from_starting_is_said(fresh_cli, server):
    assert fresh_cli("host", "--listen", f"tcp:127.0.0.1:{server.server_port}").error["code"] == "io_error"
    assert (
        fresh_cli("host", "--listen", "tcp:127.0.0.1:0", "--browser-bin", shutil.which("false")).error["code"]
        == "browser_launch_failed"
    )
    assert fresh_cli("host", "--listen", "tcp:127.0.0.1:0", "--takeover-quality-percent", "140").status == 2


def test_with_no_host_the_commands_are_about_the_sessions_daemon(fresh_cli, server, tmp_path):
    assert fresh_cli("health").result["status"] == "ok" and fresh_cli("tabs", "list").result["targets"] == []
    fresh_cli("open", server.add("/", "<title>One</title><input type=file id=f>"))
    (tab,) = (it["id"] for it in fresh_cli("tabs", "list").result["targets"])
    assert fresh_cli("upload", "--tab", tab, "--selector", "#f", "--file", __file__).result["size_bytes"]
    assert (
        fresh_cli("cdp", "Runtime.evaluate", "--tab", "t1", "--params", '{"expression": "f.files.length"}').result[
            "result"
        ]["result"]["value"]
        == 1
    )
    result = fresh_cli("fetch", server.add("/two", APP), "--tab", tab).result
    assert (result["tab_id"], len(load(result["network_file"])["entries"])) == (tab, 1)
    assert (
        fresh_cli("get", "title").result["value"] == "App" and fresh_cli("capabilities").result["takeover"]["supported"]
    )
    fresh_cli("tabs", "close", "--tab", tab)
    assert fresh_cli("health").result["tabs_active"] == 0


def test_a_session_keeps_to_its_own_tabs(fresh_cli, server):
    with Host() as host:
        for name in "ab":
            fresh_cli("open", server.add(f"/{name}", PAGE), "--session", name, *host.flags)
        fresh_cli("eval", "void open('/popup')", "--session", "b")
        tab = next(it["id"] for it in host.get("/json") if it["url"].endswith("/a"))
        fresh_cli("cdp", "Page.reload", "--tab", tab, *host.flags)
        fresh_cli("tabs", "close", "--tab", tab, *host.flags)
        assert fresh_cli("snapshot", "--session", "a").error["code"] == "no_page"
        os.kill(fresh_cli("session", "--session", "b").result["pid"], signal.SIGKILL)
        eventually(lambda: [it["url"] for it in host.get("/json")] == ["about:blank"])
        assert fresh_cli("fetch", server.origin + "/a", "--profile", "other", *host.flags).result["status"] == 200


def test_a_host_that_hangs_holds_up_neither_other_fetches_nor_close(fresh_cli, server):
    with Host() as host:
        fresh_cli("open", url := server.add("/", PAGE), *host.flags)
        host.process.send_signal(signal.SIGSTOP)
        try:
            assert fresh_cli("fetch", url).result["status"] == 200
            assert fresh_cli("fetch", url, *host.flags, "--timeout-ms", 500).error["code"] == "navigation_timeout"
            assert fresh_cli("close").result["closed"]
        finally:
            host.process.send_signal(signal.SIGCONT)


def test_a_takeover_keeps_the_hosts_profile(client, server):
    with Host() as host:
        result = client.fetch(url := server.add("/", PAGE, status=403), takeover=True, **host.options)
        client.fail("profile_locked", url, profile="other", **host.options)
        client.close_tab(result.tab_id, **host.options)
        client.fetch(url, profile="other", **host.options)
        assert requests.get(result.next_action.takeover_url_secret).status_code == 401
