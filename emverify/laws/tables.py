"""The laws of models whose rows are tables. Each returns whether it could have failed."""

import math
import sys
from collections import Counter
from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np
import sympy

from emverify import formal, numeric
from emverify.formal.display import cell
from emverify.formal.models import Corpus, Model, TooLargeError
from emverify.formal.models.table import Array
from emverify.formal.numbers.expressions import expressions
from emverify.laws.errors import LawError, require

LAYERS: tuple[Any, Any] = (numeric, formal)
MAX_TREES = 300
MAX_DIGITS = 2_000_000
MAX_BOUND = 1e-6  # a wider rounding bound would let real faults pass
Options = Mapping[str, Any]


def check_table_laws(model: Model, corpus: Corpus, **options: Any) -> list[str]:
    """Check the laws of weights and steps, and name those that could have failed."""
    of_sentences = (formal_is_the_definition, chi_is_a_derivative)
    of_steps = (numeric_is_formal, exact_step_never_falls, numeric_steps_never_fall)
    tried = [(law.__name__, law(model, x)) for law in of_sentences for x in corpus]
    tried += [(law.__name__, law(model, corpus, **options)) for law in of_steps]
    if not _has_a_choice(model, corpus, options):
        raise ValueError(
            "each row that the corpus uses is fixed or has one outcome, so there is nothing to"
            " check about a step: add sentences, or fix fewer rows"
        )
    return list(dict.fromkeys(name for name, could_fail in tried if could_fail))


def trees_are_unambiguous(model: Model, x: Any) -> bool:
    """H(x) derives no tree twice (among its first `MAX_TREES`)."""
    trees = Counter(islice(model.hidden_trees(x), MAX_TREES))
    for tree, times in trees.most_common(1):
        require(times == 1, f"H({x!r}) derives the tree {tree} {times} times")
    return len(trees) > 1


def formal_is_the_definition(model: Model, x: Any) -> bool:
    """Likelihood, χ and the best tree are those of the list of all trees.

    If the list has no end, its beginning stays at or below the likelihood and the best tree.
    """
    p, best = formal.likelihood(model, x), sympy.exp(formal.viterbi(model, x).log_probability)
    if model.H(x).trimmed(lambda event: model.q[event] != 0).is_cyclic:
        listed = [p for _, p in formal.trees(model, x, limit=20)]
        require(sum(listed) < p and max(listed) <= best, f"the trees of {x!r} weigh too much")
        return True
    _same(f"p({x!r})", p, formal.definition.likelihood(model, x))
    _same("the best p(y)", best, sympy.exp(formal.definition.viterbi(model, x).log_probability))
    expected = formal.definition.chi(model, x)
    for event, count in formal.chi(model, x).items():
        _same(f"χ{event} of {x!r}", count, expected[event])
    return any(count != 0 for count in expected.values())


def chi_is_a_derivative(model: Model, x: Any) -> bool:
    """χ_x(a,b) = q(a|b) · ∂ ln p(x) / ∂ q(a|b)."""
    model, u = model.covering(Corpus([x])), sympy.Dummy(positive=True)
    chi = formal.chi(model, x)
    for k, (event, q) in enumerate(zip(model.q, model.q.exact, strict=True)):
        values = model.q.exact.copy()
        values[k] = q * u  # then q · ∂/∂q is ∂/∂u at u = 1
        p = formal.likelihood(model.with_values(values), x)
        _same(f"χ{event} of {x!r}", chi[event], (p.diff(u) / p).subs(u, 1))
    return any(count != 0 for count in chi.values())


