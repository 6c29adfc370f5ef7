"""The person is a second real browser, which only has the takeover URL."""

import asyncio
import contextlib
import http.client
import io
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import psutil
import pytest
import requests
from PIL import Image, ImageChops
from playwright.sync_api import sync_playwright

from tests.harness import PAGE, Reply, checked, eventually, is_gone
from tests.hosting import TOKEN, Host, browser_binary, needs_display

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)
LOGIN = """<title>Sign in</title><h1>Please sign in to see your statement</h1><style>input, button { width: 300px; height: 60px; border: 0 }</style>
<form method=post action=/login><p><input name=user style=background:red><p><input name=password type=password style=background:lime><p><button style=background:blue>Go</button></form>"""


@pytest.fixture
def statement(server):
    def login(visit):
        right = parse_qs(visit.body.decode()) == {"user": ["Ann"], "password": ["s3cret!"]}
        visit.redirect("/statement", 303, {"Set-Cookie": "sid=ann; HttpOnly"}) if right else visit.send(LOGIN)

    server.add("/login", login)
    page = "<title>Statement</title><p>Your balance is 1,234 pounds, as of this morning."
    return server.add(
        "/statement",
        lambda visit: visit.send(page) if "sid=ann" in visit.headers.get("Cookie", "") else visit.redirect("/login"),
    )


@pytest.fixture
def person():
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=browser_binary()) as browser:
        yield browser.new_page(
            viewport={"width": 1100, "height": 760}, permissions=["clipboard-read", "clipboard-write"]
        )


def sees(person, colour):
    """The middle of what has that colour, once it has stopped moving."""

    def look():
        picture = Image.open(io.BytesIO(person.screenshot())).convert("RGB")
        box = (
            ImageChops.difference(picture, Image.new("RGB", picture.size, colour))
            .convert("L")
            .point(lambda it: 255 * (it < 4))
            .getbbox()
        )
        return box and box[2] - box[0] > 30 and ((box[0] + box[2]) / 2, (box[1] + box[3]) / 2)

    return eventually(lambda: (first := look()) and not person.wait_for_timeout(200) and first == look() and first, 30)


def paste(cli, command):
    env = cli.env | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-c", command], env=env, cwd="/", capture_output=True, text=True, timeout=60)
    return Reply(done.returncode, done.stdout, done.stderr).result


@pytest.mark.parametrize("provider", [None, "screencast", pytest.param("tigervnc", marks=needs_display)])
def test_a_person_signs_in_and_the_recommended_command_gets_the_page(provider, fresh_cli, server, statement, person):
    with Host("--takeover-provider", provider) if provider else contextlib.nullcontext() as host:
        reply = fresh_cli(
            "fetch", statement + "?a='$(x)'", "--takeover", "--want", "content", *(host.flags if host else ())
        )
        action = reply.result["next_action"]
        assert (action["kind"], action["takeover_url_ttl_s"], action["takeover_url_scope"]) == (
            "human_takeover",
            900,
            "takeover",
        )
        assert TOKEN not in reply.stdout and reply.result["tab_id"] in action["recommended_command"]
        person.goto(action["takeover_url_secret"])
        person.mouse.click(*sees(person, RED))
        person.keyboard.type("Anx", delay=20)
        person.keyboard.press("Backspace")
        person.keyboard.type("n")
        person.mouse.click(*sees(person, GREEN))
        person.evaluate("navigator.clipboard.writeText('s3cret!')")
        person.keyboard.press("Control+v")
        person.mouse.click(*sees(person, BLUE))
        eventually(lambda: len(server.hits_on("/statement")) == 2)
        result = paste(fresh_cli, action["recommended_command"])
        assert "1,234 pounds" in Path(result["content_file"]).read_text() and "next_action" not in result
    if not provider:
        fresh_cli("close")
        again = fresh_cli("fetch", statement, "--takeover").result
        assert again["title"] == "Statement" and not again.keys() & {"next_action", "tab_id"}
        assert [it["name"] for it in fresh_cli("profile", "list").result["profiles"]] == ["127.0.0.1"]


def test_the_panel_has_wheel_composition_popups_dialogs_and_the_address(fresh_cli, server, person):
    popup = server.add(
        "/popup",
        "<title>&lt;b>Popup</title><body style=background:lime onclick=\"opener.answer = prompt('Code?'); window.close()\"><p style=height:99vh>",
    )
    fresh_cli(
        "open",
        server.add(
            "/",
            f"<input id=f style=background:red;width:300px;height:60px><p style=height:900px></p><a href={popup} rel=opener target=_blank style=display:block;background:blue;height:99px></a>",
        ),
    )
    person.goto(fresh_cli("panel").result["takeover_url_secret"])
    person.mouse.click(*sees(person, RED))
    assert person.inner_text("#address") == server.origin + "/"
    input_method = person.context.new_cdp_session(person)
    input_method.send("Input.imeSetComposition", {"text": "にほ", "selectionStart": 2, "selectionEnd": 2})
    input_method.send("Input.insertText", {"text": "日本"})
    person.keyboard.insert_text("é")
    person.mouse.wheel(0, 2000)
    person.mouse.click(*sees(person, BLUE))
    person.mouse.click(*sees(person, GREEN))
    eventually(lambda: person.inner_text("[aria-current]") == "<b>Popup")
    person.fill("#answer", "42")
    person.keyboard.press("Enter")
    sees(person, BLUE)
    assert fresh_cli("eval", "[f.value, answer]").result["value"] == ["日本é", "42"]


