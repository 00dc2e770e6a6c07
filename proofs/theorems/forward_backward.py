"""Forward and backward weights, for n states and the positions 0 to T of one sentence.

emit(t, j) is the probability that state j emits the word at position t. An open-ended model has
end(j) = 1. Nothing is asked of the numbers, so zeros are covered.
"""

from functools import partial

from emverify.proofs.grades.proved import Twin, proved
from emverify.proofs.kernel.terms import Operand, Symbol, Term, term
from emverify.proofs.notation import All, And, Eq, Product, Sum, functions, ln, size
from emverify.proofs.tactics import Hint, Proof, Step
from emverify.proofs.theorems.logarithms import ln_of_product
from emverify.proofs.theorems.sums import sum_associative

n, T = size("n"), size("T", "ts")
start, end, scale = functions("start end scale")
trans, emit, alpha, beta, scaled = functions("trans emit α β a", 2)


def _arriving(weights: Symbol, t: Term, j: Term) -> Term:
    return Sum(n, lambda i: weights(t, i) * trans(i, j))


def _ahead(t: Term, j: Term) -> Term:
    return emit(t + 1, j) * beta(t + 1, j)


def _leaving(t: Term, i: Term) -> Term:
    return Sum(n, lambda j: trans(i, j) * _ahead(t, j))


def _through(t: Operand) -> Term:
    return Sum(n, lambda i: alpha(t, i) * beta(t, i))


def _ending(weights: Symbol) -> Term:
    return Sum(n, lambda i: weights(T, i) * end(i))


forward = [
    All(n, lambda j: Eq(alpha(0, j), start(j) * emit(0, j))),
    All(
        T, lambda t: All(n, lambda j: Eq(alpha(t + 1, j), _arriving(alpha, t, j) * emit(t + 1, j)))
    ),
]
backward = [
    All(n, lambda i: Eq(beta(T, i), end(i))),
    All(T, lambda t: All(n, lambda i: Eq(beta(t, i), _leaving(t, i)))),
]
by_forward, by_backward = _ending(alpha), Sum(n, lambda i: start(i) * emit(0, i) * beta(0, i))
example = {
    "n": 2,
    "T": 1,
    "start": ["1/4", "3/4"],
    "trans": [["1/2", 0], ["1/4", "1/2"]],
    "end": ["1/2", "1/4"],
    "emit": [["1/2", "1/3"], ["1/2", "2/3"]],
}


@proved(
    given=[*forward, *backward],
    claim=And(
        All(T + 1, lambda t: Eq(_through(t), by_forward)),
        Eq(by_forward, by_backward),
    ),
    example={
        **example,
        "α": [["1/8", "1/4"], ["1/16", "1/12"]],
        "β": [["1/8", "7/48"], ["1/2", "1/4"]],
    },
    twin=Twin(All(T + 1, lambda t: Eq(Sum(n, partial(alpha, t)), by_forward))),
)
def forward_backward(p: Proof) -> Hint:
    """Σ α·β is the same at every position: the likelihood, by the forward or the backward pass."""
    with p.each(T) as t:
        moved = p.use(sum_associative, n=n, m=n, w=partial(alpha, t), h=trans, g=partial(_ahead, t))
        before, after = moved.fact.claim.args
        sides = p.termwise(Eq(_through(t), before)), p.termwise(Eq(_through(t + 1), after))
        same = p.have(Eq(_through(t + 1), _through(t)), moved, sides)
    with p.each(T + 1) as t:
        constant = p.induct(t, lambda s: Eq(_through(s), _through(0)), step=lambda s, _: (same, s))
    last = p.termwise(Eq(_through(T), by_forward))
    return constant, T, last, p.termwise(Eq(_through(0), by_backward))


def _rescaled(t: Term, j: Term) -> Term:
    return Eq(scaled(t + 1, j), _arriving(scaled, t, j) * emit(t + 1, j) / scale(t + 1))


scales_positive = All(T + 1, lambda t: scale(t) > 0)
factor = Product(T + 1, scale)


@proved(
    given=[scales_positive],
    where=[
        *forward,
        All(n, lambda j: Eq(scaled(0, j), start(j) * emit(0, j) / scale(0))),
        All(T, lambda t: All(n, partial(_rescaled, t))),
    ],
    claim=And(
        Eq(by_forward, factor * _ending(scaled)),
        Eq(ln(factor), Sum(T + 1, lambda t: ln(scale(t)))),
    ),
    example={**example, "scale": ["3/8", "7/18"]},
    twin=Twin(Eq(by_forward, Product(T, scale) * _ending(scaled))),
)
def scaling(p: Proof) -> Hint:
    """Dividing the forward weights by any positive scales leaves the likelihood unchanged."""

    def proportional(t: Term) -> Term:
        return All(n, lambda j: Eq(alpha(t, j), Product(t + 1, scale) * scaled(t, j)))

    def step(t: Term, hypothesis: Step) -> Hint:
        so_far, positive = Product(t + 1, scale), p.have(scale(t + 1) > 0, t + 1)
        with p.each(n) as j:
            arriving = _arriving(scaled, t, j)
            sums = p.termwise(Eq(_arriving(alpha, t, j), so_far * arriving), hypothesis)
            old = p.have(Eq(alpha(t + 1, j), _arriving(alpha, t, j) * emit(t + 1, j)))
            new = p.have(Eq(scale(t + 1) * scaled(t + 1, j), arriving * emit(t + 1, j)), positive)
            longer = p.have(Eq(Product(t + 1 + 1, scale), so_far * scale(t + 1)))
            goal = Eq(alpha(t + 1, j), Product(t + 1 + 1, scale) * scaled(t + 1, j))
            return p.combine(goal, sums, old, new, longer)

    last = p.induct(T, proportional, p.have(scale(0) > 0, term(0)), step=step)
    with p.each(n) as j:
        each = p.have(Eq(alpha(T, j), factor * scaled(T, j)), last)
    summed = p.termwise(Eq(by_forward, factor * _ending(scaled)), each)
    return summed, p.use(ln_of_product, n=T + 1, f=scale)
