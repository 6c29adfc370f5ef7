"""Whether a URL that failed may all the same have changed something on its site.

It may have, unless the trace and the server's answers show that it did not.
"""

from collections.abc import Collection

from afhttp.protocol.batch_options import BatchItem
from afhttp.protocol.results import StageTiming, Trace

_BEFORE_ANY_STAGE = (
    "invalid_",
    "profile_",
    "daemon_version_mismatch",
    "option_conflict",
    "provider_failed",
    "queue_full",
    "selector_invalid",
    "unauthorized",
)
_BEFORE_AN_ACTION = ("selector_", "element_", "ref_", "option_unmatched", "upload_file_missing")
_BEFORE_A_BROWSER = ("render_unavailable", "browser_launch_failed", "queue_full")


def may_have_acted(outcome: BatchItem, actions: Collection[str], posts: bool, statuses: list[int | None]) -> bool:
    """actions: the ids of the stages that act. statuses: the answer to each hop of a request that is no GET or HEAD."""
    if outcome.request_id is None:
        return False
    ending = outcome.result or outcome.error
    trace, cause = ending.trace if ending else None, outcome.cause or ""
    if not trace or not trace.stages:
        return not cause.startswith(_BEFORE_ANY_STAGE)
    failed_stage = trace.current_stage if isinstance(trace, Trace) else None
    for stage in trace.stages:
        found_no_target = stage.name == failed_stage and cause.startswith(_BEFORE_AN_ACTION)
        if stage.name in actions and not found_no_target:
            return True
    return posts and _may_have_posted(outcome, trace.stages, statuses)


def _may_have_posted(outcome: BatchItem, stages: list[StageTiming], statuses: list[int | None]) -> bool:
    if outcome.error and outcome.error.details.get("request_sent") is False:
        return False
    if statuses:
        return not _is_refusal(statuses[-1])
    return any(stage.name == "navigate" for stage in stages) and outcome.cause not in _BEFORE_A_BROWSER


def _is_refusal(status: int | None) -> bool:
    """A 500 may come after the order was stored, and a 502 or 504 from a gateway that had passed it on."""
    return status is not None and (400 <= status < 500 or status in (501, 503))
