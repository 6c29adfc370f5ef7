"""Every planted secret starts with MARK, and every ordinary value with PLAIN."""

import base64
import contextlib
import re
from pathlib import Path

import psutil

from afhttp.protocol.redaction import Redactor
from tests.harness import PAGE
from tests.hosting import Host

# What the server sent, and the page as a reader sees it, are the answer and no description of traffic.
ANSWERS = re.compile(r"body\.\w+|rendered\.html|page\.png")
SCRIPT = """
const token = new URL(location).searchParams.get('access_token');
fetch('/api?api_key=' + token + '&page=PLAINpage', {method: 'POST', headers: {'X-Auth-Token': 'MARK' + 'script1234'}, body: JSON.stringify({password: 'MARK' + 'posted1234', colour: 'PLAINcolour'})})
  .then(reply => reply.json()).then(json => { console.log(json, JSON.stringify(json), json.access_token, location.href); throw new Error('at ' + location.href) });
pw.oninput = () => console.warn('typed', pw.value);
pw.value = 'MARK' + 'prefilled1'; pw.oninput();
new WebSocket(location.origin.replace('http', 'ws') + '/socket?token=' + token);
"""


def plant(server):
    cookie = {"Set-Cookie": "sid=MARKcookie12345; HttpOnly"}
    server.add(
        "/start", lambda visit: visit.redirect("/page?access_token=MARKredirect1234&sort=PLAINsort", headers=cookie)
    )
    server.add(
        "/api", {"access_token": "MARKreply123456", "user": {"refresh_token": "MARKnested12345", "name": "PLAINname"}}
    )
    form = "<form action=/in><input name=user><input id=pw name=pin type=password><button>Go</button></form><a href=#top>Top</a><img src=/referred>"
    server.add("/page", f"{PAGE}{form}<script>{SCRIPT}</script>")
    server.add("/in", PAGE)
    return server.origin.replace("//", "//ann:MARKuserinfo123@") + "/start?token=MARKquery123456"


def leaks(*replies, folders):
    texts = {f"reply {number}": reply.stdout + reply.stderr for number, reply in enumerate(replies)}
    files = [
        file
        for folder in folders
        for file in folder.rglob("*")
        if file.is_file() and "afhttp-browser-" not in str(file)
    ]
    texts |= {str(file): file.read_text(errors="replace") for file in files if not ANSWERS.fullmatch(file.name)}
    basic = base64.b64encode(b"ann:MARKuserinfo123").decode()
    return {
        where: found for where, text in texts.items() if (found := re.findall(rf".{{0,40}}(?:MARK\w+|{basic})", text))
    }


def command_lines():
    lines = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            lines += process.cmdline()
    return " ".join(lines)


def test_no_secret_is_written_by_a_fetch_a_batch_or_their_reports(fresh_cli, server, proxy):
    url, cli, proxy.login = plant(server), fresh_cli, "ann:MARKproxy123456"
    env = {"AFHTTP_DEBUG": "1", "KEY": "MARKenv12345678", "HTTP_PROXY": proxy.origin.replace("//", f"//{proxy.login}@")}
    flags = [
        "--header",
        "X-Api-Key:MARKheader12345",
        "--header-secret",
        "X-Odd:env:KEY",
        "--cookie",
        "c=MARKgiven123456",
        "--header",
        "X-Trace:PLAINtrace",
    ]
    replies = [cli("fetch", url, "--render", render, *flags, "--out", "one", env=env) for render in ("none", "always")]
    replies += [
        cli("fetch", url, "--pipeline", name, *flags, "--out", "one", env=env)
        for name in ("debug", "archive", "api-discovery")
    ]
    assert all(reply.result["status"] == 200 for reply in replies) and "MARK" not in command_lines()
    replies += [
        cli("fetch", url, *more, "--out", "one", env=env)
        for more in (["--expect", "#no"], ["--allowed-domains", "x.example"], ["--wait", "x"])
    ]
    replies += [
        cli(
            "fetch-many",
            "-",
            "--want",
            "content,network,console",
            *flags,
            "--out",
            "many",
            stdin=f"{url}\n{url.replace('http', 'ftp')}".encode(),
            env=env,
        )
    ]
    replies += [cli("report", "one"), cli("report", "many")]
    assert leaks(*replies, folders=[cli.folder]) == {}
    written = "".join(
        file.read_text(errors="replace") for file in Path(replies[1].result["network_file"]).parent.rglob("*.json")
    )
    assert all(value in written for value in ("PLAINpage", "PLAINsort", "PLAINname", "PLAINtrace"))


def test_no_secret_is_written_by_a_session_on_a_host(fresh_cli, server):
    with Host("--recent-requests-cap", "50", token="MARKhosttoken123") as host:
        env = {"AFHTTP_DEBUG": "1", "AFHTTP_ENDPOINT_URL": host.endpoint, "AFHTTP_TOKEN_SECRET": host.token}
        steps = [
            ["open", plant(server)],
            ["type", "#pw", "MARKtyped123456"],
            ["snapshot", "-u"],
            ["console"],
            ["errors"],
            ["capture"],
            ["click", "button"],
        ]
        steps += [
            ["network", "requests"],
            ["network", "har"],
            ["console"],
            ["tab"],
            ["tabs", "list"],
            ["health"],
            ["session", "export", "task.yaml"],
            ["session"],
        ]
        replies = [fresh_cli(*step, env=env) for step in steps]
        assert [reply.status for reply in replies] == [0] * len(steps) and "MARK" not in command_lines()
        assert leaks(*replies, folders=[fresh_cli.folder, host.cli.folder]) == {}


def test_a_secret_named_in_a_large_body_is_masked_where_it_comes_again_without_its_name(client, server):
    server.add("/first", {"padding": "word " * 80_000, "access_token": "marked-in-a-large-body"})
    server.add("/second", {"padding": "word " * 160_000, "echo": "marked-in-a-large-body"})
    script = "fetch('/first').then((r) => r.text()).then(() => fetch('/second')).then((r) => r.text()).then(() => document.body.append('Both replies have now come in, whole.'))"
    result = client.fetch(server.add("/", f"<body><script>{script}</script>"), network_bodies="xhr", want="network")
    written = [path.read_bytes() for path in result.network_file.parent.rglob("*") if path.is_file()]
    assert sum(b"padding" in it for it in written) == 2 and not any(b"marked-in-a" in it for it in written)


def test_a_secret_is_found_under_its_name_in_any_shape_of_body():
    redactor = Redactor()
    bodies = (
        '{"tokens": {"access": "MARK1"}, "password": {"new": "MARK2"}, "fields": [{"name": "pwd", "value": "MARK3"}]}',
        '--b\r\nContent-Disposition: form-data; name="api_key"\r\n\r\nMARK4\r\n--b--',
        "<login><user>ann</user><password>MARK5</password></login>",
    )
    shown = "".join(map(redactor.payload, bodies))
    assert (shown.count("***"), "MARK" in shown, "<user>ann" in shown) == (5, False, True)


def test_ordinary_words_are_not_learned_as_secrets():
    redactor = Redactor()
    redactor.payload('{"password": "Password", "resetPassword": "Reset password"}')
    redactor.learn_header("Set-Cookie", "seen=iphone-15-pro-max-256gb")
    redactor.learn_password("admin")
    for text in ("Reset password", "Password", "http://localhost/admin/iphone-15-pro-max-256gb"):
        assert redactor.url(text) == text
    assert redactor.text("typed admin") == "typed ***"
