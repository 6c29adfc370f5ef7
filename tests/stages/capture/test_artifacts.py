import json
import stat
from pathlib import Path

import pytest
from PIL import Image

from afhttp.protocol.artifacts import ConsoleArtifact, NetworkArtifact, ObservationArtifact
from tests.harness import PAGE, codes, load
from tests.site.server import Visit

RED, GREEN, BLUE = (255, 0, 0), (0, 128, 0), (0, 0, 255)


def files_of(result):
    return {name.removesuffix("_file") for name, value in result if name.endswith("_file") and value}


def test_what_each_path_writes_by_default_and_only_for_its_owner(client, server):
    url, http = server.add("/", PAGE), {"body", "text", "content", "content_json", "network"}
    plain, rendered = client.fetch(url), client.fetch(url, render="always")
    assert (files_of(plain), plain.warnings, plain.trace.render_decision) == (http, [], "http_only")
    assert (files_of(rendered), rendered.warnings) == (
        http | {"rendered_html", "screenshot", "console", "observation"},
        [],
    )
    assert "navigate" not in [stage.name for stage in plain.trace.stages]
    folder = rendered.body_file.parent
    assert folder.name == rendered.request_id and rendered.tab_id is None
    assert {stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())} == {0o700, 0o600}


def test_only_what_is_wanted_is_written_and_what_cannot_be_is_explained(client, server):
    url = server.add("/", PAGE)
    result = client.fetch(url, want="screenshot")
    assert sorted(path.name for path in result.screenshot_file.parent.iterdir()) == [".result.json", "page.png"]
    result = client.fetch(url, want="text,screenshot", render="none")
    assert (files_of(result), [(w.artifact, w.code) for w in result.warnings]) == (
        {"text"},
        [("screenshot", "backend_unsupported")],
    )


@pytest.mark.parametrize(("encoding", "copies"), [("sjis", 1), ("utf-16", 1), ("utf-8-sig", 100_000)])
def test_the_body_keeps_its_bytes(client, server, render, encoding, copies):
    body = f"<meta charset=sjis><!--{'日本語' * copies}-->\r\n".encode(encoding)
    result = client.fetch(server.add("/", body, content_type="text/html"), render=render, want="body")
    assert result.body_file.read_bytes() == body


@pytest.mark.parametrize(
    ("disposition", "name"),
    [
        ("attachment; filename=a/b.bin", "a_b.bin"),
        ("attachment; filename*=UTF-8''%C3%A9.bin", "é.bin"),
        ("inline", "data.bin"),
    ],
)
def test_a_download_is_the_same_on_both_paths(client, server, render, disposition, name):
    body = bytes(range(256)) * 3000
    url = server.add(
        "/data.bin", body, content_type="application/octet-stream", headers={"Content-Disposition": disposition}
    )
    result = client.fetch(url, render=render)
    assert result.download_file.read_bytes() == result.body_file.read_bytes() == body
    assert result.download_file == result.body_file.parent / "downloads" / name
    assert (result.download_filename, result.download_bytes, result.download_url) == (name, len(body), url)
    assert (result.status, result.download_state, result.trace.capture_reason, result.warnings) == (
        200,
        "completed",
        "download",
        [],
    )


def test_a_page_that_starts_a_download_gives_both(client, server):
    server.add("/file", "data", headers={"Content-Disposition": "attachment; filename=f.txt"})
    result = client.fetch(server.add("/", PAGE + "<script>setTimeout(() => location = '/file', 50)</script>"))
    assert "Plain page" in result.content and result.download_file.read_text() == "data"


def test_rendered_html_console_and_storage(client, server):
    script = """document.body.append('Add' + 'ed'); host.attachShadow({mode: 'closed'}).append('Sha' + 'dow');
        console.warn('%s of %c%d', 'one', 'color: red', 2, {a: [1], b: 'x'}); localStorage.a = '1'; sessionStorage.b = '2';
        indexedDB.open('books'); null.x"""
    url = server.add("/", f"{PAGE}<div id=host></div><script>{script}</script>")
    result = client.fetch(url, want="rendered_html,console,storage")
    assert all(word in result.rendered_html_file.read_text() for word in ("Added", "Shadow"))
    logged, thrown = ConsoleArtifact.model_validate(load(result.console_file)).events
    assert (logged.level, logged.text, logged.source_url, logged.line_number) == (
        "warn",
        'one of 2 {a: Array(1), b: "x"}',
        url,
        2,
    )
    assert thrown.level == "error" and "TypeError" in thrown.text
    stored = {"local_storage": {"a": "1"}, "session_storage": {"b": "2"}, "indexed_db_names": ["books"]}
    assert load(result.storage_file) == {"schema_version": 1, "page_url": url, **stored}


