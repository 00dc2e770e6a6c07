"""Forward and backward weights, for n states and the positions 0 to T of one sentence.

emit(t, j) is the probability that state j emits the word at position t. An open-ended model has
end(j) = 1. Nothing is asked of the numbers, so zeros are covered.
"""

from functools import partial
from typing import NamedTuple

from emverify.proofs.grades.proved import Twin, proved
from emverify.proofs.kernel.terms import Term, term
from emverify.proofs.notation import All, And, Eq, Product, Sum, functions, ln, size
from emverify.proofs.tactics import Hint, Proof, Step, Value
from emverify.proofs.theorems.logarithms import ln_of_product
from emverify.proofs.theorems.m_step import Pairs, Table, Triples
from emverify.proofs.theorems.numbering import downwards, upwards
from emverify.proofs.theorems.sums import sum_associative

n, T, FIRST = size("n"), size("T", "ts"), term(0)
start, end, scale = functions("start end scale")
trans, emit, alpha, beta, scaled = functions("trans emit α β a", 2)


class WeightedChain(NamedTuple):
    """The weights of an HMM on one sentence, with its forward and backward weights."""

    T: Term
    start: Table
    trans: Pairs
    emit: Pairs
    end: Table
    alpha: Pairs
    beta: Pairs

    def symbols(self, names: str = "T start trans emit end α β") -> dict[str, Value]:
        """The named parts, as values for the symbols of a lemma."""
        parts: dict[str, Value] = {"T": self.T, "start": self.start, "trans": self.trans}
        parts |= {"emit": self.emit, "end": self.end, "α": self.alpha, "β": self.beta}
        return {name: parts[name] for name in names.split()}

    def each_cell(self, formula: Pairs) -> Term:
        return All(self.T + 1, lambda t: All(n, partial(formula, t)))

    def each_move(self, formula: Triples) -> Term:
        return All(self.T, lambda t: All(n, lambda i: All(n, partial(formula, t, i))))

    def nonnegative(self) -> list[Term]:
        return [
            All(n, lambda j: And(self.start(j) >= 0, self.end(j) >= 0)),
            All(n, lambda i: All(n, lambda j: self.trans(i, j) >= 0)),
            self.each_cell(lambda t, j: self.emit(t, j) >= 0),
        ]

    def first(self, j: Term) -> Term:
        return self.start(j) * self.emit(FIRST, j)

    def arriving(self, t: Term, j: Term) -> Term:
        return Sum(n, lambda i: self.alpha(t, i) * self.trans(i, j))

    def following(self, t: Term, j: Term) -> Term:
        return self.arriving(t, j) * self.emit(t + 1, j)

    def ahead(self, t: Term, j: Term) -> Term:
        return self.emit(t + 1, j) * self.beta(t + 1, j)

    def leaving(self, t: Term, i: Term) -> Term:
        return Sum(n, lambda j: self.trans(i, j) * self.ahead(t, j))

    def visit(self, t: Term, i: Term) -> Term:
        """p·γ."""
        return self.alpha(t, i) * self.beta(t, i)

    def move(self, t: Term, i: Term, j: Term) -> Term:
        """p·ξ."""
        return self.alpha(t, i) * (self.trans(i, j) * self.ahead(t, j))

    def through(self, t: Term) -> Term:
        return Sum(n, partial(self.visit, t))

    def forward(self) -> list[Term]:
        return [
            All(n, lambda j: Eq(self.alpha(FIRST, j), self.first(j))),
            All(self.T, lambda t: All(n, lambda j: Eq(self.alpha(t + 1, j), self.following(t, j)))),
        ]

    def backward(self) -> list[Term]:
        return [
            All(n, lambda i: Eq(self.beta(self.T, i), self.end(i))),
            All(self.T, lambda t: All(n, lambda i: Eq(self.beta(t, i), self.leaving(t, i)))),
        ]

    def by_forward(self) -> Term:
        return Sum(n, lambda i: self.alpha(self.T, i) * self.end(i))

    def by_backward(self) -> Term:
        return Sum(n, lambda i: self.first(i) * self.beta(FIRST, i))

    def factor(self, path: Table, t: Term) -> Term:
        return self.trans(path(t), path(t + 1)) * self.emit(t + 1, path(t + 1))

    def prefix(self, path: Table, t: Term) -> Term:
        """The weight of a path's positions 0 to t."""
        return self.first(path(FIRST)) * Product(t, partial(self.factor, path))


passes = WeightedChain(T, start, trans, emit, end, alpha, beta)
rescaled = passes._replace(alpha=scaled)
forward, backward = passes.forward(), passes.backward()
by_forward, by_backward = passes.by_forward(), passes.by_backward()
example = {
    "n": 2,
    "T": 1,
    "start": ["1/4", "3/4"],
    "trans": [["1/2", 0], ["1/4", "1/2"]],
    "end": ["1/2", "1/4"],
    "emit": [["1/2", "1/3"], ["1/2", "2/3"]],
}


