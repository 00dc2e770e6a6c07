"""`check`, and the same checks as pytest tests."""

import contextlib
import inspect
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from emverify import libraries
from emverify.checker import conventions
from emverify.checker.conventions import Conventions, require
from emverify.checker.domain import Domain
from emverify.checker.marks import Marks, Reasons
from emverify.checker.report import Report
from emverify.checker.run import Checker
from emverify.checker.search.deck import Deck
from emverify.checker.signatures import REGIMES, SIGNATURES
from emverify.checker.subjects import program
from emverify.checker.subjects.process import File, MissingModuleError
from emverify.checker.subjects.subject import Functions, Subject

Source = str | os.PathLike[str] | ModuleType | None


def check(source: Source = None, /, **options: Any) -> Report:
    """Check functions given by name, or those of a file, a module, a `command` or a `library`.

        check(hmm_em_step=my_step, prior=0.1)
        check("baum_welch.py", regimes=["ordinary", "boundary"])
        check("em.R")
        check(command="./baum_welch")
        check(library="hmmlearn")
        check(model=my_model, corpus=observations, em_step=my_step)

    The other keywords are the fields of `Conventions`, and:

    - `regimes`: some of "ordinary", "boundary", "large" and "extreme"; all by default.
    - `seed`: the same seed gives the same report.
    - `thorough`: more and larger cases.
    - `strict`: a wrong answer in the extreme regime is a failure, and not just a limit.
    - `proof`: whether to run each function on symbols too, to prove it for all parameters.
    - `domain`: the input that the code is for, such as `{"sequences": 1, "states": (2, None)}`.
    - `rtol`: set aside errors up to this share of a table's largest entry.
    - `expected_failures`, `skip`: `{"function:regime": reason}`, or `{"function": reason}`.
    - `timeout`: the seconds of work that one call may take. A file or a library runs in a child
      process; functions and modules run in this one.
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

    if isinstance(source, str | os.PathLike):  # beside the test, wherever pytest was started
        beside = Path(inspect.stack(0)[1].filename).parent
        places = (folder / source for folder in (beside, Path.cwd(), *beside.parents))
        source = next((path for path in places if path.is_file()), source)

    @cache
    def report() -> Report:
        return check(source, **options)

    with _prepared(source, **options) as run:
        pairs = [(f.name, regime) for f in run.functions for regime in run.regimes_of(f)]
    tests = [pytest.param(_test(report, *pair), id="-".join(pair)) for pair in pairs]
    return pytest.mark.parametrize("check", tests)


def _test(report: Callable[[], Report], name: str, regime: str) -> Callable[[], None]:
    def run() -> None:
        import pytest

        whole = report()
        (own,) = (c for c in whole.checks if (c.name, c.regime) == (name, regime))
        if own.status == "failed":
            proofs = tuple(proof for proof in whole.proofs if proof.name == name)
            pytest.fail(repr(replace(whole, checks=(own,), proofs=proofs)), False)
        if own.status != "passed":
            end = pytest.skip if own.status == "skipped" else pytest.xfail
            end(own.reason or "beyond the range of the textbook algorithm")

    return run


@contextlib.contextmanager
def _prepared(
    source: Source,
    *,
    library: str | None = None,
    command: str | Sequence[str] | None = None,
    regimes: Iterable[str] | str = REGIMES,
    seed: int = 0,
    thorough: bool = False,
    strict: bool = False,
    proof: bool = True,
    domain: Mapping[str, Any] | None = None,
    rtol: float = 0,
    expected_failures: Reasons | None = None,
    skip: Reasons | None = None,
    timeout: float = 20,
    model: Any = None,
    corpus: Any = None,
    **named: Any,
) -> Iterator[Checker]:
    options = list(inspect.signature(_prepared).parameters)[1:-1]
    for name in named:
        require("a keyword of check", name, (*SIGNATURES, *conventions.NAMES, *options))
    if not (isinstance(seed, int) and seed >= 0):
        raise ValueError(f"the seed must be a whole number from 0 up, not {seed!r}")
    if not 0 < timeout < math.inf:
        raise ValueError(f"the timeout must be a positive number of seconds, not {timeout!r}")
    if not 0 <= rtol < 1:
        raise ValueError(f"rtol must be a number from 0 to below 1, not {rtol!r}")
    functions = {name: named.pop(name) for name in SIGNATURES if name in named}
    for name, function in functions.items():
        if not callable(function):
            raise ValueError(f"{name} must be a function, not {type(function).__name__}")
    own = {name: x for name, x in {"MODEL": model, "CORPUS": corpus}.items() if x is not None}
    chosen = _regimes(regimes)
    with contextlib.closing(
        _subject(source, library, command, functions | own, timeout)
    ) as subject:
        declared = subject.contents.declared
        yield Checker(
            subject=subject,
            conventions=Conventions.of(declared["CONVENTIONS"] | named),
            domain=Domain.of(declared["DOMAIN"] | dict(domain or {})),
            deck=Deck(seed, thorough),
            regimes=chosen,
            strict=strict,
            proof=proof,
            rtol=rtol,
            expected=Marks(declared["EXPECTED_FAILURES"] | dict(expected_failures or {})),
            skip=Marks(declared["SKIP"] | dict(skip or {})),
        )


def _regimes(regimes: Iterable[str] | str) -> tuple[str, ...]:
    chosen = [regimes] if isinstance(regimes, str) else list(regimes)
    for regime in chosen or [""]:
        require("a regime", regime, REGIMES)
    return tuple(regime for regime in REGIMES if regime in chosen)


def _subject(
    source: Source,
    library: str | None,
    command: str | Sequence[str] | None,
    named: dict[str, Any],
    timeout: float,
) -> Subject:
    if sum(given is not None for given in (source, library, command)) + bool(named) != 1:
        raise ValueError(
            "give one thing to check: a file, a library, a command, or functions by name,"
            " as in check(hmm_em_step=my_step)"
        )
    if command is not None:
        return program.from_command(command, timeout)
    if library is not None:
        return _library(library, timeout)
    if source is None or isinstance(source, ModuleType):
        return Functions(vars(source) if source else named, timeout)
    if not isinstance(source, str | os.PathLike):
        raise ValueError("give a function by its role, as in check(hmm_em_step=my_step)")
    if not Path(source).is_file():
        raise FileNotFoundError(f"there is no file {source}")
    return _file(Path(source), timeout, str(source))


def _file(path: Path, timeout: float, title: str) -> Subject:
    language = program.DRIVEN.get(path.suffix.lower())
    if language is None:
        return File(path, timeout, title)
    return program.Program(language(path), timeout, title)


def _library(name: str, timeout: float) -> Subject:
    require("the library", name, libraries.NAMES)
    try:
        return _file(libraries.path(name), timeout, libraries.title(name))
    except MissingModuleError as error:
        raise ValueError(f"{error}. Install it with: {libraries.install_command(name)}") from None
