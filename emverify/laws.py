"""The laws that every model obeys, yours too. A broken one raises `LawError`.

They compute exactly, so give them a model of fractions and a few short sentences.
"""

import math
import sys
from collections import Counter
from collections.abc import Mapping
from itertools import islice, product
from typing import Any

import numpy as np
import sympy

from emverify import formal, numeric
from emverify.formal.display import cell
from emverify.formal.models import Corpus, Model, TooLargeError
from emverify.formal.numbers.expressions import expressions
from emverify.point_laws import LawError as LawError
from emverify.point_laws import a_mixture_is_an_hmm as a_mixture_is_an_hmm
from emverify.point_laws import certified_steps_never_fall as certified_steps_never_fall
from emverify.point_laws import check_point_laws
from emverify.point_laws import closed_forms_are_the_definition as closed_forms_are_the_definition
from emverify.point_laws import moving_the_data_moves_the_step as moving_the_data_moves_the_step
from emverify.point_laws import numeric_is_certified as numeric_is_certified
from emverify.point_laws import own_steps_are_maxima as own_steps_are_maxima
from emverify.point_laws import require as _require

LAYERS: tuple[Any, Any] = (numeric, formal)
MAX_TREES = 300
MAX_DIGITS = 2_000_000


def check_laws(model: Model, corpus: Any, **options: Any) -> list[str]:
    """Check each law, and return their names. `options` are `fixed` and `prior`."""
    corpus = model.read(corpus)
    if not corpus:
        raise ValueError("the corpus is empty, so there is nothing to check")
    if model.distributions:
        for x in corpus:
            trees_are_unambiguous(model, x)
        return [trees_are_unambiguous.__name__, *check_point_laws(model, corpus, **options)]
    options["fixed"] = model.conditions(options.get("fixed"))
    of_sentences = (trees_are_unambiguous, formal_is_the_definition, chi_is_a_derivative)
    of_steps = (numeric_is_formal, exact_step_never_falls, numeric_steps_never_fall)
    for law, x in product(of_sentences, corpus):
        law(model, x)
    for step_law in of_steps:
        step_law(model, corpus, **options)
    return [law.__name__ for law in (*of_sentences, *of_steps)]


def trees_are_unambiguous(model: Model, x: Any) -> None:
    """H(x) derives no tree twice (among its first `MAX_TREES`)."""
    for tree, times in Counter(islice(model.hidden_trees(x), MAX_TREES)).most_common(1):
        _require(times == 1, f"H({x!r}) derives the tree {tree} {times} times")


def formal_is_the_definition(model: Model, x: Any) -> None:
    """Likelihood, χ and the best tree are those of the list of all trees.

    If the list has no end, its beginning stays at or below the likelihood and the best tree.
    """
    p, best = formal.likelihood(model, x), sympy.exp(formal.viterbi(model, x).log_probability)
    if model.H(x).trimmed(lambda event: model.q[event] != 0).is_cyclic:
        listed = [p for _, p in formal.trees(model, x, limit=20)]
        _require(sum(listed) < p and max(listed) <= best, f"the trees of {x!r} weigh too much")
        return
    _same(f"p({x!r})", p, formal.definition.likelihood(model, x))
    _same("the best p(y)", best, sympy.exp(formal.definition.viterbi(model, x).log_probability))
    expected = formal.definition.chi(model, x)
    for event, count in formal.chi(model, x).items():
        _same(f"χ{event} of {x!r}", count, expected[event])


def chi_is_a_derivative(model: Model, x: Any) -> None:
    """χ_x(a,b) = q(a|b) · ∂ ln p(x) / ∂ q(a|b)."""
    model, u = model.covering(Corpus([x])), sympy.Dummy(positive=True)
    chi = formal.chi(model, x)
    for k, (event, q) in enumerate(zip(model.q, model.q.exact, strict=True)):
        values = model.q.exact.copy()
        values[k] = q * u  # then q · ∂/∂q is ∂/∂u at u = 1
        p = formal.likelihood(model.with_values(values), x)
        _same(f"χ{event} of {x!r}", chi[event], (p.diff(u) / p).subs(u, 1))


