"""The kinds of HMM input in each regime. Sizes lie on and just past the usual thresholds."""

from emverify.checker.case import Case
from emverify.checker.conventions import Conventions
from emverify.checker.families.hmm import cases as make
from emverify.checker.search.dice import (
    TINY,
    Dice,
    Kind,
    Kinds,
    impossible_data,
    joined,
    kind,
    many_sentences,
)
from emverify.checker.search.edges import sprinkled

BARS = [(table, flip) for table in ("start", "trans", "emit", "end") for flip in (False, True)]
STARVED = "never entered", "silent", "only ends"
LENGTHS = 12, 16, 21, 32, 33, 50, 64, 65, 100, 128, 129, 200, 257, 513, 1025, 2100
WIDTHS = (5, 9, 9, 4), (8, 8, 20), (9, 17, 12, 3), (17, 40, 40, 7), (33, 70, 9, 4), (65, 5, 7)


def _zeros(dice: Dice, states: int, *lengths: int) -> Case:
    return sprinkled(dice, make.sized(dice, *lengths, states=states), 0, None)


def _medium(dice: Dice) -> Case:
    lengths = [dice.between(10, 40), *(dice.between(1, 20) for _ in range(dice.between(0, 5)))]
    return make.sized(dice, *lengths, states=dice.between(2, 8), words=dice.between(2, 16))


KINDS: Kinds = {
    "ordinary": [
        kind("positive probabilities", make.ordinary, True, count=20),
        kind("unequal sentences", make.ordinary, False, count=20),
    ],
    "boundary": [
        *(kind("one word", make.sized, *n) for n in ([1], [1, 1], [1, 3], [3, 1], [2, 1, 4])),
        *(kind("one state", make.sized, *n, states=1) for n in ([1], [2], [4, 2], [1, 5])),
        *(kind("one word type", make.sized, *n, words=1) for n in ([1], [3], [4, 2])),
        kind("one word type", make.sized, 1, states=1, words=1),
        kind("word types that do not occur", make.sized, words=8, count=4),
        kind("repeated sentences", make.lookalikes),
        *(kind("zeros", make.structured, shape, count=3) for shape in range(5)),
        *(kind("zeros", make.forbidden, *bar) for bar in BARS),
        *(kind("starved states", make.starved, way, count=4) for way in STARVED),
        *(impossible_data(make.unsayable, *at) for at in ((1, 0), (4, 0), (4, 1), (4, -1))),
        *(kind("ties", make.alternating, nudge, count=3) for nudge in (0, 1e-4, 1e-9, 1e-11)),
        *(kind("fixed points", make.settled, nudge) for nudge in (0, 1e-4, 1e-7, 1e-10)),
        *(kind("tiny probabilities", make.faint, share) for share in TINY),
        *(kind("tiny probabilities", make.almost_independent, share) for share in TINY[::3]),
    ],
    "large": [
        kind("improbable sentences", make.improbable, count=2),
        kind("long sentences", _medium, count=12),
        *(kind("long sentences", make.long, length) for length in LENGTHS),
        *(kind("long sentences", make.long, length, count=0) for length in (4200, 10_100, 70_000)),
        kind("long sentences", make.predictable, 66_000),
        *(kind("long sentences", make.structured, shape, 70) for shape in range(3)),
        kind("long sentences", _zeros, 3, 300, count=2),
        impossible_data(make.unsayable, 600, -9, name="long impossible sentences"),
        *(kind("long sentences that differ in one word", make.twins, order) for order in (1, -1)),
        kind("long and short sentences together", make.sized, 3, 700, 1, 45),
        kind("long and short sentences together", make.sized, 150, 150, 20),
        kind("long and short sentences together", make.long, 2200, 9),
        kind("long and short sentences together", make.sized, *[3, 5] * 12, 260),
        *(many_sentences(make.sized, *[n] * count) for count, n in ((40, 6), (130, 3))),
        many_sentences(make.sized, *range(1, 120, 5)),
        many_sentences(make.wide, 10, 12, *[4, 7, 2] * 7),
        *(kind("many states", make.wide, *sizes) for sizes in (*WIDTHS, (130, 3, 4), (260, 2, 3))),
        *(kind("many states", make.wide, *sizes) for sizes in ((36, 300, 70), (12, 300, 300))),
        kind("many states", make.wide, 520, 3, 4, count=0),
        *(kind("many states", _zeros, states, 4, 6) for states in (9, 20, 40)),
        *(kind("many states", make.starved, way, n) for way in STARVED for n in (9, 33)),
        *(kind("many states", make.bottleneck, states) for states in (20, 70)),
        kind("many states", make.faint, 0.8, 70),
        *(kind("many word types", make.wide, 3, words, 90, 30) for words in (130, 300, 1100)),
        *(kind("many word types", make.wide, 2, words, 40) for words in (4200, 33_000)),
        *(
            kind("unreachable states", make.forbidden, *bar, n)
            for bar in BARS[:6]
            for n in (4, 300)
        ),
        *(
            kind("states that come back", make.comeback, share, 9, first)
            for share in (0.03, 0.1, 0.3, 0.985)
            for first in (0, 1)
        ),
        kind("states that come back", make.comeback, 0.4, 2),
        *(kind("states that come back", make.outsider, states) for states in (6, 40, 140)),
        *(kind("states that come back", make.rescued, s, k) for s in (0.2, 0.96) for k in (1, -1)),
    ],
    "extreme": [
        kind("states beyond reach", lambda dice: make.comeback(dice, 1.9, 1 / dice.tiny(1 / 3))),
        kind("states beyond reach", make.comeback, 1.8, 9),
        *(kind("states beyond reach", make.rescued, 1.8, order, count=2) for order in (1, -1)),
        *(kind("states beyond reach", make.forbidden, *bar, 4) for bar in BARS[:6]),
    ],
}
# Rounding in float32 leaves little to judge on long random text, so predictable text is added.
SINGLE: Kinds = {
    "large": [kind("long sentences", make.predictable, n) for n in (300, 1100, 2200, 5200, 10_100)],
    "extreme": [Kind("very long sentences", make.endless, verbs=["log_likelihood"])],
}


def kinds(conventions: Conventions) -> Kinds:
    return joined(KINDS, SINGLE) if conventions.dtype == "float32" else KINDS
