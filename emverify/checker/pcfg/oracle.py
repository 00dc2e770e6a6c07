"""The exact layer's answers for a grammar, computed once for each sentence."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from emverify import formal
from emverify.checker import notation
from emverify.checker.balls import floats, logarithms, precisely
from emverify.checker.cases import Floats
from emverify.checker.layouts import Rule
from emverify.formal import inside_outside
from emverify.formal.models import PCFG, Word
from emverify.formal.numbers.balls import balls
from emverify.formal.numbers.rationals import rationals
from emverify.formal.numbers.system import NoClosedFormError, System
from emverify.formal.sentences import Forest

Sentence = tuple[str, ...]


class Oracle:
    """Its arrays have an entry for each rule, in the order of `probabilities`."""

    def __init__(self, probabilities: dict[Rule, float], start: str) -> None:
        self.probabilities, self.model = probabilities, PCFG(probabilities, start)
        lefts = {left for left, _ in probabilities}
        self.places = [
            self.model.q.events.position((tuple(s if s in lefts else Word(s) for s in right), left))
            for left, right in probabilities
        ]
        self._known: dict[Sentence, Chart] = {}

    def __getitem__(self, sentence: Sentence) -> "Chart":
        if sentence not in self._known:
            self._known[sentence] = Chart(self, sentence)
        return self._known[sentence]

    def values(self, system: System, entries: list[Any]) -> Any:
        """One entry for each rule, as the exact layer orders and holds them."""
        return system.array(entries)[np.argsort(self.places)]

    @cached_property
    def balls(self) -> Any:
        return self.values(balls, list(self.probabilities.values()))

    @cached_property
    def fractions(self) -> Any:
        """None unless the grammar is small and has only small fractions."""
        exact = [notation.fraction(p) for p in self.probabilities.values()]
        return None if None in exact or len(exact) > 30 else self.values(rationals, exact)


class Chart:
    """One sentence."""

    def __init__(self, oracle: Oracle, sentence: Sentence) -> None:
        self.oracle, self.sentence = oracle, sentence
        self.forest = Forest(oracle.model, oracle.model.H(sentence))

    def _uses(self, system: System, values: Any) -> tuple[Any, Any]:
        p, uses, _ = self.forest.uses(system, values)
        found = np.full(len(values), system.zero, object)
        found[self.forest.used] = uses
        return p, found[self.oracle.places]

    @cached_property
    def _counted(self) -> tuple[float, Floats]:
        try:
            with precisely():
                p, uses = self._uses(balls, self.oracle.balls)
                return float(logarithms(p)), floats(uses / p)
        except NoClosedFormError:
            return self._algebraically()

    def _algebraically(self) -> tuple[float, Floats]:
        """Balls cannot hold the root of a polynomial cycle, but sympy's algebraic numbers can."""
        model = self.oracle.model
        if (p := formal.likelihood(model, self.sentence)) == 0:
            return -math.inf, np.full(len(model.q), np.nan)
        chi = formal.chi(model, self.sentence).array[self.oracle.places]
        return math.log(p.evalf(30)), floats([count.evalf(30) for count in chi])

    @property
    def log_likelihood(self) -> float:
        return self._counted[0]

    @property
    def counts(self) -> Floats:
        return self._counted[1]

    def best(self) -> tuple[float, Floats]:
        """ln of the best tree's probability, and how often that tree uses each rule."""
        if self.log_likelihood == -math.inf:
            return -math.inf, self.counts
        with precisely():
            p, tree = self.forest.best(balls, self.oracle.balls)
        used = [self.oracle.model.q.events.position(event) for event in tree.events]
        counts = np.bincount(used, minlength=len(self.oracle.places))[self.oracle.places]
        return float(logarithms(p)), counts.astype(float)

    def exactly(self) -> tuple[Any, Any] | None:
        """p(x) and p(x) · χ as fractions, if the input is small and they are rational."""
        if self.oracle.fractions is None or len(self.sentence) > 8:
            return None
        try:
            return self._uses(rationals, self.oracle.fractions)
        except NoClosedFormError:
            return None

    def tables(self) -> list[list[Any]]:
        """The exact inside and outside weight of each span that is part of a parse."""
        if not (found := self.exactly()) or found[0] == 0:
            return []
        q = self.forest.weights(rationals, self.oracle.fractions)
        grammar = self.forest.grammar.trimmed(lambda event: q[event] != 0)
        beta = inside_outside.inside(rationals, grammar, q)
        alpha = inside_outside.outside(rationals, grammar, q, beta)
        spans = sorted((j - i, i, a) for a, i, j in beta if isinstance(a, str))
        return [[a, f"{i}:{i + n}", beta[a, i, i + n], alpha[a, i, i + n]] for n, i, a in spans]
