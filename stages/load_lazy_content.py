"""Scrolls for the parts that load late, and reports how sure the wait was.

Every reading of the page starts here, so this is also where a document that replaced the last one is waited for.
"""

from collections.abc import Iterable

from afhttp.browser.pending import DATA_TYPES
from afhttp.browser.scrolling import load_lazy_parts
from afhttp.browser.waiting import Waiter
from afhttp.engine.stage import stage
from afhttp.protocol.results import ReadinessTrace
from afhttp.protocol.trackers import is_tracker
from afhttp.runtime.run import Run, fall_back


@stage(needs=["page"], gives="whole_page", page="exclusive", on_failure=fall_back)
async def load_lazy_content(run: Run, page: Waiter) -> Waiter:
    tab, auto, partial = page.tab, run.options.wait.mode == "auto", None
    if page.settled_version != tab.frames.version:
        await page.settle(run.deadline.last_call)
    if auto and tab.has_document and not page.timed_out:
        partial = await load_lazy_parts(page, run.deadline.last_call)
    tab.check()
    if partial:
        run.warn("content_partial", partial)
    _report(run, page, feed_cut=partial is not None)
    return page


def _brief(run: Run, labels: Iterable[str]) -> list[str]:
    """The first two of each kind, and a count of the rest: an app may load a hundred scripts."""
    kinds: dict[str, list[str]] = {}
    for label in labels:
        kinds.setdefault(
            label.split()[0] if label.startswith(("timer", "interval")) or label[0].isupper() else label, []
        ).append(label)
    return [
        run.redactor.url(label)
        for kind, same in kinds.items()
        for label in (same if len(same) <= 3 else [*same[:2], f"{len(same) - 2} more of kind {kind}"])
    ]


def _report(run: Run, page: Waiter, feed_cut: bool) -> None:
    tab, trace, verdict = page.tab, run.trace, page.verdict
    doubt = verdict.doubt if verdict and tab.has_document and not feed_cut else None
    if page.timed_out and not feed_cut and not run.options.wait.selector:
        awaited = ", ".join(verdict.blocking[:3]) if verdict and verdict.blocking else f"--wait {trace.wait_mode}"
        doubt = f"time ran out while waiting for {awaited}"
    if doubt:
        run.warn("readiness_timeout", doubt)
    trace.capture_reason = "readiness_timeout" if doubt or page.timed_out else "wait_satisfied"
    if trace.capture_reason == "readiness_timeout":
        trace.wait_satisfied_by = None

    still_open = [traffic for traffic in tab.network.open.values() if not is_tracker(traffic.url)]
    if data := [traffic for traffic in still_open if traffic.resource_type in DATA_TYPES]:
        detail = f"{len(data)} XHR, fetch or event stream request(s) still open, such as {data[0].url[:200]}"
        run.warn("pending_xhr_at_capture", detail, "network", data[0].request_id)
    # Pictures are not waited for when no artifact shows them, and then their absence is no news.
    unheeded = ("WebSocket",) if page.expectations.with_assets else ("WebSocket", "Image", "Font", "Media")
    if pending := [traffic for traffic in still_open if traffic.resource_type not in unheeded]:
        run.warn("network_not_idle", f"{len(pending)} request(s) still open at capture", "network")
    if verdict:
        trace.network_quiet = not pending
        trace.dom_stable = trace.text_stable = not doubt
        waited_for, ignored = (_brief(run, labels) for labels in (page.waited_for, verdict.ignored))
        trace.readiness = ReadinessTrace(page_state=verdict.state, waited_for=waited_for, ignored=ignored)
    if tab.dialogs:
        run.warn("dialog_dismissed", f"the page opened {'; '.join(tab.dialogs)}")
    if refused := list(tab.interceptor.refused.values()):
        run.warn("request_blocked", f"{len(refused)} request(s) refused: {refused[0].message}", "network")
