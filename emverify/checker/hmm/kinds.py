"""The kinds of HMM input in each regime. Sizes lie on and just past the usual thresholds."""

from functools import partial

from emverify.checker.cases import Kind, kind
from emverify.checker.hmm import generate as make
from emverify.checker.hmm.case import HMMCase

BARS = [(table, flip) for table in ("start", "trans", "emit", "end") for flip in (False, True)]
LENGTHS = (12, 16, 21, 32, 33, 50, 64, 65, 100, 128, 129, 200, 256, 257, 513, 1000, 1025, 2100)
WIDTHS = ((5, 9, 9, 4), (8, 8, 20), (9, 17, 12, 3), (17, 40, 40, 7), (33, 70, 9, 4), (65, 5, 7))
KINDS: dict[str, list[Kind[HMMCase]]] = {
    "ordinary": [Kind("positive probabilities", make.ordinary, 40)],
    "boundary": [
        Kind("one word", lambda dice: make.sized(dice, *[1] * dice.between(1, 3)), 8),
        Kind("one state", partial(make.sized, states=1), 6),
        Kind("one word type", partial(make.sized, words=1), 4),
        Kind("unequal sentences", lambda dice: make.ragged(dice, dice.between(2, 6), 7), 14),
        Kind("repeated sentences", make.repeated, 10),
        Kind("word types that do not occur", partial(make.sized, words=8), 6),
        Kind("zeros", make.zeros, 30),
        Kind("zeros", make.structured, 20),
        *(kind("zeros", make.forbidden, *bar) for bar in BARS),
        Kind("starved states", make.starved, 18),
        Kind("impossible data", make.impossible, 30),
        Kind("ties", make.ties, 16),
        Kind("ties", lambda dice: make.ties(dice, dice.pick((1e-4, 1e-7, 1e-9, 1e-11))), 16),
        Kind("tiny probabilities", make.almost_independent, 6),
        Kind("fixed points", make.settled, 8),
        Kind("repeated sentences", make.lookalikes),
        Kind("tiny probabilities", make.tiny, 50),
        *(kind("tiny probabilities", make.rare, word, count=20) for word in (True, False)),
        *(kind("tiny probabilities", make.rare, word, 0.9, count=3) for word in (True, False)),
    ],
    "large": [
        kind("improbable sentences", make.improbable, count=2),
        *(kind("long sentences", make.long, length) for length in (*LENGTHS, 4200, 10_100)),
        *(
            kind("long sentences", make.long, length, count=0)
            for length in (20_000, 33_000, 66_000)
        ),
        kind("long sentences", make.medium, count=20),
        kind("long sentences", make.structured, 70, count=3),
        kind("long sentences", make.zeros, 3, 1100, count=2),
        *(
            kind("many sentences", make.sized, *[length] * count)
            for count, length in ((40, 6), (130, 3))
        ),
        kind("many sentences", make.ragged, 40, 120),
        *(
            kind("many states", way, n, count=3)
            for way in (make.zeros, make.starved)
            for n in (9, 20, 40)
        ),
        kind("many states", make.wide, 18, 30, 1030),
        kind("long and short sentences together", make.sized, 3, 700, 1, 45),
        kind("long and short sentences together", make.sized, 150, 150, 20),
        kind("long and short sentences together", make.long, 2200, 9),
        kind("long and short sentences together", make.sized, *[3, 5] * 12, 260),
        kind("long impossible sentences", make.impossible, 600),
        *(kind("many sentences", make.ragged, count, 8) for count in (8, 11, 16, 17, 33, 64, 101)),
        *(kind("many sentences", make.ragged, count, 3) for count in (270, 1100)),
        kind("many sentences", make.ragged, 4200, 2),
        kind("many sentences", make.wide, 10, 12, *[4, 7, 2] * 7),
        *(kind("many states", make.bottleneck, states) for states in (20, 70)),
        kind("many states", make.rare, True, 0.8, 70),
        *(kind("long sentences that differ in one word", make.twins, order) for order in (1, -1)),
        kind("many states", make.wide, 36, 300, 70),
        kind("many sentences", make.ragged, 10_100, 3, count=0),
        kind("many sentences", make.repeated, 300),
        *(kind("many states", make.wide, *sizes) for sizes in (*WIDTHS, (130, 3, 4), (260, 2, 3))),
        kind("many states", make.wide, 520, 3, 4, count=0),
        *(kind("many word types", make.wide, 3, words, 90, 30) for words in (130, 300, 1100)),
        *(kind("many word types", make.wide, 2, words, 40) for words in (4200, 33_000)),
        kind("many states", make.wide, 12, 300, 300),
        *(
            kind("states that come back", make.comeback, s, 9, i)
            for s in (0.03, 0.1, 0.3, 0.985)
            for i in (0, 1)
        ),
        *(
            kind("unreachable states", make.forbidden, *bar, n)
            for bar in BARS[:6]
            for n in (4, 500)
        ),
        kind("states that come back", make.comeback, 0.4, 2),
        *(kind("states that come back", make.outsider, states) for states in (6, 40, 140)),
        *(kind("states that come back", make.rescued, s, count=2) for s in (0.2, 0.96)),
    ],
    "extreme": [
        Kind(
            "states beyond reach",
            lambda dice: make.comeback(dice, 1.7, 10.0 ** (dice.decades // 3)),
        ),
        kind("states beyond reach", make.comeback, 1.5, 9),
        kind("states beyond reach", make.rescued, 1.5, count=4),
        *(kind("states beyond reach", make.forbidden, *bar, 4) for bar in BARS[:6]),
        *(kind("the smallest numbers", make.rare, word, 1.22, count=2) for word in (True, False)),
    ],
}
SINGLE = KINDS | {"extreme": [*KINDS["extreme"], Kind("very long sentences", make.endless)]}