@proved(
    where=[*forward, *backward],
    claim=And(
        All(T + 1, lambda t: Eq(passes.through(t), by_forward)),
        Eq(by_forward, by_backward),
    ),
    example=example,
    twin=Twin(All(T + 1, lambda t: Eq(Sum(n, partial(alpha, t)), by_forward))),
)
def forward_backward(p: Proof) -> Hint:
    """Σ α·β is the same at every position: the likelihood, by the forward or the backward pass."""
    with p.each(T) as t:
        moved = p.use(
            sum_associative, n=n, m=n, w=partial(alpha, t), h=trans, g=partial(passes.ahead, t)
        )
        before, after = moved.fact.claim.args
        sides = (
            p.termwise(Eq(passes.through(t), before)),
            p.termwise(Eq(passes.through(t + 1), after)),
        )
        same = p.have(Eq(passes.through(t + 1), passes.through(t)), moved, sides)
    with p.each(T + 1) as t:
        constant = p.induct(
            t, lambda s: Eq(passes.through(s), passes.through(FIRST)), step=lambda s, _: (same, s)
        )
    last = p.termwise(Eq(passes.through(T), by_forward))
    return constant, T, last, p.termwise(Eq(passes.through(FIRST), by_backward))


@proved(
    given=passes.nonnegative(),
    where=forward,
    claim=passes.each_cell(lambda t, j: alpha(t, j) >= 0),
    example=example,
    twin=Twin(passes.each_cell(lambda t, j: alpha(t, j) > 0), start=[0, 1]),
)
def forward_nonnegative(p: Proof) -> Hint:
    """The forward weights are non-negative if the model's are."""

    def step(t: Term) -> Hint:
        with p.each(n) as j:
            return p.termwise(passes.arriving(t, j) >= 0), p.have(emit(t + 1, j) >= 0, t + 1)

    first = p.have(All(n, lambda j: alpha(FIRST, j) >= 0), FIRST)
    return upwards(p, T, lambda t: All(n, lambda j: alpha(t, j) >= 0), first, step)


@proved(
    given=passes.nonnegative(),
    where=backward,
    claim=passes.each_cell(lambda t, i: beta(t, i) >= 0),
    example=example,
    twin=Twin(passes.each_cell(lambda t, i: beta(t, i) > 0), end=[0, 1]),
)
def backward_nonnegative(p: Proof) -> Hint:
    """The backward weights are non-negative if the model's are."""

    def step(t: Term) -> Hint:
        with p.each(n) as j:
            ahead = p.have(passes.ahead(t, j) >= 0, t + 1)
        with p.each(n) as i:
            return p.termwise(passes.leaving(t, i) >= 0, ahead)

    return downwards(p, T, lambda t: All(n, lambda i: beta(t, i) >= 0), (), step)


def _rescaled(t: Term, j: Term) -> Term:
    return Eq(scaled(t + 1, j), rescaled.following(t, j) / scale(t + 1))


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
        Eq(by_forward, factor * rescaled.by_forward()),
        Eq(ln(factor), Sum(T + 1, lambda t: ln(scale(t)))),
    ),
    example={**example, "scale": ["3/8", "7/18"]},
    twin=Twin(Eq(by_forward, Product(T, scale) * rescaled.by_forward())),
)
def scaling(p: Proof) -> Hint:
    """Dividing the forward weights by any positive scales leaves the likelihood unchanged."""

    def proportional(t: Term) -> Term:
        return All(n, lambda j: Eq(alpha(t, j), Product(t + 1, scale) * scaled(t, j)))

    def step(t: Term, hypothesis: Step) -> Hint:
        so_far, positive = Product(t + 1, scale), p.have(scale(t + 1) > 0, t + 1)
        with p.each(n) as j:
            arriving = rescaled.arriving(t, j)
            sums = p.termwise(Eq(passes.arriving(t, j), so_far * arriving), hypothesis)
            old = p.have(Eq(alpha(t + 1, j), passes.arriving(t, j) * emit(t + 1, j)))
            new = p.have(Eq(scale(t + 1) * scaled(t + 1, j), arriving * emit(t + 1, j)), positive)
            longer = p.have(Eq(Product(t + 1 + 1, scale), so_far * scale(t + 1)))
            goal = Eq(alpha(t + 1, j), Product(t + 1 + 1, scale) * scaled(t + 1, j))
            return p.combine(goal, sums, old, new, longer)

    last = p.induct(T, proportional, p.have(scale(0) > 0, FIRST), step=step)
    with p.each(n) as j:
        each = p.have(Eq(alpha(T, j), factor * scaled(T, j)), last)
    summed = p.termwise(Eq(by_forward, factor * rescaled.by_forward()), each)
    return summed, p.use(ln_of_product, n=T + 1, f=scale)
