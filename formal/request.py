"""Choose the number system for an exact request, and refuse one that is too large."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from emverify.formal import limits
from emverify.formal.models import Model
from emverify.formal.models.table import Array
from emverify.formal.numbers.algebraic import Algebraic, is_algebraic
from emverify.formal.numbers.expressions import expressions, transcendental
from emverify.formal.numbers.forms import Forms, is_rational_function
from emverify.formal.numbers.rationals import rationals
from emverify.formal.numbers.system import NoClosedFormError, System
from emverify.formal.sentences import Chain, Sentence

T = TypeVar("T")


def exactly(
    compute: Callable[[System, Array], T],
    model: Model,
    sentences: Sequence[Sentence],
    *,
    also: Iterable[Any] = (),
    tables: bool = True,
) -> T:
    """`compute(system, values)` in the fastest system that holds the parameters and `also`.

    Without `tables` the request is for likelihoods alone, which an HMM computes more cheaply.
    """
    used = np.unique(np.concatenate([np.empty(0, np.intp), *(x.used for x in sentences)]))
    entries = model.q.exact[used]
    irrational = [p for p in (*entries, *also) if not hasattr(p, "denominator")]

    def run(system: System) -> T:
        values = np.full(len(model.q), system.zero, dtype=object)
        values[used] = system.array(entries)
        return compute(system, values)

    def run_with_roots() -> T:
        return run(Algebraic() if all(map(is_algebraic, irrational)) else expressions)

    if not all(map(is_rational_function, irrational)):
        if model.holds_densities:
            limits.check_densities(sentences, model.q.exact)
            return run(transcendental)
        return run_with_roots()
    try:
        if irrational:
            symbols = set().union(*(p.free_symbols for p in irrational))
            return run(Forms(symbols, log10_trees=sum(x.size.log10_trees for x in sentences)))
        cheap = not tables and all(isinstance(x, Chain) for x in sentences)
        limits.check_sentences(sentences, model.q.exact, tables=not cheap)
        return run(rationals)
    except NoClosedFormError:
        return run_with_roots()
