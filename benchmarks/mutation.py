"""Mutate the right implementations with mutmut, and report the share that the checker finds.

Run `python -m benchmarks.mutation [NAME…]`. It prints every survivor, to be read: each is
equivalent to the original, or shows a gap in the generated inputs.
"""

import contextlib
import difflib
import signal
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from mutmut.mutation.file_mutation import create_mutations, deep_replace

from emverify.checker.conventions import Conventions
from emverify.checker.family import Function, load_family
from emverify.checker.search.deck import Deck
from emverify.checker.search.trials import Search
from emverify.checker.signatures import SIGNATURES
from emverify.checker.subjects.subject import Functions

ROOT = Path(__file__).parents[1]
FILES = [
    ROOT / "examples" / "baum_welch.py",
    *sorted(ROOT.glob("tests/emverify/checker/right/*.py")),
]
DECK = Deck(seed=0, thorough=False)  # the default cases, whose exact answers are computed once
UNSCALED = "pcfg_charts", "pcfg_general"  # these rightly fail `large`
SECONDS = 15


def mutants(path: Path) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("src").mkdir()  # mutmut will not start outside a project
        module, mutations, *_ = create_mutations(path.name, path.read_text())
    for mutation in mutations:
        if mutation.contained_by_top_level_function:
            yield deep_replace(module, mutation.original_node, mutation.mutated_node).code


def is_found(source: str, regimes: tuple[str, ...]) -> bool:
    """Whether a sample fails. The report, which changes no verdict, is not made."""
    exec(source, namespace := {})
    subject = Functions(namespace, SECONDS)
    conventions = Conventions.of(subject.contents.declared["CONVENTIONS"])
    for regime in regimes:
        for name, options in subject.contents.functions.items():
            family = load_family(SIGNATURES[name].family)
            function = Function(name, SIGNATURES[name], family, conventions, options=options)
            for _, case in DECK.cases(function, regime):
                signal.setitimer(signal.ITIMER_PROF, SECONDS)  # a mutant may hang on a tiny case
                trial = Search(function, subject, DECK).attempt(case, regime)
                signal.setitimer(signal.ITIMER_PROF, 0)
                if trial and trial.symptom:
                    return True
    return False


def time_out(*_: object) -> None:
    raise TimeoutError


def main(names: list[str]) -> None:
    signal.signal(signal.SIGPROF, time_out)
    np.seterr(all="ignore")
    total = survived = 0
    for path in (path for path in FILES if not names or path.stem in names):
        original, sources = path.read_text(), list(mutants(path))
        regimes = (
            ("ordinary", "boundary") if path.stem in UNSCALED else ("ordinary", "boundary", "large")
        )
        if is_found(original, regimes):
            sys.exit(f"false alarm on {path.name}")
        survivors = [source for source in sources if not is_found(source, regimes)]
        print(f"{path.name}: found {len(sources) - len(survivors)} of {len(sources)}")
        for source in survivors:
            changes = difflib.ndiff(original.splitlines(), source.splitlines())
            print(*(f"    {line[2:].strip()}" for line in changes if line[0] == "+"), flush=True)
        total, survived = total + len(sources), survived + len(survivors)
    print(f"found {total - survived} of {total} ({1 - survived / total:.1%})")


if __name__ == "__main__":
    main(sys.argv[1:])
