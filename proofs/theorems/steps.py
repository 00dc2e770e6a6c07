"""`formal`'s expected counts and EM step against their definitions, on symbols."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import Any

import sympy

from emverify import formal
from emverify.formal import em
from emverify.formal.models import HMM, PCFG, Corpus, Model
from emverify.formal.numbers.system import System
from emverify.proofs import shapes
from emverify.proofs.bridge import em_values, with_uses
from emverify.proofs.evaluate import Structure
from emverify.proofs.grades.identity import Equation, identity
from emverify.proofs.ratios import Ratio, RatioField
from emverify.proofs.shapes import Shape, label
from emverify.proofs.theorems.e_step import expectation
from emverify.proofs.theorems.em import prior, smoothed
from emverify.proofs.theorems.likelihoods import weight
from emverify.proofs.theorems.m_step import m_step, new


def _possible(shape: Shape) -> list[Any]:
    return [x for x in shape.sentences if formal.likelihood(shape.model, x) != 0]


def _logarithmic_derivatives(model: Model, p: Ratio) -> dict[Any, Ratio]:
    return {event: p.derivative(q) * q / p for event, q in model.q.items()}


def _weighted_uses(field: RatioField, model: Model, x: Any) -> tuple[Ratio, dict[Any, Ratio]]:
    """Σ p(y), and Σ p(y) · uses(y, e) for each event."""
    total, uses = field(0), dict.fromkeys(model.q, field(0))
    for y in model.hidden_trees(x):
        p = weight(field, model, y)
        total += p
        for event in y.events:
            uses[event] += p
    return total, uses


def _not_normalised() -> Equation:
    hmm = HMM.symbolic(2, ["a"])
    uses = _weighted_uses(RatioField(hmm.q.symbols), hmm, "a")[1]
    return Equation("χ = Σ p(y)·uses", formal.chi(hmm, "a"), uses)


@identity(scope=shapes.both_scopes, twin=_not_normalised)
def expected_counts(deep: bool) -> Iterator[Equation]:
    """χ is the posterior expectation of an event's uses, and is q·∂ ln p/∂q."""
    for shape in [*shapes.hmms(deep), *shapes.grammars(deep)]:
        model, field = shape.model, RatioField(shape.model.q.symbols)
        for x in _possible(shape):
            chi = {event: field(value) for event, value in formal.chi(model, x).items()}
            total, uses = _weighted_uses(field, model, x)
            yield Equation(label("χ = E[uses]", shape, x), chi, {e: uses[e] / total for e in uses})
            derivatives = _logarithmic_derivatives(model, field(formal.likelihood(model, x)))
            yield Equation(label("χ = q·∂ ln p/∂q", shape, x), chi, derivatives)


def _series(field: RatioField, cyclic: PCFG, x: Any) -> tuple[Ratio, dict[Any, Ratio]]:
    """`_weighted_uses` over infinitely many trees.

    Each tree is one without the rule A → S, in which every S is put below k ≥ 0 rounds of
    S → A → S. With u for the weight of a round, Σ uᵏ = 1/(1 − u) and Σ k·uᵏ = u/(1 − u)².
    """
    cycle = cyclic.rule("S -> A"), cyclic.rule("A -> S")
    u = field(cyclic.q[cycle[0]] * cyclic.q[cycle[1]])
    rounds = (field(1) - u) ** -1
    total, uses = field(0), dict.fromkeys(cyclic.q, field(0))
    for y in cyclic.H(x).trimmed(lambda event: event != cycle[1]).trees():
        places = sum(left == "S" for _, left in y.events)
        p = weight(field, cyclic, y) * rounds**places
        total += p
        for event, k in [*Counter(y.events).items(), *((e, u * rounds * places) for e in cycle)]:
            uses[event] += p * k
    return total, uses


def _once_round() -> Equation:
    pcfg = PCFG.from_string("S -> S [u] | 'a' [v]")
    u, v = sympy.symbols("u v")
    return Equation("a cycle is taken once at most", formal.likelihood(pcfg, "a"), v + u * v)


@identity(scope=shapes.cyclic_scope, twin=_once_round)
def cyclic_grammar(deep: bool) -> Iterator[Equation]:
    """With a cycle, p and χ are the sums of the series over all trees, and χ is q·∂ ln p/∂q."""
    shape = shapes.grammar(shapes.CYCLIC, deep)
    pcfg, field = PCFG.symbolic(shapes.CYCLIC), RatioField(shape.model.q.symbols)
    for x in _possible(shape):
        p, chi = field(formal.likelihood(pcfg, x)), formal.chi(pcfg, x)
        total, uses = _series(field, pcfg, x)
        yield Equation(label("p = Σ trees", shape, x), p, total)
        yield Equation(label("χ = E[uses]", shape, x), chi, {e: uses[e] / total for e in uses})
        yield Equation(label("χ = q·∂ ln p/∂q", shape, x), chi, _logarithmic_derivatives(pcfg, p))