def numeric_is_formal(model: Model, corpus: Any, **options: Any) -> None:
    """The two layers give the same likelihood, best trees, counts and step, within rounding."""
    corpus = Corpus.of(corpus)
    bound = rounding_bound(model, corpus)
    for x in corpus:
        ours, exact = (float(layer.viterbi(model, x).log_probability) for layer in LAYERS)
        _require(abs(ours - exact) <= bound, f"the best ln p(y) is {ours}, not {exact}")
    ours, exact = (float(layer.log_likelihood(model, corpus)) for layer in LAYERS)
    _require(abs(ours - exact) <= bound, f"ln p(c) is {ours}, not {exact}")
    counts = [layer.expected_counts(model, corpus) for layer in LAYERS]
    steps = [layer.em_step(model, corpus, **options).q for layer in LAYERS]
    for name, (ours, exact) in {"count": counts, "q'": steps}.items():
        for event in exact:
            error, size = abs(ours[event] - float(exact[event])), float(exact[event])
            _require(error <= 2 * bound * size, f"{name}{event} is {ours[event]}, not {size}")


def exact_step_never_falls(model: Model, corpus: Any, **options: Any) -> None:
    """p'(c) · Π q'^prior ≥ p(c) · Π q^prior, with no tolerance."""
    corpus = Corpus.of(corpus)
    model = model.covering(corpus, options.get("prior"))
    pair = (model, formal.em_step(model, corpus, **options))
    before, after = (_factors(formal, each, corpus, options) for each in pair)
    whole = math.lcm(*(int(power.denominator) for _, power in before))
    _check_powers([*before, *after], whole)
    old, new = (sympy.Mul(*(p ** int(c * whole) for p, c in each)) for each in (before, after))
    _require(expressions.sign(new - old) in (0, 1), "the exact step lowers the objective")


def numeric_steps_never_fall(model: Model, corpus: Any, *, steps: int = 8, **options: Any) -> None:
    """At each step, the objective falls by no more than its rounding before and after."""
    corpus = Corpus.of(corpus)
    model, floor = model.covering(corpus, options.get("prior")), -math.inf
    for step in range(steps + 1):
        factors = _factors(numeric, model, corpus, options)
        value = math.fsum(float(c) * math.log(p) if p else -math.inf for p, c in factors)
        bound = rounding_bound(model, corpus, prior=options.get("prior"))
        _require(value + bound >= floor, f"step {step} lowers the objective to {value}")
        model, floor = numeric.em_step(model, corpus, **options), value - bound


def rounding_bound(model: Model, corpus: Any, *, prior: Any = None) -> float:
    """A first-order bound on the error of ln p(c) in `numeric`: 4 ε · (m + 1) · (w + 2 + L).

    A tree has m factors on average (pseudo-counts included). Each is rounded when it is stored,
    when its row of at most w entries is normalised and when at most w rules are summed, and by
    ε · L in logarithms, where L is the largest |ln| of a sentence or a parameter.
    """
    corpus = Corpus.of(corpus)
    model = model.covering(corpus, prior)
    counts = numeric.expected_counts(model, corpus).array
    m = counts.sum() + float(np.sum(np.broadcast_to(model.pseudo_counts(prior), len(model.q))))
    m = max(m, m / corpus.float_weights.min())  # a light sentence is rounded like any other
    widths = [len(rules) for x in corpus for rules in model.H(x).by_state.values()]
    logs = [numeric.log_likelihood(model, [x]) for x in corpus]
    longest = -min(*logs, math.log(model.q.floats[model.q.floats > 0].min()))
    w = max(*widths, model.q.events.sizes.max())
    return float(4 * sys.float_info.epsilon * (m + 1) * (w + 2 + longest))


def _factors(layer: Any, model: Model, corpus: Corpus, options: Mapping[str, Any]) -> list[Any]:
    """The objective, as pairs of a probability and its power."""
    prior = np.broadcast_to(model.pseudo_counts(options.get("prior")), len(model.q))
    free = np.repeat(~model.q.events.among(options.get("fixed", ())), model.q.events.sizes)
    q = model.q.exact if layer is formal else model.q.floats
    likelihoods = (layer.likelihood(model, x) for x in corpus)
    pairs = [
        *zip(likelihoods, corpus.weights, strict=True),
        *zip(q[free], prior[free], strict=True),
    ]
    return [(p, power) for p, power in pairs if power != 0]


def _check_powers(factors: list[Any], whole: int) -> None:
    sizes = (
        c
        * whole
        * sum(math.log10(r.q) for r in sympy.sympify(p, strict=True).atoms(sympy.Rational))
        for p, c in factors
    )
    if (digits := int(sum(sizes))) > MAX_DIGITS:
        raise TooLargeError(
            f"the exact objective has about {digits:,} digits; the limit is {MAX_DIGITS:,}. Use"
            " weights and pseudo-counts that are small whole numbers or simple fractions"
        )


def _same(what: str, ours: Any, exact: Any) -> None:
    if expressions.sign(ours - exact) != 0:
        raise LawError(f"{what} is {cell(ours)}, but should be {cell(exact)}")
