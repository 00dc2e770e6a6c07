"""The token probabilities of a corpus, and the kinds of them in each regime."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import numpy as np

from emverify import formal
from emverify.checker import notation
from emverify.checker.cases import Dice, Floats, Kind, each_changed, kind, shorter


@dataclass(frozen=True, eq=False)
class Tokens:
    """The probability of each token of each sentence."""

    sentences: tuple[tuple[float, ...], ...]

    @cached_property
    def flat(self) -> Floats:
        return np.concatenate(self.sentences)

    @cached_property
    def perplexity(self) -> Any:
        """A float is read as it prints, unless it is subnormal and so has too few digits."""
        distinct = set(self.flat.tolist())
        exact = {p: notation.fraction(p) or (p if p > 1e-300 else Fraction(p)) for p in distinct}
        return formal.perplexity_of([exact[p] for p in self.flat.tolist()])

    @cached_property
    def value(self) -> float:
        return float(self.perplexity.evalf(25))

    @property
    def work(self) -> float:
        return 40 + len(self.flat) / 20 + len(self.sentences) / 5

    @property
    def sizes(self) -> dict[str, int]:
        return {"words": max(map(len, self.sentences)), "sentences": len(self.sentences)}

    def argument(self, name: str) -> list[Floats]:
        return [np.array(sentence) for sentence in self.sentences]

    def siblings(self, dice: Dice) -> Iterator["Tokens"]:
        yield tokens(dice, *map(len, self.sentences))
        yield Tokens((*self.sentences[:-1], (*self.sentences[-1][:-1], 1 / 11)))

    def smaller(self) -> Iterator["Tokens"]:
        yield from map(Tokens, shorter(self.sentences))
        yield from map(Tokens, each_changed(self.sentences, shorter))
        for old in sorted(set(self.flat.tolist()) - {1 / 2, 1 / 4})[:12]:
            for new in (1 / 2, 1 / 4):
                yield Tokens(
                    tuple(tuple(new if p == old else p for p in s) for s in self.sentences)
                )


def tokens(dice: Dice, *lengths: int, special: float | None = None) -> Tokens:
    """Small fractions that drift along each sentence, so that no part can stand for the whole."""
    lengths = lengths or tuple(dice.between(1, 6) for _ in range(dice.between(1, 4)))
    pool = sorted(dice.between(1, n - 1) / n for n in (dice.between(2, 12) for _ in range(6)))
    drawn = [
        dice.rng.binomial(5, np.linspace(dice.rng.random(), dice.rng.random(), n)) for n in lengths
    ]
    sentences = [[pool[i] for i in np.ravel(indices)] for indices in drawn]
    if special is not None:
        sentence = dice.pick(sentences)
        sentence[dice.between(0, len(sentence) - 1)] = special
    return Tokens(tuple(map(tuple, sentences)))


def constant(dice: Dice, probability: float, length: int = 0) -> Tokens:
    return Tokens(((probability,) * (length or dice.between(1, 3)),) * dice.between(1, 2))


def _ragged(dice: Dice, count: int) -> Tokens:
    return tokens(dice, *[dice.between(1, 9) for _ in range(count)])


KINDS: dict[str, list[Kind[Tokens]]] = {
    "ordinary": [
        Kind(
            "positive probabilities", lambda d: tokens(d, *[d.between(2, 6)] * d.between(1, 4)), 25
        )
    ],
    "boundary": [
        Kind("unequal sentences", lambda dice: _ragged(dice, dice.between(2, 5)), 12),
        kind("one word", tokens, 1, count=3),
        Kind("repeated sentences", lambda d: Tokens((s := tokens(d, 2, 3).sentences) + s[:1]), 3),
        Kind("certain words", partial(tokens, special=1.0), 6),
        *(kind("certain words", constant, p) for p in (1.0, 1 - 2**-20, 1 - 2**-34)),
        Kind("certain words", lambda dice: Tokens(((1.0, 1.0), *tokens(dice).sentences)), 2),
        Kind("impossible data", partial(tokens, special=0.0), 6),
        kind("impossible data", constant, 0.0),
        Kind("tiny probabilities", lambda dice: tokens(dice, special=dice.tiny()), 20),
        Kind("tiny probabilities", lambda dice: constant(dice, dice.tiny(), 1), 12),
        Kind("tiny probabilities", lambda dice: tokens(dice, special=10.0 ** (8 - dice.decades))),
    ],
    "large": [
        Kind(
            "improbable sentences", lambda dice: constant(dice, 10.0 ** -(dice.decades // 5), 9), 2
        ),
        *(
            kind("long sentences", tokens, n)
            for n in (17, 33, 64, 130, 256, 520, 1100, 5200, 20_000, 70_000)
        ),
        kind("long and short sentences together", tokens, 3, 2100, 1, 45),
        *(
            kind("many sentences", _ragged, n)
            for n in (8, 9, 17, 33, 64, 70, 130, 300, 1100, 10_100)
        ),
        Kind("long impossible sentences", lambda dice: tokens(dice, 1500, special=0.0)),
    ],
    "extreme": [
        Kind(
            "the smallest numbers", lambda d: tokens(d, special=10.0 ** -int(d.decades * 1.22)), 2
        ),
        Kind(
            "the smallest numbers",
            lambda d: tokens(d, 4, special=10.0 ** -int(d.decades * 1.28)),
            2,
        ),
    ],
}
