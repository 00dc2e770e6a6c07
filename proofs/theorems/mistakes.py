"""Claims that are often made and are false."""

from functools import partial

import sympy

from emverify import formal
from emverify.formal.models import HMM, PCFG
from emverify.proofs.grades.refuted import Refutation, refuted

equal, less, at_most = (partial(r, evaluate=False) for r in (sympy.Eq, sympy.Lt, sympy.Le))
HALF = sympy.Rational(1, 2)


@refuted
def certain_perplexity_is_zero() -> Refutation:
    """A model that is certain has perplexity 0."""
    value = formal.perplexity_of([[1, 1, 1]])
    return Refutation("three tokens of probability 1", equal(value, 0), equal(value, 1))


@refuted
def clipped_precision_is_two_thirds() -> Refutation:
    """The candidate 'This this this' against 'This is a test' has MP₁ = 2/3."""
    texts = ["This this this"], [["This is a test"]]
    value = max(formal.modified_precision(*texts, 1, lowercase=fold) for fold in (False, True))
    third = sympy.Rational(1, 3)
    case = "the larger of the precisions with and without case folded"
    return Refutation(case, equal(value, 2 * third), equal(value, third))


@refuted
def perplexity_is_mean_of_inverses() -> Refutation:
    """Perplexity is the mean, over the tokens, of exp of each one's cross-entropy."""
    probs = [HALF, HALF**3]
    mean = sum(sympy.exp(formal.cross_entropy_of([[p]])) for p in probs) / len(probs)
    value = formal.perplexity_of([probs])
    return Refutation(f"token probabilities {probs}", equal(value, mean), less(value, mean))


@refuted
def corpus_bleu_is_mean() -> Refutation:
    """Corpus BLEU is the mean of the sentences' BLEU."""
    hypotheses, references = ["a b c d", "a b c e"], [["a b c d"], ["a b c d"]]
    mean = sum(s.score for s in map(formal.sentence_bleu, hypotheses, references)) / 2
    value = formal.bleu(hypotheses, references).score
    case = f"the candidates {hypotheses}, each against 'a b c d'"
    return Refutation(case, equal(value, mean), less(mean, value))


@refuted
def em_reaches_global_maximum() -> Refutation:
    """EM reaches the global maximum of the likelihood."""
    even, corpus = [HALF, HALF], [(0, 1)]
    stuck = HMM.from_arrays(even, [even, even], [even, even])
    best = HMM.from_arrays([1, 0], [[0, 1], [0, 1]], [[1, 0], [0, 1]])
    limit = formal.likelihood(stuck, corpus[0]) if formal.em_step(stuck, corpus) == stuck else 1
    highest = formal.likelihood(best, corpus[0])
    case = "on the sentence 0 1, the two-state HMM whose entries are all 1/2 is a fixed point"
    return Refutation(case, at_most(highest, limit), less(limit, highest))


@refuted
def prior_never_lowers_likelihood() -> Refutation:
    """With a prior, the likelihood never falls."""
    old = PCFG.from_string("S -> 'a' [3/4] | 'b' [1/4]")
    new = formal.em_step(old, {"a": 3, "b": 1}, prior=1)
    before, after = (formal.likelihood(m, "a") ** 3 * formal.likelihood(m, "b") for m in (old, new))
    penalty_before, penalty_after = (sympy.prod(m.q.values()) for m in (old, new))
    return Refutation(
        "a coin at 3/4, three heads, one tail and a pseudo-count of 1, which gives 2/3",
        at_most(before, after),
        less(before * penalty_before, after * penalty_after),
    )
