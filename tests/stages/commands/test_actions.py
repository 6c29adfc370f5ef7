"""Acting on a page: an action really happened and has settled, or says why not."""

import threading

import pytest

from tests.harness import PAGE, codes, eventually, ref, refusal
from tests.site.server import Visit

SAVES = "<a onclick=\"Object.assign(document.createElement('a'), {{download: 'f.txt', href: {}}}).click()\">x</a>"
LOG = "<p id=log></p><script>var say = (word) => log.append(word + ' ')</script>"


def said(session):
    return session.get("text", "#log").value.split()


def test_a_ref_is_its_element_or_stale_and_its_number_is_never_reused(session, show):
    show(f"{LOG}<div id=box><button onclick=\"say('a')\">A</button><button onclick=\"say('b')\">B</button></div>")
    first = session.snapshot().snapshot
    session.eval("box.prepend(box.lastChild); box.lastChild.replaceWith(box.lastChild.cloneNode(true))")
    second = session.snapshot().snapshot
    assert ref(first, 'button "B"') == ref(second, 'button "B"') and ref(first, 'button "A"') != ref(
        second, 'button "A"'
    )
    session.click(ref(first, 'button "B"'))
    refusal("ref_stale", session.click, ref(first, 'button "A"'))
    assert said(session) == ["b"]
    session.reload()
    refusal("ref_stale", session.click, ref(first, 'button "B"'))
    assert ref(session.snapshot().snapshot, 'button "A"') == "@e4"
    refusal("ref_unknown", session.click, "@e99")


def test_a_selector_must_mean_one_element(session, show):
    show(f"{LOG}<button>A</button><button>B</button><a hidden>Menu</a><a href=# onclick=\"say('seen')\">Menu</a>")
    refusal("selector_invalid", session.click, "p[")
    refusal("selector_unmatched", session.click, "#absent", timeout_ms=300)
    assert '@e2 <button> "B"' in refusal("selector_ambiguous", session.click, "button").message
    session.click("a")
    assert (said(session), session.get("count", "a").value, session.get("count", "i").value) == (["seen"], 2, 0)


@pytest.mark.parametrize(
    "markup",
    [
        "<div style='height:4000px'></div>{}<div style='position:fixed;top:0;height:200px;width:100%'></div>",
        "<div style='height:100px;overflow:auto'><div style='height:900px'></div>{}</div>",
        "<style>@keyframes in{{from{{margin-left:900px}}}}button{{animation:in .6s}}</style>{}",
        "{}<div id=veil style='position:fixed;inset:0'></div><script>onload = () => veil.animate({{}}, 700).finished.then(() => veil.remove())</script>",
        "<fieldset id=f disabled>{}</fieldset><script>onload = () => f.animate({{}}, 700).finished.then(() => f.disabled = false)</script>",
        "<div onmouseover=\"this.style.paddingTop = '90px'\">{}</div>",
    ],
)
def test_a_target_that_is_hard_to_reach_is_really_clicked_once(session, show, markup):
    show(LOG + markup.format('<button onclick="say(event.isTrusted)">Go</button>'))
    session.click("button")
    assert said(session) == ["true"]


@pytest.mark.parametrize(
    ("markup", "code", "named"),
    [
        (
            "{}<div id=veil style='position:fixed;inset:0' onclick=\"say('veil')\">Cookies?</div>",
            "element_covered",
            '<div#veil> "Cookies?"',
        ),
        ("<fieldset disabled>{}</fieldset>", "element_disabled", "Go"),
        ("<div hidden>{}</div>", "element_not_visible", "Go"),
        (
            "<style>@keyframes go{{to{{margin-left:9000px}}}}button{{animation:go 60s linear}}</style>{}",
            "element_unstable",
            "Go",
        ),
    ],
)
def test_an_obstacle_is_named_and_nothing_is_clicked(session, show, markup, code, named):
    show(LOG + markup.format("<button onclick=\"say('go')\">Go</button>"))
    assert named in refusal(code, session.click, "button", timeout_ms=900).message
    assert said(session) == []


