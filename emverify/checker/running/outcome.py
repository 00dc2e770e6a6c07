"""One call of the checked code, and what came of it as plain data."""

import contextlib
import os
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np


@dataclass(frozen=True)
class Outcome:
    """The value that a call returned, or the trouble that it ran into."""

    value: Any = None
    trouble: Literal["exception", "exit", "crash", "hang"] | None = None
    message: str = ""
    site: str = ""  # the exception's type and line, which tell one cause from another
    refusal: bool = False  # a ValueError, which is a right answer to impossible data


@dataclass(frozen=True, repr=False)
class Other:
    """Stands for a returned object that holds no numbers."""

    name: str

    def __repr__(self) -> str:
        return f"<{self.name}>"


def attempt(function: Callable[..., object], arguments: dict[str, Any]) -> Outcome:
    """Call `function` in silence. `end` goes by name and the other arguments by position."""
    positional = [value for name, value in arguments.items() if name != "end"]
    named = {"end": arguments["end"]} if "end" in arguments else {}
    try:
        with _silence():
            return Outcome(plain(function(*positional, **named)))
    except SystemExit as error:
        return Outcome(trouble="exit", message=f"it called exit({error.code!r})")
    except Exception as error:
        return raised(error)


def raised(error: BaseException) -> Outcome:
    frames = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
    frames += [(str(error.filename), error.lineno)] if isinstance(error, SyntaxError) else []
    *_, (file, line) = (f for f in frames if {"numpy", "scipy"}.isdisjoint(Path(f[0]).parts[-4:-1]))
    kind, place = type(error).__name__, f"{Path(file).name}, line {line}"
    text = error.msg if isinstance(error, SyntaxError) else error
    message = f"it raised {kind} ({place}): {str(text).strip()[:300]}"
    return Outcome(None, "exception", message, f"{kind} {place}", isinstance(error, ValueError))


@contextlib.contextmanager
def _silence() -> Iterator[None]:
    with (
        open(os.devnull, "w", encoding="utf-8") as nowhere,
        contextlib.redirect_stdout(nowhere),
        contextlib.redirect_stderr(nowhere),
        warnings.catch_warnings(action="ignore"),
        np.errstate(all="ignore"),
    ):
        yield


def plain(value: Any) -> Any:
    """A copy of `value` in lists, dictionaries, numbers and NumPy arrays."""
    if value is None or type(value) in (int, float, bool, str):
        return value
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Mapping):
        return {_key(key): plain(item) for key, item in value.items()}
    if hasattr(value, "detach"):  # a torch tensor
        value = value.detach().cpu().numpy()
    if hasattr(value, "__array__"):
        array = np.array(np.asarray(value))
        return plain(array.tolist()) if array.dtype == object else array
    if isinstance(value, Sequence | Iterator):
        return [plain(item) for item in value]
    return float(value) if hasattr(value, "__float__") else Other(type(value).__name__)


def _key(key: object) -> object:
    return tuple(map(_key, key)) if isinstance(key, tuple) else str(key)
