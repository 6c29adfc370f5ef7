import json
import os
import subprocess
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afhttp.cli.parser import command_parser, parse
from afhttp.cli.registry import find_command
from afhttp.protocol.errors import REJECTIONS
from tests.harness import AFHTTP, PAGE, closed_port_url, eventually

VALUE = "hunter2"


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ([VALUE], "cli_unknown_command"),
        (["fetch", "x", f"--tokn={VALUE}"], "cli_unknown_argument"),
        (["fetch", "x", "--rend", "none"], "cli_unknown_argument"),
        (["fetch"], "cli_unregistered_combination"),
        (["fetch", "x", "--data", VALUE, "--form", "a=b"], "cli_unregistered_combination"),
        (["fetch", "x", "--render", "none", "--wait", "load"], "cli_unregistered_combination"),
        (["fetch", "x", "--want"], "cli_missing_argument_value"),
        (["fetch", "x", "--out", "--main"], "cli_missing_argument_value"),
        (["fetch", "x", "--render", VALUE], "cli_invalid_argument_value"),
        (["fetch", "x", "--timeout-ms", "-5"], "cli_invalid_argument_value"),
        (["fetch", "x", "--header", VALUE], "cli_invalid_argument_value"),
        (["fetch", "x", "--header", f"A: {VALUE}\r\nB: c"], "cli_invalid_argument_value"),
        (["fetch", "x", "--header-secret", f"A:{VALUE}"], "cli_invalid_argument_value"),
        (["fetch", "x", f"--main={VALUE}"], "cli_invalid_argument_value"),
        (["session", "--session", f"../{VALUE}"], "cli_invalid_argument_value"),
        (["fetch", "x", "--retry", "1", "--retry", "1"], "cli_duplicate_argument"),
        (["fetch", "x", VALUE], "cli_unexpected_positional"),
        (["fetch", b"\xff" + VALUE.encode()], "cli_invalid_utf8"),
    ],
)
def test_a_rejection_names_its_rule_and_never_the_value(cli, server, arguments, code):
    cli("fetch", server.add("/", PAGE))
    reply = cli(*arguments)
    assert (reply.status, reply.stdout, reply.error["code"]) == (2, "", code)
    assert "--help" in reply.error["hint"] and VALUE not in reply.stderr


@given(
    st.lists(
        st.sampled_from(
            [*command_parser(find_command("fetch")).takes_value, "fetch", "--", "-", "a=b", "1", "--x=", ""]
        )
        | st.text(),
        max_size=6,
    )
)
def test_any_command_line_is_understood_or_rejected(argv):
    invocation = parse(argv, {})
    assert invocation.rejection.code in REJECTIONS if invocation.rejection else invocation.text or invocation.command


def test_help_and_rejections_leave_no_daemon(fresh_cli):
    assert "--network-bodies" in fresh_cli("fetch", "--help").stdout
    assert "fetch" in fresh_cli().stdout and fresh_cli("--version").stdout.startswith("afhttp 0.")
    assert "did you mean fetch" in fresh_cli("fecth").error["message"]
    assert fresh_cli("session").result == {"code": "session", "session": "default", "running": False}


def test_streams_and_exit_codes(cli, server):
    found, refused = cli("fetch", server.origin + "/missing"), cli("fetch", closed_port_url())
    assert (found.status, found.stderr, found.result["status"], found.events[0]["trace"]) == (0, "", 404, {})
    assert (refused.status, refused.stdout, refused.events[0]["trace"]["current_stage"]) == (1, "", "http_request")
    assert cli("--output-to", "stdout", "fetch", closed_port_url()).stderr == ""
    assert cli("fetch", "--nonsense", "--output-to=stdout").stderr == ""
    assert cli("fetch", server.origin, "--output-to", "stderr").stdout == ""


def test_plain_output_is_utf8_under_any_locale(cli, server):
    url = server.add("/", PAGE.replace("Plain<", "Größe 日本<", 1))
    lines = cli("fetch", url, env={"AFHTTP_OUTPUT": "plain", "LC_ALL": "C", "PYTHONUTF8": "0"}).stdout.splitlines()
    assert {"code: fetch", "status: 200", "title: Größe 日本"} <= set(lines)
    assert cli("fetch", url, "--output", "json", env={"AFHTTP_OUTPUT": "plain"}).result["status"] == 200


