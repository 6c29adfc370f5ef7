"""What may be tried again, and by whom. Only a GET or a HEAD is ever repeated without the caller's word."""

REPEATABLE_METHODS = ("GET", "HEAD")
PASSING_STATUSES = (408, 429, 502, 503, 504)
"""The answers that `--retry` asks again after."""

RETRIED_IN_A_FETCH = frozenset({"dns_resolution_failed", "target_unreachable"})
"""The errors that `--retry` repeats the request after, in the same tab and within the same deadline."""
RETRIED_IN_A_BATCH = RETRIED_IN_A_FETCH | {"cdp_unavailable", "host_unreachable", "tab_crashed"}
"""A batch repeats the whole fetch, so it also gets over a lost tab, browser or host."""
RETRYABLE = RETRIED_IN_A_BATCH | {"cdp_timeout", "io_error", "navigation_timeout"}
"""The errors that say `retryable`. The caller decides whether one more deadline is worth spending."""
