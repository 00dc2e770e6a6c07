"""A child process that answers requests, so that a hang, a crash or an exit is an outcome."""

import contextlib
import os
import queue
import signal
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import IO, Generic, TypeVar

from emverify.checker.subjects.outcome import Outcome, timed_out
from emverify.checker.subjects.stopwatch import Stopwatch

Reply = TypeVar("Reply")


class Channel(Generic[Reply]):
    """`read` finds the replies in the output of `command`."""

    def __init__(
        self,
        command: Sequence[str],
        read: Callable[[IO[bytes]], Iterator[Reply]],
        environment: Mapping[str, str],
    ) -> None:
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, **environment},
            start_new_session=True,
        )
        self.is_open = True
        self._requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[Reply] = queue.SimpleQueue()
        self._errors: deque[bytes] = deque(maxlen=3)
        _started(self._write)
        self._readers = _started(lambda: self._read(read)), _started(self._read_errors)

    def ask(self, request: bytes, seconds: float) -> Reply | Outcome:
        """The reply, or else what became of the process, which is then closed."""
        self._errors.clear()
        self._requests.put(request)
        clock = Stopwatch(self.process.pid)
        while (status := self.process.poll()) is None and clock.seconds < seconds:
            with contextlib.suppress(queue.Empty):
                return self._replies.get(timeout=0.05)
            clock.tick()
        self.close()
        if status is None:
            return timed_out(seconds)
        for reader in self._readers:
            reader.join(timeout=5)
        return self._crash(status) if self._replies.empty() else self._replies.get()

    def close(self) -> None:
        """End the child and every process that it started."""
        if not self.is_open:
            return
        self.is_open = False
        if hasattr(os, "killpg"):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()
        self.process.wait()
        self._requests.put(b"")

    def _write(self) -> None:
        """In a thread of its own, since a child that does not read would block it."""
        assert self.process.stdin is not None
        with contextlib.suppress(OSError), self.process.stdin as stream:
            for request in iter(self._requests.get, b""):
                stream.write(request)
                stream.flush()

    def _read(self, read: Callable[[IO[bytes]], Iterator[Reply]]) -> None:
        assert self.process.stdout is not None
        with self.process.stdout as stream:
            for reply in read(stream):
                self._replies.put(reply)

    def _read_errors(self) -> None:
        assert self.process.stderr is not None
        with self.process.stderr as stream:
            self._errors.extend(filter(bytes.strip, iter(lambda: stream.readline(4096), b"")))

    def _crash(self, status: int) -> Outcome:
        if status >= 0:
            message = f"it ended the process with exit status {status}"
        else:
            message = f"it crashed: {signal.strsignal(-status)}"
        if said := " ".join(b"".join(self._errors).decode(errors="replace").split()):
            message += f", after writing: {said[-300:]}"
        return Outcome(trouble="crash", message=message)


def _started(job: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=job, daemon=True)
    thread.start()
    return thread
