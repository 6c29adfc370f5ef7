"""What a user's type checker sees."""

import re
import subprocess
import sys

PROGRAM = """
import afhttp

async def main(session: afhttp.Session, later: afhttp.AsyncSession, error: afhttp.AfhttpError) -> None:
    text: str = session.snapshot(interactive=True, timeout_ms=500).snapshot
    moved: bool | None = (await later.click("@e1")).navigated
    is_stale = error.code == "ref_stale"
    session.run("theirs").anything
    session.snapshot(interactiv=True)  # slip
    session.click("@e1").snapshot  # slip
    session.scroll("sideways")  # slip
    later.click("@e1").navigated  # slip
    is_stale = error.code == "stale_ref"  # slip
"""


def test_mypy_catches_each_slip_and_nothing_else(tmp_path):
    (tmp_path / "user.py").write_text(PROGRAM)
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "user.py"], cwd=tmp_path, capture_output=True, text=True
    )
    slips = {number for number, line in enumerate(PROGRAM.split("\n"), 1) if line.endswith("# slip")}
    assert set(map(int, re.findall(r"user.py:(\d+): error", done.stdout))) == slips, done.stdout


def test_a_field_that_a_result_lacks_is_none_and_stays_out_of_its_json(session, show):
    show("<button>Tea</button>")
    result = session.click("button")
    assert result.dialog is None and "dialog" not in result.model_dump()
    assert not hasattr(result, "snapshot")
