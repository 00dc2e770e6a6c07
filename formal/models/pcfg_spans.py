"""H(x) for a PCFG: its rules, tied to the spans of a sentence that they can cover.

A set of positions is an integer with a bit for each.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, reduce
from operator import or_
from typing import Any

from emverify.formal.models.events import Event, Events
from emverify.formal.models.grammar import TreeGrammar, check_size
from emverify.formal.models.labels import Word, show

Item = tuple[int, int, int]  # where a rule starts, its number, and how many symbols are read


@dataclass(frozen=True, slots=True)
class Rest:
    """The end of a long right side. A bare tuple could be the name of a nonterminal."""

    symbols: tuple[Any, ...]

    def __repr__(self) -> str:
        return show(self.symbols)


def span_grammar(events: Events, start: Any, words: tuple[Any, ...]) -> TreeGrammar:
    """The state (A,i,j) has a rule for each rule of A and each way to split words i to j − 1.

    A rule has at most two children. The rest of a longer right side is a state ((B,C),k,j) of
    its own, whose rules have no event, so the grammar's size is cubic in the length.
    """
    chart = _Chart(_usable(events, words), start, words)
    reach = cache(lambda symbols, i: reduce(chart.after, symbols, 1 << i))
    covering = cache(chart.covering)

    def splits(symbols: tuple[Any, ...], i: int, j: int) -> Iterator[tuple[Any, ...]]:
        places = [m for m, s in enumerate(symbols) if not isinstance(s, Word)]
        if not places:
            yield ()
            return
        first, i, rest = symbols[places[0]], i + places[0], symbols[places[0] + 1 :]
        if len(places) == 1:
            yield ((first, i, j - len(rest)),)
            return
        for k in _positions(chart.ends[first, i] & (2 << j) - 1):
            if reach(rest, k) >> j & 1:
                second = symbols[places[1]], k + places[1] - places[0] - 1
                last = j - (len(symbols) - 1 - places[1])
                yield (first, i, k), (*second, last) if len(places) == 2 else (Rest(rest), k, j)

    def expand(state: Any) -> list[Any]:
        symbol, i, j = state
        if isinstance(symbol, Rest):
            return [(None, children) for children in splits(symbol.symbols, i, j)]
        rules = (event for event, ends in covering(symbol, i) if ends >> j & 1)
        return [(event, children) for event in rules for children in splits(event[0], i, j)]

    return TreeGrammar.unfold((start, 0, len(words)), expand)


def _by_first_word(events: Events) -> dict[Word | None, list[Event]]:
    found = defaultdict(list)
    for event in events:
        found[next((s for s in event[0] if isinstance(s, Word)), None)].append(event)
    return dict(found)


def _usable(events: Events, words: tuple[Any, ...]) -> list[Event]:
    """The rules with no terminal, or whose first terminal is in the sentence."""
    index = events.prepared(_by_first_word)
    return [e for key in [None, *map(Word, dict.fromkeys(words))] for e in index.get(key, ())]


class _Chart:
    """Earley's recogniser. `ends[A, i]` holds each j such that A derives words i to j − 1.

    It has the A and i that some derivation from `start` asks for.
    """

    def __init__(self, rules: list[Event], start: Any, words: tuple[Any, ...]) -> None:
        self.rules, self.of = rules, defaultdict[Any, list[int]](list)
        for number, (_, left) in enumerate(rules):
            self.of[left].append(number)
        self.places = defaultdict[Any, int](int)
        for i, word in enumerate(words):
            self.places[word] |= 1 << i
        self.ends, self.ambiguity = dict[Any, int](), 0
        self.waiting = defaultdict[Any, list[Item]](list)
        self.reached, self.fresh = dict[Item, int](), dict[Item, int]()
        self.agenda: list[tuple[int, Item]] = []  # late starts first, so that ends come in bulk
        self._predict(start, 0)
        while self.agenda:
            item = heapq.heappop(self.agenda)[1]
            self._advance(item, self.fresh.pop(item))

    def after(self, here: int, symbol: Any) -> int:
        """Where the symbol can end, if it starts at one of the positions `here`."""
        if isinstance(symbol, Word):
            return (here & self.places[symbol.text]) << 1
        return reduce(or_, (self.ends.get((symbol, k), 0) for k in _positions(here)), 0)

    def covering(self, left: Any, i: int) -> list[tuple[Event, int]]:
        """The nonterminal's rules that match from i on, and where each can end."""
        items = ((i, number, len(self.rules[number][0])) for number in self.of[left])
        return [(self.rules[item[1]], self.reached[item]) for item in items if item in self.reached]

    def _predict(self, left: Any, i: int) -> None:
        if (left, i) not in self.ends:
            self.ends[left, i] = 0
            for number in self.of[left]:
                self._add((i, number, 0), 1 << i)

    def _add(self, item: Item, here: int) -> None:
        if new := here & ~self.reached.get(item, 0):
            if item not in self.fresh:
                heapq.heappush(self.agenda, (-item[0], item))
            self.reached[item] = self.reached.get(item, 0) | new
            self.fresh[item] = self.fresh.get(item, 0) | new

    def _await(self, item: Item, symbol: Any, here: int) -> None:
        """Also count the further ways to reach the same end, so as to refuse a huge H(x) early."""
        seen = 0
        for k in _positions(here):
            self._predict(symbol, k)
            self.waiting[symbol, k].append(item)
            self.ambiguity += (self.ends[symbol, k] & seen).bit_count()
            seen |= self.ends[symbol, k]
        check_size(self.ambiguity // 4)  # not all of them are part of a parse

    def _advance(self, item: Item, here: int) -> None:
        i, number, dot = item
        right, left = self.rules[number]
        if dot < len(right):
            if not isinstance(right[dot], Word):
                self._await((i, number, dot + 1), right[dot], here)
            self._add((i, number, dot + 1), self.after(here, right[dot]))
        elif new := here & ~self.ends[left, i]:
            self.ends[left, i] |= new
            for parent in self.waiting[left, i]:
                self._add(parent, new)


def _positions(bits: int) -> Iterator[int]:
    while bits:
        yield (bits & -bits).bit_length() - 1
        bits &= bits - 1
