"""The time that a process has had for its work, whatever else the machine is doing."""

import contextlib
import time

GRACE = 1.0  # seconds of the wall clock, within which nearly every call returns


class Stopwatch:
    """It runs while the process computes or sleeps, and not while it waits for a processor.

    A process whose other threads compute, as JAX's do, is not asleep.
    """

    def __init__(self, pid: int) -> None:
        self.pid, self.seconds = pid, 0.0
        self._started = self._last = time.monotonic()
        self._computed: float | None = None

    def tick(self) -> None:
        now = time.monotonic()
        elapsed, self._last = now - self._last, now
        if now - self._started < GRACE:
            return
        import psutil

        with contextlib.suppress(psutil.Error):
            process = psutil.Process(self.pid)
            before, self._computed = self._computed, sum(process.cpu_times()[:2])
            if before is None:
                return
            if self._computed > before:
                self.seconds += min(self._computed - before, elapsed)
            elif process.status() != psutil.STATUS_RUNNING:
                self.seconds += elapsed
