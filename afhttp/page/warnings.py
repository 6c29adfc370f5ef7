"""The warnings and the trace that come of waiting for a page."""

from collections.abc import Iterable

from afhttp.browser.network import Traffic
from afhttp.browser.page import Page
from afhttp.browser.readiness.classify import DATA_TYPES
from afhttp.browser.tab import Tab
from afhttp.protocol.results import ReadinessTrace
from afhttp.protocol.trackers import is_tracker
from afhttp.runtime.run import Run


def _let_down(traffic: Traffic, tab: Tab) -> bool:
    failed = (traffic.status or 0) >= 400 or (traffic.state == "failed" and not traffic.canceled)
    return (
        failed and traffic.resource_type in ("Script", *DATA_TYPES) and not is_tracker(traffic.url, tab.frames.main.url)
    )


def _warn_of(run: Run, failed: Traffic, prefix: str = "") -> None:
    detail = f"{prefix}{failed.url[:200]} failed with {failed.status or failed.error_text}"
    run.warn("request_failed", detail, "network", failed.request_id)


def report_refusals(run: Run, tab: Tab, since: float) -> None:
    """Warn of a form that the browser did not send, or a write that the server refused. A page may show neither."""
    if tab.form_problem:
        run.warn("form_invalid", f"the form was not sent; {tab.form_problem}")
    for sent in reversed(tab.network.exchanges):
        if sent.started < since:
            break
        if sent.resource_type in ("XHR", "Fetch") and sent.method != "GET" and _let_down(sent, tab):
            _warn_of(run, sent, f"{sent.method} ")
            break


def _brief(labels: Iterable[str]) -> list[str]:
    """The first two of each kind, and a count of the rest: an app may load a hundred scripts."""
    kinds: dict[str, list[str]] = {}
    for label in labels:
        kinds.setdefault(
            label.split()[0] if label.startswith(("timer", "interval")) or label[0].isupper() else label, []
        ).append(label)
    return [
        label
        for kind, same in kinds.items()
        for label in (same if len(same) <= 3 else [*same[:2], f"{len(same) - 2} more of kind {kind}"])
    ]


def report_readiness(run: Run, page: Page, feed_cut: bool = False, since: float = 0) -> None:
    """since: requests from before this time are no news."""
    tab, trace, verdict = page.tab, run.trace, page.waiter.verdict
    doubt = verdict.doubt if verdict and tab.has_document and not feed_cut else None
    if page.waiter.timed_out and not feed_cut and not run.options.wait.selector:
        fallback = (
            "a download" if any(it.state == "inProgress" for it in tab.downloads) else f"--wait {run.options.wait.mode}"
        )
        awaited = ", ".join(verdict.blocking[:3]) if verdict and verdict.blocking else fallback
        doubt = f"time ran out while waiting for {awaited}"
    if doubt:
        run.warn("readiness_timeout", doubt)
    trace.capture_reason = "readiness_timeout" if doubt or page.waiter.timed_out else "wait_satisfied"
    if trace.capture_reason == "readiness_timeout":
        trace.wait_satisfied_by = None

    still_open = [
        traffic
        for traffic in tab.network.open.values()
        if traffic.started >= since and not is_tracker(traffic.url, tab.frames.main.url)
    ]
    if data := [traffic for traffic in still_open if traffic.resource_type in DATA_TYPES]:
        detail = f"{len(data)} XHR, fetch or event stream request(s) still open, such as {data[0].url[:200]}"
        run.warn("pending_xhr_at_capture", detail, "network", data[0].request_id)
    # Pictures are not waited for when no artifact shows them, and then their absence is no news.
    unheeded = ("WebSocket",) if page.waiter.expectations.with_assets else ("WebSocket", "Image", "Font", "Media")
    pending = [traffic for traffic in still_open if traffic.resource_type not in unheeded]
    if pending and not page.outlives_call:
        run.warn("network_not_idle", f"{len(pending)} request(s) still open at capture", "network")
    if (
        verdict
        and verdict.state != "content"
        and not page.outlives_call
        and (failed := next((it for it in tab.network.exchanges if _let_down(it, tab)), None))
    ):
        _warn_of(run, failed)
    if verdict:
        trace.network_quiet = not pending
        trace.dom_stable = trace.text_stable = not doubt
        waited_for, ignored = (_brief(labels) for labels in (page.waiter.waited_for, verdict.ignored))
        trace.readiness = ReadinessTrace(page_state=verdict.state, waited_for=waited_for, ignored=ignored)
    if tab.dialogs.dismissed:
        run.warn("dialog_dismissed", f"the page opened {'; '.join(tab.dialogs.dismissed)}")
    if refused := list(tab.interceptor.refused.values()):
        run.warn("request_blocked", f"{len(refused)} request(s) refused: {refused[0].message}", "network")
        if page.outlives_call:
            tab.interceptor.refused.clear()