def test_fields_of_every_kind(session, show):
    show(
        f"""{LOG}<input id=a value=old oninput="say(event.isTrusted)"><textarea id=b></textarea><input id=c type=date>
        <div id=d contenteditable><p>old</p><p>words</p></div><input id=e maxlength=2><input id=f readonly>
        <input id=g oninput="value = ''"><input id=h value=ab onkeydown="say(event.key)">"""
    )
    texts = {"#a": "日本 <b>", "#b": "two\nlines", "#c": "2027-01-31", "#d": "new"}
    for target, text in texts.items():
        assert session.fill(target, text).warnings == []
    assert {target: session.get("value", target).value for target in texts} == texts
    session.fill("#a", "")
    session.type("#h", "C!é")
    session.press("Backspace")
    assert (session.get("value", "#a").value, session.get("value", "#h").value) == ("", "abC!")
    assert {"true", "C", "!", "Backspace"} <= set(said(session))
    assert codes(session.fill("#e", "long")) == {"value_differs"}
    refusal("element_disabled", session.fill, "#f", "x")
    refusal("input_rejected", session.fill, "#g", "x")
    refusal("input_rejected", session.fill, "#c", "soon")
    refusal("element_unsuitable", session.fill, "#log", "x")
    refusal("invalid_argument", session.press, "Hyper+a")


def test_styled_controls_have_refs_and_work(session, show):
    show(
        f"""{LOG}<input type=checkbox id=a style='display:none'><label for=a>Terms</label>
        <label><input type=checkbox style='opacity:0;position:absolute'><span style='padding:9px'></span> News</label>
        <div role=switch aria-checked=false onclick="ariaChecked = 'true'">Dark</div>
        <div style='cursor:pointer' onclick="say('card')"><b>Card</b></div><span id=s>Plain</span>
        <input type=checkbox aria-label=Stuck onclick='return false'><script>s.addEventListener('click', () => say('span'))</script>"""
    )
    snapshot = session.snapshot(interactive=True).snapshot
    for label in ('checkbox "Terms"', 'checkbox "News"', 'switch "Dark"'):
        assert [session.check(ref(snapshot, label)).changed for _ in range(2)] == [True, False]
        assert session.is_("checked", ref(snapshot, label)).value
    assert not session.uncheck("#a").checked
    session.click(ref(snapshot, 'generic "Card"'))
    session.click(ref(snapshot, 'generic "Plain"'))
    assert said(session) == ["card", "span"]
    refusal("input_rejected", session.check, ref(snapshot, 'checkbox "Stuck"'))


def test_select(session, show):
    show(
        f"""{LOG}<select id=a onchange='say(value)'><option value=s>Small<option value=l>Large</select>
        <select id=b multiple><option>x<option>y<option>z</select>
        <div id=c role=combobox tabindex=0 onclick='list.hidden = false'>Tea</div>
        <ul id=list role=listbox hidden onclick='say(event.target.textContent); hidden = true'><li role=option>Green<li role=option>Black</ul>"""
    )
    assert (session.select("#a", "large").values, session.select("#b", "x", "z").values) == (["l"], ["x", "z"])
    session.select("#c", "Black")
    assert said(session) == ["l", "Black"]
    assert "Small, Large" in refusal("option_unmatched", session.select, "#a", "Huge").message


def test_a_choice_is_reported_as_it_stands_afterwards(session, show):
    show(
        """<select id=count><option value=0>1<option value=1>2<option value=2>3</select>
        <select id=fixed onchange="value = 'a'"><option value=a>Small<option value=b>Large</select>
        <div id=tags role=listbox aria-multiselectable=true onclick="event.target.ariaSelected = event.target.ariaSelected != 'true'">
        <p role=option aria-selected=true>Red</p><p role=option>Blue</p><p role=option>British Indian Ocean</p></div>
        <p onchange="innerHTML = innerHTML"><input type=checkbox id=slot></p>"""
    )
    assert session.select("#count", "2").values == ["1"]
    undone = session.select("#fixed", "Large")
    assert (undone.values, codes(undone)) == (["a"], {"value_differs"})
    session.select("#tags", "Red", "Blue")
    assert session.get("count", "[aria-selected=true]").value == 2
    refusal("option_unmatched", session.select, "#tags", "India")
    refusal("input_rejected", session.check, "#slot")


def test_typed_text_is_read_back_and_a_fill_ends_with_a_key(session, show):
    show(
        f"""{LOG}<input id=day type=date><input id=short maxlength=3><input id=old onkeyup="say(value)">
        <input id=digit maxlength=1 oninput="nextElementSibling.focus()"><input>"""
    )
    session.type("#day", "2024-03-15")
    session.fill("#old", "tea")
    assert (session.get("value", "#day").value, said(session)) == ("2024-03-15", ["tea"])
    assert (codes(session.type("#short", "12345")), codes(session.type("#digit", "12"))) == ({"value_differs"}, set())


