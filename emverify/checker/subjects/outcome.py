"""One call of the checked code, and what came of it as plain data."""

import contextlib
import os
import sysconfig
import traceback
import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np


@dataclass(frozen=True)
class Outcome:
    """The value that a call returned, or the trouble that it ran into."""

    value: Any = None
    trouble: Literal["exception", "exit", "crash", "hang", "declined", "unavailable"] | None = None
    message: str = ""
    site: str = ""  # the exception's type and line, which tell one cause from another
    refusal: bool = False  # a ValueError, which is a right answer to impossible data


@dataclass(frozen=True, repr=False)
class Other:
    """Stands for a returned object that holds no numbers."""

    name: str

    def __repr__(self) -> str:
        return f"<{self.name}>"


def attempt(
    function: Callable[..., object], arguments: dict[str, Any], options: tuple[str, ...] = ()
) -> Outcome:
    """Call `function` in silence. The `options` go by name and the other arguments by position."""
    positional = [value for name, value in arguments.items() if name not in options]
    try:
        with silence():
            return Outcome(plain(function(*positional, **{n: arguments[n] for n in options})))
    except SystemExit as error:
        return Outcome(trouble="exit", message=f"it called exit({error.code!r})")
    except NotImplementedError as error:
        return Outcome(trouble="declined", message=str(error).strip()[:100] or "no reason given")
    except Exception as error:
        return raised(error)


def timed_out(seconds: float) -> Outcome:
    return Outcome(trouble="hang", message=f"it timed out: no answer in {seconds:.3g} seconds")


def raised(error: BaseException) -> Outcome:
    """An exception, at the last line of the user's own that it passed through."""
    frames = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
    frames += [(str(error.filename), error.lineno)] if isinstance(error, SyntaxError) else []
    *_, (file, line) = [frame for frame in frames if not is_installed(frame[0])] or frames
    kind, place = type(error).__name__, f"{Path(file).name}, line {line}"
    text = error.msg if isinstance(error, SyntaxError) else error
    message = f"it raised {kind} ({place}): {str(text).strip()[:300]}"
    return Outcome(None, "exception", message, f"{kind} {place}", isinstance(error, ValueError))


def is_installed(file: str) -> bool:
    """Whether a file is Python's, a library's or ours, and so not the user's own."""
    homes = (
        *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")),
        str(Path(__file__).parents[2]),
    )
    return file.startswith((*(home + os.sep for home in homes), "<frozen"))


@contextlib.contextmanager
def silence() -> Iterator[None]:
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
        return {plain_key(key): plain(item) for key, item in value.items()}
    if hasattr(value, "detach"):  # a torch tensor
        value = value.detach().cpu().numpy()
    if hasattr(value, "__array__"):
        array = np.array(np.asarray(value))
        return plain(array.tolist()) if array.dtype == object else array
    if isinstance(value, Sequence | Iterator):
        return [plain(item) for item in value]
    return float(value) if hasattr(value, "__float__") else Other(type(value).__name__)


def plain_key(key: object) -> Hashable:
    """A dictionary's key that can leave the process. Plain data stays equal to itself."""
    if isinstance(key, tuple):
        return tuple(map(plain_key, key))
    key = key.item() if isinstance(key, np.generic) else key
    return key if type(key) in (int, float, bool, type(None)) else str(key)
