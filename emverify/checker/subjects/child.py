"""The child process: it runs a file and answers requests until its input is closed."""

import os
import pickle
import queue
import random
import signal
import sys
import threading
import types
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np

from emverify.checker.subjects.contents import survey
from emverify.checker.subjects.outcome import Outcome, raised

NOT_PLAIN = (
    "the declarations, the model's labels and the observations must be plain data, such as numbers,"
    " strings, tuples and arrays; for your own classes call check(model=…) from Python"
)


def locate(path: Path) -> tuple[Path, str]:
    """The folder to import `path` from, and its dotted name from there."""
    root, parts = path.parent, [path.stem]
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root, parts = root.parent, [root.name, *parts]
    return root, ".".join(parts)


class Script:
    """The checked file, which can be run again to clear what its functions remember."""

    def __init__(self, path: Path) -> None:
        root, self.name = locate(path)
        self.path, self.ours = path, set(sys.modules)
        self.namespace: dict[str, Any] = {}
        sys.argv[:] = [str(path)]
        if not self.name.startswith("emverify."):  # an adapter would hide its own library
            sys.path[:0] = [str(path.parent), str(root)]

    def load(self) -> Outcome:
        try:
            self._run()
        except ModuleNotFoundError as error:
            return Outcome(error.name, "exception", raised(error).message)
        except BaseException as error:
            return Outcome(None, "exception", raised(error).message)
        try:
            return Outcome(pickle.dumps(survey(self.namespace)))
        except ValueError as error:
            return Outcome(None, "exception", str(error), refusal=True)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            return Outcome(None, "exception", f"{NOT_PLAIN} ({error})", refusal=True)

    def _run(self) -> None:
        for name in set(sys.modules) - self.ours:
            if self._is_neighbour(name):
                del sys.modules[name]
        random.seed(0)
        np.random.seed(0)
        module = types.ModuleType(f"checked_{self.name}" if self.name in self.ours else self.name)
        module.__file__, module.__package__ = str(self.path), self.name.rpartition(".")[0]
        sys.modules[module.__name__], self.namespace = module, vars(module)
        exec(compile(self.path.read_bytes(), self.path, "exec"), self.namespace)

    def _is_neighbour(self, name: str) -> bool:
        source = str(getattr(sys.modules[name], "__dict__", {}).get("__file__"))
        return source.endswith(".py") and Path(source).parent == self.path.parent

    def call(self, task: Callable[..., Outcome], name: str, arguments: tuple[Any, ...]) -> Outcome:
        try:
            return task(self.namespace[name], *arguments)
        except BaseException as error:
            return raised(error)


def _listen(requests: IO[bytes], inbox: "queue.SimpleQueue[Any]") -> None:
    """Pass requests on. When the parent is gone, end this process and all that it started."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        if hasattr(os, "killpg"):
            os.killpg(os.getpid(), signal.SIGKILL)
        os._exit(1)


def serve(path: Path) -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for descriptor in (0, 1, 2):  # the checked code reads nothing and prints to nowhere
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    file, pid = Script(path), os.getpid()
    while True:
        request = inbox.get()
        outcome = file.call(*request) if request else file.load()
        if os.getpid() != pid:  # the checked code forked, and the copy came back too
            os._exit(0)
        replies.write(pickle.dumps(outcome))
        replies.flush()


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
