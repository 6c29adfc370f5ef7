"""The engine is a stand-in that records its commands. Behind it, a real host answers on the published port."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.harness import closed_port_url

ENGINE = f"""#!{sys.executable}
import json, os, pathlib, shutil, signal, subprocess, sys
here, words = pathlib.Path(__file__).parent, sys.argv[1:]
state = here / "state"
print(json.dumps(words), file=open(here / "commands", "a"))
if words[0] == "build":
    shutil.copytree(words[-1], here / "context", dirs_exist_ok=True)
elif words[0] == "run":
    port = words[words.index("--publish") + 1].split(":")[1]
    host = subprocess.Popen([sys.executable, "-P", "-m", "afhttp", "host", "--listen", f"tcp:127.0.0.1:{{port}}"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    state.write_text(json.dumps([{{"State": {{"Running": True, "Pid": host.pid}}, "Config": {{"Labels": {{"afhttp.port": port}}}}}}]))
elif not state.exists():
    sys.exit("Error: No such container")
elif words[0] == "stop":
    os.kill(json.loads(state.read_text())[0]["State"]["Pid"], signal.SIGTERM)
elif words[0] == "rm":
    state.unlink()
else:
    print("host_ready" if words[0] == "logs" else state.read_text())
"""


@pytest.mark.parametrize("runtime", ["docker", "podman"])
def test_a_containers_life(runtime, fresh_cli, tmp_path):
    (tmp_path / runtime).write_text(ENGINE)
    (tmp_path / runtime).chmod(0o755)
    port = closed_port_url().strip("/").rpartition(":")[2]

    def container(*words):
        return fresh_cli("container", *words, "--runtime", runtime, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})

    assert not container("status").result["installed"] and container("logs").error["code"] == "container_failed"
    try:
        installed = container("install", "--port", port)
        token = Path(installed.result["token_file"]).read_text()
        assert (
            fresh_cli("health", "--no-daemon", "--endpoint-url", installed.result["endpoint_url"]).result["status"]
            == "ok"
        )
        assert container("status").result["health"] == "ok" and container("logs").result["logs"] == "host_ready\n"
    finally:
        assert container("uninstall").result["removed"] and not list(fresh_cli.sockets.glob("*.token"))
    commands = (tmp_path / "commands").read_text()
    run = " ".join(next(words for words in map(json.loads, commands.splitlines()) if words[0] == "run"))
    assert (
        f"--publish 127.0.0.1:{port}:9222" in run
        and "--cap-drop ALL" in run
        and token not in commands + installed.stdout
    )
    (wheel,) = (tmp_path / "context").glob("*.whl")
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", tmp_path / "site", wheel], check=True
    )
    assert all(
        (tmp_path / "site" / name).exists()
        for name in ("bin/afhttp", "afhttp/stages/fetch/navigate.py", "afhttp/takeover/web/panel.html")
    )
    assert "\nUSER afhttp\n" in (tmp_path / "context/Dockerfile").read_text()


def test_the_compose_file_publishes_on_loopback():
    root = Path(__file__).parents[2]
    service = yaml.safe_load((root / "compose.yaml").read_text())["services"]["host"]
    assert service["ports"] == ["127.0.0.1:9222:9222"] and (root / service["build"]["dockerfile"]).is_file()
