"""The parameter space as a polytope, and the likelihood's stationary points on each of its faces.

EM cannot leave a face, where some entries are 0, unless a tie to other rows pulls it off. Within
a face, the gradient of Q at θ′ = θ is that of ln p(c), so a fixed point is a stationary point.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

import sympy
import z3
from flint import fmpz_mpoly

from emverify.formal.analysis.space import ParameterSpace, Values
from emverify.formal.analysis.terms import QBlock
from emverify.formal.models import ModelError, TooLargeError
from emverify.formal.numbers.forms import Form, Forms, is_rational_function
from emverify.formal.numbers.system import NoClosedFormError
from emverify.formal.sentences import Sentence, sentence
from emverify.formal.solving.roots import Cancelling, RealRoot
from emverify.formal.solving.search import PointSearch
from emverify.formal.solving.systems import Polytope

MAX_FACES = 1000


class Stationary(NamedTuple):
    """A point with p(x) for each sentence. `continuum` holds what is 0 all along its continuum."""

    at: Values
    likelihoods: list[sympy.Expr]
    continuum: list[sympy.Expr] | None


def walls_of(block: QBlock) -> list[sympy.Expr]:
    """The block's linear factors, each with the sign that it has inside the parameter space."""
    names = ", ".join(map(str, block.symbols))
    if not (block.is_concave and all(map(is_rational_function, block.entries.values()))):
        raise NoClosedFormError(
            f"fixed points are found where each entry is a product of factors that are linear in"
            f" the symbols, as p·(1 − q) is, and here that fails for {names}. Iterate"
            " `numeric.train` or `em_map` instead, and ask `convergence_rate` at the result"
        )
    forms = Forms(block.symbols)
    positive = [*block.entries.values(), *(s for s in block.symbols if s.is_nonnegative)]
    search = PointSearch(forms.ring, [forms.number(p).top for p in dict.fromkeys(positive)])
    walls = []
    for term in block.terms:
        value = search.term(forms.number(term.factor).top)
        above, below = (search.find(side) is not None for side in (value > 0, value < 0))
        if above and below:
            raise ModelError(
                f"the entries do not change with the sign of {term.factor}, so the M-step does not"
                " determine it: give its square a symbol of its own"
            )
        walls.append(term.factor if above else -term.factor)
    if search.find(z3.BoolVal(True)) is None:
        raise ModelError(f"no values of {names} make all the entries that hold them positive")
    return walls


def stationary_points(
    space: ParameterSpace, blocks: list[QBlock], walls: list[list[sympy.Expr]]
) -> Iterator[Stationary]:
    """Those with a positive likelihood, on the larger faces first."""
    sentences = [sentence(space.table, x) for x in space.corpus]
    faces = [list(_faces(block, own)) for block, own in zip(blocks, walls, strict=True)]
    if math.prod(map(len, faces)) > MAX_FACES:
        raise TooLargeError(f"the parameter space has over {MAX_FACES:,} faces")
    merged = ({s: x for part in parts for s, x in part.items()} for parts in product(*faces))
    continua: list[list[sympy.Expr]] = []
    for face in sorted(merged, key=len):
        for found in _on_face(space, sentences, face, [w for own in walls for w in own], continua):
            if found.continuum is not None:
                continua.append(found.continuum)
            yield found


def _faces(block: QBlock, walls: list[sympy.Expr]) -> Iterator[Values]:
    """For each flat on which some walls meet, the symbols that it determines."""
    if 2 ** len(walls) > 2 * MAX_FACES:
        raise TooLargeError(f"the parameter space has over {MAX_FACES:,} faces")
    seen = set()
    for size in range(len(block.symbols) + 1):
        for chosen in combinations(walls, size):
            for face in sympy.solve(chosen, block.symbols, dict=True) if chosen else [{}]:
                vanishing = frozenset(w for w in walls if w.xreplace(face).expand() == 0)
                if vanishing not in seen:
                    seen.add(vanishing)
                    yield face


def _on_face(
    space: ParameterSpace,
    sentences: Sequence[Sentence],
    face: Values,
    walls: list[sympy.Expr],
    continua: list[list[sympy.Expr]],
) -> Iterator[Stationary]:
    forms = Forms(s for s in space.free if s not in face)

    def restricted(polynomials: Sequence[sympy.Expr]) -> list[fmpz_mpoly]:
        return [forms.number(p.xreplace(face)).top for p in polynomials]

    values = forms.array([p.xreplace(face) for p in space.entries])
    try:
        likelihoods = [x.likelihood(forms, values) for x in sentences]
    except NoClosedFormError:
        raise NoClosedFormError(
            "the grammar has a polynomial cycle, which puts roots of the symbols into the"
            " likelihood. Find a fixed point with `numeric.train`, and ask `convergence_rate` there"
        ) from None
    if any(p == 0 for p in likelihoods):
        return
    weights = forms.array(space.corpus.weights)
    score = [
        sum((c * _log_slope(p, i) for c, p in zip(weights, likelihoods, strict=True)), forms.zero)
        for i in range(len(forms.symbols))
    ]
    polytope = Polytope(forms.ring, [w for w in restricted(walls) if not w.is_zero()])
    for point, continuum in polytope.solve([d.top for d in score], map(restricted, continua)):
        at = {s: x.named() for s, x in zip(forms.symbols, point, strict=True)}
        equations = None
        if continuum is not None:
            equations = [s - x for s, x in face.items()]
            equations += [forms.result(Form(forms, p, forms.unit)) for p in continuum]
        roots = dict(zip(forms.symbols, point, strict=True))
        radicals = not any(x.has(RealRoot, sympy.CRootOf) for x in at.values())
        found = [forms.result(p).xreplace(at if radicals else roots) for p in likelihoods]
        found = [Cancelling(p) if p.has(RealRoot) else p for p in found]
        yield Stationary(at | {s: x.xreplace(at) for s, x in face.items()}, found, equations)


def _log_slope(p: Form, i: int) -> Form:
    """∂ ln p / ∂θᵢ."""
    forms = p.system
    top, bottom = (Form(forms, *forms.cancel(x.derivative(i), x)) for x in (p.top, p.bottom))
    return top - bottom
