import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.generated_code import PACKAGE, SOURCES, formatted
from tests.harness import PAGE, closed_port_url
from tests.reference import DOCS, PAGES


@pytest.mark.parametrize("name", PAGES)
def test_generated_pages_are_current(name):
    assert (DOCS / name).read_text(encoding="utf-8").split() == PAGES[name]().split(), "run `make docs`"


@pytest.mark.parametrize("name", SOURCES)
def test_generated_code_is_current(name):
    assert (PACKAGE / name).read_text(encoding="utf-8") == formatted(SOURCES[name]), "run `make docs`"


def test_links_between_pages_lead_somewhere():
    pages = [*DOCS.glob("*.md"), *DOCS.parent.glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!http)([\w./-]+)", page.read_text())]
    assert links and [link for page, link in links if not (page.parent / link).exists()] == []


BLOCKS = [
    pytest.param(language, code, id=f"{page.stem}-{number}")
    for page in (*sorted(DOCS.glob("*.md")), *sorted(DOCS.parent.glob("*.md")))
    for number, (language, code) in enumerate(re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.S))
    # The others install or start outside programs, which tests of their own stand in for.
    if "afhttp" in code and not re.search(r"^(make|dask|afhttp container) ", code, re.M)
]
LOGIN = "<title>Sign in</title><form action=/account><input aria-label=User><input aria-label=Password type=password><button>Sign in</button></form>"


@pytest.mark.parametrize(("language", "code"), BLOCKS)
def test_the_examples_run(language, code, fresh_cli, server):
    server.fallback = lambda visit: visit.send(f"{PAGE}<p id=prices>Tea, 3 pounds.</p>")
    server.add("/login", LOGIN)
    (fresh_cli.folder / "urls.txt").write_text(server.origin)
    (fresh_cli.folder / "count.yaml").write_text("stages: {words: {use: count_words}}")
    port = closed_port_url().strip("/").rpartition(":")[2]
    code = code.replace("example.com", server.origin[7:]).replace("9222", port)
    if language == "sh":
        ready = f"&\ntrap 'kill %1; wait' EXIT; until afhttp health --endpoint-url ws://127.0.0.1:{port}; do sleep 0.2; done\n"
        code = re.sub(r"^pip .*", "", code, flags=re.M).replace("&\n", ready)
    env = fresh_cli.env | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PASSWORD": "pass-word",
        "HOME": str(fresh_cli.folder),
    }
    command = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", f"import afhttp\n{code}"]
    done = subprocess.run(command, cwd=fresh_cli.folder, env=env, capture_output=True, text=True, timeout=90)
    assert done.returncode == 0, done.stderr
