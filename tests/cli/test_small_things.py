"""Corners in which a command should do as its user expects."""

import fcntl
import json
import os
import subprocess
import termios
import time
from pathlib import Path

import pytest

from tests.harness import AFHTTP, PAGE, Reply, eventually, load, refusal

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


@pytest.mark.parametrize("by_stdin", [False, True])
def test_a_command_in_a_batch_reads_the_callers_variable(fresh_cli, server, by_stdin):
    lines = [f"open {server.add('/', '<input id=p>')}", 'fill --text-secret env:PW "#p"', "eval p.value.length"]
    arguments, stdin = ([], "\n".join(lines).encode()) if by_stdin else (lines, b"")
    assert fresh_cli("batch", *arguments, stdin=stdin, env={"PW": "seven-7"}).result["results"][-1]["value"] == 7


def test_a_spreadsheet_in_the_network_log_is_a_file(session, show, server):
    server.add("/sheet", content := b"PK\x03\x04\xff\xfe\x00", content_type=XLSX)
    show("<script>fetch('/sheet').then((reply) => reply.blob())</script>Hello")
    [request] = session.network_requests(filter="sheet").requests
    assert Path(session.network_request(request["id"]).body_file).read_bytes() == content


def test_the_observation_has_the_devices_scale(session, show):
    show(PAGE)
    session.set("device", "iPhone 15")
    assert load(session.capture(want="observation").observation_file)["viewport"]["device_scale_factor"] == 3


def test_output_waits_for_a_pipe_that_does_not_block(cli):
    reading, writing = os.pipe()
    fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 4096)
    os.set_blocking(writing, False)
    with (
        subprocess.Popen([AFHTTP, "pipeline", "schema"], env=cli.env, stdout=writing) as process,
        open(reading) as pipe,
    ):
        os.close(writing)
        eventually(lambda: fcntl.ioctl(reading, termios.FIONREAD, bytes(4)) != bytes(4), 30)
        time.sleep(0.2)
        assert json.load(pipe)["kind"] == "result"
    assert process.returncode == 0


def test_a_full_disk_under_standard_output_is_an_error_event(cli, server):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [AFHTTP, "fetch", server.add("/", PAGE)], env=cli.env, stdout=full, stderr=subprocess.PIPE
        )
    assert Reply(done.returncode, "", done.stderr.decode()).error["code"] == "io_error"


def test_no_control_character_of_a_page_reaches_a_terminal(cli, server, render):
    page = cli("fetch", server.add("/", f"<title>A\x9b31m</title>{PAGE}\x9b\x1b[2J"), "--render", render)
    named = {"Content-Disposition": "attachment; filename*=UTF-8''a%C2%9Bb.txt"}
    file = cli("fetch", server.add("/file", "x", headers=named), "--render", render).result["download_file"]
    said = page.stdout + Path(page.result["content_file"]).read_text() + file
    assert "\x9b" not in said and "\x1b" not in said and page.result["title"] == "A31m"


def test_a_stage_cannot_take_an_artifacts_name_or_its_file(cli, client, server, tmp_path):
    (path := tmp_path / "p.yaml").write_text("stages: {network: {use: extract, with: {fields: {name: h1}}}}")
    assert cli("pipeline", "check", path).error["code"] == "invalid_pipeline"
    refusal("invalid_pipeline", client.fetch, url := server.add("/", PAGE), pipeline=path, want="network")
    assert load(client.fetch(url, pipeline=path).network_file) == [{"name": "Plain page"}]
    path.write_text("stages: {page: {use: screenshot, with: {target: h1}}}\nwant: [screenshot]")
    result = client.fetch(url, pipeline=path)
    assert result.page_file.read_bytes() != result.screenshot_file.read_bytes()
