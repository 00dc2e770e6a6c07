"""Wrong ways to count, and to normalise the counts."""

import numpy as np

from emverify.checker.families.hmm.textbook import BaumWelch, ForwardBackward
from emverify.checker.families.hmm.variants.changes import except_row, one_table
from emverify.checker.precision import Floats
from emverify.checker.textbook import Change, Variant, vary


def _old(number: int) -> Change:
    def kept(em: BaumWelch, new: Floats) -> Floats:
        places = em.model.split(np.arange(len(new)))[number]
        return np.where(np.isin(range(len(new)), [] if places is None else places), em.values, new)

    return kept


def _once(one: ForwardBackward, said: Floats) -> Floats:
    last = {word: at for at, word in enumerate(one.words.tolist())}
    return said * np.isin(range(len(said)), list(last.values()))[:, None]


COUNTS = [
    *vary(
        "said",
        {
            "the last word's emission is not counted": except_row(-1, 0),
            "the first word's emission is not counted": except_row(0, 0),
            "a word that repeats in a sentence is counted once, as `counts[:, obs] += …` does": (
                _once
            ),
        },
    ),
    *vary(
        "firsts",
        {
            "start counts every word, not just the first": lambda one, _: one.gamma.sum(axis=0),
            "start counts the last word, not the first": lambda one, _: one.gamma[-1],
            "start counts the second word, not the first": lambda one, _: one.gamma[:2][-1],
        },
    ),
    Variant(
        "only the last transition is counted", {"moves": lambda one, _: one.xi[-1:].sum(axis=0)}
    ),
    *vary(
        "totals",
        {
            "transitions are divided by a state's count at every word, the last one included": (
                one_table(1, lambda _, emit: emit.sum(axis=1, keepdims=True))
            ),
            "emissions are divided by a state's count at every word but the last": one_table(
                2, lambda trans, _: trans.sum(axis=1, keepdims=True)
            ),
            "transitions are normalised without the end counts": one_table(
                1, lambda trans, _: trans.sum(axis=1, keepdims=True)
            ),
            "column j is divided by the total of row j: an axis is not kept": one_table(
                1, lambda trans, _: trans.sum(axis=1)
            ),
        },
    ),
    *(
        Variant("columns are normalised, not rows", {"totals": change})
        for change in (
            one_table(1, lambda trans, _: trans.sum(axis=0)),
            one_table(2, lambda _, emit: emit.sum(axis=0)),
        )
    ),
    *vary(
        "new",
        {
            "the start distribution is never updated": _old(0),
            "the transition probabilities are never updated": _old(1),
            "the emission probabilities are never updated": _old(2),
            "the end probabilities are never updated": _old(3),
            "the new transition matrix is returned transposed": one_table(
                1, lambda trans, _: (trans / trans.sum(axis=1, keepdims=True)).T
            ),
        },
    ),
]
