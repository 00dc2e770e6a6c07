"""BLEU, from the counts of n-grams.

Sentence s < S has references k < R(s). For order n + 1, with n < N, the n-grams are numbered g < G:
cand(n, s, g) counts g in the candidate, and ref(n, s, k, g) in reference k.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from emverify.proofs.grades.proved import Twin, ln_bound, proved
from emverify.proofs.kernel.terms import NAT, Symbol, Term
from emverify.proofs.notation import (
    All,
    And,
    Eq,
    If,
    Implies,
    Max,
    Sum,
    exp,
    functions,
    ln,
    reals,
    size,
)
from emverify.proofs.tactics import Hint, Proof
from emverify.proofs.theorems.logarithms import exp_monotone, exp_zero, ln_one

N, S, G = size("N", "n"), size("S", "s"), size("G", "g")
R, nearest, copy = Symbol("R", NAT, 1, "k"), Symbol("nearest", NAT, 1), Symbol("copy", NAT, 1)
cand, ref = Symbol("cand", NAT, 3), Symbol("ref", NAT, 4)
length, ref_length = Symbol("len", NAT, 1), Symbol("reflen", NAT, 2)
clipped, found, ngrams = functions("clipped found ngrams", 2)
MP, P, w = functions("MP P w")
c, r, new_c, new_r, BLEU = reals("c r c′ r′ BLEU")


def _most(n: Term, s: Term, g: Term) -> Term:
    return Max(R(s), lambda k: ref(n, s, k, g))


def _clipped(n: Term, s: Term) -> Term:
    return Sum(G, lambda g: If(cand(n, s, g) < _most(n, s, g), cand(n, s, g), _most(n, s, g)))


def _found(n: Term, s: Term) -> Term:
    return Sum(G, lambda g: If(_most(n, s, g) > 0, cand(n, s, g)))


def _ngrams(n: Term, s: Term) -> Term:
    return Sum(G, partial(cand, n, s))


def _each(formula: Callable[[Term, Term], Term]) -> Term:
    return All(N, lambda n: All(S, partial(formula, n)))


def _total(statistic: Symbol, n: Term) -> Term:
    return Sum(S, partial(statistic, n))


def _ratio(part: Term, whole: Term) -> Term:
    return If(whole > 0, part / whole)


def penalty(c: Term, r: Term) -> Term:
    return If(c > r, 1, exp(1 - r / c))


precisions = [
    _each(lambda n, s: Eq(clipped(n, s), _clipped(n, s))),
    _each(lambda n, s: Eq(found(n, s), _found(n, s))),
    _each(lambda n, s: Eq(ngrams(n, s), _ngrams(n, s))),
    All(N, lambda n: Eq(MP(n), _ratio(_total(clipped, n), _total(ngrams, n)))),
    All(N, lambda n: Eq(P(n), _ratio(_total(found, n), _total(ngrams, n)))),
]
_matched = All(N, lambda n: Implies(w(n) > 0, MP(n) > 0))
_mean = Sum(N, lambda n: w(n) * ln(MP(n)))
score = [
    Eq(c, Sum(S, length)),
    Eq(r, Sum(S, lambda s: ref_length(s, nearest(s)))),
    Eq(BLEU, If(And(c > 0, _matched), penalty(c, r) * exp(_mean))),
]
weights = All(N, lambda n: w(n) >= 0)
# "a a a" against "a b" and "a a b b"; then "b" against itself.
counts = {
    **{"N": 1, "S": 2, "G": 2, "R": [2, 1]},
    **{"cand": [[[3, 0], [0, 1]]], "ref": [[[[1, 1], [2, 2]], [[0, 1]]]]},
}
example = {**counts, "w": [1], "len": [3, 1], "reflen": [[2, 4], [1]], "nearest": [0, 0]}


def _ordered(p: Proof, n: Term) -> Hint:
    with p.each(S) as s:
        with p.each(G) as g:
            sign = p.termwise(_most(n, s, g) >= 0)
        low, middle, high = _clipped(n, s), _found(n, s), _ngrams(n, s)
        return p.termwise(And(low >= 0, low <= middle, middle <= high), sign)


@proved(
    where=precisions,
    claim=All(N, lambda n: And(MP(n) >= 0, MP(n) <= P(n), P(n) <= 1)),
    example=counts,
    twin=Twin(All(N, lambda n: P(n) <= MP(n))),
)
def bleu_precisions(p: Proof) -> Hint:
    """Clipped precision is at most plain precision, which is at most 1."""
    with p.each(N) as n:
        low, middle, high = (_total(statistic, n) for statistic in (clipped, found, ngrams))
        return p.termwise(And(low >= 0, low <= middle, middle <= high), _ordered(p, n))


def _share(n: Term, s: Term) -> Term:
    return ngrams(n, s) / _total(ngrams, n)


def _own(n: Term, s: Term) -> Term:
    return _ratio(clipped(n, s), ngrams(n, s))


def _weighted_mean(n: Term) -> Term:
    shares = And(All(S, lambda s: _share(n, s) >= 0), Eq(Sum(S, partial(_share, n)), 1))
    return And(shares, Eq(MP(n), Sum(S, lambda s: _share(n, s) * _own(n, s))))


@proved(
    where=precisions,
    claim=All(N, lambda n: Implies(_total(ngrams, n) > 0, _weighted_mean(n))),
    example=counts,
    twin=Twin(All(N, lambda n: Eq(MP(n), Sum(S, partial(_own, n)) / S))),
)
def bleu_weighted_mean(p: Proof) -> Hint:
    """Corpus precision is the mean of the sentences' precisions, weighted by their n-grams."""
    with p.each(N) as n, p.case(_total(ngrams, n) > 0):
        whole, ordered = _total(ngrams, n), _ordered(p, n)
        with p.each(S) as s:
            share = p.have(And(_share(n, s) >= 0, Eq(whole * _share(n, s), ngrams(n, s))), ordered)
            own = p.have(Eq(ngrams(n, s) * _own(n, s), clipped(n, s)), ordered)
            term = p.have(Eq(whole * (_share(n, s) * _own(n, s)), clipped(n, s)), share, own)

        def cleared(f: Callable[[Term], Term], statistic: Symbol, hint: Hint) -> Hint:
            return p.induct(S, lambda k: Eq(whole * Sum(k, f), Sum(k, partial(statistic, n))), hint)

        shares = cleared(partial(_share, n), ngrams, share)
        return share, shares, cleared(lambda s: _share(n, s) * _own(n, s), clipped, term)


