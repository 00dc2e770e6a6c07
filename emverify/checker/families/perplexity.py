"""The perplexity of given token probabilities."""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from emverify import formal
from emverify.checker import notation
from emverify.checker.domain import Domain, Facts
from emverify.checker.family import Family, Verb, whenever
from emverify.checker.judge import Numbers, Tolerance
from emverify.checker.layouts import Arrays
from emverify.checker.precision import Floats
from emverify.checker.search.dice import TINY, Dice, Kind, Kinds, impossible_data, kind
from emverify.checker.search.smaller import each_changed, shorter
from emverify.checker.textbook import Change, Textbook, Variant, instead, stage, vary
from emverify.checker.verbs.variants import round_numbers_below

Probabilities = tuple[tuple[float, ...], ...]  # of each token of each sentence


class Averaging(Textbook[Probabilities]):
    """exp of the mean of −ln p, in stages."""

    @cached_property
    def exact(self) -> Any:
        """A float is read as it prints, unless it is subnormal and so has too few digits."""
        flat = [p for sentence in self.case for p in sentence]
        read = {p: notation.fraction(p) or (p if p > 1e-300 else Fraction(p)) for p in set(flat)}
        return formal.perplexity_of([read[p] for p in flat])

    @stage
    def sentences(self) -> Sequence[Floats]:
        return [np.array(sentence) for sentence in self.case]

    @stage
    def losses(self) -> Sequence[Floats]:
        return [-np.log(sentence) for sentence in self.sentences]

    @stage
    def count(self) -> float:
        return sum(map(len, self.losses))

    @stage
    def entropy(self) -> float:
        return float(np.concatenate(self.losses).sum() / self.count)

    @stage
    def value(self) -> float:
        return float(np.exp(self.entropy))

    def batches(self, size: int = 1) -> Floats:
        """The cross-entropy of each batch of so many sentences."""
        starts = range(0, len(self.losses), size)
        return np.array([np.concatenate(self.losses[at : at + size]).mean() for at in starts])


def _expect(averaging: Averaging) -> Numbers:
    value, precision = float(averaging.exact.evalf(25)), averaging.declared.precision
    entropy = math.log(value) if value < math.inf else 0
    return Numbers(
        layout=Arrays.of(value=()),
        values=np.array([value]),
        tolerance=Tolerance(
            precision.summing(entropy, 0) + precision.epsilon * averaging.count * entropy / 4
        ),
        regime="large" if entropy * averaging.count > precision.depth else "ordinary",
        impossible=value == math.inf,
    )


def _each(change: Callable[[Floats], Floats]) -> Change:
    return lambda _, sentences: list(map(change, sentences))


def _mismatch(power: str, logarithm: str) -> Variant:
    base = {"e": math.e, "2": 2, "10": 10}
    raised = f"{power} is raised to a cross-entropy in base {logarithm}"
    message = f"the logarithm bases do not match: {raised}"
    factor = math.log(base[power]) / math.log(base[logarithm])
    return Variant(message, {"entropy": lambda _, entropy: entropy * factor})


BATCHES = "it depends on the batch size: batches of {} sentences are averaged"
VARIANTS = [
    *(_mismatch(*bases) for bases in (("e", "2"), ("2", "e"), ("e", "10"), ("10", "e"))),
    *vary(
        "sentences",
        {
            "only the last sentence is scored": lambda _, x: x[-1:],
            "only the first sentence is scored": lambda _, x: x[:1],
            "each sentence's first token is left out": _each(lambda x: x[1:]),
            "each sentence's last token is left out": _each(lambda x: x[:-1]),
            "sentences are cut to the length of the shortest": lambda _, x: [
                sentence[: min(map(len, x))] for sentence in x
            ],
            "tokens of probability 0 are skipped": _each(lambda x: x[x > 0]),
            "tokens of probability 1 are skipped, as padding would be": _each(lambda x: x[x < 1]),
            "{} is added to each probability": lambda k, _, x: [p + k for p in x],
            "probabilities are floored at {}": lambda k, _, x: [np.maximum(p, k) for p in x],
        },
    ),
    Variant(
        "only the first {} tokens of a sentence are scored",
        {"sentences": lambda k, _, x: [sentence[:k] for sentence in x]},
        lambda case: round_numbers_below(max(map(len, case))),
    ),
    *vary(
        "count",
        {
            "the sum is divided by the number of sentences, not of tokens": lambda a, _: len(
                a.losses
            ),
            "the sum is not divided by the number of tokens": instead(1),
            "padding is counted among the tokens": lambda a, _: (
                len(a.losses) * max(map(len, a.losses))
            ),
            "one token too many is counted for each sentence": lambda a, n: n + len(a.losses),
            "one token too few is counted for each sentence": lambda a, n: n - len(a.losses),
            "one token too many is counted": lambda _, n: n + 1,
            "one token too few is counted": lambda _, n: n - 1,
        },
    ),
    *vary(
        "entropy",
        {
            "the sign is reversed: this is 1 / perplexity": lambda _, entropy: -entropy,
            "the sentences' cross-entropies are averaged, with no weight for length": lambda a, _: (
                a.batches().mean()
            ),
        },
    ),
    *vary(
        "value",
        {
            "this returns the cross-entropy, not the perplexity": lambda a, _: a.entropy,
            "this returns the cross-entropy in bits, not the perplexity": lambda _, x: np.log2(x),
            "this is the mean of 1/p: each token is exponentiated before the mean": lambda a, _: (
                np.exp(np.concatenate(a.losses)).mean()
            ),
            "this is 1 / the mean of p": lambda a, _: 1 / np.concatenate(a.sentences).mean(),
            "this is the mean of the sentences' perplexities": lambda a, _: np.exp(
                a.batches()
            ).mean(),
            "this is the mean of the sentences' perplexities, weighted by length": lambda a, _: (
                np.average(np.exp(a.batches()), weights=[*map(len, a.losses)])
            ),
        },
    ),
    *(
        Variant(BATCHES, change, lambda case: [*round_numbers_below(len(case)), 2, 3, 4])
        for change in (
            {"value": lambda k, a, _: np.exp(a.batches(k)).mean()},
            {"entropy": lambda k, a, _: a.batches(k).mean()},
        )
    ),
]


