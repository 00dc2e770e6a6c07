"""Models with published values."""

from emverify import HMM, PCFG

TAGGER = HMM(
    t={
        "#": {"noun": "4/5", "verb": "1/10", "#": "1/10"},
        "noun": {"noun": "1/10", "verb": "1/2", "#": "2/5"},
        "verb": {"noun": "3/5", "verb": "1/10", "#": "3/10"},
    },
    e={"noun": {"Alice": 0.5, "Bob": 0.25, "cake": 0.25}, "verb": {"likes": 0.5, "sees": 0.5}},
)
OPEN_ENDED = HMM.from_arrays(
    [0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]], [[0.1, 0.4, 0.5], [0.7, 0.2, 0.1]]
)
ASTRONOMERS = PCFG.from_string("""
    S -> NP VP [1.0]
    PP -> P NP [1.0]
    VP -> V NP [0.7] | VP PP [0.3]
    NP -> NP PP [0.4] | 'astronomers' [0.1] | 'ears' [0.18] | 'saw' [0.04]
    NP -> 'stars' [0.18] | 'telescopes' [0.1]
    P -> 'with' [1.0]
    V -> 'saw' [1.0]
""")  # Manning and Schütze's example
