"""A grammar as weighted rules, from which cases are made."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from emverify.checker.case import Case
from emverify.formal.models import PCFG, Corpus, Events, Word

Words = tuple[str, ...]
Rule = tuple[str, Words]


def rules_of(events: Events) -> list[Rule]:
    """The rules as the checked code gets them, in the order of the events."""
    return [(b, tuple(s.text if isinstance(s, Word) else s for s in a)) for a, b in events]


@dataclass(frozen=True, eq=False)
class Grammar:
    """Each rule's weight, which will be divided by the sum for its left side."""

    weights: Mapping[Rule, float]
    start: str

    @classmethod
    def of(cls, case: Case) -> "Grammar":
        """A case's rules. The least weight that is not tiny is 1 in each row."""
        assert isinstance(case.model, PCFG)
        events, plain = case.model.q.events, np.where(case.values > 1e-3, case.values, 1)
        weights = case.values / np.minimum.reduceat(plain, events.offsets[:-1])[case.rows]
        rules = events.prepared(rules_of)
        return cls(dict(zip(rules, weights.tolist(), strict=True)), case.model.start)

    @cached_property
    def totals(self) -> dict[str, float]:
        totals: dict[str, float] = {}
        for (left, _), weight in self.weights.items():
            totals[left] = totals.get(left, 0) + weight
        return totals

    def case(self, sentences: Iterable[Words]) -> Case:
        sizes = Counter(left for left, _ in self.weights)
        even = {left: Fraction(1, size) for left, size in sizes.items()}
        model = PCFG({rule: even[rule[0]] for rule in self.weights}, self.start)
        rules = model.q.events.prepared(rules_of)
        values = np.array([self.weights[rule] / self.totals[rule[0]] for rule in rules])
        return Case(model.with_values(values), Corpus(list(sentences)))

    def keeping(self, rules: tuple[Rule, ...]) -> "Grammar | None":
        """Only these rules, and of them only those whose nonterminals still have a rule."""
        gone = self.totals.keys() - {left for left, right in rules if self.weights[left, right]}
        kept = tuple(rule for rule in rules if gone.isdisjoint([rule[0], *rule[1]]))
        if self.start in gone:
            return None
        if kept != rules:
            return self.keeping(kept)
        return Grammar({rule: self.weights[rule] for rule in kept}, self.start)

    def renamed(self, names: Mapping[str, str]) -> "Grammar":
        """With these symbols under new names. Rules that become alike are merged."""
        weights: dict[Rule, float] = {}
        for (left, right), weight in self.weights.items():
            rule = names.get(left, left), tuple(names.get(symbol, symbol) for symbol in right)
            weights[rule] = weights.get(rule, 0) + weight
        return Grammar(weights, names.get(self.start, self.start))
