import json
import os
import sys
from pathlib import Path

import psutil
import pytest
import requests

from afhttp.browser.launch.discovery import find_browser
from tests.harness import PAGE, closed_port_url, eventually, is_gone, load, refusal
from tests.hosting import Host, debuggable_browser

APP = "<title>App</title><main id=app></main><script>setTimeout(() => fetch('/api').then(r => r.text()).then(t => app.append(t)), 80)</script>"
ANSWER = "The answer from the API, which is long enough."
PROVIDERS = {
    "browserbase": (
        "BROWSERBASE",
        "/v1/sessions",
        "X-BB-API-Key",
        "id",
        "connectUrl",
        ("POST", {"status": "REQUEST_RELEASE"}),
    ),
    "browseruse": (
        "BROWSER_USE",
        "/api/v2/browsers",
        "X-Browser-Use-API-Key",
        "id",
        "cdpUrl",
        ("PATCH", {"action": "stop"}),
    ),
    "kernel": ("KERNEL", "/browsers", "Authorization", "session_id", "cdp_ws_url", ("DELETE", None)),
}
KEY = "provider-key-8d1e55"


@pytest.fixture
def app(server):
    server.add("/api", ANSWER)
    return server.add("/", APP)


@pytest.fixture(scope="module")
def running():
    with debuggable_browser() as browser:
        yield browser


