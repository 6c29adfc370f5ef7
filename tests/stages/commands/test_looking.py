"""Session commands that look at the page, or set it up."""

import json
import re

import pytest
from PIL import Image

from tests.harness import PAGE, codes, load, refusal
from tests.site.server import Visit


def test_the_snapshot_and_its_options(session, server, show):
    show(
        """<nav><a href=/x?token=a1b2c3>Home</a></nav><h1>Title</h1><p>Some <b>bold</b> words</p><p hidden>Unseen</p>
        <form id=f><label>Name <input value=Ann></label><input type=password aria-label=Key value=hunter22></form>
        <table><tr><td>a<td>b</table>"""
    )
    assert session.snapshot().snapshot.splitlines() == [
        "- navigation [ref=e1]",
        '  - link "Home" [ref=e2]',
        '- heading "Title" [ref=e3] [level=1]',
        "- text: Some bold words",
        "- form [ref=e4]",
        '  - textbox "Name" [ref=e5]: "Ann"',
        '  - textbox "Key" [ref=e6]: ***',
        "- text: a | b",
    ]
    assert (
        session.snapshot(interactive=True, urls=True).snapshot.splitlines()[0]
        == f'- link "Home" [ref=e2] [url={server.origin}/x?token=***]'
    )
    assert (
        "navigation" not in session.snapshot(compact=True).snapshot and "Home" not in session.snapshot(depth=1).snapshot
    )
    assert session.snapshot(selector="#f").snapshot.count("\n") == 2
    assert session.snapshot(diff=True).snapshot == ""
    session.fill("@e5", "Bo")
    assert (
        session.snapshot(diff=True).snapshot
        == '-   - textbox "Name" [ref=e5]: "Ann"\n+   - textbox "Name" [ref=e5]: "Bo"'
    )
    nodes = load(session.capture(want="observation").observation_file)["nodes"]
    assert {node.get("name"): node["ref"] for node in nodes}["Name"] == "e5"


def test_the_snapshot_lists_what_can_be_worked_and_tells_it_apart(session, show):
    show(
        """<div role=tabpanel tabindex=0><div style=cursor:pointer onclick=1><b>Plan</b> <u onclick=1>Remove</u></div></div>
        <select aria-label=Sort style=opacity:0><option>Price</select><input name=trap style=opacity:0 tabindex=-1>
        <label for=up>Upload</label><div hidden><input type=file id=up></div>
        <button role=combobox aria-label=Country>France</button><p role=slider tabindex=0 aria-label=Heat aria-valuenow=40>-</p>
        <button><i class="fa-solid fa-trash"></i></button><a href=/cart><svg></svg></a>"""
    )
    lines = [re.sub(r" \[ref=\w+\]", "", line) for line in session.snapshot(interactive=True).snapshot.splitlines()]
    assert lines[1:] == [
        '  - generic "Plan Remove" [clickable]',
        '    - generic "Remove" [clickable]',
        '- combobox "Sort" [options: "Price"]: "Price"',
        '- button "Upload" [file]',
        '- combobox "Country": "France"',
        '- slider "Heat": "40"',
        '- button [icon="trash"]',
        '- link [to="/cart"]',
    ]


def test_a_picture_shows_what_enters_on_a_scroll_and_declares_what_a_panel_hides(session, show):
    show(
        """<body style=margin:0><div style=height:100px;overflow:auto><div id=list style=height:500px></div></div>
        <div style=height:2000px></div><div style="height:100px;background:red;opacity:0;transition:opacity 1s"></div>"""
    )
    assert Image.open(session.screenshot(full=True).screenshot_file).getpixel((5, 2150))[:3] == (255, 0, 0)
    part = session.screenshot(target="#list")
    assert (part.screenshot_height_px, codes(part)) == (100, {"screenshot_clipped"})


