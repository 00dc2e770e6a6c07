"""Proofs"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import sympy

from benchmarks.timing import Row, python, race, seconds
from emverify import HMM, formal, proofs

OWN = """
from emverify import proofs
from emverify.proofs.notation import All, Sum, functions, size

n, (f,) = size("n"), functions("f")

@proofs.proved(
    given=[All(n, lambda i: f(i) >= 0), Sum(n, f) == 1],
    claim=All(n, lambda i: f(i) <= 1),
    example={"n": 1, "f": [1]},
    twin=proofs.Twin(f(0) < 1),
)
def at_most_one(p):
    return p.use(proofs.theorem("sum_bounds_terms"))
"""


def command(*arguments: str) -> float:
    return seconds(python("-m", "emverify", "prove", *arguments), budget=2)


def own_file() -> float:
    with TemporaryDirectory() as folder:
        path = Path(folder, "mine.py")
        path.write_text(OWN, encoding="utf-8")
        return command(str(path))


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
    yield Row("`emverify prove FILE`", own_file(), note="one theorem and a lemma, cold start")
    yield zero_test(2, "a b a")
    yield zero_test(3, "a b a b b")
