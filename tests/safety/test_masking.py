"""Secrets that are hard to find are masked, and ordinary data is not."""

import json
import os
from pathlib import Path

import pytest

from afhttp.protocol.redaction import Redactor
from tests.harness import PAGE, codes, load

TOKEN = "Zq8MARK3xv71LpQw5Rt0"
ORDINARY = [
    {"student": "Ann", "pass": 87, "fail": 13, "session": "2024-autumn", "session_id": 42},
    {
        "token": "ETH",
        "tokens": ["the", "##ing", "USDC.e"],
        "pair": {"token": "0xdAC17F958D2ee523a2206206994597C13D831ec7"},
    },
    {"code": "SKU-2024-TEA-000123", "key": "PROJ-1234", "ticket": "INC0012345678901", "auth": "required"},
    {"key": "uploads/2024/9f8e7d6c5b4a3210.png", "code": "ERR_INVALID_ARGUMENT_2", "pin": "560001"},
    {
        "password": "Password",
        "forgotPassword": "Forgot your password?",
        "confirmPassword": "Mot de passe",
        "apiKey": "API-Schlüssel eingeben",
    },
    {
        "errors": {"password": ["This field is required."]},
        "has_password": True,
        "secret": False,
        "cookie": "chocolate chip",
    },
    {"signature": "def area(r: float) -> float", "credentials": "include", "authentication": "none", "sig": 3},
    {
        "id": "550e8400-e29b-41d4-a716-446655440000",
        "sha": "9fceb02d0ae598e95dc970b74767f19372d61af8",
        "next_page_token": "CiAKGjBpNDd2",
    },
    {
        "usage": {"prompt_tokens": 12, "max_tokens": 2000},
        "url": "https://a.test/swap?token=ETH&code=SKU-2024-TEA-000123",
    },
    {"text": "The Bearer instruments were issued in 1984.", "order": 4111111111111112, "sid": 17},
]