def test_a_huge_page_gives_bounded_answers_and_a_way_to_the_rest(session, show):
    show(
        "<select>"
        + "<option>Choice" * 500
        + "</select>"
        + "".join(f"<h2>Part {n}</h2><a href=/{n}>Link {n}</a>" for n in range(2000))
    )
    snapshot = session.snapshot()
    assert snapshot.truncated and len(snapshot.snapshot) <= 40_000 and "485 more: get html @e1" in snapshot.snapshot
    assert 'link "Link 1999"' in snapshot.snapshot_file.read_text()
    first = session.read(max_output=1000)
    assert (
        first.content + session.read(offset=first.next_offset, max_output=10**6).content
        == first.content_file.read_text()
    )
    offset = int(session.read(outline=True).content.splitlines()[8].split("=")[1][:-1])
    assert session.read(offset=offset).content.startswith("## Part 7\n")
    assert session.get("html", max_output=50).value_file.stat().st_size > 50_000


def test_questions(session, server, show):
    show("<a href=/x id=a><b>Bold</b></a><button disabled hidden></button>")
    asked = [("title",), ("url",), ("html", "a"), ("attr", "a", "href"), ("attr", "a", "rel")]
    assert [session.get(*question).value for question in asked] == [
        "Test",
        server.origin + "/",
        "<b>Bold</b>",
        "/x",
        None,
    ]
    assert [
        session.is_(*pair).value
        for pair in (("visible", "a"), ("visible", "button"), ("visible", "i"), ("enabled", "button"))
    ] == [True, False, False, False]
    scripts = [
        "await Promise.resolve(2)",
        "fetch('/').then(r => r.status)",
        "({a: new Set([1n]), b: a.firstChild})",
        "undefined",
    ]
    assert [session.eval(script).value for script in scripts] == [2, 200, {"a": ["1"], "b": "<b>Bold</b>"}, None]
    refusal("script_failed", session.eval, "nope(")


def test_wait(session, show):
    show(
        f"{PAGE}<script>document.body.animate({{}}, 400).finished.then(() => {{ document.body.append('Done'); location.hash = 'end' }})</script>"
    )
    for condition in (
        {"text": "Done"},
        {"url": "*#end"},
        {"fn": "() => document.title"},
        {"load": "load"},
        {"target": "h1"},
    ):
        session.wait(**condition)
    assert session.wait(120).waited_ms >= 120
    refusal("wait_selector_unmatched", session.wait, "#never", timeout_ms=300)
    refusal("wait_timeout", session.wait, fn="window.no.such", timeout_ms=300)


def test_the_source_of_a_script_or_a_style_is_no_text(session, show):
    show(
        f"{PAGE}<button><style>.Save {{}}</style>Save</button><b>Save as</b><script>var said = 'Order confirmed'</script>"
    )
    refusal("wait_timeout", session.wait, text="Order confirmed", timeout_ms=300)
    refusal("selector_unmatched", session.click, "text=Order confirmed", timeout_ms=600)
    assert session.get("text", "text=Save").value == "Save"


@pytest.mark.parametrize(
    "frames", ["0%, 90% {opacity: 1} to {opacity: 0}", "to {transform: scaleX(0)}"], ids=["fade", "countdown"]
)
def test_a_picture_does_not_dismiss_a_toast(session, show, frames):
    show(f"{PAGE}<style>@keyframes t {{{frames}}}</style><p id=toast onanimationend='this.remove()'>Payment failed")
    session.eval("toast.style.animation = 't 5s'")
    session.screenshot()
    assert session.get("count", "#toast").value == 1


