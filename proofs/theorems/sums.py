"""Finite sums and products, by induction on their length."""

from emverify.proofs.grades.proved import Twin, proved
from emverify.proofs.kernel.terms import NAT, Symbol, Term
from emverify.proofs.notation import All, And, Eq, If, Implies, Product, Sum, functions, reals, size
from emverify.proofs.tactics import Hint, Proof, Step

n, m = size("n"), size("m", "jk")
a, b = reals("a b")
f, g, w = functions("f g w")
(h,) = functions("h", 2)
label = Symbol("label", NAT, 1)

f_nonnegative = All(n, lambda i: f(i) >= 0)
labels_in_range = All(n, lambda i: label(i) < m)


@proved(
    claim=Eq(Sum(n, lambda i: a * f(i) + b * g(i)), a * Sum(n, f) + b * Sum(n, g)),
    example={"n": 2, "a": 2, "b": -3, "f": [1, 2], "g": [3, 5]},
    twin=Twin(Eq(Sum(n, lambda i: f(i) * g(i)), Sum(n, f) * Sum(n, g))),
)
def sum_linear(p: Proof) -> Hint:
    """A finite sum is linear."""
    return p.termwise(p.claim)


@proved(
    given=[All(n, lambda i: f(i) <= g(i))],
    claim=Sum(n, f) <= Sum(n, g),
    example={"n": 2, "f": [1, 2], "g": [1, 5]},
    twin=Twin(Sum(n, f) < Sum(n, g), n=0),
)
def sum_monotone(p: Proof) -> Hint:
    """A finite sum is monotone in its terms."""
    return p.termwise(p.claim)


def _by_rows(rows: Term) -> Term:
    return Sum(rows, lambda i: Sum(m, lambda j: h(i, j)))


def _by_columns(rows: Term) -> Term:
    return Sum(m, lambda j: Sum(rows, lambda i: h(i, j)))


@proved(
    claim=Eq(_by_rows(n), _by_columns(n)),
    example={"n": 1, "m": 2, "h": [[1, 2], [3, 4]]},
    twin=Twin(Eq(_by_rows(n), Sum(m, lambda j: Sum(n, lambda i: h(j, i))))),
)
def sum_exchange(p: Proof) -> Hint:
    """Two finite sums can be exchanged."""

    def step(i: Term, _: Step) -> Hint:
        return p.termwise(Eq(_by_columns(i + 1), _by_columns(i) + Sum(m, lambda j: h(i, j))))

    base = p.termwise(Eq(Sum(m, lambda j: Sum(0, lambda i: h(i, j))), 0))
    return p.induct(n, lambda k: Eq(_by_rows(k), _by_columns(k)), base, step=step)


@proved(
    given=[f_nonnegative],
    claim=And(Sum(n, f) >= 0, All(n, lambda i: f(i) <= Sum(n, f))),
    example={"n": 2, "f": [0, 2]},
    twin=Twin(without=f_nonnegative, f=[-1, 2]),
)
def sum_bounds_terms(p: Proof) -> Hint:
    """A sum of non-negative terms is non-negative, and at least each of them."""
    with p.each(n) as i:
        bound = p.induct(n, lambda k: And(Sum(k, f) >= 0, Implies(i < k, f(i) <= Sum(k, f))))
    return p.termwise(Sum(n, f) >= 0), bound


def _by_terms(k: Term) -> Term:
    return Sum(k, lambda i: w(i) * g(label(i)))


def _by_labels(k: Term | int, labels: Term = m) -> Term:
    return Sum(labels, lambda j: Sum(k, lambda i: If(Eq(label(i), j), w(i))) * g(j))


@proved(
    given=[labels_in_range],
    claim=Eq(_by_terms(n), _by_labels(n)),
    example={"n": 3, "m": 2, "label": [1, 0, 1], "w": [1, 2, 3], "g": [5, 7, 9]},
    twin=Twin(without=labels_in_range, label=[1, 0, 2]),
)
def sum_grouping(p: Proof) -> Hint:
    """The terms of a sum can be collected by their labels."""

    def step(i: Term, _: Step) -> Hint:
        def one_more(j: Term) -> Term:
            last = If(label(i) < j, w(i) * g(label(i)))
            return Eq(_by_labels(i + 1, j), _by_labels(i, j) + last)

        return p.induct(m, one_more)

    base = p.termwise(Eq(_by_labels(0), 0))
    return p.induct(n, lambda k: Eq(_by_terms(k), _by_labels(k)), base, step=step)


def _column(j: Term) -> Term:
    return Sum(n, lambda i: w(i) * h(i, j))


def _row(i: Term) -> Term:
    return Sum(m, lambda j: h(i, j) * g(j))


@proved(
    claim=Eq(Sum(n, lambda i: w(i) * _row(i)), Sum(m, lambda j: _column(j) * g(j))),
    example={"n": 2, "m": 2, "w": [1, 2], "h": [[1, 2], [3, 4]], "g": [5, 7]},
    twin=Twin(Eq(Sum(n, lambda i: w(i) * _row(i)), Sum(m, lambda j: _row(j) * g(j)))),
)
def sum_associative(p: Proof) -> Hint:
    """For vectors w and g and a matrix h, w·(h·g) = (w·h)·g."""

    def entry(i: Term, j: Term) -> Term:
        return w(i) * h(i, j) * g(j)

    with p.each(n) as i:
        row = p.termwise(Eq(w(i) * _row(i), Sum(m, lambda j: entry(i, j))))
    with p.each(m) as j:
        column = p.termwise(Eq(_column(j) * g(j), Sum(n, lambda i: entry(i, j))))
    exchange = p.use(sum_exchange, h=entry)
    by_rows, by_columns = exchange.fact.claim.args
    left = p.termwise(Eq(Sum(n, lambda i: w(i) * _row(i)), by_rows), row)
    right = p.termwise(Eq(Sum(m, lambda j: _column(j) * g(j)), by_columns), column)
    return left, exchange, right


@proved(
    given=[f_nonnegative],
    claim=And(Product(n, f) >= 0, Eq(Product(n, f) > 0, All(n, lambda i: f(i) > 0))),
    example={"n": 2, "f": [0, 2]},
    twin=Twin(without=f_nonnegative, f=[-1, -2]),
)
def product_positive(p: Proof) -> Hint:
    """A product of non-negative factors is non-negative, and positive just if they all are."""
    sign = p.termwise(Product(n, f) >= 0)
    with p.each(n) as i:
        zero = p.induct(n, lambda k: Implies(And(i < k, Eq(f(i), 0)), Eq(Product(k, f), 0)))
    only_if = p.have(Implies(Product(n, f) > 0, All(n, lambda i: f(i) > 0)), zero)
    with p.case(All(n, lambda i: f(i) > 0)):
        positive = p.termwise(Product(n, f) > 0)
    return p.have(Eq(Product(n, f) > 0, All(n, lambda i: f(i) > 0)), only_if, positive), sign
