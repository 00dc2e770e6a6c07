"""The strategies reach the cases in which implementations go wrong."""

import pytest
from hypothesis import Phase, find, settings

from emverify import formal, strategies

SEARCH = settings(max_examples=2000, phases=[Phase.generate], derandomize=True, database=None)


def has_tie(hmm, corpus):
    weights = sorted(p for _, p in formal.definition.paths(hmm, corpus.sentences[0]))
    return len(weights) > 1 and weights[-1] == weights[-2]


def has_starved_state(hmm, corpus):
    counts = formal.expected_counts(hmm, corpus)
    return any(corpus) and any(not any(counts.row((q, "E")).values()) for q in hmm.states)


HMM_CASES = {
    "zero": lambda hmm, _: 0 in hmm.q.values(),
    "tie": has_tie,
    "starved state": has_starved_state,
    "length 1": lambda _, corpus: 1 in map(len, corpus),
    "empty sentence": lambda hmm, corpus: hmm.has_end and () in corpus,
    "unequal lengths": lambda _, corpus: len(set(map(len, corpus))) == 3,
    "repeated sentence": lambda _, corpus: len(set(corpus)) < len(corpus),
    "weights": lambda _, corpus: set(corpus.weights) != {1},
    "one state": lambda hmm, _: len(hmm.states) == 1,
    "open-ended": lambda hmm, _: not hmm.has_end,
}
PCFG_CASES = {
    "cycle": lambda g, corpus: g.H(corpus.sentences[0]).trimmed(g.q.get).is_cyclic,
    "empty rule": lambda g, corpus: formal.expected_counts(g, corpus)[(), "E"] > 0,
    "long rule": lambda g, c: any(
        len(e[0]) == 3 and n for e, n in formal.expected_counts(g, c).items()
    ),
    "ambiguity": lambda g, corpus: len(formal.trees(g, corpus.sentences[0], limit=2)) == 2,
}


@pytest.mark.parametrize(
    ("models", "cases", "name"),
    [(strategies.hmms(), HMM_CASES, name) for name in HMM_CASES]
    + [(strategies.pcfgs(), PCFG_CASES, name) for name in PCFG_CASES],
    ids=[*HMM_CASES, *PCFG_CASES],
)
def test_reached(models, cases, name):
    found = find(strategies.problems(models), lambda pair: cases[name](*pair), settings=SEARCH)
    assert cases[name](*found)