def program(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


@pytest.mark.parametrize(
    ("platform", "family", "place"),
    [
        ("linux", "auto", "bin/brave-browser"),
        ("linux", "fingerprint-chromium", "bin/fingerprint-chromium"),
        ("darwin", "chrome", "Applications/Google Chrome.app/Contents/MacOS/Google Chrome"),
        ("darwin", "auto", "Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge"),
        ("win32", "auto", "x86/Microsoft/Edge/Application/msedge.exe"),
        ("win32", "brave", "local/BraveSoftware/Brave-Browser/Application/brave.exe"),
    ],
)
def test_discovery(tmp_path, platform, family, place):
    folders = {"PATH": "bin", "HOME": "", "XDG_CACHE_HOME": "", "LOCALAPPDATA": "local", "PROGRAMFILES(X86)": "x86"}
    env = {name: str(tmp_path / folder) for name, folder in folders.items()}
    refusal("render_unavailable", find_browser, env, family=family, platform=platform)
    assert program(tmp_path / place) == find_browser(env, family=family, platform=platform)


def test_a_running_browser_is_used_and_left_as_it_was(running, fresh_cli, server, app):
    process, port, socket_url = running
    theirs = requests.put(
        f"http://127.0.0.1:{port}/json/new?{server.add('/theirs', '<title>Theirs</title><button onclick=this.remove()>Go</button>', headers={'Set-Cookie': 'who=ann'})}"
    ).json()
    eventually(lambda: server.hits)

    def tabs():
        return sorted(it["id"] for it in requests.get(f"http://127.0.0.1:{port}/json").json())

    before = tabs()
    for flags in (["--cdp", port], ["--cdp", socket_url], ["--endpoint-url", f"http://127.0.0.1:{port}"]):
        result = fresh_cli(
            "fetch",
            app,
            *flags,
            "--no-daemon",
            env={"DEBUG": "1", "ALL_PROXY": closed_port_url(), "NO_PROXY": server.origin[7:]},
        ).result
        assert ANSWER in Path(result["content_file"]).read_text()
    assert {hit.headers["Cookie"] for hit in server.hits_on("/")} == {"who=ann"}
    assert 'button "Go"' in fresh_cli("snapshot", "--cdp", port).result["snapshot"]
    assert fresh_cli("click", "button").status == 0 and fresh_cli("get", "count", "button").result["value"] == 0
    fresh_cli("tab", "new", app)
    fresh_cli("close")
    eventually(lambda: tabs() == before)
    assert process.poll() is None and theirs["id"] in before
    assert fresh_cli("fetch", app, "--cdp", closed_port_url(), "--no-daemon").error["code"] == "host_unreachable"


class Vendor:
    """Follows a vendor's API, and hands out a real browser."""

    def __init__(self, name, server, socket_url, delay_ms=0):
        prefix, path, header, id_field, url_field, self.release = PROVIDERS[name]
        self.server, self.path = server, path
        self.env = {f"{prefix}_API_KEY": KEY, f"{prefix}_BASE_URL": server.origin}

        def create(visit):
            allowed = (
                visit.headers[header] == (f"Bearer {KEY}" if name == "kernel" else KEY) and visit.command == "POST"
            )
            answer = (
                {id_field: "b1", url_field: f"{socket_url}?apiKey={KEY}"}
                if allowed
                else {"error": visit.headers[header]}
            )
            visit.send(answer, 201 if allowed else 401, delay_ms=delay_ms)

        server.add(path, create)
        server.add(f"{path}/b1", lambda visit: visit.send({}, 200 if server.hits_on(f"{path}/b1")[1:] else 503))

    def released(self):
        """The first try at it is refused."""
        return [(hit.method, json.loads(hit.body or "null")) for hit in self.server.hits_on(f"{self.path}/b1")] == [
            self.release
        ] * 2


@pytest.mark.parametrize("name", PROVIDERS)
def test_a_cloud_browser_is_rented_and_released(name, running, cli, other_server, app):
    vendor = Vendor(name, other_server, running[2].replace("?", ""))
    result = cli("fetch", app, "--provider", name, env=vendor.env).result
    assert ANSWER in Path(result["content_file"]).read_text()
    eventually(vendor.released)
    wrong = cli(
        "fetch",
        app,
        "--render",
        "always",
        env=vendor.env | {next(iter(vendor.env)): "wrong-key-1234", "AFHTTP_PROVIDER": name},
    )
    assert wrong.error["code"] == "provider_failed" and "wrong-key" not in wrong.stderr


@pytest.mark.parametrize("ending", ["deadline", "unreachable", "killed", "closed"])
def test_it_is_released_however_the_call_ends(ending, running, fresh_cli, server, other_server):
    address = closed_port_url().replace("http", "ws") if ending == "unreachable" else running[2]
    vendor, url = (
        Vendor("kernel", other_server, address, 1500 * (ending == "deadline")),
        server.add("/", "<input type=file id=f>"),
    )
    flags = ["--timeout-ms", "1000"] * (ending == "deadline")
    reply = fresh_cli("open", url, "--provider", "kernel", *flags, env=vendor.env)
    assert bool(reply.status) == (ending in ("deadline", "unreachable")) and KEY not in reply.stderr
    if ending == "killed":
        daemon = psutil.Process(fresh_cli("session").result["pid"])
        assert KEY not in str([child.cmdline() for child in daemon.children()])
        daemon.kill()
    elif ending == "closed":
        fresh_cli("upload", "#f", __file__)
        assert fresh_cli("eval", "f.files[0].text()").result["value"] == Path(__file__).read_text()
        fresh_cli("close")
    eventually(vendor.released)


def test_lightpanda_reads_pages_and_says_what_it_cannot(client, server, app):
    result = client.fetch(app, browser="lightpanda")
    assert ANSWER in result.content and ANSWER in result.rendered_html_file.read_text()
    assert {(it.artifact, it.code) for it in result.warnings} == {
        ("screenshot", "backend_unsupported"),
        ("observation", "backend_unsupported"),
    }
    assert [it["status"] for it in load(result.network_file)["entries"]] == [200, 200]
    (panda,) = (it for it in psutil.Process().children(recursive=True) if it.name() == "lightpanda")
    assert panda.environ()["LIGHTPANDA_DISABLE_TELEMETRY"] == "true"
    assert not [it for it in panda.net_connections() if it.status == "LISTEN"]
    client.fail("backend_unsupported", app, browser="lightpanda", allowed_domains="127.0.0.1", render="always")
    client.fail("target_unreachable", closed_port_url(), browser="lightpanda", render="always")
    assert all(ANSWER in it.result.content for it in client.fetch_many([app] * 4, browser="lightpanda"))


def test_lightpanda_keeps_to_the_proxy_and_the_headers_origin(client, server, other_server, proxy):
    proxy.login = "ann:proxy-password"
    url = server.add("/", lambda visit: visit.redirect(other_server.add("/", PAGE)))
    login = proxy.origin.replace("//", "//ann:proxy-password@")
    assert (
        client.fetch(url, browser="lightpanda", render="always", headers={"X-Key": "1"}, proxy_url=login).title
        == "Plain"
    )
    assert [(hit.headers["Via"], hit.headers["X-Key"]) for hit in server.hits + other_server.hits] == [
        ("test-proxy", "1"),
        ("test-proxy", None),
    ]


def test_a_lightpanda_host(client, app):
    with Host("--browser", "lightpanda") as host:
        able = client.capabilities(**host.options)
        assert (able.backend["family"], able.artifacts["screenshot"]["supported"]) == ("lightpanda", False)
        assert able.takeover == {"backend_capable": False, "supported": False}
        for _ in range(2):
            assert ANSWER in client.fetch(app, **host.options).content
        assert client.health(**host.options).status == "ok"
        family = psutil.Process(host.process.pid).children(recursive=True)
        host.process.kill()
        host.process.communicate()
    eventually(lambda: all(is_gone(process.pid) for process in family))


def test_camoufox_is_driven_through_foxbridge(running, fresh_cli, tmp_path, app):
    """The stand-in takes foxbridge's flags, and leads its socket to a real Chromium."""
    camoufox = program(tmp_path / "camoufox")
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert (
        fresh_cli("fetch", app, "--browser", "camoufox", "--no-daemon", env=env).error["code"] == "render_unavailable"
    )
    stand_in = Path(__file__).parents[1] / "site/foxbridge.py"
    program(
        tmp_path / "foxbridge", f'echo "$@" > {tmp_path}/flags; exec {sys.executable} -P {stand_in} {running[2]} "$@"'
    )
    result = fresh_cli("fetch", app, "--browser", "camoufox", "--no-daemon", env=env).result
    assert ANSWER in Path(result["content_file"]).read_text() and "screenshot_file" in result
    assert (tmp_path / "flags").read_text().split()[::6] == ["--binary", "--headless"] and camoufox in (
        tmp_path / "flags"
    ).read_text()
