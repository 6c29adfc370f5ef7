"""Properties of the parsers. `make fuzz` runs these, and the other property tests, on far more input."""

import contextlib
import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from afhttp.engine.catalogue import installed
from afhttp.planner import loader
from afhttp.planner.steps import try_out
from afhttp.protocol.endpoints import Endpoint
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.host_options import CONTROL_COMMANDS
from afhttp.protocol.options import FetchOptions
from tests.harness import checked


def pieces(*words):
    return st.lists(st.sampled_from(words) | st.text(max_size=2), max_size=10).map("".join)


def json_with(*words):
    leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(words) | st.text(max_size=3)
    return st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(words), inner, max_size=3),
        max_leaves=6,
    )


@given(pieces("auto", "ms", "selector", "-visible", ":", "12", "-", "٣", " ", "#a", "\n"))
def test_a_wait_spec_is_understood_or_refused(text):
    try:
        wait = FetchOptions.parse({"url": "x", "wait": text}).wait
    except AfhttpError as error:
        assert error.code == "invalid_argument"
    else:
        assert text.startswith(wait.mode.replace("_", "-")) and wait.ms >= 0


@given(
    pieces(
        "ws://", "http://", "unix:", "host", "[", "]", "::1", ":", "9222", "@", "pw7", "/cdp", "/devtools/", "?", "²"
    ),
    st.booleans(),
)
def test_an_endpoint_is_understood_or_refused(text, may_be_host):
    try:
        endpoint = Endpoint.parse(text, may_be_host)
    except AfhttpError as error:
        assert error.code == "invalid_endpoint"
    else:
        assert endpoint.shown and endpoint.is_local in (True, False) and "@" not in endpoint.url.split("/")[2]


STEP_WORDS = (
    "use",
    "with",
    "after",
    "on_failure",
    "click",
    "extract",
    "wait",
    "target",
    "fields",
    "each",
    "a",
    "b",
    "${q}",
    "${",
    "warn",
    "text",
)


@given(
    st.fixed_dictionaries(
        {
            "stages": st.dictionaries(
                st.sampled_from("ab"),
                json_with(*STEP_WORDS)
                | st.fixed_dictionaries(
                    {"use": st.sampled_from(sorted(installed().stages))},
                    optional={"with": json_with(*STEP_WORDS), "after": st.sampled_from("ab")},
                ),
            )
        },
        optional={
            "options": json_with("wait", "viewport", "header", "out", "data", "${q}"),
            "inputs": json_with("q"),
            "want": json_with("content"),
        },
    ).map(json.dumps)
    | pieces(
        "stages:",
        "\n",
        " ",
        "a: ",
        "&x ",
        "*x",
        "<<: ",
        "[",
        "]",
        "{",
        "}",
        "!!set ",
        "!!binary ",
        "!!int ",
        "!!timestamp ",
        "!!bool ",
        "? ",
        "- ",
        "2020-13-45",
        "0x_",
    )
)
@example("!!bool ")
@example("!!int ")
@example("!!timestamp ")
def test_a_pipeline_is_sound_or_refused(text):
    try:
        try_out(loader.parse(text.encode(), "fuzz.yaml"), installed())
    except AfhttpError as error:
        assert error.code == "invalid_pipeline" and "fuzz.yaml" in error.message


@pytest.fixture(scope="module")
def daemon(cli):
    cli("fetch", "about:blank", "--session", "fuzzed")
    return cli


# Nothing here names a URL, a program or a file, so no message can make the daemon reach or write anything.
MESSAGE_WORDS = ("target", "tab", "method", "what", "title", "timeout_ms", "key", "x", "params", "state", "action")
COMMANDS = sorted(
    {*installed().commands, *CONTROL_COMMANDS, "fetch", "session"} - {"open", "tab", "state", "session export"}
)


@given(
    st.fixed_dictionaries(
        {"command": st.sampled_from(COMMANDS) | json_with("x")},
        optional=dict.fromkeys(
            ("options", "guest", "cwd", "env", "version", "data_base64", "with_links"), json_with(*MESSAGE_WORDS)
        ),
    )
)
@example({"command": "fetch", "data_base64": None})
@example({"command": "fetch", "data_base64": "a"})
def test_any_message_on_the_socket_gets_one_event(daemon, message):
    with daemon.connect("fuzzed") as sock, contextlib.closing(sock.makefile()) as lines:
        sock.sendall(json.dumps(message).encode() + b"\n")
        event = checked(json.loads(lines.readline()))
    assert event[event["kind"]]["code"] != "internal_error", event
