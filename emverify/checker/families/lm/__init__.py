"""The perplexity of a language model, from token ids: the shift, the padding and the windows."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from emverify.checker import notation
from emverify.checker.domain import Domain, Facts
from emverify.checker.families import perplexity
from emverify.checker.families.lm.model import WrittenModel
from emverify.checker.families.lm.textbook import Evaluation, Ids, TokenScoring
from emverify.checker.families.lm.variants import VARIANTS
from emverify.checker.family import Family, Verb, whenever
from emverify.checker.judge import Numbers, Tolerance
from emverify.checker.layouts import Arrays
from emverify.checker.search.dice import Dice, Kind, Kinds, kind
from emverify.checker.search.smaller import each_changed, shorter

NARROWEST = 4  # context, so that a stride of a quarter of it is not 0
SHOWN = 12


def _expect(scoring: TokenScoring) -> Numbers:
    value, precision = float(scoring.exact), scoring.declared.precision
    entropy, largest = math.log(value), abs(scoring.case.logits).max()
    summed = precision.epsilon * scoring.count * entropy / 4
    return Numbers(
        layout=Arrays.of(perplexity=()),
        values=np.array([value]),
        tolerance=Tolerance(precision.rounding(entropy + 2 * largest) + summed),
        regime="large" if entropy * scoring.count > precision.depth else "ordinary",
    )


def drawn(
    dice: Dice, *lengths: int, context: int = 0, words: int = 0, lowest: int = 0
) -> Evaluation:
    """Logits in quarters, which every float holds exactly, and ids from the `lowest` up."""
    words = dice.size("words", words) if words else dice.size("words", 3, 6)
    sizes = (max(dice.size("length", length), 2) for length in lengths)
    text = (dice.rng.integers(min(lowest, words - 1), words, size).tolist() for size in sizes)
    logits = dice.rng.integers(-12, 13, (words, words)) / 4
    return Evaluation(logits, context or dice.between(8, 12), tuple(map(tuple, text)))


def _short(dice: Dice, count: int = 0, *, equal: bool = False) -> Evaluation:
    lengths = [dice.between(3, 8) for _ in range(count or dice.between(2 - equal, 5))]
    return drawn(dice, *(lengths[:1] * len(lengths) if equal else lengths))


def _windowed(dice: Dice, windows: int, more: int, count: int = 1) -> Evaluation:
    """The first sequence fills the context so many times, and has so many tokens `more`."""
    context = dice.between(NARROWEST, 9)
    others = (dice.between(2, 3 * context) for _ in range(count - 1))
    return drawn(dice, windows * context + more, *others, context=context)


def _given(dice: Dice, *text: Ids) -> Evaluation:
    case = drawn(dice, 2, words=3)
    return replace(case, sequences=tuple(tuple(t % len(case.logits) for t in ids) for ids in text))


def _confident(dice: Dice, share: float) -> Evaluation:
    """One token of the text is very improbable."""
    case = _short(dice)
    case.logits[case.sequences[0][:2]] = round(math.log(dice.tiny(share)))
    return case


KINDS: Kinds = {
    "ordinary": [
        kind("equal sequences", _short, equal=True, count=15),
        kind("unequal sequences", _short, count=15),
    ],
    "boundary": [
        *(kind("two tokens", drawn, *n) for n in ([2], [2, 2], [2, 5], [5, 2])),
        *(kind("no token 0", drawn, *n, lowest=1, count=2) for n in ([5], [3, 7])),
        *(kind("token 0 at either end", _given, ids, (1, 2)) for ids in ((0, 1, 2), (2, 1, 0, 0))),
        kind("token 0 alone", _given, (0, 0, 0)),
        kind("repeated sequences", _given, (1, 0, 2), (2, 2), (1, 0, 2)),
        *(
            kind("sequences around a multiple of the context", _windowed, n, more, count=2)
            for n in (1, 2, 3)
            for more in (-1, 0, 1, 2, 3)
        ),
        kind("several sequences longer than the context", _windowed, 2, 2, 3, count=6),
        *(kind("tiny probabilities", _confident, share) for share in (0.03, 0.06, 0.15, 0.5)),
    ],
    "large": [
        *(kind("long sequences", drawn, n, context=c) for n, c in ((70, 8), (300, 32), (700, 128))),
        *(kind("long sequences", drawn, n, context=c) for n, c in ((2600, 1024), (9000, 2048))),
        kind("long and short sequences together", drawn, 3, 600, 2, 45, context=64),
        *(kind("many sequences", _short, n) for n in (8, 9, 17, 33, 64, 70, 130, 300, 1100)),
        *(kind("many tokens", drawn, 30, 9, context=16, words=n) for n in (40, 130, 300)),
        Kind("improbable sequences", lambda dice: _confident(dice, 0.9), 2),
    ],
}


def _facts(case: Evaluation) -> Facts:
    lengths = list(map(len, case))
    sizes = {"length": lengths, "sequences": [len(case)], "words": [len(case.logits)]}
    return {**sizes, "equal_lengths": len(set(lengths)) == 1}


def _fit(case: Evaluation, domain: Domain) -> Evaluation:
    longest = (min if domain.traits.get("equal_lengths") else max)(map(len, case))
    count = domain.nearest("sequences", len(case))
    text = (tuple(ids[:longest] for ids in case) * -(-count // len(case)))[:count]
    return case if text == case.sequences else replace(case, sequences=text)


def _smaller(case: Evaluation) -> Iterator[Evaluation]:
    for text in (*shorter(case.sequences), *each_changed(case.sequences, shorter)):
        if min(map(len, text)) > 1:
            yield replace(case, sequences=text)
    for context in dict.fromkeys((NARROWEST, case.context // 2, case.context - 1)):
        if NARROWEST <= context < case.context:
            yield replace(case, context=context)
    for words in (n for n in (2, 3, len(case.logits) // 2) if 1 < n < len(case.logits)):
        text = tuple(tuple(token % words for token in ids) for ids in case)
        yield Evaluation(case.logits[:words, :words], case.context, text)
    if (case.logits % 1).any():
        yield replace(case, logits=case.logits.round() + 0.0)


def _twin(case: Evaluation, dice: Dice) -> Evaluation:
    return replace(case, logits=dice.rng.integers(-192, 193, case.logits.shape) / 64)


def _siblings(case: Evaluation, dice: Dice) -> Iterator[Evaluation]:
    yield _twin(case, dice)
    yield replace(case, sequences=tuple(ids[::-1] for ids in case))


def _argument(case: Evaluation, name: str) -> object:
    return WrittenModel(case.logits, case.context) if name == "model" else list(map(list, case))


def _working(scoring: TokenScoring) -> str:
    pairs = [pair for ids in scoring.case for pair in pairwise(ids)]
    rows = [[b, a, f"{scoring.probabilities[a, b]:.6g}"] for a, b in pairs[:SHOWN]]
    total = f"{scoring.count} tokens, with a cross-entropy of {scoring.entropy!r} nats each"
    return f"{notation.table([['token', 'after', 'probability'], *rows])}\n{total}"


FAMILY = Family[Evaluation](
    verbs={"perplexity": Verb(expect=_expect, stage="value")},
    textbook=TokenScoring,  # type: ignore[arg-type]
    kinds=lambda _: KINDS,
    argument=_argument,
    facts=_facts,
    work=lambda case: 40 + sum(map(len, case)) / 10 + len(case) + case.logits.size / 100,
    fit=_fit,
    smaller=_smaller,
    siblings=_siblings,
    twin=_twin,
    variants=[*VARIANTS, *perplexity.VARIANTS],
    patterns=[
        whenever("a sequence is longer than the context", lambda c: max(map(len, c)) > c.context),
        whenever(
            "a sequence is longer than the context and one more token",
            lambda c: max(map(len, c)) > c.context + 1,
        ),
        whenever("sequences differ in length", lambda case: len(set(map(len, case))) > 1),
        whenever("token 0 occurs", lambda case: any(0 in ids for ids in case)),
    ],
    working=_working,
    units={"length": "tokens", "sequences": "sequences", "words": "token types"},
)