def test_what_the_browser_or_the_server_turns_down_is_reported(session, server, show):
    saving = f"fetch('{server.add('/save', 'No', status=500)}', {{method: 'POST'}})"
    show(f"""{PAGE}<form><label>Mail <input type=email></label><button id=send>Send</button>
        <button id=check onclick="return form.checkValidity()">Check</button></form><a onclick="{saving}">Save</a>""")
    session.fill("input", "nope")
    assert "Mail: " in session.click("#send").warnings[0].detail
    assert [codes(session.press("Enter")), codes(session.click("#check"))] == [{"form_invalid"}, set()]
    assert codes(session.click("a")) == {"request_failed"}


def test_a_message_that_clears_itself_is_still_there_to_read(session, show):
    show(f"{PAGE}{LOG}<a onclick=\"say('failed'); setTimeout(() => log.textContent = '', 2000)\">Save</a>")
    session.click("a")
    assert said(session) == ["failed"]


def test_a_slow_download_holds_up_one_command_and_a_later_one_brings_it(session, server, show):
    def slow(visit):
        visit.start_stream("application/zip")
        visit.chunk("x" * 5000)
        go_on.wait(20)
        visit.chunk("")

    go_on = threading.Event()
    show(f"{PAGE}<a href={server.add('/big.zip', slow)}>Get</a>")
    assert session.click("a", timeout_ms=2500).download_state == "in_progress"
    assert not codes(session.click("h1"))
    go_on.set()
    eventually(lambda: "download_file" in session.click("h1").model_extra)


@pytest.mark.parametrize("args", [(), ("--site-per-process",)])
def test_controls_in_a_cross_site_frame_and_a_closed_root(client, server, args):
    server.add(
        "/inner",
        f"{LOG}<div style='height:900px'></div><input aria-label=Card><button onclick=\"say('paid')\">Pay</button>",
    )
    frame = f"<div style='height:2000px'></div><iframe src={server.cross_site}/inner style='margin:40px;border:9px solid'></iframe>"
    root = "<p id=host></p><script>host.attachShadow({mode: 'closed'}).innerHTML = `<button onclick=\"textContent = 'Done'\">Deep</button>`</script>"
    with client.session(browser_args=args) as session:
        session.open(server.add("/", root + frame))
        snapshot = session.snapshot().snapshot
        session.fill(ref(snapshot, 'textbox "Card"'), "4242")
        session.click(ref(snapshot, 'button "Pay"'))
        session.click(ref(snapshot, 'button "Deep"'))
        after = session.snapshot().snapshot
        assert all(part in after for part in ('"4242"', "text: paid", 'button "Done"'))
        session.eval(
            "document.body.insertAdjacentHTML('beforeend', '<div id=veil style=\"position:fixed;inset:0\"></div>')"
        )
        assert "veil" in refusal("element_covered", session.click, "text=Pay", timeout_ms=900).message


def test_a_click_waits_for_its_own_slow_request_and_for_no_other(session, server, show):
    server.add("/slow", "arrived", delay_ms=2600)
    server.add("/next", Visit.hang)
    show(
        f"{PAGE}{LOG}<button onclick=\"fetch('/slow').then(r => r.text()).then(say)\">Go</button><i>x</i><script>fetch('/next')</script>"
    )
    assert session.click("button").warnings == [] and said(session) == ["arrived"]
    assert session.click("i", timeout_ms=1500).warnings == []


def test_a_click_says_where_it_led(session, server, show):
    last = server.add(
        "/last",
        "<title>Last</title><p id=log>Loading…</p><script>setTimeout(() => log.textContent = 'done', 300)</script>",
        status=201,
    )
    show("<a href=/last>Go</a><form action=/last><input name=q></form>")
    clicked = session.click("a")
    assert (clicked.navigated, clicked.url, clicked.title, clicked.status, said(session)) == (
        True,
        last,
        "Last",
        201,
        ["done"],
    )
    assert (session.back().title, session.forward().title, session.back().title) == ("Test", "Last", "Test")
    refusal("no_history", session.back)
    session.fill("input", "tea")
    assert session.press("Enter").url == last + "?q=tea"


