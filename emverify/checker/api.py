"""`check`, and the same checks as pytest tests."""

import contextlib
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from emverify import libraries
from emverify.checker import conventions
from emverify.checker.cases import REGIMES
from emverify.checker.conventions import Conventions, require
from emverify.checker.deck import Deck
from emverify.checker.report import Report
from emverify.checker.run import Run
from emverify.checker.running.contents import PARAMETERS
from emverify.checker.running.subjects import File, Functions, MissingModuleError, Subject

Source = str | os.PathLike[str] | ModuleType | None


def check(source: Source = None, /, **options: Any) -> Report:
    """Check functions given by name, or those of a file, a module or a `library`.

        check(hmm_em_step=my_step, prior=0.1)
        check("baum_welch.py", regimes=["ordinary", "boundary"])
        check(library="hmmlearn")

    The other keywords are the fields of `Conventions`, and:

    - `regimes`: some of "ordinary", "boundary", "large" and "extreme"; all by default.
    - `seed`: the same seed gives the same report.
    - `thorough`: more and larger cases.
    - `strict`: a wrong answer in the extreme regime is a failure, and not just a limit.
    - `expected_failures`, `skip`: `{"function:regime": reason}`, or `{"function": reason}`.
    - `timeout`: the seconds that one call may take, for a file or a library. These run in a
      child process; functions and modules run in this one.
    """
    with _prepared(source, **options) as run:
        return run.report()


def parametrize_with_checks(source: Source = None, /, **options: Any) -> Any:
    """A pytest decorator with one test for each function and regime. It takes what `check` takes.

    @parametrize_with_checks(hmm_em_step=my_step)
    def test_em(check):
        check()
    """
    import pytest

    @cache
    def report() -> Report:
        return check(source, **options)

    with _prepared(source, **options) as run:
        pairs = [
            (name, regime) for name in run.subject.contents.functions for regime in run.regimes
        ]
    tests = [pytest.param(_test(report, *pair), id="-".join(pair)) for pair in pairs]
    return pytest.mark.parametrize("check", tests)


def _test(report: Callable[[], Report], name: str, regime: str) -> Callable[[], None]:
    def run() -> None:
        import pytest

        whole = report()
        (own,) = (c for c in whole.checks if (c.name, c.regime) == (name, regime))
        if own.status == "failed":
            pytest.fail(repr(Report(whole.title, (own,), whole.conventions, whole.seed)), False)
        if own.status != "passed":
            end = pytest.skip if own.status == "skipped" else pytest.xfail
            end(own.reason or "beyond the range of the textbook algorithm")

    return run


@contextlib.contextmanager
def _prepared(
    source: Source,
    *,
    library: str | None = None,
    regimes: Iterable[str] | str = REGIMES,
    seed: int = 0,
    thorough: bool = False,
    strict: bool = False,
    expected_failures: Mapping[str, str] | None = None,
    skip: Mapping[str, str] | None = None,
    timeout: float = 20,
    **named: Any,
) -> Iterator[Run]:
    for name in named:
        require("a keyword of check", name, (*PARAMETERS, *conventions.NAMES, *_OPTIONS))
    if not (isinstance(seed, int) and seed >= 0):
        raise ValueError(f"the seed must be a whole number from 0 up, not {seed!r}")
    if not 0 < timeout < math.inf:
        raise ValueError(f"the timeout must be a positive number of seconds, not {timeout!r}")
    functions = {name: named.pop(name) for name in PARAMETERS if name in named}
    chosen = _regimes(regimes)
    with contextlib.closing(_subject(source, library, functions, timeout)) as subject:
        declared = subject.contents.declared
        yield Run(
            subject,
            Conventions.of(declared["CONVENTIONS"] | named),
            Deck(seed, thorough),
            chosen,
            strict,
            declared["EXPECTED_FAILURES"] | dict(expected_failures or {}),
            declared["SKIP"] | dict(skip or {}),
        )


_OPTIONS = (
    "library",
    "regimes",
    "seed",
    "thorough",
    "strict",
    "expected_failures",
    "skip",
    "timeout",
)


def _regimes(regimes: Iterable[str] | str) -> tuple[str, ...]:
    chosen = [regimes] if isinstance(regimes, str) else list(regimes)
    for regime in chosen or [""]:
        require("a regime", regime, REGIMES)
    return tuple(regime for regime in REGIMES if regime in chosen)


def _subject(source: Source, library: str | None, named: dict[str, Any], timeout: float) -> Subject:
    if (source is not None) + (library is not None) + bool(named) != 1:
        raise ValueError(
            "give one thing to check: a file, a library, or functions by name,"
            " as in check(hmm_em_step=my_step)"
        )
    for name, function in named.items():
        if not callable(function):
            raise ValueError(f"{name} must be a function, not {type(function).__name__}")
    if library is not None:
        return _library(library, timeout)
    if source is None or isinstance(source, ModuleType):
        return Functions(vars(source) if source else named)
    if not isinstance(source, str | os.PathLike):
        raise ValueError("give a function by its role, as in check(hmm_em_step=my_step)")
    if not Path(source).is_file():
        raise FileNotFoundError(f"there is no file {source}")
    return File(Path(source), timeout, str(source))


def _library(name: str, timeout: float) -> File:
    require("the library", name, libraries.NAMES)
    try:
        return File(libraries.path(name), timeout, libraries.title(name))
    except MissingModuleError as error:
        raise ValueError(f"{error}. Install it with: {libraries.install_command(name)}") from None
