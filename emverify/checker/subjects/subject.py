"""The code under check, and the simplest kind of it: functions in this process."""

import contextlib
import keyword
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol

from emverify.checker.languages.python import PYTHON, Language
from emverify.checker.subjects.contents import Contents, survey
from emverify.checker.subjects.outcome import Outcome, attempt, timed_out


class Contract(Protocol):
    """A function's name, and those of its arguments that go by name."""

    @property
    def name(self) -> str: ...

    @property
    def options(self) -> tuple[str, ...]: ...


class Subject(Protocol):
    title: str
    contents: Contents

    @property
    def language(self) -> Language: ...

    def call(self, function: Contract, arguments: dict[str, Any], *, patient: bool) -> Outcome:
        """Call a function. A `patient` call is on a tiny input, where only a hang takes long."""

    def run(self, task: Callable[..., Outcome], name: str, *arguments: Any) -> Outcome:
        """`task(the Python function of that name, *arguments)`, where that function lives.

        For code in another language the outcome is "unavailable".
        """

    def forget(self) -> bool:
        """Clear whatever the code keeps between calls, and say whether that was possible."""

    def import_line(self, name: str) -> str:
        """The line that brings the function into a test."""

    def close(self) -> None: ...


class Functions:
    """Functions that are called right here, where a debugger can follow them."""

    language = PYTHON

    def __init__(self, namespace: Mapping[str, Any], timeout: float) -> None:
        self.namespace, self.contents, self.timeout = namespace, survey(namespace), timeout
        self.title = str(namespace.get("__name__", ", ".join(self.contents.functions)))

    def call(self, function: Contract, arguments: dict[str, Any], *, patient: bool) -> Outcome:
        try:
            with contextlib.nullcontext() if patient else _limited(self.timeout):
                return self.run(attempt, function.name, arguments, function.options)
        except _TimeIsUp:
            return timed_out(self.timeout)

    def run(self, task: Callable[..., Outcome], name: str, *arguments: Any) -> Outcome:
        return task(self.namespace[name], *arguments)

    def forget(self) -> bool:
        return False

    def import_line(self, name: str) -> str:
        function = self.namespace[name]
        module, own = getattr(function, "__module__", ""), getattr(function, "__qualname__", "")
        if not is_name(f"{module}.{own}") or "." in own:
            return f"# Import or define your {name} here."
        if module == "__main__":
            return f"# Import or define your {name} here." if own == name else f"{name} = {own}"
        return f"from {module} import {own}" + ("" if own == name else f" as {name}")

    def close(self) -> None:
        pass


class _TimeIsUp(BaseException):
    """No `except Exception` of the checked code may catch it."""


@contextlib.contextmanager
def _limited(seconds: float) -> Iterator[None]:
    """Interrupt after so many seconds of computing, which a pause in a debugger does not use."""
    if (
        not hasattr(signal, "setitimer")
        or threading.current_thread() is not threading.main_thread()
    ):
        yield
        return

    def interrupt(*_: object) -> None:
        raise _TimeIsUp

    previous = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def is_name(dotted: str) -> bool:
    return all(part.isidentifier() and not keyword.iskeyword(part) for part in dotted.split("."))
