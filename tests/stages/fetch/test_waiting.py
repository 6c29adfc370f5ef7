"""Wait modes, scripts, deadlines, and a browser that fails."""

import asyncio
import os
import signal

import psutil
import pytest

import afhttp
from tests.harness import PAGE, CheckedClient, codes
from tests.site.server import Visit

ARTICLE = "<h1>Article</h1>" + "<p>A paragraph that is there from the start, and long enough to matter.</p>" * 12
LATE = ARTICLE + "<p id=x hidden></p><script>setTimeout(() => { x.hidden = false; x.append('Arrived') }, 2600)</script>"


@pytest.mark.parametrize(
    ("wait", "arrived", "satisfied_by"),
    [
        ("load", False, "load"),
        ("idle", False, "network_idle_event"),
        ("selector:#x", False, "selector"),
        ("selector-visible:#x", True, "selector_visible"),
        ("ms:3000", True, "ms"),
    ],
)
def test_wait_modes(client, server, wait, arrived, satisfied_by):
    result = client.fetch(server.add("/", LATE), wait=wait, want="content")
    assert ("Arrived" in result.content, result.trace.wait_satisfied_by) == (arrived, satisfied_by)
    assert result.trace.escalation_reason == "requested_browser_feature"


def test_idle_waits_for_a_request(client, server):
    server.add("/data", "Arrived", delay_ms=700)
    url = server.add(
        "/", ARTICLE + "<script>fetch('/data').then(r => r.text()).then(t => document.body.append(t))</script>"
    )
    assert "Arrived" in client.fetch(url, wait="idle").content


@pytest.mark.parametrize("option", ["readiness_idle_ms", "readiness_stable_ms"])
def test_the_caller_can_insist_on_extra_quiet(client, server, option):
    assert client.fetch(server.add("/", PAGE), **{option: 500}).trace.duration_ms >= 500


def test_an_unmatched_selector_is_an_error_that_keeps_the_artifacts(client, server):
    error = client.fail(
        "wait_selector_unmatched", server.add("/", PAGE), wait="selector:#no", timeout_ms=3000, want="observation"
    )
    assert error.files["observation_file"].exists() and not error.retryable
    client.fail("invalid_argument", server.origin, wait="selector:p[")


def test_an_expected_element_is_waited_for(client, server):
    url = server.add("/", ARTICLE + "<script src=/a.js></script>")
    server.add("/a.js", "setTimeout(() => document.body.append(Object.assign(new Image, {id: 'late'})), 2600)")
    assert client.fetch(url, expect="#late").trace.render_used


def test_scripts_run_in_order_and_what_they_start_is_waited_for(client, server):
    server.add("/data", "Arrived", delay_ms=200)
    scripts = [
        "const word = await Promise.resolve('First ')",
        "void fetch('/data').then(r => r.text()).then(t => document.body.append(word + t))",
    ]
    assert "First Arrived" in client.fetch(server.add("/", PAGE), evaluate_after_wait=scripts).content


def test_a_script_may_navigate_or_fail(client, server):
    url, last = server.add("/", ARTICLE), server.add("/last", PAGE, status=201)
    result = client.fetch(url, evaluate_after_wait="location = '/last'")
    assert (result.final_url, result.status, result.title) == (last, 201, "Plain")
    assert "boom" in client.fail("script_failed", url, evaluate_after_wait="Promise.reject(new Error('boom'))").message
    assert (
        "evaluate_after_wait"
        in client.fail("navigation_timeout", url, evaluate_after_wait="new Promise(() => {})", timeout_ms=1500).message
    )


def test_a_page_replaced_during_the_capture_is_captured_again(client, server):
    last = server.add("/last", PAGE, status=201)
    # The full-page screenshot, which comes last, is what resizes the window.
    url = server.add(
        "/", ARTICLE + "<div style='height:9000px'></div><script>onresize = () => location = '/last'</script>"
    )
    result = client.fetch(url, render="always")
    assert (result.final_url, result.status, result.screenshot_height_px) == (last, 201, 720)
    assert result.trace.recaptures and "Article" not in result.content + result.rendered_html_file.read_text()


def test_a_page_that_never_finishes_is_captured_with_a_warning(client, server):
    server.add("/data", Visit.hang)
    result = client.fetch(
        server.add("/", "<p>Loading…</p><script>fetch('/data')</script>"), timeout_ms=2500, want="content"
    )
    assert {"readiness_timeout", "pending_xhr_at_capture", "network_not_idle"} <= codes(result)
    assert (result.trace.capture_reason, result.trace.network_quiet) == ("readiness_timeout", False)


