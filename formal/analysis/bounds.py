"""The function that an M-step maximises, and the bound on the likelihood that it gives."""

import sympy

from emverify.formal.analysis.space import check_flat
from emverify.formal.densities import tabulated
from emverify.formal.models import Corpus, Model, ModelError, Table
from emverify.formal.models.arguments import (
    Observations,
)
from emverify.formal.models.labels import show
from emverify.formal.models.model import check_model, read_corpus_for
from emverify.formal.numbers.expressions import logarithm, unexpanded
from emverify.formal.verbs import expected_counts, log_likelihood


def q_function(old: Model, new: Model, corpus: Observations) -> sympy.Expr:
    """Q(new | old) = Σ_(a,b) count_old(a,b) · ln q_new(a|b), where 0 · ln 0 is 0.

    This is the log-likelihood of the hidden trees under `new`, averaged over their posterior
    under `old`. Either model may have symbols.
    """
    corpus = _read(old, new, corpus)
    return _weighed(expected_counts(old, corpus), new, corpus)


def lower_bound(old: Model, new: Model, corpus: Observations) -> sympy.Expr:
    """Q(new | old) plus the entropy of the posterior under `old`, ln p_old(c) − Q(old | old).

    It is at most ln p_new(c), and equal to it where `new` is `old`.
    """
    corpus = _read(old, new, corpus)
    counts = expected_counts(old, corpus)
    bound = _weighed(counts, new, corpus)
    if bound is -sympy.oo:
        return bound
    return bound - _weighed(counts, old, corpus) + log_likelihood(old, corpus)


def _read(old: Model, new: Model, corpus: Observations) -> Corpus:
    check_model(old)
    if not isinstance(new, Model):
        raise TypeError(f"the second argument must be a model, not a {type(new).__name__}")
    for model, other in ((old, new), (new, old)):
        check_flat(model)
        odd = [b for b in model.q.events.rows if b not in other.q.events.rows]
        odd += [b for b in model.distributions if b not in other.distributions]
        if odd:
            raise ModelError(f"Q needs two models with the same rows; only one has {show(odd[0])}")
    for name in ("has_end", "start"):
        if getattr(old, name, None) != getattr(new, name, None):
            raise ModelError(f"Q needs two models with the same hidden trees, but `{name}` differs")
    return read_corpus_for(old, corpus)


def _weighed(counts: Table, model: Model, corpus: Corpus) -> sympy.Expr:
    q, terms = tabulated(model.covering(corpus), corpus).q, []
    for event, count in counts.items():
        if count != 0:
            position = q.events.find(event)
            if position is None or q.exact[position] == 0:
                return -sympy.oo
            terms.append(count * _log(unexpanded.number(q.exact[position])))
    return sympy.Add(*terms)


def _log(weight: sympy.Expr) -> sympy.Expr:
    """ln, with the `exp` of a density taken out, as textbooks write it."""
    rest, exponentials = weight.as_independent(sympy.exp, as_Add=False)
    parts = sympy.Mul.make_args(exponentials)
    return logarithm(rest) + sum(p.exp if isinstance(p, sympy.exp) else logarithm(p) for p in parts)
