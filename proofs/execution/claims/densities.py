"""Mixtures and HMMs with distributions, from the densities and M-steps of `formal`'s own."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np

from emverify.formal import em, hmm
from emverify.formal.models import Mixture
from emverify.formal.models.distributions import rows
from emverify.formal.models.distributions.arrays import arrays_of, model_of
from emverify.formal.models.distributions.base import Weighted
from emverify.formal.models.distributions.options import options_of
from emverify.proofs.execution.algebra import nodes
from emverify.proofs.execution.algebra.nodes import Node
from emverify.proofs.execution.claims.declared import Declared
from emverify.proofs.execution.claims.hmm import best_path_task
from emverify.proofs.execution.claims.tables import (
    OnSymbols,
    any_distribution,
    log_likelihood_task,
    logarithm,
)
from emverify.proofs.execution.context import current
from emverify.proofs.execution.standins import matrices
from emverify.proofs.execution.standins.arithmetic import maximum
from emverify.proofs.execution.standins.arrays import Objects, SymbolicArray, held
from emverify.proofs.execution.standins.scalars import Symbolic, exact, exp, lifted, log
from emverify.proofs.execution.standins.ufuncs import log_gamma, sqrt
from emverify.proofs.execution.tasks import Demand, ProofTask, Variables, demands, parts_of, table


class SymbolicFunctions:
    """What the distributions ask of a number system."""

    exact = False
    exp, log, log_gamma = (np.frompyfunc(f, 1, 1) for f in (exp, log, log_gamma))
    gamma = np.frompyfunc(lambda n: lifted(math.factorial(int(n) - 1)), 1, 1)
    maximum = np.frompyfunc(lambda a, b: Symbolic(maximum(exact(a), exact(b))), 2, 1)
    product = np.matmul

    def __init__(self) -> None:
        self.pi = Symbolic(nodes.pi())

    def sqrt(self, x: Symbolic) -> Symbolic:
        return sqrt(x)

    def inverse(self, matrix: Objects) -> Objects:
        return held(matrices.inv(matrix))

    def determinant(self, matrix: Objects) -> Any:
        return matrices.det(matrix)

    def may_vanish(self, x: Symbolic) -> bool:
        return False  # a task assumes instead that it does not


class FreeDensities:
    """A model whose `arrays`, named as the function's arguments, hold symbols."""

    def __init__(
        self, variables: Variables, arrays: dict[str, Objects], declared: Declared
    ) -> None:
        self.variables, self.arrays, self.declared = variables, arrays, declared
        self.tied = declared.covariance == "tied" and "covs" in arrays
        self.model = model_of(arrays, tied=self.tied)
        self.system, self.math = OnSymbols(), SymbolicFunctions()
        self.is_mixture = isinstance(self.model, Mixture)

    def arguments(self, corpus: Sequence[Any], *, step: bool = False) -> dict[str, Any]:
        data = [SymbolicArray(x) if x.dtype == object else x for x in corpus]
        name = "X" if self.is_mixture else "sequences" if step else "obs"
        tables = {name: SymbolicArray(array) for name, array in self.arrays.items()}
        named = (
            {"covariance_type": self.declared.covariance} if self.declared.covariance_types else {}
        )
        return tables | {name: data if name == "sequences" else data[0]} | named

    def chains(self, x: Any) -> list[hmm.Weights]:
        """A mixture is an HMM on each point by itself. `emit` has the density of each point."""
        current.get().route = self.variables
        current.get().spend(300)
        points, kinds = held(x), self.model.distributions.values()
        emit = np.stack([row.density(row.shaped(points), self.math) for row in kinds])
        ones = held(np.ones(len(emit)))
        if not self.is_mixture:
            return [hmm.Weights(self.arrays["start"], self.arrays["trans"], emit, ones)]
        still = held(np.eye(len(emit)))
        return [hmm.Weights(self.arrays["weights"], still, f[:, None], ones) for f in emit.T]

    def counts(self, corpus: Sequence[Any]) -> list[hmm.Weights] | None:
        """χ for each chain, or None if one is impossible."""
        chains = [w for x in corpus for w in self.chains(x)]
        found = [hmm.uses(self.system, w, range(w.emit.shape[1])) for w in chains]
        if any(p == 0 for p, _ in found):
            return None
        return [hmm.Weights(*(held(part) / held(p) for part in uses)) for p, uses in found]


