"""Each family's textbook gives the exact answers, and each of its variants changes one."""

import numpy as np
import pytest

from emverify.checker.conventions import Conventions
from emverify.checker.diagnosis.evidence import NO_ANSWER
from emverify.checker.family import Function, load_family, variants_for
from emverify.checker.judge import Numbers
from emverify.checker.search.deck import Deck
from emverify.checker.signatures import SIGNATURES

# These need what the sample lacks: weights, a size, impossible data, or the score of a corpus.
RARE = ["weights are ignored", "only the first {}", "of over {} words", "(count + 1) − 1"]
RARE += ["probability 0 are skipped", "mean over the corpus", "added, not multiplied"]


def questions(family):
    deck = Deck(0, thorough=False)
    for name, signature in SIGNATURES.items():
        for options in (
            dict.fromkeys([(), signature.optional]) if signature.family == family else ()
        ):
            function = Function(
                name, signature, load_family(family), Conventions(), options=options
            )
            step = 1 if family in ("bleu", "perplexity") else 5
            drawn = [
                *deck.cases(function, "ordinary")[::5],
                *deck.cases(function, "boundary")[::step],
            ]
            for case in (function.select(case) for _, case in drawn):
                if (expected := function.expect(case)) and not expected.impossible:
                    yield function, case, expected


def is_right(function, case, expected, variants=()):
    try:
        answer = getattr(function.textbook(case, variants), function.verb.stage)
    except NO_ANSWER:
        return bool(variants)
    if not isinstance(expected, Numbers):
        return answer.accepts(expected.path) and np.isclose(
            answer.log_probability, expected.score(expected.path)
        )
    answer = np.ravel(answer)
    known, least = ~np.isnan(expected.values), 1e-280 if expected.scale is None else 1e-14
    if answer.shape != known.shape:
        return True
    return np.allclose(answer[known], expected.values[known], 1e-9, least)


@pytest.mark.parametrize("family", ["hmm", "pcfg", "bleu", "perplexity"])
@np.errstate(all="ignore")
def test_the_textbook_is_right_and_each_variant_is_wrong(family):
    asked = list(questions(family))
    assert all(is_right(*question) for question in asked)
    idle = []
    for variant in load_family(family).variants:
        one = variant.at(2 if variant.constants else 0.3) if variant.has_constant else variant
        own = [q for q in asked if variants_for(q[0].signature.verb, [variant])]
        if own and all(is_right(*question, (one,)) for question in own):
            idle.append(variant.message)
    assert [message for message in idle if not any(rare in message for rare in RARE)] == []
