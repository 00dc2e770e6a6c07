"""A Python file in a child process."""

import contextlib
import pickle
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from emverify.checker.languages.python import PYTHON
from emverify.checker.subjects import child
from emverify.checker.subjects.channel import Channel
from emverify.checker.subjects.contents import Contents
from emverify.checker.subjects.outcome import Outcome, attempt
from emverify.checker.subjects.subject import Contract, is_name


class MissingModuleError(ValueError):
    """The file imports a module that is not installed."""


class File:
    language = PYTHON

    def __init__(self, path: Path, timeout: float, title: str) -> None:
        self.path, self.timeout, self.title = path.resolve(), timeout, title
        self.channel: Channel[Outcome] | None = None
        try:
            self.contents = self._load()
        except BaseException:
            self.close()
            raise

    def call(self, function: Contract, arguments: dict[str, Any], *, patient: bool) -> Outcome:
        return self.run(attempt, function.name, arguments, function.options)

    def run(self, task: Callable[..., Outcome], name: str, *arguments: Any) -> Outcome:
        if not (self.channel and self.channel.is_open):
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
        if self.channel:
            self.channel.close()

    def _load(self) -> Contents:
        if not (self.channel and self.channel.is_open):
            command = [sys.executable, "-P", "-m", child.__name__, str(self.path)]
            self.channel = Channel(command, _read, {"PYTHONHASHSEED": "0"})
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

    def _ask(self, request: object, seconds: float) -> Outcome:
        assert self.channel is not None
        return self.channel.ask(pickle.dumps(request), seconds)


def _read(stream: IO[bytes]) -> Iterator[Outcome]:
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(stream)