def test_a_popup_becomes_the_active_tab_until_it_closes(session, server, show):
    server.add("/popup", "<title>Popup</title><button onclick=\"opener.say('granted'); window.close()\">Allow</button>")
    show(f"{LOG}<button onclick=\"window.open('/popup')\">Open</button><a href=/popup target=_blank>Link</a>")
    assert (session.click("button").opened_tab, session.get("title").value) == ("t2", "Popup")
    assert session.click("button").closed_tab and said(session) == ["granted"]
    assert session.click("a").title == "Popup"
    assert [(tab["tab_id"], tab["active"]) for tab in session.tab("t1").tabs] == [("t1", True), ("t3", False)]
    assert len(session.tab("close", "t3").tabs) == 1 and session.tab("new", server.origin).title == "Test"
    refusal("tab_not_found", session.tab, "t3")


@pytest.mark.parametrize(
    "control",
    [
        "<a href=/file>x</a>",
        "<a href=/file target=_blank>x</a>",
        "<a href=/file download>x</a>",
        "<a download=f.txt href='data:text/plain,data'>x</a>",
        SAVES.format("'/file'"),
        SAVES.format("window.URL.createObjectURL(new Blob(['data']))"),
    ],
)
def test_a_click_that_downloads_gives_the_file(session, server, show, control):
    server.add("/file", "data", headers={"Content-Disposition": "attachment; filename=f.txt"}, delay_ms=100)
    show(PAGE + control)
    clicked = session.click("a")
    assert (clicked.download_file.read_text(), clicked.download_filename, len(session.tab().tabs)) == (
        "data",
        "f.txt",
        1,
    )
    assert "download_file" not in session.click("h1").model_extra


@pytest.mark.parametrize("answer", [Visit.drop, lambda visit: visit.send("Gone", 404)])
def test_a_download_link_that_fails_says_so(session, server, show, answer):
    show(f"{PAGE}<a href={server.add('/file', answer)} download>x</a>")
    refusal("target_unreachable", session.click, "a")


def test_a_download_that_the_page_cancels_is_not_waited_for(session, show):
    show(f"{PAGE}<a href=/file download>x</a><script>navigation.onnavigate = (it) => it.preventDefault()</script>")
    assert not codes(session.click("a"))


def test_a_dialog_is_reported_and_holds_page_commands_until_it_is_answered(session, show):
    show(f"{LOG}<button onclick=\"say(prompt('Name?', 'Ann'))\">Ask</button>")
    assert session.click("button").dialog == {"type": "prompt", "message": "Name?", "default": "Ann"}
    assert "Name?" in refusal("dialog_open", session.snapshot).message and session.dialog("status").open
    session.dialog("accept", "Bo")
    session.click("button")
    session.dialog("dismiss")
    assert said(session) == ["Bo", "null"]
    refusal("no_dialog", session.dialog, "accept")
    assert show("<script>alert('Hello')</script>").dialog["message"] == "Hello"


def test_a_stuck_page_says_so_and_can_be_reloaded(session, show):
    show(f"{PAGE}<button onclick='for (;;);'>Spin</button>")
    refusal("page_unresponsive", session.click, "button", timeout_ms=800)
    refusal("page_unresponsive", session.snapshot, timeout_ms=500)
    assert not session.dialog("status").open
    assert session.reload().status == 200 and "Spin" in session.snapshot().snapshot


def test_what_is_disabled_is_told_from_what_stands_beside_it(session, show):
    show(
        f"""{LOG}<label>Code <input><button id=apply disabled><b>Apply</b></button></label>
        <label id=name>Name <input disabled><button id=edit onclick="say('edit')">Edit</button></label>
        <div id=row onclick="say('row')"><input disabled> Invoice twelve</div>"""
    )
    assert not any(session.is_("enabled", target).value for target in ("#apply", "#apply b", "#name"))
    refusal("element_disabled", session.fill, "#row", "x", timeout_ms=600)
    for target in ("#edit", "#row"):
        session.click(target)
    assert said(session) == ["edit", "row"]


def test_a_field_may_be_named_as_a_property_of_its_form(session, show):
    fields = "".join(f"<input name={name}>" for name in ("children", "id", "action", "length", "elements", "style"))
    show(
        f"{LOG}<form onsubmit='return false'>{fields}<button onclick=\"say('one')\">Add</button><button>Add</button></form>"
    )
    session.click(ref(session.snapshot().snapshot, 'button "Add"'))
    assert said(session) == ["one"]


