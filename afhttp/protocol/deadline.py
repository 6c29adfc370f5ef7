"""A run's deadline, which can leave out the time spent queueing behind other runs."""

import contextlib
import time
from collections.abc import Iterator


class Deadline:
    def __init__(self, timeout_ms: int, counts_queueing: bool = True) -> None:
        self.counts_queueing = counts_queueing
        self.queued_s = 0.0
        self._queues = 0
        self._queued_at = 0.0
        self.timeout_ms = timeout_ms
        self.started = time.monotonic()

    @property
    def at(self) -> float:
        standing = time.monotonic() - self._queued_at if self._queues else 0
        return self.started + self.timeout_ms / 1000 + (0 if self.counts_queueing else self.queued_s + standing)

    @contextlib.contextmanager
    def queueing(self) -> Iterator[None]:
        """The run is waiting for its turn behind other runs."""
        if not self._queues:
            self._queued_at = time.monotonic()
        self._queues += 1
        try:
            yield
        finally:
            self._queues -= 1
            if not self._queues:
                self.queued_s += time.monotonic() - self._queued_at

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