def tokens(dice: Dice, *lengths: int, special: float | None = None) -> Probabilities:
    """Small fractions that drift along each sentence, so that no part can stand for the whole."""
    lengths = lengths or tuple(dice.between(1, 6) for _ in range(dice.between(1, 4)))
    pool = np.sort([dice.between(1, n - 1) / n for n in dice.rng.integers(2, 13, 6)])
    drifts = (
        np.linspace(dice.rng.random(), dice.rng.random(), dice.size("length", n)) for n in lengths
    )
    sentences = [pool[dice.rng.binomial(5, drift)].tolist() for drift in drifts]
    if special is not None:
        sentence = dice.pick(sentences)
        sentence[dice.between(0, len(sentence) - 1)] = special
    return tuple(map(tuple, sentences))


def _ragged(dice: Dice, count: int) -> Probabilities:
    return tokens(dice, *(dice.between(1, 9) for _ in range(count)))


def _tiny(dice: Dice, share: float, *lengths: int) -> Probabilities:
    return tokens(dice, *lengths, special=dice.tiny(share))


def _given(name: str, *sentences: tuple[float, ...]) -> Kind:
    return Kind(name, lambda _: sentences)


LENGTHS = 17, 33, 64, 130, 256, 520, 1100, 5200, 20_000, 70_000
KINDS: Kinds = {
    "ordinary": [
        Kind(
            "positive probabilities", lambda d: tokens(d, *[d.between(2, 6)] * d.between(1, 4)), 15
        ),
        Kind("unequal sentences", lambda dice: _ragged(dice, dice.between(2, 5)), 15),
    ],
    "boundary": [
        *(kind("one word", tokens, *lengths) for lengths in ([1], [1, 1], [1, 3], [3, 1])),
        _given("repeated sentences", (1 / 2, 1 / 3), (1 / 5,), (1 / 2, 1 / 3)),
        kind("certain words", tokens, special=1.0, count=6),
        *(_given("certain words", (p,) * n) for p in (1.0, 1 - 2**-20, 1 - 2**-34) for n in (1, 3)),
        _given("certain words", (1.0, 1.0), (1 / 3, 1 / 7)),
        impossible_data(tokens, special=0.0, count=6),
        *(_given("impossible data", (0.0,) * n) for n in (1, 2)),
        *(kind("tiny probabilities", _tiny, s, *n) for s in (*TINY, 0.96) for n in ([], [1])),
    ],
    "large": [
        Kind("improbable sentences", lambda dice: ((dice.tiny(0.2),) * 9,)),
        *(kind("long sentences", tokens, length) for length in LENGTHS),
        kind("long and short sentences together", tokens, 3, 2100, 1, 45),
        *(
            kind("many sentences", _ragged, n)
            for n in (8, 9, 17, 33, 64, 70, 130, 300, 1100, 10_100)
        ),
        impossible_data(tokens, 1500, special=0.0, name="long impossible sentences"),
    ],
    "extreme": [kind("the smallest numbers", _tiny, 1.21, *n, count=2) for n in ([], [4])],
}


def _facts(case: Probabilities) -> Facts:
    lengths = list(map(len, case))
    traits = {"equal_lengths": len(set(lengths)) == 1, "zeros": not all(map(all, case))}
    return {"length": lengths, "sequences": [len(case)], **traits}


def _fit(case: Probabilities, domain: Domain) -> Probabilities:
    equal = domain.traits.get("equal_lengths")
    sentences = tuple(x[: min(map(len, case))] for x in case) if equal else case
    count = domain.nearest("sequences", len(case))
    fitted = (sentences * -(-count // len(case)))[:count]
    return case if fitted == case else fitted


def _smaller(case: Probabilities) -> Iterator[Probabilities]:
    yield from shorter(case)
    yield from each_changed(case, shorter)
    for old in sorted({p for sentence in case for p in sentence} - {1 / 2, 1 / 4})[:12]:
        for new in (1 / 2, 1 / 4):
            yield tuple(tuple(new if p == old else p for p in sentence) for sentence in case)


def _siblings(case: Probabilities, dice: Dice) -> Iterator[Probabilities]:
    yield tokens(dice, *map(len, case))
    yield (*case[:-1], (*case[-1][:-1], 1 / 11))


FAMILY = Family(
    verbs={"value": Verb(expect=_expect, stage="value", closed_form=lambda a: [a.exact])},
    textbook=Averaging,
    kinds=lambda _: KINDS,
    argument=lambda case, _: [np.array(sentence) for sentence in case],
    facts=_facts,
    work=lambda case: 40 + sum(map(len, case)) / 20 + len(case) / 5,
    fit=_fit,
    smaller=_smaller,
    siblings=_siblings,
    twin=lambda case, dice: tokens(dice, *map(len, case)),
    variants=VARIANTS,
    patterns=[whenever("sentences differ in length", lambda case: len(set(map(len, case))) > 1)],
    working=lambda a: f"{a.count} tokens, with a cross-entropy of {a.entropy!r} nats each",
)