def numeric_is_formal(model: Model, corpus: Any, **options: Any) -> bool:
    """The two layers give the same likelihood, best trees, counts and step, within rounding."""
    corpus = Corpus.of(corpus)
    bound = rounding_bound(model, corpus)
    for x in corpus:
        ours, exact = (float(layer.viterbi(model, x).log_probability) for layer in LAYERS)
        require(abs(ours - exact) <= bound, f"the best ln p(y) is {ours}, not {exact}")
    ours, exact = (float(layer.log_likelihood(model, corpus)) for layer in LAYERS)
    require(abs(ours - exact) <= bound, f"ln p(c) is {ours}, not {exact}")
    counts = [layer.expected_counts(model, corpus) for layer in LAYERS]
    steps = [layer.em_step(model, corpus, **options).q for layer in LAYERS]
    for name, (ours, exact) in {"count": counts, "q'": steps}.items():
        for event in exact:
            error, size = abs(ours[event] - float(exact[event])), float(exact[event])
            require(error <= 2 * bound * size, f"{name}{event} is {ours[event]}, not {size}")
    return bound < MAX_BOUND and any(count != 0 for count in counts[1].values())


def exact_step_never_falls(model: Model, corpus: Any, **options: Any) -> bool:
    """p'(c) · Π q'^prior ≥ p(c) · Π q^prior, with no tolerance."""
    corpus = Corpus.of(corpus)
    model = model.covering(corpus, options.get("prior"))
    pair = (model, formal.em_step(model, corpus, **options))
    before, after = (_factors(each, corpus, options) for each in pair)
    whole = math.lcm(*(int(power.denominator) for _, power in before))
    _check_powers([*before, *after], whole)
    old, new = (sympy.Mul(*(p ** int(c * whole) for p, c in each)) for each in (before, after))
    require(expressions.sign(new - old) in (0, 1), "the exact step lowers the objective")
    require(new != 0, "the exact step leaves the objective at 0")
    return old != 0 and _has_a_choice(model, corpus, options)


def numeric_steps_never_fall(model: Model, corpus: Any, *, steps: int = 8, **options: Any) -> bool:
    """At each step, the objective falls by no more than its rounding before and after."""
    corpus = Corpus.of(corpus)
    model, floor = model.covering(corpus, options.get("prior")), -math.inf
    has_a_choice = _has_a_choice(model, corpus, options)
    for step in range(steps + 1):
        value = _log_objective(model, corpus, options)
        bound = rounding_bound(model, corpus, prior=options.get("prior"))
        require(value + bound >= floor, f"step {step} lowers the objective to {value}")
        require(step == 0 or value > -math.inf, f"step {step} leaves the objective at −∞")
        model, floor = numeric.em_step(model, corpus, **options), value - bound
    return steps > 0 and has_a_choice and bound < MAX_BOUND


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


def _has_a_choice(model: Model, corpus: Corpus, options: Options) -> bool:
    """Whether the objective depends on a row that is not fixed and has several outcomes."""
    model = model.covering(corpus, options.get("prior"))
    events = model.q.events
    counts = numeric.expected_counts(model, corpus).array + _free_prior(model, options)
    used = np.logical_or.reduceat(counts != 0, events.offsets[:-1])
    return bool((used & ~_fixed_rows(model, options) & (events.sizes > 1)).any())


def _fixed_rows(model: Model, options: Options) -> Array:
    return model.q.events.among(model.conditions(options.get("fixed")))


def _free_prior(model: Model, options: Options) -> Array:
    """The pseudo-count of each event, which is 0 in a fixed row."""
    fixed = np.repeat(_fixed_rows(model, options), model.q.events.sizes)
    return np.where(fixed, 0, model.pseudo_counts(options.get("prior")))


def _factors(model: Model, corpus: Corpus, options: Options) -> list[Any]:
    """The exact objective, as pairs of a probability and its power."""
    likelihoods = (formal.likelihood(model, x) for x in corpus)
    pairs = [
        *zip(likelihoods, corpus.weights, strict=True),
        *zip(model.q.exact, _free_prior(model, options), strict=True),
    ]
    return [(p, power) for p, power in pairs if power != 0]


def _log_objective(model: Model, corpus: Corpus, options: Options) -> float:
    """ln p(c) + Σ prior(a,b) · ln q(a|b), in floats."""
    pairs = zip(model.q.floats, _free_prior(model, options), strict=True)
    terms = [float(c) * math.log(q) if q else -math.inf for q, c in pairs if c != 0]
    return math.fsum([numeric.log_likelihood(model, corpus), *terms])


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
