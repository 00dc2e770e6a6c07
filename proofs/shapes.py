"""The symbolic models and the sentences that the identities range over."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from emverify.formal.models import HMM, PCFG, Model

Sentence = tuple[str, ...]

# Each has several trees for most sentences: by bracketing, by attachment, and by empty rules.
BINARY = "S -> S S | 'a' | 'b'"
MIXED = "S -> A S | S 'b' A | A\nA -> A A | 'a'"
EMPTY = "S -> A 'a' S A | 'b'\nA -> 'b' | "
CYCLIC = "S -> A | S S | 'a'\nA -> S | 'b'"


class Shape(NamedTuple):
    """A model with a free symbol for each parameter, and each of its sentences up to a length."""

    name: str
    model: Model
    sentences: list[Sentence]
    rules: int  # at least as many as a derivation of K needs for one of the sentences


def sentences(words: str, length: int) -> list[Sentence]:
    """Every sentence of at most `length` of the one-letter words, the shortest first."""
    return [x for n in range(length + 1) for x in product(words, repeat=n)]


def _sizes(deep: bool) -> list[tuple[int, int]]:
    return [(3, 6), (4, 4)] if deep else [(3, 5)]


def hmms(deep: bool, *, ends: tuple[bool, ...] = (True, False)) -> Iterator[Shape]:
    """HMMs on all sentences of two words, and on one in which no word repeats."""
    for (states, length), end in product(_sizes(deep), ends):
        name, words = f"the {states}-state {'' if end else 'open-ended '}HMM", "abcdef"[:length]
        rules = 2 * length + 1
        yield Shape(name, HMM.symbolic(states, ["a", "b"], end=end), sentences("ab", length), rules)
        yield Shape(name, HMM.symbolic(states, list(words), end=end), [tuple(words)], rules)


def hmm_scope(deep: bool) -> str:
    shapes = " and ".join(
        f"{states} states up to {length} words" for states, length in _sizes(deep)
    )
    return f"HMMs of {shapes} (all sentences over 2 word types)"


def _length(deep: bool) -> int:
    return 7 if deep else 5


def grammar(text: str, deep: bool) -> Shape:
    name, length = text.replace("\n", "; "), _length(deep)
    rules = (3 if text == EMPTY else 2) * length
    return Shape(name, PCFG.symbolic(text), sentences("ab", length), rules)


def grammars(deep: bool) -> Iterator[Shape]:
    """The grammars without a cycle."""
    return (grammar(text, deep) for text in (BINARY, MIXED, EMPTY))


def grammar_scope(deep: bool) -> str:
    return f"3 ambiguous grammars up to {_length(deep)} words"


def cyclic_scope(deep: bool) -> str:
    return f"a grammar with a unary cycle up to {_length(deep)} words"


def both_scopes(deep: bool) -> str:
    return f"{hmm_scope(deep)}; {grammar_scope(deep)}"


def label(claim: str, shape: Shape, x: object) -> str:
    return f"{claim} for {shape.name} on {x!r}"


def all_scopes(deep: bool) -> str:
    return f"{both_scopes(deep)}; a cyclic one up to 3 words"


def small() -> Iterator[Shape]:
    """Models with three sentences each. A corpus multiplies its sentences' denominators."""
    short = [("a",), ("a", "b"), ("b", "a")]
    yield Shape("the 2-state HMM", HMM.symbolic(2, ["a", "b"]), [(), *short[:2]], 5)
    yield Shape("the 2-state open-ended HMM", HMM.symbolic(2, ["a", "b"], end=False), short, 5)
    yield grammar(MIXED, False)._replace(sentences=[("a",) * 2, ("a",) * 3, ("a", "b", "a")])


_CORPORA = "weighted corpora of 3 short sentences, with a fixed row and a prior"


def step_scope(deep: bool) -> str:
    return f"{both_scopes(deep)}; {_CORPORA}"


def hmm_step_scope(deep: bool) -> str:
    return f"{hmm_scope(deep)}; {_CORPORA}"
