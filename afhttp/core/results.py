"""Turns a finished execution into a result or an error, with its trace and warnings."""

import contextlib
from pathlib import Path

import orjson

from afhttp.engine.executor import Attempt, Execution
from afhttp.planner.job import Job
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.events import error_event, result_event
from afhttp.protocol.results import CommandResult, FetchResult, FetchWarning
from afhttp.runtime.run import Run, masking_warning

RECORD = ".result.json"
_NOT_VIEWS = {"body", "network", "console"}


def _review(run: Run, execution: Execution) -> tuple[list[Attempt], list[FetchWarning], Attempt | None]:
    """Fill in the trace, and raise if a stage failed the run. Gives the attempts, their warnings and the late one."""
    attempts, trace = list(execution.attempts.values()), run.trace
    trace.stages = [attempt.timing for attempt in attempts]
    trace.recaptures = execution.recaptures or None
    trace.duration_ms = run.deadline.elapsed_ms
    trace.queued_ms = int(run.deadline.queued_s * 1000) or None
    warnings = list({id(w) if w.request_id else repr(w): w for attempt in attempts for w in attempt.warnings}.values())
    for attempt in attempts:
        if attempt.error:
            raise _failure(run, execution, attempt.error, attempt, warnings)
    return attempts, warnings, next((attempt for attempt in attempts if attempt.status == "timeout"), None)


def conclude_command(run: Run, execution: Execution, code: str, step: str) -> CommandResult:
    _, warnings, late = _review(run, execution)
    if late:
        raise _failure(run, execution, AfhttpError("navigation_timeout", _timeout_message(run, late)), late, warnings)
    value = execution.value(execution.plan.steps[step])
    fields = {f"{step}_file": value} if isinstance(value, Path) else value
    return CommandResult(code=code, warnings=warnings, trace=run.trace.brief(), **fields | run.fields)


async def write_answers(run: Run, job: Job, execution: Execution) -> None:
    for name, node in job.outputs.items():
        if node.stage.answers and (attempt := execution.attempts.get(node)) and isinstance(attempt.value, dict):
            shown = run.redactor.scrub(attempt.value)
            answer = shown.get("value", shown)
            if (masked := run.redactor.answer(answer)) != answer:
                attempt.warnings.append(masking_warning(name))
            file = run.folder.reserve(f"{name}.json", owner=name)
            attempt.value = attempt.files[f"{name}_file"] = await run.write(file, orjson.dumps(masked, default=str))


def conclude(run: Run, job: Job, execution: Execution) -> FetchResult:
    attempts, warnings, late = _review(run, execution)
    trace, files = run.trace, {name: path for name, node in job.outputs.items() if (path := execution.value(node))}
    if late:
        views = job.outputs.keys() - _NOT_VIEWS or job.outputs.keys()
        acted = all(node in execution.settled for node in job.plan.nodes if node.stage.is_action)
        if views.isdisjoint(files) or not acted:
            raise _failure(
                run, execution, AfhttpError("navigation_timeout", _timeout_message(run, late)), late, warnings
            )
    elif job.insisted and not files and "download_file" not in run.fields:
        broken = [w for w in warnings if w.code == "artifact_capture_failed" and w.artifact in job.insisted]
        if broken:
            raise _failure(
                run, execution, AfhttpError("artifact_capture_failed", broken[0].detail), attempts[-1], warnings
            )

    explained = {
        warning.artifact for warning in warnings if warning.code in ("artifact_capture_failed", "backend_unsupported")
    }
    for name, node in job.outputs.items():
        if name in files or name in explained:
            continue
        if late and node not in execution.settled:
            warnings.append(
                FetchWarning(artifact=name, code="artifact_capture_timeout", detail=_timeout_message(run, late))
            )
        elif name in job.insisted:
            shown = "this response is no page that a browser shows" if run.page else "it needs the browser"
            warnings.append(FetchWarning(artifact=name, code="backend_unsupported", detail=f"no {name}: {shown}"))
    return FetchResult(
        request_id=run.folder.request_id,
        request_url=run.outbound.shown_url,
        warnings=warnings,
        trace=trace,
        **run.fields,
        **{f"{name}_file": path for name, path in files.items()},
    )


def keep_record(run: Run, outcome: FetchResult | AfhttpError) -> None:
    """For `afhttp report`: the event, and when each stage began."""
    event = result_event(outcome) if isinstance(outcome, FetchResult) else error_event(outcome)
    starts = [round((stage.started - run.deadline.started) * 1000) for stage in run.trace.stages]
    for name in ("links", "landing_url"):  # A crawl's own business, and not masked.
        event.get("result", {}).pop(name, None)
    record = event | {
        "schema_version": 1,
        "request_url": run.redactor.url(run.outbound.shown_url),
        "stage_starts_ms": starts,
    }
    with contextlib.suppress(AfhttpError):  # The artifacts are what was asked for.
        run.folder.write(RECORD, orjson.dumps(record))


def _timeout_message(run: Run, late: Attempt) -> str:
    waiting = f", waiting for {late.awaiting}" if late.awaiting else ""
    call = "the command" if run.tabs.outlives_call else "fetch"
    return f"{call} timed out after {run.deadline.timeout_ms}ms during {late.node.id}{waiting}"


def _failure(
    run: Run, execution: Execution, cause: AfhttpError, attempt: Attempt, warnings: list[FetchWarning]
) -> AfhttpError:
    error = AfhttpError(cause.code, cause.message, cause.hint)
    error.details = cause.details if run.tabs.outlives_call else cause.details | {"request_url": run.outbound.shown_url}
    run.trace.current_stage = attempt.node.id
    error.trace = run.trace.brief() if run.tabs.outlives_call else run.trace
    written = {field: path for it in execution.attempts.values() for field, path in it.files.items()}
    if "download_file" in run.fields:
        written["download_file"] = run.fields["download_file"]
    error.files = {field: path for field, path in written.items() if path.exists()}
    error.warnings = warnings
    return error