@pytest.mark.parametrize("mode", [[], ["--no-daemon"]])
def test_paths_input_and_environment_are_the_callers(cli, server, proxy, tmp_path, mode):
    url = server.add("/", PAGE)
    cli("fetch", url)
    (tmp_path / "body").write_bytes(b"from a \xff file")
    result = cli("fetch", url, "--data", "@body", "--out", "here", *mode, cwd=tmp_path).result
    assert Path(result["body_file"]).parent.parent == tmp_path / "here"
    cli("fetch", url, "--data", "@-", *mode, stdin=b"from stdin", env={"HTTP_PROXY": proxy.origin})
    result = cli(
        "fetch", url, *mode, env={"HTTP_PROXY": proxy.origin, "NO_PROXY": "127.0.0.1", "AFHTTP_DEFAULT_TIMEOUT": "7000"}
    ).result
    assert [(hit.body, hit.headers["Via"]) for hit in server.hits[1:]] == [
        (b"from a \xff file", None),
        (b"from stdin", "test-proxy"),
        (b"", None),
    ]
    assert result["trace"]["timeout_ms"] == 7000
    assert cli("fetch", url, "--data", "@absent", *mode).error["code"] == "io_error"


def test_a_secret_header_is_sent_and_shows_up_only_in_the_body(cli, server, tmp_path, render):
    url = server.add("/", lambda visit: visit.send(f"{PAGE}<p>{visit.headers['X-A']} {visit.headers['X-B']}"))
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbfsecond-value\r\n")
    secrets = ["--header-secret", "X-A:env:MY_KEY", "--header-secret", f"X-B:file:{tmp_path}/key"]
    reply = cli("fetch", url, "--render", render, *secrets, env={"MY_KEY": "first-value"})
    body = Path(reply.result["body_file"])
    assert "first-value second-value" in body.read_text()
    assert [path.name for path in body.parent.iterdir() if b"-value" in path.read_bytes()] == [body.name]
    assert cli("fetch", url, *secrets).error["code"] == "invalid_argument"


def test_a_flags_value_may_start_with_a_dash(cli, server):
    url = server.add("/", PAGE + "<script>document.body.append(typeof gc)</script>")
    content = cli("fetch", url, "--browser-arg", "--js-flags=--expose-gc", "--render", "always").result["content_file"]
    assert "function" in Path(content).read_text()


def test_an_unwritable_folder_fails_before_the_request(cli, server, tmp_path):
    (tmp_path / "file").touch()
    error = cli("fetch", server.origin, "--out", tmp_path / "file/sub").error
    assert (error["code"], error["retryable"], server.hits) == ("io_error", True, [])


def test_the_default_folder_is_guarded_and_pruned(cli, server, tmp_path):
    url, root = server.add("/", PAGE), tmp_path / f"afhttp-out-{os.getuid()}"
    root.symlink_to(tmp_path)
    assert cli("fetch", url, env={"TMPDIR": str(tmp_path)}).error["code"] == "io_error"
    root.unlink()
    for name, age_days in (("0123456789ab", 8), ("0123456789ac", 6), ("mine", 8)):
        (root / name).mkdir(parents=True)
        os.utime(root / name, (time.time() - age_days * 86_400,) * 2)
    cli("fetch", url, env={"TMPDIR": str(tmp_path)})
    eventually(lambda: not (root / "0123456789ab").exists())
    assert (root / "0123456789ac").exists() and (root / "mine").exists()


def test_the_warm_launcher_imports_next_to_nothing(cli, server):
    cli("fetch", server.add("/", PAGE))
    done = subprocess.run(
        [AFHTTP, "session"], env=cli.env | {"PYTHONPROFILEIMPORTTIME": "1"}, capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert json.loads(done.stdout)["result"]["running"]
    assert {name for name in imported if name.startswith("afhttp")} == {
        "afhttp",
        "afhttp.ipc.addresses",
        "afhttp.launcher",
        "afhttp.ipc",
        "afhttp.ipc.relay",
    }
    assert imported.isdisjoint({"json", "socket", "typing"})
