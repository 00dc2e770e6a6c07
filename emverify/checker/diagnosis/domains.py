"""Code that is right on a part of its input, and the declaration of that part."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from emverify.checker.domain import Domain
from emverify.checker.family import Trial
from emverify.checker.search.trials import Search

PROOFS = 12  # the fresh cases inside a domain on which the code must be right
MOST_PROBED = 16
RESTRICTIONS: list[tuple[str, Any]] = [
    ("equal_lengths", True),
    ("sequences", 1),
    ("start_symbol", "S"),
    ("references", 1),
    ("dimensions", 1),
    *((name, (2, None)) for name in ("length", "states", "words", "components", "dimensions")),
    ("zeros", False),
    *(("max_order", n) for n in (4, 2, 1, 3)),
]
# Code for one size fails on ordinary input. Elsewhere, a size only shuts out some kind of input.
ONE_SIZE: list[tuple[str, Any]] = [
    *((name, n) for n in (2, 3, 4, 5) for name in ("dimensions", "components", "states", "words")),
]


def right_part(search: Search, failures: Sequence[Trial[Any]], regime: str) -> Domain | None:
    """A narrower domain that holds none of the failures, and in which fresh cases pass."""
    function = search.function
    facts = [function.facts(trial.case) for trial in failures]
    options = RESTRICTIONS + (ONE_SIZE if regime == "ordinary" else [])
    narrower = _narrower(function.domain, [option for option in options if option[0] in facts[0]])
    clear = (domain for domain in narrower if not any(map(domain.holds, facts)))
    probed = itertools.islice(clear, MOST_PROBED)
    return next((domain for domain in probed if _passes(search.within(domain), regime)), None)


def _passes(search: Search, regime: str) -> bool:
    drawn = search.deck.cases(search.function, regime)
    sample = drawn[:: len(drawn) // (4 * PROOFS) + 1]
    passed = 0
    for trial in search.attempts((case for _, case in sample), regime):
        if trial.symptom:
            return False
        passed += 1
    return passed >= PROOFS


def _narrower(domain: Domain, options: Sequence[tuple[str, Any]]) -> Iterator[Domain]:
    for count in (1, 2, 3):
        for chosen in itertools.combinations(options, count):
            if len(dict(chosen)) == count:
                yield Domain.of(domain.declared() | dict(chosen))
