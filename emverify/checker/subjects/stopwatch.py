"""The time that a process has had for its work, whatever else the machine is doing."""

import contextlib
import time

GRACE = 1.0  # seconds of the wall clock, within which nearly every call returns


class Stopwatch:
    """It runs while the process computes or sleeps, and not while it waits for a processor.

    A process is not asleep while its other threads, or the programs that it started, compute.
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
            tree = [process, *process.children(recursive=True)]
            times = [one.cpu_times() for one in tree]
            before, self._computed = self._computed, sum(t.user + t.system for t in times)
            if before is None:
                return
            if self._computed > before:
                self.seconds += min(self._computed - before, elapsed)
            elif all(one.status() != psutil.STATUS_RUNNING for one in tree):
                self.seconds += elapsed
