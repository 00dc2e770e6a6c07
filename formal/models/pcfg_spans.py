"""H(x) for a PCFG: its rules, tied to the spans of a sentence that they can cover."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

from formal.models.events import Event, Events
from formal.models.grammar import TreeGrammar
from formal.models.labels import Word

Ends = dict[tuple[Any, int], set[int]]


def span_grammar(events: Events, start: Any, words: tuple[Any, ...]) -> TreeGrammar:
    """The state (A,i,j) has a rule for each rule of A and each way to split words i to j − 1.

    A rule has at most two children. The rest of a longer right side is a state ((B,C),k,j) of
    its own, whose rules have no event, so the grammar's size is cubic in the length.
    """
    rules = _usable(events, words)
    ends = _ends(rules, words)
    reach = cache(lambda symbols, i: _reach(ends, symbols, i))
    covering = defaultdict(list)
    for event in rules:
        for i in range(len(words) + 1):
            for j in reach(event[0], i):
                covering[event[1], i, j].append(event)

    def splits(symbols: tuple[Any, ...], i: int, j: int) -> Iterator[tuple[Any, ...]]:
        places = [m for m, s in enumerate(symbols) if not isinstance(s, Word)]
        if not places:
            yield ()
            return
        first, i, rest = symbols[places[0]], i + places[0], symbols[places[0] + 1 :]
        for k in sorted(k for k in ends[first, i] if k <= j and j in reach(rest, k)):
            if len(places) == 2:
                second = (symbols[places[1]], k + places[1] - places[0] - 1)
                yield (first, i, k), (*second, j - (len(symbols) - 1 - places[1]))
            else:
                yield ((first, i, k), (rest, k, j))[: len(places)]

    def expand(state: Any) -> list[Any]:
        symbol, i, j = state
        if symbol not in events.rows:
            return [(None, children) for children in splits(symbol, i, j)]
        return [(e, children) for e in covering[state] for children in splits(e[0], i, j)]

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


def _ends(rules: list[Event], words: tuple[Any, ...]) -> Ends:
    """`ends[symbol, i]` holds each j such that the symbol derives words i to j − 1."""
    ends: Ends = defaultdict(set, {(Word(word), i): {i + 1} for i, word in enumerate(words)})
    for i in reversed(range(len(words) + 1)):
        grown = True
        while grown:
            grown = False
            for right, left in rules:
                if not (found := _reach(ends, right, i)) <= ends[left, i]:
                    ends[left, i] |= found
                    grown = True
    return ends


def _reach(ends: Ends, symbols: tuple[Any, ...], i: int) -> set[int]:
    """Where a sequence of symbols that starts at i can end."""
    here = {i}
    for symbol in symbols:
        if not (here := set().union(*[ends.get((symbol, k), ()) for k in here])):
            break
    return here
