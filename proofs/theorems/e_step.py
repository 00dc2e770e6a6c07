"""The E-step, for any finite set of hidden trees.

Sentence x < X has weight c(x) and hidden trees y < Y(x). A tree has nodes v < size(x, y), each
labelled with an event. The step is defined when each sentence with some weight is possible.
"""

from collections.abc import Callable
from functools import partial

from emverify.proofs.grades.proved import Twin, proved
from emverify.proofs.kernel.terms import NAT, Symbol, Term
from emverify.proofs.notation import All, And, Eq, Implies, Product, Sum, functions, ln, reals
from emverify.proofs.tactics import Hint, Proof
from emverify.proofs.theorems.logarithms import gibbs, ln_quotient
from emverify.proofs.theorems.m_step import E, Table, count, covers, new, q, score, table
from emverify.proofs.theorems.sums import sum_associative, sum_bounds_terms
from emverify.proofs.theorems.trees import X, c, occurrences, tree_probability

Y, nodes, event = Symbol("Y", NAT, 1, "y"), Symbol("size", NAT, 2, "v"), Symbol("event", NAT, 3)
tree, new_tree, post, new_post, chi = functions("P P′ post post′ χ", 2)
prob, new_prob, tree_kl = functions("p p′ KLtrees")
(uses,) = functions("uses", 3)
L, new_L = reals("L L′")


def each_tree(formula: Callable[[Term, Term], Term]) -> Term:
    return All(X, lambda x: All(Y(x), lambda y: formula(x, y)))


def _weight(f: Table, x: Term, y: Term) -> Term:
    return Product(nodes(x, y), lambda v: f(event(x, y, v)))


def _uses(x: Term, y: Term, e: Term) -> Term:
    return occurrences(nodes(x, y), partial(event, x, y), e)


def _model(f: Table, trees: Symbol, sentences: Symbol, posterior: Symbol) -> list[Term]:
    return [
        each_tree(lambda x, y: Eq(trees(x, y), _weight(f, x, y))),
        All(X, lambda x: Eq(sentences(x), Sum(Y(x), partial(trees, x)))),
        each_tree(lambda x, y: Eq(posterior(x, y), trees(x, y) / sentences(x))),
    ]


def log_likelihood(sentences: Table) -> Term:
    return Sum(X, lambda x: c(x) * ln(sentences(x)))


def _expected(x: Term, e: Term) -> Term:
    return Sum(Y(x), lambda y: post(x, y) * uses(x, y, e))


def _pooled(e: Term) -> Term:
    return Sum(X, lambda x: c(x) * chi(x, e))


def tree_kl_of(x: Term) -> Term:
    return Sum(Y(x), lambda y: post(x, y) * ln(post(x, y) / new_post(x, y)))


def possible(sentences: Table) -> Term:
    return All(X, lambda x: Implies(c(x) > 0, sentences(x) > 0))


corpus = [
    All(X, lambda x: c(x) >= 0),
    each_tree(lambda x, y: All(nodes(x, y), lambda v: event(x, y, v) < E)),
    possible(prob),
]
expectation = [
    *_model(q, tree, prob, post),
    All(X, lambda x: All(E, lambda e: Eq(chi(x, e), _expected(x, e)))),
    All(E, lambda e: Eq(count(e), _pooled(e))),
]
e_step = [
    each_tree(lambda x, y: All(E, lambda e: Eq(uses(x, y, e), _uses(x, y, e)))),
    *expectation,
    Eq(L, log_likelihood(prob)),
]
afterwards = [*_model(new, new_tree, new_prob, new_post), Eq(new_L, log_likelihood(new_prob))]
tree_divergence = All(X, lambda x: Eq(tree_kl(x), tree_kl_of(x)))
tree_gain = Sum(X, lambda x: c(x) * tree_kl(x))
q_nonnegative, new_nonnegative = All(E, lambda e: q(e) >= 0), All(E, lambda e: new(e) >= 0)
# Sentence 0 has an impossible tree. Sentence 2 is impossible, and has no weight.
example = {
    **table,
    "X": 3,
    "c": [2, "1/2", 0],
    "Y": [3, 1, 1],
    "size": [[2, 3, 1], [1], [1]],
    "event": [[[0, 3], [1, 1, 4], [2]], [[1]], [[2]]],
}


def _tree(p: Proof, f: Table, x: Term, y: Term) -> Hint:
    return p.use(tree_probability, n=nodes(x, y), event=partial(event, x, y), q=f)


def _posterior(p: Proof, x: Term) -> Hint:
    """For a possible sentence: the posterior is a distribution with the trees' own support."""
    with p.each(Y(x)) as y:
        sign = p.have(tree(x, y) >= 0, _tree(p, q, x, y))
        return p.have(And(post(x, y) >= 0, Eq(post(x, y) > 0, tree(x, y) > 0)), sign)