def test_pictures_and_print(session, show, tmp_path):
    show(
        "<body style=margin:0><button>Go</button><div style='height:3000px'></div><p style='width:70px;height:30px;background:red'></p>"
    )
    assert Image.open(session.screenshot(tmp_path / "new/a.png").screenshot_file).size == (1280, 720)
    assert session.screenshot(full=True).screenshot_height_px > 3000
    marked = session.screenshot(annotate=True)
    assert marked.annotations == ["e1 button Go"] and (225, 29, 72) in {
        color for _, color in Image.open(marked.screenshot_file).convert("RGB").getcolors(9999)
    }
    assert Image.open(session.screenshot(target="p").screenshot_file).convert("RGB").getcolors() == [
        (2100, (255, 0, 0))
    ]
    assert "afhttp" not in session.get("html").value
    assert session.pdf(tmp_path / "a.pdf").pdf_file.read_bytes().startswith(b"%PDF")


def test_logs_are_redacted_and_bounded(session, server, show, tmp_path):
    server.add("/api", {"items": [1], "token": "pl4nt3dValue1"})
    show(
        "<input type=password oninput=\"console.log('typed', value); fetch('/api', {method: 'POST', body: value})\"><script>null.x</script>"
    )
    session.fill("input", "hunter22")
    assert [event["text"] for event in session.console().events][-1] == "typed ***"
    assert ["TypeError" in event["text"] for event in session.errors(clear=True).events] == [
        True
    ] and session.errors().events == []
    [listed] = session.network_requests(type="fetch", filter="api").requests
    detail = session.network_request(listed["id"])
    assert (json.loads(detail.body), detail.request_body) == ({"items": [1], "token": "***"}, "***")
    entries = load(session.network_har(tmp_path / "a.har").har_file)["log"]["entries"]
    assert entries[-1]["response"]["content"]["text"] == detail.body and "hunter22" not in json.dumps(entries)
    refusal("request_not_found", session.network_request, "0")
    session.eval("for (let n = 0; n < 2500; n++) console.log('line', n)")
    flood = session.console()
    assert (flood.dropped_total, flood.truncated, flood.events[-1]["text"]) == (501, True, "line 2499")


def test_settings_hold_for_later_tabs_and_headers_for_their_origin_only(session, server, other_server):
    url = server.add("/", f"<meta name=viewport content='width=device-width'>{PAGE}<img src={other_server.origin}/i>")
    for setting in (("device", "iphone 15"), ("media", "dark"), ("headers", '{"X-Key": "k"}')):
        session.set(*setting)
    session.open(url)
    session.tab("new", url)
    facts = "[innerWidth, devicePixelRatio, /iPhone/.test(navigator.userAgent), matchMedia('(prefers-color-scheme: dark)').matches]"
    assert session.eval(facts).value == [393, 3, True, True]
    assert ({hit.headers["X-Key"] for hit in server.hits}, {hit.headers["X-Key"] for hit in other_server.hits}) == (
        {"k"},
        {None},
    )
    session.set("viewport", 800, 600)
    session.set("offline", "on")
    assert session.eval("fetch('/').catch(() => innerWidth)").value == 800
    refusal("invalid_argument", session.set, "viewport", "wide")


def test_routes(session, server, show):
    server.add("/api/a", "real")
    show(PAGE)
    ask = "fetch('/api/a').then(r => r.text(), () => 'failed')"
    answers = []
    for options in ({"body": "mocked"}, {"abort": True}):
        session.network_route("*/api/*", **options)
        answers.append(session.eval(ask).value)
    session.network_unroute()
    assert [*answers, session.eval(ask).value] == ["mocked", "failed", "real"]


def test_open_names_a_wall_and_a_failed_page_is_never_a_silent_blank(session, server):
    refusal("no_page", session.snapshot)
    assert (
        session.open(server.add("/", "<p>x", status=403, headers={"cf-mitigated": "challenge"})).page_kind
        == "bot_wall_detected"
    )
    refusal("target_unreachable", session.open, server.add("/cut", Visit.drop))
    refusal("target_unreachable", session.snapshot)
    refusal("navigation_timeout", session.open, server.add("/never", Visit.hang), timeout_ms=500)
    assert session.open(server.add("/fine", PAGE)).status == 200