@proved(
    given=[c > 0],
    claim=And(penalty(c, r) > 0, penalty(c, r) <= 1),
    example={"c": 2, "r": 3},
    twin=Twin(penalty(c, r) < 1, r=2),
)
def brevity_range(p: Proof) -> Hint:
    """The brevity penalty lies in (0, 1]."""
    with p.case(c <= r):
        return p.use(exp_monotone, u=1 - r / c, v=0), p.use(exp_zero)


@proved(
    given=[c > 0, c <= new_c, new_r >= 0, new_r <= r],
    claim=penalty(c, r) <= penalty(new_c, new_r),
    example={"c": 2, "r": 5, "c′": 3, "r′": 4},
    twin=Twin(penalty(new_c, new_r) <= penalty(c, r)),
)
def brevity_monotone(p: Proof) -> Hint:
    """The brevity penalty does not fall as the candidates grow or the references shrink."""
    return p.use(brevity_range), p.use(exp_monotone, u=1 - r / c, v=1 - new_r / new_c)


@proved(
    given=[weights],
    where=[*precisions, *score],
    claim=And(BLEU >= 0, BLEU <= 1),
    example=example,
    twin=Twin(without=weights, w=[-1]),
)
def bleu_range(p: Proof) -> Hint:
    """Unsmoothed BLEU lies in [0, 1]."""
    bounds = p.use(bleu_precisions)
    with p.case(And(c > 0, _matched)):
        with p.each(N) as n, p.case(w(n) > 0):
            negative = p.have(w(n) * ln(MP(n)) <= 0, p.use(ln_bound, u=MP(n)), bounds)
        mean = p.use(exp_monotone, p.termwise(_mean <= 0, negative), u=_mean, v=0)
        return mean, p.use(exp_zero), p.use(brevity_range)


def _distance(s: Term, k: Term) -> Term:
    gap = ref_length(s, k) - length(s)
    return If(gap < 0, 0 - gap, gap)


every_order = All(N, lambda n: _total(ngrams, n) > 0)
_one_word: dict[str, Any] = {
    **{"N": 2, "S": 1, "G": 1, "R": [1], "w": ["1/2", "1/2"], "len": [1], "reflen": [[1]]},
    **{"cand": [[[1]], [[0]]], "ref": [[[[1]]], [[[0]]]]},
}


@proved(
    given=[
        All(S, lambda s: All(R(s), lambda k: _distance(s, nearest(s)) <= _distance(s, k))),
        All(S, lambda s: And(copy(s) < R(s), Eq(ref_length(s, copy(s)), length(s)))),
        _each(lambda n, s: All(G, lambda g: Eq(cand(n, s, g), ref(n, s, copy(s), g)))),
        c > 0,
        every_order,
    ],
    where=[*precisions, *score],
    claim=Eq(BLEU, 1),
    example={**example, "cand": [[[1, 1], [0, 1]]], "len": [2, 1], "copy": [0, 0]},
    twin=Twin(without=every_order, **_one_word),
)
def bleu_perfect(p: Proof) -> Hint:
    """BLEU is 1 if each candidate is one of its references and there are n-grams of every order."""
    with p.each(N) as n:
        with p.each(S) as s:
            with p.each(G) as g:
                most = p.induct(R(s), partial(_at_least, n, s, g))
            same = p.termwise(Eq(_clipped(n, s), _ngrams(n, s)), most)
        one = p.have(Eq(MP(n), 1), p.termwise(Eq(_total(clipped, n), _total(ngrams, n)), same))
    with p.each(S) as s:
        lengths = p.have(Eq(ref_length(s, nearest(s)), length(s)), copy(s))
    equal = p.have(Eq(1 - r / c, 0), p.termwise(Eq(score[0].args[1], score[1].args[1]), lengths))
    ones = p.use(ln_one), p.use(exp_zero)
    return p.have(_matched, one), p.termwise(Eq(_mean, 0), one, ones), equal, ones


def _at_least(n: Term, s: Term, g: Term, k: Term) -> Term:
    return Implies(copy(s) < k, ref(n, s, copy(s), g) <= Max(k, lambda j: ref(n, s, j, g)))