def _abstract_step(
    field: RatioField, model: Model, corpus: Any, fixed: Any = (), pseudo: Any = 0
) -> Any:
    """q′, by evaluating the very equations that `em_monotone_with_prior` is stated with."""
    values = with_uses(em_values(model, corpus, field, fixed=fixed))
    values[prior.name] = [field(pseudo)] * len(model.q)
    structure = Structure(values, [*expectation, *(m_step(smoothed) if pseudo else m_step())])
    return {event: field(structure.cell(new, k)) for k, event in enumerate(model.q)}


Case = tuple[Shape, dict[Any, Any], dict[str, Any]]  # a model, a corpus and the options of a step
WEIGHT, PSEUDO = sympy.symbols("c α", positive=True)


def _single_sentences(deep: bool) -> Iterator[Case]:
    for shape in [*shapes.hmms(deep), *shapes.grammars(deep)]:
        yield from ((shape, {x: 1}, {}) for x in _possible(shape))


def _weighted_corpora() -> Iterator[Case]:
    for shape in shapes.small():
        corpus = dict(zip(shape.sentences, [WEIGHT, 2, sympy.Rational(1, 3)], strict=True))
        fixed = list(shape.model.q.events.rows)[-1:]
        for options in ({}, {"fixed": fixed}, {"prior": PSEUDO}):
            yield shape, corpus, options


def _ignoring_the_prior() -> Equation:
    pcfg, corpus = PCFG.symbolic(shapes.BINARY), {"a a": 1}
    step = _abstract_step(RatioField(pcfg.q.symbols), pcfg, corpus)
    return Equation("a prior changes nothing", formal.em_step(pcfg, corpus, prior=1).q, step)


@identity(scope=shapes.step_scope, twin=_ignoring_the_prior)
def em_step_is_proved_step(deep: bool) -> Iterator[Equation]:
    """`formal.em_step` gives the q′ that `em_monotone` and `em_monotone_with_prior` speak of."""
    fields = cache(lambda symbols: RatioField({*symbols, WEIGHT, PSEUDO}))
    for shape, corpus, options in chain(_weighted_corpora(), _single_sentences(deep)):
        model, fixed, pseudo = shape.model, options.get("fixed", ()), options.get("prior", 0)
        step = _abstract_step(fields(model.q.symbols), model, corpus, fixed, pseudo)
        code = formal.em_step(model, corpus, **options).q
        yield Equation(label("em_step = q′", shape, (corpus, options)), code, step)


class _Polynomials(System):
    """A number system for `formal`'s recurrences. It saves writing each result out in sympy."""

    def __init__(self, field: RatioField) -> None:
        self.field, self.zero, self.one = field, field(0), field(1)

    def number(self, value: Any) -> Ratio:
        return self.field(value)


def _raw_step(system: System, model: Model, x: Any) -> list[dict[Any, Ratio]]:
    """The counts and the next parameters, from the functions that `formal.em_step` calls."""
    values = system.array(model.q.exact)
    counts = em.e_step(system, model, values, Corpus([x]))[1]
    updated = em.m_step(system, model.q.events, values, counts)
    return [dict(zip(model.q, found, strict=True)) for found in (counts, updated)]


def _counts_as_updates() -> Equation:
    hmm = HMM.symbolic(2, ["a"])
    counts = formal.expected_counts(hmm.generic(), ["a a"])
    return Equation("Baum-Welch gives the counts", formal.em_step(hmm, ["a a"]).q, counts)


@identity(scope=shapes.hmm_step_scope, twin=_counts_as_updates)
def baum_welch_is_inside_outside(deep: bool) -> Iterator[Equation]:
    """Baum-Welch is an instance of inside-outside EM.

    Forward-backward on the trellis, and inside-outside on H(x), give the same rational functions
    for the counts and for the next parameters.
    """
    for shape in shapes.hmms(deep):
        system = _Polynomials(RatioField(shape.model.q.symbols))
        for x in _possible(shape):
            ours, generic = (_raw_step(system, m, x) for m in (shape.model, shape.model.generic()))
            yield Equation(label("the counts agree", shape, x), ours[0], generic[0])
            yield Equation(label("the updates agree", shape, x), ours[1], generic[1])
    for shape, corpus, options in _weighted_corpora():
        if isinstance(shape.model, HMM):
            both, case = (shape.model, shape.model.generic()), (corpus, options)
            counts, generic_counts = (formal.expected_counts(model, corpus) for model in both)
            yield Equation(label("the counts agree", shape, corpus), counts, generic_counts)
            step, generic_step = (formal.em_step(model, corpus, **options) for model in both)
            yield Equation(label("the updates agree", shape, case), step.q, generic_step.q)
