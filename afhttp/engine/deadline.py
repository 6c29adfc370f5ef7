"""The one clock of a run."""

import time


class Deadline:
    def __init__(self, timeout_ms: int) -> None:
        self.timeout_ms = timeout_ms
        self.started = time.monotonic()
        self.at = self.started + timeout_ms / 1000

    @property
    def remaining(self) -> float:
        return max(0.0, self.at - time.monotonic())

    @property
    def elapsed_ms(self) -> int:
        return round((time.monotonic() - self.started) * 1000)

    @property
    def last_call(self) -> float:
        """When waiting must stop, so that there is still time to write what there is."""
        budget = self.timeout_ms / 1000
        return self.at - min(max(budget * 0.15, 0.6), budget * 0.4, 4.0)
