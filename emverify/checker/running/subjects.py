"""The code under check: functions in this process, or a file in a child process."""

import contextlib
import keyword
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, Protocol

from emverify.checker.running import child
from emverify.checker.running.contents import Contents, survey
from emverify.checker.running.outcome import Outcome, attempt


class Subject(Protocol):
    title: str
    contents: Contents

    def call(self, name: str, arguments: dict[str, Any], allowance: float) -> Outcome:
        """Call a function, giving it `allowance` times the time limit."""

    def forget(self) -> bool:
        """Clear whatever the code keeps between calls, and say whether that was possible."""

    def import_line(self, name: str) -> str:
        """The line that brings the function into a test."""

    def close(self) -> None: ...


class Functions:
    """Functions that are called right here, where a debugger can follow them."""

    def __init__(self, namespace: Mapping[str, Any]) -> None:
        self.namespace, self.contents = namespace, survey(namespace)
        self.title = str(namespace.get("__name__", ", ".join(self.contents.functions)))

    def call(self, name: str, arguments: dict[str, Any], allowance: float) -> Outcome:
        return attempt(self.namespace[name], arguments)

    def forget(self) -> bool:
        return False

    def import_line(self, name: str) -> str:
        function = self.namespace[name]
        module, own = getattr(function, "__module__", ""), getattr(function, "__qualname__", "")
        if not _is_name(f"{module}.{own}") or "." in own:
            return f"# Import or define your {name} here."
        if module == "__main__":
            return f"# Import or define your {name} here." if own == name else f"{name} = {own}"
        return f"from {module} import {own}" + ("" if own == name else f" as {name}")

    def close(self) -> None:
        pass


class MissingModuleError(ValueError):
    """The file imports a module that is not installed."""


class File:
    """A file that runs in a child process, so that a hang, a crash or an exit is an outcome."""

    def __init__(self, path: Path, timeout: float, title: str) -> None:
        self.path, self.timeout, self.title = path.resolve(), timeout, title
        self.process: subprocess.Popen[bytes] | None = None
        try:
            self.contents = self._load()
        except BaseException:
            self.close()
            raise

    def call(self, name: str, arguments: dict[str, Any], allowance: float) -> Outcome:
        if self.process is None:
            self._load()
        return self._ask((name, arguments), self.timeout * allowance)

    def forget(self) -> bool:
        self._load()
        return True

    def import_line(self, name: str) -> str:
        _, module = child.locate(self.path)
        if _is_name(module) and self.path.suffix == ".py" and module not in sys.stdlib_module_names:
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
        with contextlib.suppress(BrokenPipeError):
            self.requests.close()

    def _load(self) -> Contents:
        if self.process is None:
            self._start()
        outcome = self._ask(None, max(2 * self.timeout, 10))
        if isinstance(outcome.value, Contents):
            return outcome.value
        problem = MissingModuleError if outcome.value else ValueError
        stage = ":" if outcome.refusal else " could not be loaded:"
        raise problem(f"{self.title}{stage} {outcome.message}")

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
        with contextlib.suppress(BrokenPipeError):
            self.requests.write(pickle.dumps(request))
            self.requests.flush()
        deadline = time.monotonic() + seconds
        while (status := self.process.poll()) is None and time.monotonic() < deadline:
            with contextlib.suppress(queue.Empty):
                return self.replies.get(timeout=0.05)
        self.close()
        return _ended(status, seconds)


def _read(stream: IO[bytes], replies: "queue.SimpleQueue[Outcome]") -> None:
    with stream, contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            replies.put(pickle.load(stream))


def _ended(status: int | None, seconds: float) -> Outcome:
    if status is None:
        return Outcome(trouble="hang", message=f"it timed out: no answer in {seconds:.3g} seconds")
    if status >= 0:
        return Outcome(trouble="crash", message=f"it ended the process with exit status {status}")
    return Outcome(trouble="crash", message=f"it crashed: {signal.strsignal(-status)}")


def _is_name(dotted: str) -> bool:
    return all(part.isidentifier() and not keyword.iskeyword(part) for part in dotted.split("."))