@proved(
    given=[q_nonnegative, *corpus],
    where=e_step,
    claim=And(
        All(E, lambda e: count(e) >= 0),
        covers(q),
        each_tree(
            lambda x, y: Implies(And(c(x) > 0, tree(x, y) > 0), covers(count, partial(uses, x, y)))
        ),
    ),
    example=example,
    twin=Twin(covers(count, q)),
)
def e_step_support(p: Proof) -> Hint:
    """Only possible events are counted, and so is each event of a possible tree of the corpus."""
    with p.each(X) as x, p.case(c(x) > 0):
        posterior = _posterior(p, x)
        with p.each(Y(x)) as y:
            trees = _tree(p, q, x, y)
        with p.each(E) as e:
            inner = p.use(
                sum_bounds_terms, posterior, trees, n=Y(x), f=lambda y: post(x, y) * uses(x, y, e)
            )
            unused = p.termwise(Implies(Eq(q(e), 0), Eq(_expected(x, e), 0)), posterior, trees)
    with p.each(E) as e:
        outer = p.use(sum_bounds_terms, inner, n=X, f=lambda x: c(x) * chi(x, e))
        never = p.termwise(Implies(Eq(q(e), 0), Eq(_pooled(e), 0)), unused)
    with p.each(X) as x, p.each(Y(x)) as y, p.case(And(c(x) > 0, tree(x, y) > 0)), p.each(E) as e:
        expected = p.have(Implies(uses(x, y, e) > 0, chi(x, e) > 0), posterior, inner)
        counted = p.have(Implies(uses(x, y, e) > 0, count(e) > 0), expected, outer)
    return outer, never, counted


def _gain(e: Term) -> Term:
    return ln(new(e)) - ln(q(e))


def _tree_gain(p: Proof, x: Term, y: Term, *hints: Hint) -> Hint:
    """For a tree that is possible before and after: its part in the sentence's gain."""
    gain = Sum(E, lambda e: uses(x, y, e) * _gain(e))
    scores = [score(f, partial(_uses, x, y)) for f in (new, q)]
    linear = p.termwise(Eq(gain, scores[0] - scores[1]))
    logs = p.have(
        Eq(gain, ln(new_tree(x, y)) - ln(tree(x, y))),
        linear,
        _tree(p, q, x, y),
        _tree(p, new, x, y),
        hints,
    )
    signs = p.have(And(post(x, y) > 0, new_post(x, y) > 0), hints)
    pairs = (post(x, y), new_post(x, y)), (tree(x, y), prob(x)), (new_tree(x, y), new_prob(x))
    quotients = [p.use(ln_quotient, signs, hints, u=u, v=v) for u, v in pairs]
    change = ln(new_prob(x)) - ln(prob(x))
    return p.have(Eq(change, gain + ln(post(x, y) / new_post(x, y))), logs, quotients), signs


def _sums_to_one(
    p: Proof, x: Term, posterior: Symbol, trees: Symbol, whole: Term, *hints: Hint
) -> Hint:
    with p.each(Y(x)) as y:
        term = p.have(Eq(whole * posterior(x, y), trees(x, y)), hints)
    summed = Sum(Y(x), partial(posterior, x))
    scaled = p.termwise(Eq(whole * summed, Sum(Y(x), partial(trees, x))), term)
    return p.have(Eq(summed, 1), scaled, hints)


@proved(
    given=[q_nonnegative, *corpus, new_nonnegative, covers(new)],
    where=[*e_step, *afterwards, tree_divergence],
    claim=And(possible(new_prob), Eq(new_L - L, score(new) - score(q) + tree_gain), tree_gain >= 0),
    example={**example, "q′": ["1/4", "1/2", "1/4", "1/2", "1/2", 1]},
    twin=Twin(Eq(new_L - L, score(new) - score(q))),
)
def likelihood_gain(p: Proof) -> Hint:
    """From q to any q′, the log-likelihood gains what Σ count·ln q gains, and a divergence more."""
    support = p.use(e_step_support)
    with p.each(X) as x, p.case(c(x) > 0):
        posterior = _posterior(p, x)
        with p.each(Y(x)) as y:
            after = _tree(p, new, x, y)
            with p.case(tree(x, y) > 0):
                covered = p.have(covers(new, partial(_uses, x, y)), support)
            stays = p.have(
                And(new_tree(x, y) >= 0, Implies(tree(x, y) > 0, new_tree(x, y) > 0)),
                after,
                covered,
            )
        before_sum, after_sum = (Sum(Y(x), partial(t, x)) for t in (tree, new_tree))
        sums = p.termwise(And(after_sum >= 0, Implies(before_sum > 0, after_sum > 0)), stays)
        alive = p.have(new_prob(x) > 0, sums)
        with p.each(Y(x)) as y, p.case(tree(x, y) > 0):
            each = _tree_gain(p, x, y, stays, alive)
        pooled = p.use(
            sum_associative, n=Y(x), m=E, w=partial(post, x), h=partial(uses, x), g=_gain
        )
        by_trees, by_events = pooled.fact.claim.args
        change, gain = ln(new_prob(x)) - ln(prob(x)), Sum(E, lambda e: chi(x, e) * _gain(e))
        mass = Sum(Y(x), partial(post, x))
        mean = p.termwise(Eq(change * mass, by_trees + tree_kl_of(x)), each, posterior)
        one = _sums_to_one(p, x, post, tree, prob(x))
        sentence = p.have(
            Eq(change, gain + tree_kl(x)), mean, one, pooled, p.termwise(Eq(by_events, gain))
        )
        signs = p.have(All(Y(x), lambda y: new_post(x, y) >= 0), stays, alive)
        other = _sums_to_one(p, x, new_post, new_tree, new_prob(x), alive)
        divergence = p.use(
            gibbs,
            posterior,
            signs,
            each,
            one,
            other,
            n=Y(x),
            a=partial(post, x),
            b=partial(new_post, x),
        )
    pooled = p.use(sum_associative, n=X, m=E, w=c, h=chi, g=_gain)
    by_sentences, by_events = pooled.fact.claim.args
    difference = log_likelihood(new_prob) - log_likelihood(prob)
    summed = p.termwise(Eq(difference, by_sentences + tree_gain), sentence)
    scores = p.termwise(Eq(by_events, score(new) - score(q)))
    return alive, summed, pooled, scores, p.termwise(tree_gain >= 0, divergence)
