"""`--retry`, inside the deadline, for both paths."""

import time
from collections.abc import Awaitable, Callable
from email.utils import parsedate_to_datetime

from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.retry_rules import PASSING_STATUSES, RETRIED_IN_A_FETCH
from afhttp.protocol.traffic import Response
from afhttp.runtime.run import Run


def retry_after(response: Response) -> float:
    """The seconds that the server asks for."""
    text = response.headers.get("retry-after", "").strip()
    try:
        return float(int(text)) if text.isdecimal() else parsedate_to_datetime(text).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0


async def with_retries(run: Run, attempt: Callable[[], Awaitable[Response]]) -> Response:
    """When the tries or the time run out, the last answer stands, be it a response or an error."""
    opening = run.outbound.opening
    if not run.options.retry or (opening and not opening.repeatable):
        return await attempt()
    import tenacity

    backoff = tenacity.wait_exponential(multiplier=run.options.backoff_ms / 1000)

    def pause(state: tenacity.RetryCallState) -> float:
        assert state.outcome
        return max(backoff(state), 0 if state.outcome.failed else retry_after(state.outcome.result()))

    def count(state: tenacity.RetryCallState) -> None:
        run.trace.attempts = state.attempt_number

    retrying = tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception(
            lambda error: isinstance(error, AfhttpError) and error.code in RETRIED_IN_A_FETCH
        )
        | tenacity.retry_if_result(lambda response: response.status in PASSING_STATUSES),
        stop=tenacity.stop_after_attempt(run.options.retry + 1)
        | tenacity.stop_before_delay(run.deadline.last_call - time.monotonic()),
        wait=pause,
        before=count,
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )
    return await retrying(attempt)