def test_a_response_that_never_ends_is_left_to_the_browser(client, server):
    def stall(visit):
        visit.start_stream()
        visit.chunk(ARTICLE)
        visit.hang()

    result = client.fetch(server.add("/", stall), want="content", timeout_ms=13_000)
    assert "A paragraph" in result.content and "readiness_timeout" in codes(result)


def test_work_that_fails_or_outlasts_the_grace_is_reported(client, server):
    server.add("/w.js", "", content_type="text/javascript")
    for script, code in (("fetch('/absent')", "request_failed"), ("new Worker('/w.js')", "readiness_timeout")):
        assert code in codes(
            client.fetch(server.add("/", f"{ARTICLE}<div id=a></div><script>{script}</script>"), render="always")
        )


def test_a_page_in_an_endless_loop_is_stopped_and_read(client, server):
    result = client.fetch(
        server.add("/", PAGE + "<script>setTimeout(() => { for (;;); })</script>"),
        render="always",
        timeout_ms=4000,
        want="content",
    )
    assert "Plain page" in result.content and "readiness_timeout" in codes(result)


def test_a_server_that_never_answers_the_browser(client, server):
    error = client.fail("navigation_timeout", server.add("/", Visit.hang), render="always", timeout_ms=1500)
    assert (error.trace.current_stage, error.trace.timeout_ms) == ("navigate", 1500)


def test_a_page_that_reloads_for_ever(client, server):
    client.fail("too_many_redirects", server.add("/", "<script>location.reload()</script>"))


def client_whose_storage_stage(work, out):
    replaced = afhttp.stage(name="capture_storage", needs=["whole_page"], gives="storage_file", on_failure="warn")(work)
    return CheckedClient(stages=[replaced], out=out)


def test_an_artifact_that_time_runs_out_on_is_a_warning_if_a_view_was_written(server, tmp_path):
    with client_whose_storage_stage(lambda *_: asyncio.sleep(60), tmp_path) as client:
        result = client.fetch(url := server.add("/", PAGE), want="content,storage", timeout_ms=4000)
        assert [(w.artifact, w.code) for w in result.warnings] == [("storage", "artifact_capture_timeout")]
        late = client.fail("navigation_timeout", url, want="network,storage", timeout_ms=2000)
        assert late.files.keys() == {"network_file"}


def test_an_artifact_that_fails_is_a_warning_unless_it_was_the_only_one(server, tmp_path):
    with client_whose_storage_stage(lambda _, page: page.tab.evaluate("throw 1"), tmp_path) as client:
        url = server.add("/", PAGE)
        assert codes(client.fetch(url, want="content,storage")) == {"artifact_capture_failed"}
        client.fail("artifact_capture_failed", url, want="storage")


def test_when_the_browser_fails_real_content_is_returned_and_a_shell_is_not(client, server, tmp_path):
    (broken := tmp_path / "browser").write_text("#!/bin/sh\necho 'error while loading shared libraries: libx.so' >&2\n")
    broken.chmod(0o755)
    script = "<div class=skeleton></div><script src=/a.js></script>"
    for url in (server.add("/article", ARTICLE + script), server.add("/refused", PAGE, status=403)):
        result = client.fetch(url, browser_bin=str(broken))
        assert (codes(result), result.trace.render_decision) == ({"browser_fallback"}, "http_only")
        assert result.content and result.body_file.exists() and result.network_file.exists()
    error = client.fail("browser_launch_failed", server.add("/shell", script), browser_bin=str(broken))
    assert "libx.so" in error.message and "library" in error.hint and error.files["body_file"].read_text() == script
    client.fail("browser_launch_failed", server.origin, render="always", browser_bin=str(tmp_path / "absent"))


@pytest.mark.parametrize(("victim", "code"), [("renderer", "tab_crashed"), ("browser", "cdp_unavailable")])
def test_a_killed_process_fails_its_fetch_and_the_next_one_works(server, tmp_path, victim, code):
    def kill(visit):
        browser = client._client.core.pool.pids[0]
        for process in psutil.Process(browser).children(recursive=True):
            if victim == "renderer" and "--type=renderer" in " ".join(process.cmdline()):
                process.kill()
        if victim == "browser":
            os.killpg(browser, signal.SIGKILL)
        visit.hang()

    server.add("/kill", kill)
    with CheckedClient(out=tmp_path, render="always") as client:
        assert client.fail(code, server.add("/", "<p>Loading…<script>fetch('/kill')</script>")).retryable
        assert client.fetch(server.add("/next", PAGE)).status == 200
