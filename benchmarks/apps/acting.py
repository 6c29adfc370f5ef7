"""Works each app by refs alone, with no wait."""

import sys
import tempfile
from pathlib import Path

import afhttp
from benchmarks.apps.hosting import hosted
from tests.harness import LOOPBACK_ONLY


def at(session, role, name=""):
    """The ref of the first such element in a fresh snapshot, as an agent would read it off."""
    snapshot = session.snapshot(interactive=True).snapshot
    line = next((line for line in snapshot.splitlines() if f"- {role} " in line and name.lower() in line.lower()), None)
    assert line, f"no {role} {name} in:\n{snapshot}"
    return "@" + line.split("[ref=")[1].split("]")[0]


def streamlit(session, scratch):
    (sheet := scratch / "order.csv").write_text("tea\n")
    session.fill(at(session, "textbox", "Buyer"), "Ann")
    session.upload(at(session, "button", "[file]"), sheet)
    assert session.click(at(session, "button", "Price list")).download_file.read_text().startswith("tea,price")
    session.click(at(session, "button", "Place order"))
    return "Ordered for Ann from order.csv"


def nicegui(session, scratch):
    session.fill(at(session, "textbox", "Buyer"), "Ann")
    session.select(at(session, "combobox", "Kind"), "Black")
    session.click(at(session, "button", "Place order"))
    return "Ordered Black for Ann"


def gradio(session, scratch):
    session.fill(at(session, "textbox", "Buyer"), "Ann")
    session.click(at(session, "button", "Place order"))
    return "Ordered for Ann"


def vue(session, scratch):
    session.select(at(session, "combobox", "Origin"), "Dibrugarh")
    session.fill(at(session, "textbox", "Note"), "Soon")
    session.check(at(session, "checkbox", "Gift wrap"))
    session.click(at(session, "button", "Place order"))
    return "Dibrugarh / Soon / true"


def shoelace(session, scratch):
    session.fill(at(session, "textbox", "Quantity"), "3")
    session.check(at(session, "switch", "Express"))
    session.click(at(session, "button", "Order"))
    return "Ordered 3 true"


def monaco(session, scratch):
    session.fill(at(session, "textbox"), "brew = 1")
    return "```\nbrew = 1\n```"


def jupyterlab(session, scratch):
    session.fill(at(session, "textbox", "Password"), "tea")
    session.click(at(session, "button", "Log in"))
    session.dblclick("text=guide.md")
    return "Steep for ninety seconds."


TASKS = {task.__name__: task for task in (streamlit, nicegui, gradio, vue, shoelace, monaco, jupyterlab)}


def main():
    wrong = 0
    with afhttp.Client(browser_args=LOOPBACK_ONLY) as client, tempfile.TemporaryDirectory() as scratch:
        for name in [name for name in sys.argv[1:] or TASKS if name in TASKS]:
            with hosted(name) as url, client.session() as session:
                try:
                    session.open(url)
                    expected = TASKS[name](session, Path(scratch))
                    assert expected in (content := session.read().content), content[:1500]
                    print(name, "right")
                except (AssertionError, afhttp.AfhttpError) as error:
                    wrong += 1
                    print(name, "wrong", error)
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
