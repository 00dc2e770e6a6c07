"""The least solution of x_s = Σ c · Π x_u, in logarithms, for many unknowns at once."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from emverify.numeric.components import Ints, components
from emverify.numeric.em import Floats
from emverify.numeric.generic.newton import EPSILON, diverges, newton


class Stage(NamedTuple):
    """Unknowns that need only each other and earlier stages, with their terms."""

    unknowns: Ints
    terms: Ints  # sorted by unknown
    firsts: Ints  # where the terms of each unknown begin
    owner: Ints  # for each term, its unknown's place in `unknowns`
    term: Ints  # for each factor, its term's place in `terms`
    factor: Ints
    cyclic: bool

    def weights(self, log_c: Floats, x: Floats) -> Floats:
        """ln (c · Π x_u) for each term."""
        return log_c[self.terms] + np.bincount(self.term, x[self.factor], len(self.terms))

    def sums(self, weights: Floats) -> Floats:
        """ln Σ exp of each unknown's weights."""
        if len(weights) < 200:  # one call, but slower for each term
            return np.logaddexp.reduceat(weights, self.firsts)
        top = np.nan_to_num(np.maximum.reduceat(weights, self.firsts), neginf=0)
        with np.errstate(divide="ignore"):
            logs: Floats = top + np.log(np.bincount(self.owner, np.exp(weights - top[self.owner])))
        return logs


class Equations:
    """Term r belongs to the unknown `head[r]`; factor k is `factor[k]`, in the term `term[k]`."""

    def __init__(self, size: int, head: Ints, term: Ints, factor: Ints) -> None:
        self.size, self.head, self.term, self.factor = size, head, term, factor
        part, ranks = components(size, head[term], factor)
        rank = ranks[part]
        terms = np.lexsort((head, rank[head]))
        place = np.argsort(terms)[term]
        factors = np.argsort(place, kind="stable")
        place, factor = place[factors], factor[factors]
        cuts = np.flatnonzero(np.diff(rank[head[terms]], prepend=-1, append=-1))
        spans = zip(pairwise(cuts), pairwise(np.searchsorted(place, cuts)), strict=True)
        self.stages = []
        for (i, j), (k, m) in spans:
            unknowns, firsts, owner = np.unique(head[terms[i:j]], True, True)
            cyclic = bool(rank[unknowns[0]] % 2)
            self.stages.append(
                Stage(unknowns, terms[i:j], firsts, owner, place[k:m] - i, factor[k:m], cyclic)
            )

    def least(self, log_c: Floats, noise: float = EPSILON) -> tuple[Floats, float]:
        """ln x, given the coefficients' relative error; and that of the solution's roots."""
        x = np.full(self.size, -np.inf)
        for stage in self.stages:
            if stage.cyclic:
                _maximise(stage, log_c, x)
                noise = _sum_cycles(stage, log_c, x, noise)
            else:
                x[stage.unknowns] = stage.sums(stage.weights(log_c, x))
        return x, noise

    def greatest_term(self, log_c: Floats) -> tuple[Floats, dict[int, int]]:
        """The solution with max for Σ, and the term that each positive unknown takes."""
        x, chosen = np.full(self.size, -np.inf), dict[int, int]()
        for stage in self.stages:
            for unknowns, terms in _maximise(stage, log_c, x):
                chosen.update(zip(unknowns.tolist(), terms.tolist(), strict=True))
        return x, chosen


def _maximise(stage: Stage, log_c: Floats, x: Floats) -> list[tuple[Ints, Ints]]:
    """Raise x to its best derivations. Gives, for each round, who rose and by which term."""
    rounds = []
    for _ in range(len(stage.unknowns) + 1):
        weights = stage.weights(log_c, x)
        top = np.lexsort((-weights, stage.owner))[stage.firsts]
        rose = weights[top] > x[stage.unknowns]
        x[stage.unknowns[rose]] = weights[top[rose]]
        rounds.append((stage.unknowns[rose], stage.terms[top[rose]]))
        if not (stage.cyclic and rose.any()):
            return rounds
    raise diverges()  # a cycle that weighs more than 1


def _sum_cycles(stage: Stage, log_c: Floats, x: Floats, noise: float) -> float:
    """Go from the best derivations to the sum of all. Dividing by the best keeps all in range."""
    weights = stage.weights(log_c, x)
    live = weights > -np.inf
    unknowns, head = np.unique(stage.unknowns[stage.owner[live]], return_inverse=True)
    if not len(unknowns):
        return noise
    inner = live[stage.term] & np.isin(stage.factor, unknowns)
    term = (np.cumsum(live) - 1)[stage.term[inner]]
    factor = np.searchsorted(unknowns, stage.factor[inner])
    # The scales cancel first, so that the weight of a loop keeps all its digits.
    known = stage._replace(term=stage.term[~inner], factor=stage.factor[~inner])
    shift = np.bincount(term, x[unknowns][factor], len(head)) - x[unknowns][head]
    ratios, error = newton(np.exp(known.weights(log_c, x)[live] + shift), head, term, factor, noise)
    x[unknowns] += np.log(ratios)
    return max(noise, error) if len(np.unique(term)) < len(term) else noise