def test_the_network_log_follows_redirects(client, server, render):
    last = server.add("/last", PAGE, headers={"Set-Cookie": "a=b"})
    log = NetworkArtifact.model_validate(
        load(client.fetch(server.add("/", lambda v: v.redirect(last)), render=render).network_file)
    )
    first, second = log.entries
    assert (first.status, second.status, second.redirect_from_request_id) == (302, 200, first.request_id)
    assert (log.main_request_id, second.mime_type, second.response_headers["set-cookie"]) == (
        second.request_id,
        "text/html",
        "***",
    )
    assert (log.summary.finished_total, log.summary.incomplete_total, log.summary.redacted) == (2, 0, True)


def _api_page(server):
    server.add("/graphql", {"data": "x" * 100, "access_token": "planted-value-1"})
    server.add("/longpoll", Visit.hang)
    server.add("/broken", Visit.drop)
    body = json.dumps(json.dumps({"query": "query Books { id }"}))
    script = f"fetch('/graphql?api_key=planted-value-2', {{method: 'POST', body: {body}}}); fetch('/longpoll'); fetch('/broken')"
    return server.add("/", f"{PAGE}<script src={server.add('/a.js', script, content_type='text/javascript')}></script>")


def test_the_network_log_explains_an_api(client, server):
    result = client.fetch(_api_page(server), want="network", render="always")
    log = load(result.network_file)
    entries = {entry["request_url"].removeprefix(server.origin): entry for entry in log["entries"]}
    api = entries["/graphql?api_key=***"]
    assert load(api["body_file"]) == {"data": "x" * 100, "access_token": "***"}
    assert load(api["request_body_file"]) == {"query": "query Books { id }"}
    assert api["hints"] == {"json": True, "graphql_operation_type": "query", "graphql_operation_name": "Books"}
    assert (api["request_post_data_size_bytes"], api["initiator"]["type"]) == (31, "script")
    assert (entries["/longpoll"]["state"], entries["/broken"]["state"]) == ("pending", "failed")
    assert (log["summary"]["pending_by_resource_type"], log["summary"]["captured_body_files"]) == ({"Fetch": 1}, 1)


def test_network_body_options(client, server):
    url = _api_page(server)
    assert (
        load(client.fetch(url, render="always", network_bodies="off").network_file)["summary"]["captured_body_files"]
        == 0
    )
    result = client.fetch(url, render="always", want="content", network_bodies="all", network_body_max_bytes=50)
    kept = [Path(entry["body_file"]) for entry in load(result.network_file)["entries"] if "body_file" in entry]
    assert (len(kept), max(path.stat().st_size for path in kept)) == (3, 50)
    assert "network_body_truncated" in codes(result)
    result = client.fetch(url, render="always", no_network_redact=True)
    assert "planted-value-2" in result.network_file.read_text() and result.trace.sensitive_capture


def test_socket_frames_and_server_events_are_kept_on_request(client, server):
    def echo(visit):
        visit.accept_websocket()
        visit.send_frame(visit.receive_frame().upper())
        visit.hang()

    def events(visit):
        visit.start_stream("text/event-stream")
        visit.chunk("event: tick\nid: 7\ndata: one\n\n")
        visit.hang()

    server.add("/events", events)
    script = f"s = new WebSocket('{server.add('/ws', echo).replace('http', 'ws')}'); s.onopen = () => s.send('hi'); new EventSource('/events')"
    result = client.fetch(server.add("/", f"{PAGE}<script>{script}</script>"), capture_ws=True, capture_sse=True)
    entries = {entry["resource_type"]: entry for entry in load(result.network_file)["entries"]}
    with open(entries["WebSocket"]["websocket_frames_file"]) as frames:
        assert [(f["direction"], f["data"]) for f in map(json.loads, frames)] == [("sent", "hi"), ("received", "HI")]
    assert (
        load(entries["EventSource"]["sse_events_file"]).items() >= {"event": "tick", "id": "7", "data": "one"}.items()
    )
    assert result.trace.sensitive_capture == ["capture_ws", "capture_sse"]


FORM = """<title>Form</title><h1>Sign in</h1><form action=/in id=f><label>Name <input name=user value=ann autofocus></label>
<input type=password aria-label=Password value=hunter22><select name=s aria-label=Size><option>S<option>L</select>
<label><input type=checkbox checked> Stay</label></form><button form=f disabled>Go</button><a href='/x?token=a1b2c3'>Help</a>
<div style='cursor:pointer'><b>Card</b></div><button hidden>Unseen</button><div id=host></div>
<iframe src='{}/inner' style='position:absolute;left:300px;top:400px;border:0'></iframe>
<script>host.attachShadow({{mode: 'closed'}}).innerHTML = '<p><button>Deep</button></p>'</script>"""


