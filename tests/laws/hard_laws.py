"""Laws on what small random models miss: high ranks, long cycles, many unknowns, tiny counts.

Each takes one case, and returns whether it could have failed on it.
"""

import math
from collections import Counter
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
import sympy
from hypothesis import strategies as st

from emverify import HMM, Model, TreeGrammar, formal, laws, numeric, strategies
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


def the_unit_of_the_weights_does_not_matter(problem):
    """Even where it takes a row's counts below float64's range."""
    model, corpus = problem
    light = Counter()
    for x, c in zip(corpus, corpus.weights, strict=True):
        light[x] += c / 2**1000
    exact = list(map(float, formal.em_step(model, corpus).q.exact))
    np.testing.assert_allclose(numeric.em_step(model, light).q.floats, exact, rtol=1e-10)
    return any(corpus)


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


_FACTORS = {"half": Fraction(1, 2), "third": Fraction(1, 3), "sixth": Fraction(1, 6), "zero": 0}


@st.composite
def linear_systems(draw):
    """Rules of rank 0 and 1. Zeros cut the cycle into parts, and a state's weights may pass 1."""
    n = draw(st.integers(2, 5))
    states, events = st.integers(0, n - 1), st.sampled_from([(a, "b") for a in _FACTORS])
    ring = [(s, draw(events), ((s + 1) % n,)) for s in range(n)]
    others = st.tuples(states, events | st.none(), st.tuples(states) | st.just(()))
    exit_ = (draw(states), ("half", "b"), ())
    return TreeGrammar(0, [*ring, exit_, *draw(st.lists(others, min_size=2, max_size=7))])


def inside_solves_the_linear_system(grammar):
    """β = (I − M)⁻¹ c on the states that have a tree, if the leading minors are all positive."""
    model, n = Model({"b": _FACTORS}, lambda x: grammar), len(grammar.by_state)
    table = sympy.zeros(n, n + 1)
    for state, event, children in grammar.rules:
        table[state, children[0] if children else n] += model.q[event] if event else 1
    live = [s for s in range(n) if ((sympy.eye(n) + table[:, :n]) ** n * table[:, n])[s]]
    matrix = sympy.eye(len(live)) - table.extract(live, live)
    if any(matrix[:k, :k].det() <= 0 for k in range(1, len(live) + 1)):
        with pytest.raises(ValueError, match=r"diverges in the cycle through \d(, \d)*$"):
            formal.inside(model, "x")
        with pytest.raises(ValueError, match="diverges"):
            numeric.inside(model, "x")
        return True
    solved = dict(zip(live, matrix.solve(table.extract(live, [n])), strict=True))
    expected = dict.fromkeys(range(n), 0) | solved
    assert dict(formal.inside(model, "x")) == expected
    floats = {state: float(beta) for state, beta in expected.items()}
    assert numeric.inside(model, "x") == pytest.approx(floats, rel=1e-12, abs=0)
    return len(live) > 1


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
    "linear systems": (linear_systems(), inside_solves_the_linear_system),
    "tightness": (_BRANCHING, tight_unless_it_grows),
    "many unknowns": (strategies.problems(_BRANCHING, max_choices=0), floats_solve_the_polynomials),
    "remote states": (remote_states(), both_engines_agree),
    "skewed hmms": (steps(strategies.skewed(strategies.hmms())), both_engines_agree),
    "skewed pcfgs": (steps(strategies.skewed(strategies.pcfgs()), 2), layers_agree),
    "light corpora": (
        strategies.problems(strategies.skewed(strategies.hmms() | strategies.pcfgs(general=False))),
        the_unit_of_the_weights_does_not_matter,
    ),
    "bleu weights": (st.tuples(corpora(_SHORT), _WEIGHTS, st.booleans()), bleu_is_its_formula),
}
