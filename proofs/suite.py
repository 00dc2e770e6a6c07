"""The suite: every theorem by name, and checking or exporting some of them."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from difflib import get_close_matches
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from emverify.proofs.grades.proved import Proved
from emverify.proofs.kernel.smt import Obligation
from emverify.proofs.kernel.terms import Term
from emverify.proofs.notation import show
from emverify.proofs.results import Result, Theorem

# Each is loaded only if needed: the first nine need no sympy.
SUBJECTS = (
    *("sums", "logarithms", "m_step", "trees", "e_step", "em", "forward_backward"),
    *("perplexity", "bleu", "likelihoods", "steps", "links", "mistakes"),
)


def _theorems() -> Iterator[Theorem]:
    modules = (import_module(f"emverify.proofs.theorems.{subject}") for subject in SUBJECTS)
    for module in modules:
        found = (value for value in vars(module).values() if isinstance(value, Theorem))
        yield from (theorem for theorem in found if theorem.module == module.__name__)


def names() -> list[str]:
    """The names of the suite's theorems, each after the lemmas that it uses."""
    return [theorem.name for theorem in _theorems()]


def theorem(name: str) -> Theorem:
    """The suite's theorem of that name."""
    if found := next((theorem for theorem in _theorems() if theorem.name == name), None):
        return found
    close = get_close_matches(str(name), names()) or [n for n in names() if str(name) in n]
    hint = f"; did you mean {' or '.join(close)}?" if close else ": see `emverify prove --list`"
    raise ValueError(f"there is no theorem {name!r}{hint}")


def _chosen(wanted: tuple[str | Theorem, ...]) -> list[Theorem]:
    found = (t if isinstance(t, Theorem) else theorem(t) for t in wanted)
    return list(dict.fromkeys(found if wanted else _theorems()))


@dataclass(frozen=True, repr=False)
class Report:
    """The results of a run. It is true if every theorem passed."""

    theorems: tuple[Result, ...]

    @property
    def ok(self) -> bool:
        return all(self.theorems)

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, "theorems": [asdict(result) for result in self.theorems]}

    def summary(self) -> str:
        passed = Counter(result.grade for result in self.theorems if result)
        counts = ", ".join(f"{count} {grade}" for grade, count in passed.items())
        return f"{passed.total()} of {len(self.theorems)} passed" + f": {counts}" * bool(passed)

    def __repr__(self) -> str:
        return "\n".join([*(result.line() for result in self.theorems), self.summary()])


def prove(
    *wanted: str | Theorem, deep: bool = False, each: Callable[[Result], object] = lambda _: None
) -> Report:
    """Check theorems: the suite's by name, your own, or with no argument the whole suite.

    `deep` takes larger shapes and more cases. `each` is called with each result when it is ready.
    """
    results = []
    for chosen in _chosen(wanted):
        results.append(chosen.check(deep=deep))
        each(results[-1])
    return Report(tuple(results))


def export(folder: str | PathLike[str], *wanted: str | Theorem) -> list[Path]:
    """Write each obligation of the `proved` theorems, and of their lemmas, as an SMT-LIB file."""
    scripts: dict[Path, str] = {}
    for chosen in _chosen(wanted):
        for name, found in chosen.all_obligations() if isinstance(chosen, Proved) else ():
            for k, obligation in enumerate(found, 1):
                scripts[Path(folder, f"{name}-{k:02}.smt2")] = _annotated(name, obligation)
    Path(folder).mkdir(parents=True, exist_ok=True)
    for path, script in scripts.items():
        path.write_text(script, encoding="utf-8")
    return list(scripts)


def _annotated(name: str, obligation: Obligation) -> str:
    """The script, below comments that say what it shows and which sum each constant stands for."""
    folds = [f"{n} is {show(t)}" for t, n in obligation.names.items() if isinstance(t, Term)]
    lines = "\n".join([f"A step of {name}: {show(obligation.goal)}", *folds]).splitlines()
    return "".join(f"; {line}\n" for line in lines) + obligation.script