def test_a_person_answers_an_http_password_challenge(fresh_cli, server, person):
    def guarded(visit):
        if visit.headers["Authorization"] == "Basic YW5uOnB3":
            visit.send(PAGE)
        else:
            visit.send("<body style=background:red>No entry", 401, headers={"WWW-Authenticate": "Basic realm=x"})

    action = fresh_cli("fetch", server.add("/", guarded), "--takeover").result["next_action"]
    person.goto(action["takeover_url_secret"])
    person.fill("#answer", "wrong")
    person.keyboard.press("Enter")
    eventually(lambda: person.is_visible("#answer") and not person.input_value("#answer"))
    person.fill("#answer", "ann")
    person.fill("#password", "pw")
    person.keyboard.press("Enter")
    person.wait_for_selector("text=Plain")
    assert paste(fresh_cli, action["recommended_command"])["status"] == 200


@pytest.mark.parametrize(
    ("page", "status", "needed"),
    [
        (PAGE, 403, True),
        ("<title>Just a moment</title><form id=challenge-form></form>", 200, True),
        (PAGE + "<iframe srcdoc='<input type=password>'></iframe>", 200, True),
        (PAGE + "<input type=password hidden>", 200, False),
        (PAGE, 404, False),
    ],
)
def test_when_a_person_is_needed(host, client, server, page, status, needed):
    result = client.fetch(server.add("/", page, status=status), takeover=True, want="content", **host.options)
    assert (bool(result.next_action), bool(result.tab_id)) == (needed, needed)


def test_the_recommended_command_carries_the_flags_and_no_secret(host, fresh_cli, server):
    url = server.add("/", PAGE, status=403) + "?token=in-the-query-1"
    flags = [
        "--header",
        "X-Api-Key:in-a-header-2",
        "--cookie",
        "c=3",
        "--wait",
        "ms:1",
        "--out",
        "my out",
        "--no-daemon",
    ]
    reply = fresh_cli("fetch", url, "--takeover", *flags, *host.flags)
    assert not any(secret in reply.stdout for secret in ("in-the-query-1", "in-a-header-2", "c=3", TOKEN))
    result = paste(fresh_cli, reply.result["next_action"]["recommended_command"])
    hit = server.hits_on("/")[-1]
    assert (hit.path, hit.headers["X-Api-Key"], hit.headers["Cookie"]) == (
        "/?token=in-the-query-1",
        "in-a-header-2",
        "c=3",
    )
    assert (result["trace"]["wait_mode"], Path(result["content_file"]).parents[1].name) == ("ms", "my out")


def test_a_handoff_opens_the_panel_and_its_own_files_only(host):
    for body in ({"ttl_s": 59}, {"ttl_s": 3601}, [], {"other": 1}):
        assert host.call("POST", "/takeover/handoff", json=body).status_code == 400
    url = host.call("POST", "/takeover/handoff", json={"ttl_s": 60}).json()["takeover_url_secret"]
    secret = url.rpartition("=")[2]
    assert requests.get(url).ok and requests.get(url + "x").status_code == 401
    assert "expired" in requests.get(url + "x", headers={"Accept": "text/html"}).text
    assert requests.post(f"{host.url}/takeover/handoff?handoff_secret={secret}").status_code == 401
    statuses = []
    for path in ("panel.css", "../desk.py", "%2e%2e/desk.py", "..%2fdesk.py", "%2fetc%2fpasswd", "/etc/passwd", "a%00"):
        with contextlib.closing(http.client.HTTPConnection(urlsplit(url).netloc)) as raw:
            raw.request("GET", f"/takeover/{secret}/{path}")
            statuses.append(raw.getresponse().status)
    assert statuses == [200] + [404] * 6
    with host.connect(f"/takeover/{secret}/socket", header={}) as panel, pytest.raises(ValueError):
        panel.socket.send(json.dumps({"kind": "Runtime.evaluate"}))
        while json.loads(panel.socket.recv()):  # Until it is closed.
            pass