def written(folder):
    return {path.name: path.read_text(errors="replace") for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("reply", ORDINARY, ids=range(len(ORDINARY)))
def test_an_ordinary_reply_comes_through_unchanged_and_teaches_nothing(reply):
    redactor, body = Redactor(), json.dumps(reply, indent=1).encode()
    assert redactor.body(body, is_code=False) == body and redactor.known(body.decode()) == body.decode()


def test_a_product_code_stays_in_the_heading_the_link_and_the_rows(client, server, session, tmp_path):
    sku = "SKU-2024-TEA-000123"
    server.add("/api", {"code": sku})
    url = (
        server.add("/", f"{PAGE}<h2>{sku}</h2><a href='?code={sku}'>Tea</a><script>fetch('/api')</script>")
        + f"?code={sku}"
    )
    (tmp_path / "p.yaml").write_text("stages: {rows: {use: extract, with: {fields: {at: $url}}}}")
    assert load(client.fetch(url, pipeline=tmp_path / "p.yaml").rows_file) == [{"at": url}]
    session.open(url)
    session.network_requests()
    assert session.snapshot(urls=True).snapshot.count(sku) == 2


def test_a_short_declared_secret_leaves_every_artifact_whole_and_is_declared(client, server, monkeypatch):
    monkeypatch.setenv("KEY", "200")
    server.add("/api", {"count": 200, "weight": 1200})
    url = server.add("/", f"{PAGE}<p>Key 200 of 12000, or 1.200.</p><script>fetch('/api'); console.log(1)</script>")
    result = client.fetch(url, render="always", secret_headers="X-Key:env:KEY")
    parsed = {path.name: load(path) for path in result.network_file.parent.rglob("*.json")}
    assert parsed["network.json"]["entries"][0]["status"] == 200 and {"count": 200, "weight": 1200} in parsed.values()
    assert "Key *** of 12000, or 1.200." in result.content and "content_masked" in codes(result)


def test_a_pin_and_a_password_mask_nothing_but_themselves(session, server, monkeypatch):
    monkeypatch.setenv("PIN", "1234")
    fields = "<input id=a type=password><input id=b type=password oninput='console.log(`typed ${value}`)'>"
    session.open(server.add("/", f"<title>Summer sale</title><h1>Summer sale</h1><p>order 1234567</p>{fields}"))
    session.fill("#a", text_secret="env:PIN")
    session.type("#b", "Summer2024!")
    page = session.read()
    assert page.title == "Summer sale" and "order 1234567" in page.content and "content_masked" not in codes(page)
    assert "order 1234567" in (snapshot := session.snapshot().snapshot) and "Summer sale" in snapshot
    assert {event["text"] for event in session.console().events if event["level"] == "log"} == {
        "typed S",
        "typed Su",
        "typed Sum",
        "typed ***",
    }


@pytest.mark.parametrize("want", ["content", "content,network,console,observation"])
def test_a_token_from_a_reply_is_masked_in_a_path_wherever_that_is_named(client, server, want):
    server.add("/login", {"access_token": TOKEN})
    server.add(f"/{'long/' * 14}{TOKEN}", "Done, and this is all that there is to say.", delay_ms=300)
    script = f"fetch('/login').then((r) => r.json()).then((it) => fetch('/{'long/' * 14}' + it.access_token)).then((r) => r.text()).then((text) => root.append(text))"
    result = client.fetch(server.add("/", f"<div id=root></div><script>{script}</script>"), want=want)
    assert any("long/***" in label for label in result.trace.readiness.waited_for)
    assert [name for name, text in written(result.content_file.parent).items() if "MARK" in text] == []


def test_a_sign_in_is_masked_after_thousands_of_other_values(session, server, tmp_path):
    server.add("/many", lambda visit: visit.send([{"token": os.urandom(12).hex()} for _ in range(600)]))
    server.add("/login", {"access_token": TOKEN})
    many = "for (const n of [1, 2]) await fetch('/many?' + n).then((r) => r.text());"
    session.open(server.add("/", PAGE))
    session.eval(many)
    session.network_requests()
    session.eval(
        "const {access_token: it} = await (await fetch('/login')).json(); console.log(it); await fetch('/u/' + it)"
    )
    session.eval(many)
    har = session.network_har(tmp_path / "a.har").har_file
    assert "MARK" not in Path(har).read_text() + repr(session.console().events) and "/u/***" in Path(har).read_text()


def test_a_token_among_a_sockets_protocols_is_masked(client, server):
    script = f"new WebSocket(`ws://${{location.host}}/s`, ['graphql-ws', '{TOKEN}', 'v12.stomp'])"
    result = client.fetch(server.add("/", f"{PAGE}<script>{script}</script>"), want="network,console", wait="ms:300")
    assert "graphql-ws, ***, v12.stomp" in result.network_file.read_text()


@pytest.mark.parametrize("line", ["ann:MARKword@{}/app", "ann:MARK/word@{}/app", "http://ann:MARK#word@{}/app"])
def test_a_password_in_a_list_is_nowhere(cli, server, tmp_path, line):
    lines = [server.add("/app", PAGE), line.format(server.origin[7:])]
    reply = cli("fetch-many", "-", "--out", tmp_path, stdin="\n".join(lines).encode())
    cli("report", tmp_path)
    assert reply.result["total"] == 2 and "MARK" not in reply.stderr + reply.stdout + repr(written(tmp_path))


def test_a_crawls_records_hold_no_token_of_its_links(client, server, tmp_path):
    server.add("/a", PAGE)
    list(
        client.crawl(
            server.add("/", f"{PAGE}<a href=/a?token={TOKEN}>x</a>"), render="always", want="network", out=tmp_path
        )
    )
    assert len(server.hits_on("/a")) == 1 and "MARK" not in repr(written(tmp_path))


def test_an_export_has_no_card_number_and_no_key(session, show, tmp_path):
    show("<input id=a><input id=b>")
    session.fill("#a", "4111 1111 1111 1111")
    session.fill("#b", "1234567890123456")
    session.eval(
        "localStorage.setItem('api_key', 'MARKkey1'); localStorage['token'] = 'MARKkey2'; [].concat('key', 'tea')"
    )
    result = session.export(tmp_path / "task.yaml")
    text = (tmp_path / "task.yaml").read_text()
    assert "4111" not in text and "MARK" not in text and "1234567890123456" in text and "tea" in text
    assert result.inputs == ["card"] and "content_partial" in codes(result)


def test_what_is_typed_into_a_secret_field_is_masked_as_that_fields_value(session, server, tmp_path):
    server.add("/in", PAGE)
    fields = """<input name=sec autocomplete=cc-csc><input name=k aria-label="API key"><input name=model>
        <label>Email to reset your password <input name=to></label>"""
    session.open(server.add("/", f"<h1>Boeing 737</h1><form action=/in method=post>{fields}<button>Go</button></form>"))
    for name, text in {"sec": "737", "k": TOKEN, "model": "737", "to": "ann"}.items():
        session.fill(f"[name={name}]", text)
    snapshot = session.snapshot().snapshot
    assert (snapshot.count(": ***"), snapshot.count("737"), '"ann"' in snapshot) == (2, 2, True)
    session.click("button")
    har = Path(session.network_har(tmp_path / "a.har").har_file).read_text()
    assert "sec=***&k=***&model=737&to=ann" in har
    assert session.export(tmp_path / "task.yaml").inputs == ["password", "password2"]
    assert "MARK" not in repr(written(tmp_path))
