"""Proofs"""

from collections.abc import Iterator
from pathlib import Path

import sympy

from benchmarks.timing import Row, python, race, seconds
from emverify import HMM, formal, proofs


def command(*arguments: str) -> float:
    return seconds(python("-m", "emverify", "prove", *arguments), budget=2)


def zero_test(states: int, sentence: str) -> Row:
    """χ of one event against its logarithmic derivative, which sympy writes in another form."""
    hmm, event = HMM.symbolic(states, ["a", "b"]), (1, (0, "T"))
    p, q = formal.likelihood(hmm, sentence), hmm.q[event]
    left, right = formal.chi(hmm, sentence)[event], q * p.diff(q) / p

    def ours() -> None:
        assert proofs.identical(left, right)

    def theirs() -> None:
        sympy.core.cache.clear_cache()
        assert sympy.cancel(left - right) == 0

    task = f"`proofs.identical`, {states} states and {len(sentence.split())} words"
    return race(task, ours, "sympy.cancel", theirs, goal=2)


def rows(data: Path | None) -> Iterator[Row]:
    yield Row("`emverify prove`", command(), note=f"{len(proofs.names())} theorems, cold start")
    yield Row("`emverify prove em_monotone`", command("em_monotone"), note="with its lemmas")
    yield zero_test(2, "a b a")
    yield zero_test(3, "a b a b b")
