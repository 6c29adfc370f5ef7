"""An action reaches the thing that the caller meant, or says that it did not."""

import re

import pytest

from tests.harness import ref, refusal

LIST = """<div id=list></div><script>
let birds = %s; const row = (name) => `%s`;
const words = (node) => { const found = [], walker = document.createTreeWalker(node, 4); while (walker.nextNode()) found.push(walker.currentNode); return found };
const make = (name) => Object.assign(document.createElement('div'), {innerHTML: row(name)});
function draw() {
  while (list.children.length > Math.min(birds.length, 3)) list.lastChild.remove();
  birds.slice(0, 3).forEach((name, index) => {
    const old = list.children[index];
    if (old) words(make(name)).forEach((text, at) => words(old)[at].data = text.data);
    else list.appendChild(make(name)).querySelector('button').onclick = () => { birds.splice(index, 1); draw() };
  });
}
draw()</script>"""
BIRDS = ["Auk", "Tern", "Skua"]


def refs(session):
    return [
        "@" + number for number in re.findall(r"- button.*\[ref=(e\d+)\]", session.snapshot(interactive=True).snapshot)
    ]


@pytest.mark.parametrize(
    "row", ["<button>Delete ${name}</button>", "<b>${name}</b> <span><button>Delete</button></span>"]
)
@pytest.mark.parametrize(
    "birds",
    [
        BIRDS,
        [*BIRDS, "Gull"],
        ["Invoice 1001", "Invoice 1002", "Invoice 1003", "Invoice 1004"],
        ["Milk", "Tea", "Green Tea"],
        [it + " and so on" * 110 for it in BIRDS],
    ],
    ids=lambda birds: birds[-1][:12],
)
def test_a_ref_is_stale_once_its_row_shows_something_else(session, show, row, birds):
    show(LIST % (birds, row))
    first, second, _ = refs(session)
    session.click(first)
    refusal("ref_stale", session.click, second)
    fresh = refs(session)
    assert {first, second}.isdisjoint(fresh)
    refusal("ref_stale", session.click, first)
    session.click(fresh[0])
    assert session.eval("birds").value == birds[2:]


def test_a_ref_is_stale_once_a_lone_control_names_something_else(session, show):
    show("""<p><button id=d>Delete Auk</button></p><a href=# onclick="d.textContent = 'Delete Tern'">Next</a>""")
    [delete] = refs(session)
    session.click("text=Next")
    refusal("ref_stale", session.click, delete)


@pytest.mark.parametrize(("cell", "name"), [("<input>", "value"), ("<img width=40 height=40>", "alt")])
def test_a_row_is_also_known_by_its_fields_and_pictures(session, show, cell, name):
    draw = f"[...list.children].forEach((row, at) => birds[at] ? row.firstChild.{name} = birds[at] : row.remove())"
    rows = "".join(f"<li>{cell}<button onclick='birds.splice({at}, 1); draw()'>Delete</button>" for at in range(3))
    show(f"<ul id=list>{rows}</ul><script>birds = {BIRDS}; draw = () => {draw}; draw()</script>")
    first, second, _ = refs(session)
    session.click(first)
    refusal("ref_stale", session.click, second)


def test_rows_keep_their_refs_while_their_states_change(session, show):
    jobs = {"Build": "Running", "Test": "Queued", "Deploy": "just now"}
    show("<table>" + "".join(f"<tr><td>{job}<td class=s>{it}<td><button>Open</button>" for job, it in jobs.items()))
    before = refs(session)
    session.eval(
        "document.querySelectorAll('.s').forEach((it, at) => it.textContent = ['Done', 'Running', 'late'][at])"
    )
    assert refs(session) == before


def test_counters_and_toggles_keep_their_refs(session, show):
    flip = "onclick=\"textContent = textContent == '{0}' ? '{1}' : '{0}'\">{0}"
    toggles = "".join(f"<button {flip.format(*it)}</button>" for it in (("Play", "Pause"), ("Show More", "Show Less")))
    count = "<button onclick='firstElementChild.textContent++'><b>%d</b> likes</button>"
    rows = "".join(
        f"<li>{name} <button {flip.format('Follow', 'Unfollow')}</button>{count % n}" for n, name in enumerate(BIRDS)
    )
    show(f"<div>{toggles}</div><p>{count % 7}</p><ul>{rows}</ul>")
    before = refs(session)
    for target in before * 3:
        session.click(target)
    assert refs(session) == before and "Pause" in session.read().content and "**10** likes" in session.read().content


def test_a_form_keeps_its_refs_while_its_hints_change(session, show):
    field = (
        "<div><label>{0} <input name={0} oninput='parentNode.nextSibling.textContent = `Good`'></label><i>{1}</i></div>"
    )
    show(field.format("Name", "Required") + field.format("Town", "Optional"))
    snapshot = session.snapshot(interactive=True).snapshot
    for name in ("Name", "Town", "Name", "Town"):
        session.fill(ref(snapshot, f'textbox "{name}"'), "ann")
    assert session.read().content.count("Good") == 2


FORM = """<label>Name <input id=n onblur="%s"></label><p id=hint hidden style="height:60px">That name is free.</p>
<div id=veil hidden style="position:fixed;inset:0;background:#eee">Check your name</div>
<p id=holder><button onclick="out.append('SAVED')">Save</button></p><p id=out></p>"""


def test_a_click_follows_a_button_that_its_press_moves(session, show):
    show(FORM % "hint.hidden = false")
    session.fill("#n", "ann")
    session.click("text=Save")
    assert session.get("text", "#out").value == "SAVED"


@pytest.mark.parametrize(
    "effect",
    [
        "holder.innerHTML += ''",
        "holder.append(holder.firstChild)",
        "holder.firstChild.disabled = true; setTimeout(() => holder.firstChild.disabled = false, 300)",
    ],
)
def test_a_click_that_leaving_a_field_spoilt_is_made_again(session, show, effect):
    show(FORM % effect)
    session.fill("#n", "ann")
    session.click("text=Save")
    assert session.eval("out.textContent").value == "SAVED"


@pytest.mark.parametrize(
    ("effect", "code"),
    [("veil.hidden = false", "element_covered"), ("holder.firstChild.disabled = true", "element_disabled")],
)
def test_a_click_that_leaving_a_field_took_away_is_an_error(session, show, effect, code):
    show(FORM % effect)
    session.fill("#n", "ann")
    refusal(code, session.click, "text=Save")
    assert session.eval("out.textContent").value == ""


def test_a_menu_that_opens_on_the_press_has_been_clicked(session, show):
    show((FORM % "").replace("onclick", "onmousedown='veil.hidden = false; veil.append(1)' onclick"))
    session.fill("#n", "ann")
    session.click("text=Save")
    assert session.get("text", "#veil").value == "Check your name1"