def test_an_open_panel_is_cut_off_when_its_secret_expires(client, session, show, person, fresh_cli):
    show("<body style=background:red>Hello")
    core = client._client.core
    context = next(reversed(core.sessions.values())).tabs.identity.context
    # The shortest life that a caller can ask for is a minute, so this asks the engine itself.
    url = asyncio.run_coroutine_threadsafe(
        core.handover.mint(context, None, ttl_s=6), client._loops[os.getpid()].loop
    ).result()["takeover_url_secret"]
    waiting = fresh_cli.start("ui", "takeover", "--takeover-no-window", "--takeover-url-secret", url)
    person.goto(url)
    sees(person, RED)
    person.wait_for_selector("text=This link has expired")
    assert requests.get(url).status_code == 401 and not person.query_selector("canvas")
    assert fresh_cli.finish(waiting).result["outcome"] == "expired"


def test_a_daemon_does_not_idle_out_during_a_takeover(fresh_cli, statement):
    url = fresh_cli("fetch", statement, "--takeover", env={"AFHTTP_IDLE_TIMEOUT_MS": "200"}).result["next_action"][
        "takeover_url_secret"
    ]
    time.sleep(1)
    assert requests.get(url).ok and requests.get(url, headers={"Host": "rebound.example"}).status_code == 403


def test_ui_takeover_is_listed_until_it_is_stopped(host, fresh_cli):
    waiting = fresh_cli.start("ui", "takeover", "--takeover-no-window", *host.flags)
    progress = checked(json.loads(line := waiting.stderr.readline()))["progress"]
    assert (progress["panel_url"], progress["delivery"], progress["takeover_url_ttl_s"]) == (
        f"{host.url}/takeover/panel",
        "listed",
        900,
    )
    (listed,) = fresh_cli("session", "list").result["panels"]
    assert listed["session_id"] == progress["session_id"] and b"handoff_secret" not in line
    assert requests.get(Path(listed["takeover_url_file"]).read_text()).ok
    waiting.send_signal(signal.SIGINT)
    assert (
        fresh_cli.finish(waiting).result["outcome"] == "stopped" and "panels" not in fresh_cli("session", "list").result
    )
    stale = fresh_cli("ui", "takeover", "--takeover-url-secret", f"{host.url}/takeover/panel?handoff_secret=old")
    assert stale.error["code"] == "unauthorized"


@needs_display
def test_a_real_display_is_private_shows_a_window_and_dies_with_its_host(host, fresh_cli):
    with Host("--takeover-provider", "tigervnc") as shown:
        family = psutil.Process(shown.process.pid).children(recursive=True)
        assert not [it for process in family for it in process.net_connections() if it.status == "LISTEN"]
        own = next(process.environ() for process in family if process.name() == "openbox")
        url = fresh_cli("panel", *host.flags).result["takeover_url_secret"]
        without_cookie = fresh_cli("ui", "takeover", "--takeover-url-secret", url, env={"DISPLAY": own["DISPLAY"]})
        assert without_cookie.error["code"] == "browser_launch_failed"
        env = {"URL": url} | {name: own[name] for name in ("DISPLAY", "XAUTHORITY")}
        waiting = fresh_cli.start("ui", "takeover", "--takeover-url-secret", "env:URL", env=env)
        assert json.loads(waiting.stderr.readline())["progress"]["delivery"] == "window"
        (window,) = psutil.Process(waiting.pid).children()
        assert "handoff_secret" not in str(window.cmdline())
        window.terminate()
        assert fresh_cli.finish(waiting).result["outcome"] == "closed"
        shown.process.kill()
        shown.process.communicate()
        eventually(lambda: all(is_gone(process.pid) for process in family))


@needs_display
def test_kasmvnc_is_started_and_proxied_as_its_manual_says(tmp_path):
    """Against a stand-in: tests/site/kasmvnc.py."""
    for name in ("Xkasmvnc", "kasmvncpasswd"):
        (tmp_path / name).write_text(
            f'#!/bin/sh\nexec {sys.executable} -P {Path(__file__).parents[1]}/site/kasmvnc.py {name} "$@"\n'
        )
        (tmp_path / name).chmod(0o755)
    (tmp_path / "vnc.html").write_text("Kasm's client")
    env = {"AFHTTP_KASMVNC_BIN": str(tmp_path / "Xkasmvnc"), "AFHTTP_KASMVNC_WEB_ROOT": str(tmp_path)}
    with Host("--takeover-provider", "kasmvnc", env=env) as host:
        page = requests.get(host.call("POST", "/takeover/handoff").json()["takeover_url_secret"])
        assert page.text == "Kasm's client"
        with host.connect(
            f"/{parse_qs(urlsplit(page.url).query)['path'][0]}", header={}, subprotocols=["binary"]
        ) as viewer:
            viewer.socket.send_binary(b"\xffping")
            assert viewer.socket.recv() == b"gnip\xff"
