"""A Python file in a child process, so that a hang, a crash or an exit is an outcome."""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from emverify.checker.subjects import child
from emverify.checker.subjects.contents import Contents
from emverify.checker.subjects.outcome import Outcome, attempt, timed_out
from emverify.checker.subjects.stopwatch import Stopwatch
from emverify.checker.subjects.subject import Contract, is_name


class MissingModuleError(ValueError):
    """The file imports a module that is not installed."""


class File:
    def __init__(self, path: Path, timeout: float, title: str) -> None:
        self.path, self.timeout, self.title = path.resolve(), timeout, title
        self.process: subprocess.Popen[bytes] | None = None
        try:
            self.contents = self._load()
        except BaseException:
            self.close()
            raise

    def call(self, function: Contract, arguments: dict[str, Any], *, patient: bool) -> Outcome:
        return self.run(attempt, function.name, arguments, function.options)

    def run(self, task: Callable[..., Outcome], name: str, *arguments: Any) -> Outcome:
        if self.process is None:
            self._load()
        return self._ask((task, name, arguments), self.timeout)

    def forget(self) -> bool:
        self._load()
        return True

    def import_line(self, name: str) -> str:
        _, module = child.locate(self.path)
        if is_name(module) and self.path.suffix == ".py" and module not in sys.stdlib_module_names:
            return f"from {module} import {name}"
        return f"from runpy import run_path\n\n{name} = run_path({self.title!r})[{name!r}]"

    def close(self) -> None:
        """End the child and every process that it started."""
        if (process := self.process) is None:
            return
        self.process = None
        if hasattr(os, "killpg"):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()
        with contextlib.suppress(OSError):
            self.requests.close()

    def _load(self) -> Contents:
        if self.process is None:
            self._start()
        outcome = self._ask(None, max(2 * self.timeout, 10))
        if isinstance(outcome.value, bytes):
            return self._unpacked(outcome.value)
        problem = MissingModuleError if outcome.value else ValueError
        stage = ":" if outcome.refusal else " could not be loaded:"
        raise problem(f"{self.title}{stage} {outcome.message}")

    def _unpacked(self, contents: bytes) -> Contents:
        try:
            return pickle.loads(contents)  # type: ignore[no-any-return]
        except (ImportError, AttributeError) as error:
            raise ValueError(f"{self.title}: {child.NOT_PLAIN} ({error})") from None

    def _start(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", child.__name__, str(self.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONHASHSEED": "0"},
            start_new_session=True,
        )
        assert self.process.stdin is not None
        self.requests: IO[bytes] = self.process.stdin
        self.replies: queue.SimpleQueue[Outcome] = queue.SimpleQueue()
        threading.Thread(
            target=_read, args=(self.process.stdout, self.replies), daemon=True
        ).start()

    def _ask(self, request: object, seconds: float) -> Outcome:
        assert self.process is not None
        with contextlib.suppress(OSError):
            self.requests.write(pickle.dumps(request))
            self.requests.flush()
        clock = Stopwatch(self.process.pid)
        while (status := self.process.poll()) is None and clock.seconds < seconds:
            with contextlib.suppress(queue.Empty):
                return self.replies.get(timeout=0.05)
            clock.tick()
        self.close()
        return _ended(status, seconds)


def _read(stream: IO[bytes], replies: "queue.SimpleQueue[Outcome]") -> None:
    with stream, contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            replies.put(pickle.load(stream))


def _ended(status: int | None, seconds: float) -> Outcome:
    if status is None:
        return timed_out(seconds)
    if status >= 0:
        return Outcome(trouble="crash", message=f"it ended the process with exit status {status}")
    return Outcome(trouble="crash", message=f"it crashed: {signal.strsignal(-status)}")
