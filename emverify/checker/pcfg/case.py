"""A grammar and its sentences, as one input."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from emverify.checker.cases import Dice, each_changed, shorter
from emverify.checker.layouts import Rule
from emverify.checker.pcfg.oracle import Chart, Oracle, Sentence


@dataclass(frozen=True, eq=False)
class Grammar:
    """Each rule's weight, which is divided by the sum for its left side."""

    weights: Mapping[Rule, float]
    start: str

    @cached_property
    def totals(self) -> dict[str, float]:
        totals: dict[str, float] = {}
        for (left, _), weight in self.weights.items():
            totals[left] = totals.get(left, 0) + weight
        return totals

    @cached_property
    def oracle(self) -> Oracle:
        return Oracle({r: w / self.totals[r[0]] for r, w in self.weights.items()}, self.start)

    def keeping(self, rules: tuple[Rule, ...]) -> "Grammar | None":
        """Only these rules, and of them only those whose nonterminals still have a rule."""
        lefts = {left for left, right in rules if self.weights[left, right]}
        gone = self.totals.keys() - lefts
        kept = tuple(rule for rule in rules if gone.isdisjoint([rule[0], *rule[1]]))
        if self.start in gone:
            return None
        return self.keeping(kept) if kept != rules else Grammar(self._of(kept), self.start)

    def renamed(self, old: str, new: str) -> "Grammar":
        """Merge the symbol `old` into `new`."""
        weights = Counter[Rule]()
        for (left, right), weight in self.weights.items():
            left, *others = (new if symbol == old else symbol for symbol in (left, *right))
            weights[left, tuple(others)] += weight  # type: ignore[assignment]
        return Grammar(dict(weights), new if self.start == old else self.start)

    def _of(self, rules: tuple[Rule, ...]) -> dict[Rule, float]:
        return {rule: self.weights[rule] for rule in rules}


@dataclass(frozen=True, eq=False)
class PCFGCase:
    grammar: Grammar
    sentences: tuple[Sentence, ...]

    @cached_property
    def charts(self) -> list[Chart]:
        """One for each distinct sentence."""
        return [self.grammar.oracle[sentence] for sentence in dict.fromkeys(self.sentences)]

    @property
    def log_likelihood(self) -> float:
        """That of the least probable sentence."""
        return min(chart.log_likelihood for chart in self.charts)

    @cached_property
    def length(self) -> int:
        return sum(map(len, self.sentences))

    @property
    def terms(self) -> int:
        """The length of the longest chain of roundings: a tree has two nodes for each word."""
        return 2 * self.length + len(self.grammar.weights)

    @cached_property
    def work(self) -> float:
        branching = sum(len(right) > 1 for _, right in self.grammar.weights)
        spans = sum(8 + branching * len(sentence) ** 3 / 40 for sentence in self.sentences)
        return spans + len(self.grammar.weights)

    @property
    def sizes(self) -> dict[str, int]:
        grammar = {"nonterminals": len(self.grammar.totals), "rules": len(self.grammar.weights)}
        return grammar | {"words": max(map(len, self.sentences)), "sentences": len(self.sentences)}

    def argument(self, name: str) -> Any:
        if name == "rules":
            return dict(self.grammar.oracle.probabilities)
        if name == "start":
            return self.grammar.start
        return list(self.sentences[0]) if name == "words" else list(map(list, self.sentences))

    def siblings(self, dice: Dice) -> Iterator["PCFGCase"]:
        yield self._with({rule: dice.between(1, 9) for rule in self.grammar.weights})
        yield self
        for start in self.grammar.totals:
            yield replace(self, grammar=Grammar(self.grammar.weights, start))
        yield replace(self, sentences=tuple(sentence[::-1] for sentence in self.sentences))

    def smaller(self) -> Iterator["PCFGCase"]:
        grammar = self.grammar
        yield from (replace(self, sentences=new) for new in shorter(self.sentences))
        yield from (replace(self, sentences=new) for new in each_changed(self.sentences, shorter))
        for rules in self._fewer_rules():
            yield from (replace(self, grammar=g) for g in [grammar.keeping(rules)] if g)
        yield from (self._merged(old, new) for old, new in self._mergers())
        for rules in (tuple(grammar.weights), *((rule,) for rule in list(grammar.weights)[:20])):
            if rounder := {rule: 1.0 for rule in rules if grammar.weights[rule] > 1}:
                yield self._with({**grammar.weights, **rounder})

    def _fewer_rules(self) -> Iterator[tuple[Rule, ...]]:
        rules = tuple(self.grammar.weights)
        known = {*self.grammar.totals, *(word for sentence in self.sentences for word in sentence)}
        if (usable := tuple(rule for rule in rules if known.issuperset(rule[1]))) != rules:
            yield usable
        yield from shorter(rules)
        yield from (
            rules[:at] + rules[at + 1 :] for at in range(len(rules) * (16 < len(rules) < 60))
        )

    def _mergers(self) -> Iterator[tuple[str, str]]:
        words = list(dict.fromkeys(word for sentence in self.sentences for word in sentence))
        for first, *others in filter(None, (list(self.grammar.totals), words)):
            yield from ((other, first) for other in others[:8])

    def _merged(self, old: str, new: str) -> "PCFGCase":
        text = tuple(tuple(new if word == old else word for word in s) for s in self.sentences)
        return PCFGCase(self.grammar.renamed(old, new), text)

    def _with(self, weights: Mapping[Rule, float]) -> "PCFGCase":
        return replace(self, grammar=Grammar(weights, self.grammar.start))
