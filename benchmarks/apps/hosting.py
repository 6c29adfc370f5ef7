"""Starts the apps, with their telemetry off."""

import contextlib
import mimetypes
import os
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from tests.harness import closed_port_url
from tests.site.server import Server

HERE = Path(__file__).parent
INSTALLED = HERE.parent / ".apps"
_COMMANDS = {
    "next": "node_modules/.bin/next start next --hostname 127.0.0.1 --port {port}",
    "streamlit": "bin/streamlit run {here}/with_streamlit.py --server.address 127.0.0.1 --server.port {port} "
    "--server.headless true --browser.gatherUsageStats false",
    "nicegui": "bin/python {here}/with_nicegui.py {port}",
    "dash": "bin/python {here}/with_dash.py {port}",
    "gradio": "bin/python {here}/with_gradio.py {port}",
    "jupyterlab": "bin/jupyter-lab --allow-root --no-browser --ip 127.0.0.1 --port {port} --IdentityProvider.token=tea "
    "--LabApp.news_url=None --LabApp.extension_manager=readonly "
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate {here}/static",
}


def _static(visit):
    path = visit.path.partition("?")[0].lstrip("/")
    file = INSTALLED / path if path.startswith("node_modules/") else HERE / "static" / path
    if file.is_file():
        visit.send(file.read_bytes(), content_type=f"{mimetypes.guess_type(file)[0]}; charset=utf-8")
    else:
        visit.send(status=404)


@contextlib.contextmanager
def hosted(name):
    """The URL of a running app."""
    if name not in _COMMANDS:
        with Server() as server:
            server.fallback = _static
            yield f"{server.origin}/{name}.html"
        return
    url = closed_port_url()
    port = int(url.rpartition(":")[2].strip("/"))
    with tempfile.TemporaryDirectory() as home:
        env = os.environ | {"HOME": home, "NEXT_TELEMETRY_DISABLED": "1", "GRADIO_ANALYTICS_ENABLED": "False"}
        command = [word.format(port=port, here=HERE) for word in _COMMANDS[name].split()]
        quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        process = subprocess.Popen(command, cwd=INSTALLED, env=env, start_new_session=True, **quiet)
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.2)
            yield url
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