@pytest.mark.parametrize("args", [(), ("--site-per-process",)])
def test_the_observation_reaches_every_control(client, server, args):
    server.add("/inner", "<body style=margin:0><button id=pay>Pay</button>")
    result = client.fetch(server.add("/", FORM.format(server.cross_site)), want="observation", browser_args=args)
    seen = ObservationArtifact.model_validate(load(result.observation_file))
    nodes = {node.name or node.text or node.role: node for node in seen.nodes}
    assert [(name, node.role, node.actions) for name, node in nodes.items()] == [
        ("Sign in", "heading", []),
        ("form", "form", []),
        ("Name", "textbox", ["click", "fill", "focus"]),
        ("Password", "textbox", ["click", "fill", "focus"]),
        ("Size", "combobox", ["select", "focus"]),
        ("Stay", "checkbox", ["click", "check", "focus"]),
        ("Go", "button", []),
        ("Help", "link", ["click", "focus"]),
        ("Card", "generic", ["click"]),
        ("Deep", "button", ["click", "focus"]),
        ("iframe", "iframe", []),
        ("Pay", "button", ["click", "focus"]),
    ]
    assert "hunter22" not in result.observation_file.read_text() and nodes["Password"].value_redacted
    assert (nodes["Stay"].checked, nodes["Go"].enabled, nodes["Size"].options) == (True, False, ["S", "L"])
    assert (nodes["Help"].href, seen.focused_ref) == (server.origin + "/x?token=***", nodes["Name"].ref)
    hints = [nodes[name].selector_hint for name in ("Name", "Deep", "Pay")]
    assert hints == ['input[name="user"]', "#host >> shadow >> :host > p > button", "#pay"]
    assert nodes["iframe"].frame_ref == nodes["Pay"].frame_id == seen.frames[1]["frame_id"]
    assert nodes["Pay"].bbox["x"] == 300 and 400 <= nodes["Pay"].bbox["y"] < 410
    fields = [nodes[name].ref for name in ("Name", "Password", "Size", "Stay", "Go")]
    assert seen.forms == [{"ref": nodes["form"].ref, "action": server.origin + "/in", "field_refs": fields}]


def test_an_observation_that_is_empty_or_capped_says_so(client, server):
    assert "observation_empty" in codes(client.fetch(server.add("/a", "<p>Only words"), want="observation"))
    result = client.fetch(server.add("/b", "<a href=/>x</a> " * 10_050), want="observation")
    assert (load(result.observation_file)["truncated"]["reason"], codes(result)) == ("node_limit", {"content_partial"})


def _shot(client, server, markup, **options):
    result = client.fetch(
        server.add("/", f"<!doctype html><body style=margin:0>{markup}"), want="screenshot", **options
    )
    picture = Image.open(result.screenshot_file).convert("RGB")
    assert picture.size == (result.screenshot_width_px, result.screenshot_height_px)
    column = picture.crop((picture.width - 1, 0, picture.width, picture.height))
    return (
        picture.size,
        {color: count for count, color in column.getcolors(1 << 16)},
        codes(result) - {"artifact_empty"},
    )


def band(height, color, style=""):
    return f"<div style='height:{height};background:{color};{style}'></div>"


def test_a_tall_page_has_each_part_once_at_its_true_size(client, server):
    markup = band("50px", "red", "position:sticky;top:0") + band("100vh", "green") + band("30000px", "blue")
    assert _shot(client, server, markup, viewport="400x600") == (
        (400, 30650),
        {RED: 50, GREEN: 600, BLUE: 30000},
        set(),
    )


def test_a_panel_that_does_the_scrolling_is_unrolled(client, server):
    panel = f"<div style='flex:1;overflow:auto'>{band('3000px', 'blue')}{band('100px', 'green')}</div>"
    markup = f"<div style='height:100vh;display:flex;flex-direction:column'>{band('50px', 'red')}{panel}</div>"
    assert _shot(client, server, markup) == ((1280, 3150), {RED: 50, BLUE: 3000, GREEN: 100}, set())


def test_what_a_screenshot_cannot_show_is_declared(client, server):
    fixed = f"<div style='height:600px;overflow:auto'>{band('3000px', 'blue')}</div>"
    assert _shot(client, server, fixed)[::2] == ((1280, 720), {"screenshot_clipped"})
    assert _shot(client, server, band("90000px", "red"), viewport="100x100")[::2] == (
        (100, 50000),
        {"screenshot_clipped"},
    )


def test_a_screenshot_shows_lazy_pictures_and_the_end_of_a_fade(client, server):
    server.add(
        "/p.svg",
        "<svg xmlns='http://www.w3.org/2000/svg' style='background:green'/>",
        content_type="image/svg+xml",
        delay_ms=100,
    )
    fade = "<style>@keyframes f{from{opacity:0}}</style>" + band("9000px", "red", "animation:f 4s")
    picture = "<img loading=lazy src=/p.svg style='display:block;width:100%;height:200px'>"
    assert _shot(client, server, fade + picture, viewport="300x300")[1] == {RED: 9000, GREEN: 200}
