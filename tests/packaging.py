"""`make packaging`: each kind of package, by each installer, on each Python, must run a browser fetch elsewhere."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from tests.site.server import Server

ROOT = Path(__file__).parents[1]
UV = str(Path(sys.executable).with_name("uv"))
SHIPPED = [
    "py.typed",
    "browser/scripts/probe.js",
    "stages/fetch/navigate.py",
    "pipelines/default.yaml",
    "cli/commands/SKILL.md",
    "takeover/web/panel.html",
    "cli/commands/Dockerfile",
]


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def trial(python, installer, package, folder, url):
    env = os.environ | {name: str(folder / name) for name in ("UV_TOOL_DIR", "UV_TOOL_BIN_DIR", "AFHTTP_SOCKET_DIR")}
    if installer == "pip":
        run(python, "-m", "venv", folder / "env")
        run(folder / "env/bin/pip", "install", package, cwd=folder)
    else:
        run(UV, "tool", "install", "--python", python, package, env=env, cwd=folder)
    afhttp = folder / ("env/bin" if installer == "pip" else "UV_TOOL_BIN_DIR") / "afhttp"
    try:
        result = json.loads(run(afhttp, "fetch", url, "--out", folder, env=env, cwd=folder))["result"]
    finally:
        run(afhttp, "close", env=env)
    assert "is 42" in Path(result["content_file"]).read_text() and "warnings" not in result
    assert ".[mcp]" in subprocess.run([afhttp, "mcp"], env=env, capture_output=True, text=True).stderr


def main(pythons):
    with tempfile.TemporaryDirectory() as scratch, Server() as server:
        url = server.add(
            "/", "<main id=app></main><script>app.append('Six times seven, says this script, is ' + 6 * 7)</script>"
        )
        run("git", "clone", ROOT, clone := Path(scratch, "clone"))
        run(UV, "build", "--out-dir", scratch, cwd=clone)
        (wheel,), (sdist,) = Path(scratch).glob("*.whl"), Path(scratch).glob("*.tar.gz")
        names = zipfile.ZipFile(wheel).namelist()
        assert all(f"afhttp/{name}" in names for name in SHIPPED) and any(
            name.endswith("man1/afhttp.1") for name in names
        )
        for python, installer, package in itertools.product(
            pythons, ("pip", "uv tool"), (wheel, sdist, f"git+{clone.as_uri()}")
        ):
            with tempfile.TemporaryDirectory() as folder:
                trial(python, installer, package, Path(folder), url)
            print("ok:", run(python, "--version").strip(), installer, str(package).replace(scratch, ""), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