@pytest.mark.parametrize("framed", [True, False])
def test_a_sandbox_that_runs_no_scripts_is_read_and_worked(session, server, show, framed):
    form = f"{PAGE}<div style='height:3000px'></div><input type=checkbox>"
    url = server.add("/boxed", form, headers={"Content-Security-Policy": "sandbox allow-same-origin"})
    opened = show(f"{PAGE}<iframe src={url}></iframe>") if framed else session.open(url)
    assert not codes(opened) and session.scroll().moved_px == (0 if framed else 612)
    assert session.check("input").checked
    assert "a frame" not in session.fetch(opened.url, render="always").trace.readiness.waited_for


def test_hover_double_click_focus_and_scroll(session, show):
    show(
        f"<b onmouseenter=\"say('over')\" ondblclick=\"say('twice')\">x</b><input onfocus=\"say('in')\"><div style='height:5000px'></div><i>End</i>{LOG}"
    )
    for command, target in (("hover", "b"), ("dblclick", "b"), ("focus", "input")):
        session.run(command, target=target)
    assert said(session) == ["over", "twice", "in"]
    assert (session.scroll("down", 300).y, session.scroll("up").moved_px) == (300, 300)
    session.scrollintoview("i")
    assert session.get("box", "i").value["y"] < 720


@pytest.mark.parametrize(
    ("command", "options"),
    [("scroll", {"pixels": 5000}), ("scrollintoview", {"target": "i"}), ("click", {"target": "i"})],
)
def test_what_a_scroll_brings_is_there_when_it_returns(session, show, server, command, options):
    load = f"fetch('{server.add('/more', 'more')}').then((reply) => reply.text()).then(say)"
    watch = f"new IntersectionObserver(([it]) => it.isIntersecting && {load}).observe(end)"
    show(f"{LOG}<div style='height:5000px'></div><i id=end>End</i><script>{watch}</script>")
    session.run(command, **options)
    assert said(session) == ["more"]


@pytest.mark.parametrize(
    "markup",
    [
        "<p id=a draggable=true ondragstart=\"event.dataTransfer.setData('text', 'dropped')\">A</p>"
        "<p id=b ondragover='return false' ondrop=\"say(event.dataTransfer.getData('text'))\">B</p>",
        "<p id=a onmousedown='window.held = 1'>A</p><p id=b onmouseup=\"held && say('dropped')\">B</p>",
    ],
)
def test_drag(session, show, markup):
    show(markup + LOG)
    session.drag("#a", "#b")
    assert said(session) == ["dropped"]


def test_upload_to_an_input_or_through_its_button(session, show, tmp_path):
    (file := tmp_path / "a.txt").write_text("inside")
    show(
        f"{LOG}<input type=file id=f hidden onchange='files[0].text().then(say); value = null'><button onclick='f.click()'>Pick</button>"
    )
    assert (session.upload("#f", file).size_bytes, session.upload("button", file).size_bytes) == (6, 6)
    assert said(session) == ["inside", "inside"]
    refusal("upload_file_missing", session.upload, "#f", tmp_path / "absent")
    refusal("element_unsuitable", session.upload, "#f", file, file)


def test_find_by_what_a_person_sees(session, show):
    show(
        f"""{LOG}<button onclick="say('all')">Save all</button><button onclick="say('one')">Save</button>
        <label>E-mail <input id=a></label><input id=b placeholder='Say "hi"'><p data-testid=t>Tested</p>"""
    )
    session.find("role", "button", name="Save")
    session.find("text", "save ALL", "click")
    session.find("label", "E-mail", "fill", "a@b")
    session.find("placeholder", 'Say "hi"', "type", "hi")
    assert (said(session), session.eval("a.value + b.value").value) == (["one", "all"], "a@bhi")
    assert session.find("testid", "t", "text").value == "Tested"


def test_commands_run_in_order_while_a_fetch_runs_beside_them(session, server, show):
    release = threading.Event()
    server.add("/held", lambda visit: release.wait(20) and visit.send("first"))
    show(PAGE + LOG)
    first = threading.Thread(target=session.eval, args=("fetch('/held').then(r => r.text()).then(say)",))
    first.start()
    eventually(lambda: server.hits_on("/held"))
    assert session.fetch(server.origin, render="always").status == 200 and not session.dialog("status").open
    threading.Timer(0.2, release.set).start()
    assert said(session) == ["first"] and len(session.tab().tabs) == 1
    first.join()
