"""Laws on what small random models miss: high ranks, long cycles, many unknowns, tiny counts.

Each takes one case, and returns whether it could have failed on it.
"""

import math
from fractions import Fraction
from itertools import combinations

import numpy as np
import sympy
from hypothesis import strategies as st

from emverify import HMM, formal, laws, numeric, strategies
from tests.laws.metric_cases import corpora


def steps(kinds, max_choices=3):
    """Triples of a model, a corpus and the options of a step."""
    return strategies.problems(kinds, max_choices=max_choices).flatmap(
        lambda problem: strategies.step_options(problem[0]).map(lambda o: (*problem, o))
    )


@st.composite
def remote_states(draw):
    """A state so hard to reach and to leave that its counts are below 1e-308, and some priors."""
    hmm, corpus = draw(strategies.problems(strategies.hmms(max_states=2, end=True)))
    tiny = Fraction(1, 10**200)
    t = {q: {r: p * (1 - tiny) for r, p in row.items()} | {"far": tiny} for q, row in hmm.t.items()}
    t["far"] = {"far": 1 - tiny, "#": tiny}
    model = HMM(t, {**hmm.e, "far": draw(strategies.distributions(hmm.words))})
    return model, corpus, {"prior": draw(strategies.partial_priors(model))}


def layers_agree(case):
    model, corpus, options = case
    return laws.numeric_is_formal(model, corpus, **options)


def both_engines_agree(case):
    model, corpus, options = case
    return all([layers_agree(case), layers_agree((model.generic(), corpus, options))])


def growth(pcfg):
    """1 for a grammar that grows, 0 for a critical one, −1 for one that dies out.

    M counts the children that each nonterminal expects. Its spectral radius is at most 1 if and
    only if no principal minor of I − M is negative.
    """
    names = pcfg.nonterminals
    matrix = sympy.eye(len(names))
    for (right, left), p in pcfg.q.items():
        for child in filter(names.__contains__, right):
            matrix[names.index(left), names.index(child)] -= p
    subsets = (s for k in range(len(names)) for s in combinations(range(len(names)), k + 1))
    return -sympy.sign(min(matrix.extract(s, s).det() for s in subsets))


def is_productive(pcfg):
    return len(pcfg.K.trimmed()) == len(pcfg.q)


def tight_unless_it_grows(pcfg):
    grows = growth(pcfg)
    assert formal.is_tight(pcfg) == (grows <= 0)
    if grows != 0:
        assert (abs(numeric.total_mass(pcfg) - 1) < 1e-9) == (grows < 0)
    return True


def floats_solve_the_polynomials(problem):
    """Balls need no closed form, so they reach any number of unknowns."""
    pcfg, corpus = problem
    certificate = formal.certify(pcfg, corpus, steps=1)
    for model in (pcfg, pcfg.generic()):
        exact = float(certificate.log_likelihoods[0])
        assert math.isclose(numeric.log_likelihood(model, corpus), exact, rel_tol=1e-10)
        step = numeric.em_step(model, corpus).q.floats
        np.testing.assert_allclose(step, certificate.parameters[1].floats, rtol=1e-10)
    return any(pcfg.H(x).trimmed().is_cyclic for x in corpus)


def bleu_is_its_formula(case):
    """With effective order, the orders that have n-grams share all the weight, whatever its sum."""
    (hypotheses, references), weights, effective = case
    orders = min(max(map(len, hypotheses)), len(weights)) if effective else len(weights)
    options = {"weights": weights, "effective_order": effective, "smoothing": "exp"}
    for layer in (formal, numeric):
        result = layer.bleu(hypotheses, references, **options)
        pairs = zip(result.precisions[:orders], weights, strict=False)
        mean = math.prod(float(p) ** w for p, w in pairs) ** (sum(weights) / sum(weights[:orders]))
        assert math.isclose(result.score, result.brevity_penalty * mean, rel_tol=1e-12)
    return 0 < mean < 1


_BRANCHING = strategies.branching_pcfgs().filter(is_productive)
_WEIGHTS = st.lists(st.sampled_from([1, 2, Fraction(1, 3)]), min_size=3, max_size=5)
_SHORT = st.lists(st.sampled_from("ab"), min_size=1, max_size=3)

HARD_LAWS = {
    "high ranks": (steps(strategies.tree_models()), layers_agree),
    "long cycles": (steps(strategies.unary_cycles(), max_choices=0), both_engines_agree),
    "tightness": (_BRANCHING, tight_unless_it_grows),
    "many unknowns": (strategies.problems(_BRANCHING, max_choices=0), floats_solve_the_polynomials),
    "remote states": (remote_states(), both_engines_agree),
    "skewed hmms": (steps(strategies.skewed(strategies.hmms())), both_engines_agree),
    "skewed pcfgs": (steps(strategies.skewed(strategies.pcfgs()), 2), layers_agree),
    "bleu weights": (st.tuples(corpora(_SHORT), _WEIGHTS, st.booleans()), bleu_is_its_formula),
}