def log_likelihood(free: FreeDensities, corpus: Sequence[Any]) -> ProofTask:
    each = (hmm.likelihood(free.system, w, range(w.emit.shape[1])) for w in free.chains(corpus[0]))
    want = sum(map(logarithm, each), free.system.zero)
    return log_likelihood_task(free.variables, free.arguments(corpus), want, free.declared)


def posteriors(free: FreeDensities, corpus: Sequence[Any]) -> ProofTask | None:
    if (counts := free.counts(corpus)) is None:
        return None
    want = SymbolicArray(np.concatenate([chi.emit.T for chi in counts]))
    return ProofTask(
        free.variables, free.arguments(corpus), lambda got: demands("posteriors", got, want)
    )


def viterbi(free: FreeDensities, corpus: Sequence[Any]) -> ProofTask | None:
    (w,) = free.chains(corpus[0])
    weights = {
        path: math.prod([w.trans[move] for move in pairwise(path)], start=w.start[path[0]])
        * math.prod(w.emit[q, t] for t, q in enumerate(path))
        for path in product(range(len(w.start)), repeat=len(corpus[0]))
    }
    if all(weight == 0 for weight in weights.values()):
        return None
    return best_path_task(free.variables, free.arguments(corpus), weights, free.declared)


def em_step(free: FreeDensities, corpus: Sequence[Any]) -> ProofTask | None:
    if (counts := free.counts(corpus)) is None:
        return None
    model, declared = free.model, free.declared
    fixed = model.conditions(declared.fixed)
    tables = np.sum([chi.start for chi in counts], axis=0)
    if not free.is_mixture:
        tables = np.concatenate([tables, np.ravel(sum(chi.trans for chi in counts))])
    pseudo = held(np.broadcast_to(model.pseudo_counts(declared.prior), len(tables)))
    tables = tables + pseudo * (model.q.given != 0 if declared.keep_zeros else 1)
    options = options_of(model, held, fixed, declared.prior, declared.reg_covar, declared.min_covar)
    x, r = held(np.concatenate(corpus)), np.concatenate([chi.emit for chi in counts], axis=1)
    weighted = list(map(Weighted, model.distributions.values(), [x] * len(r), r, options))
    new = model.with_values(em.m_step(free.system, model.q.events, model.q.given, tables, fixed))
    want = arrays_of(new.with_distributions(rows.maximised(weighted, model.tied, free.math)))
    if free.tied:
        want["covs"] = want["covs"][..., 0, :, :]
    open_rows = {
        "trans": [sum(chi.trans[k].sum() for chi in counts) == 0 for k in range(len(r))],
        **{name: [row.sum() == 0 for row in r] for name in ("means", "rates", "probs")},
    }
    open_rows["covs"] = [] if free.tied and len(want["covs"].shape) == 2 else open_rows["means"]
    if declared.prior is not None:
        open_rows["trans"] = []
    judge = _step_judge(want, {k: v for k, v in open_rows.items() if k not in declared.fixed})
    positive = list(_spreads(want["covs"], declared)) if "covs" in want else []
    return ProofTask(free.variables, free.arguments(corpus, step=True), judge, positive=positive)


def _step_judge(
    want: dict[str, Objects], open_rows: dict[str, Any]
) -> Callable[[Any], list[Demand]]:
    """A row without counts may get any distribution, and such a component any finite values."""

    def judge(answer: Any) -> list[Demand]:
        asked = []
        for (name, right), got in zip(want.items(), parts_of(answer, list(want)), strict=True):
            got = table(f"the new {name}", got, right.shape)
            for k in range(len(right)):
                label, starved = f"the new {name}[{k}]", any(open_rows.get(name, [])[k : k + 1])
                if starved and name == "trans":
                    asked += any_distribution(label, list(got[k]))
                else:
                    floor = int(name in ("means", "covs"))
                    found = demands(label, got[k], right[k], floor=floor)
                    asked += [d._replace(got=d.want) for d in found] if starved else found
        return asked

    return judge


def _spreads(covs: Objects, declared: Declared) -> Iterator[Node]:
    """What is positive if the new covariances are not singular."""
    if declared.covariance in ("full", "tied"):
        for cov in covs.reshape(-1, *covs.shape[-2:]):
            yield from (x.exact for x in [matrices.det(cov), *cov.diagonal()])
    else:
        yield from (x.exact for x in covs.flat)
