"""One EM step on balls: of a table, shard by shard, or of a model with distributions."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np
from flint import arb

from emverify.formal import em
from emverify.formal.certified.enclosed import Enclosed
from emverify.formal.certified.roots import enclosures
from emverify.formal.certified.shards import Shards, Task
from emverify.formal.display.progress import Advance
from emverify.formal.models import Corpus, Model
from emverify.formal.models.table import Array, objects


class Scored(NamedTuple):
    """ln p(c), the prior's term if there is one, and the table's counts if they were asked for."""

    log_likelihood: arb
    penalty: arb | None
    counts: Array | None


class Stepper(Protocol):
    """Its models have balls for their parameters."""

    def start(self) -> Model:
        """The given model, at the current precision."""

    def expect(self, model: Model, counting: bool, advance: Advance) -> Scored:
        """The E-step."""

    def maximise(self, model: Model, counts: Array) -> Model:
        """The M-step that follows the last E-step."""


class TableStepper:
    """For a model whose rows are all tables."""

    def __init__(self, shards: Shards, fixed: list[Any], prior: Any) -> None:
        self.shards, self.fixed = shards, fixed
        self.prior = pseudo_counts(shards.model, prior, fixed)

    def start(self) -> Model:
        self.extra = None if self.prior is None else enclosures.array(self.prior)
        return self.shards.model.with_values(_parameters(self.shards.model))

    def expect(self, model: Model, counting: bool, advance: Advance) -> Scored:
        values = model.q.array
        (found,) = self.shards.expectations([Task(values, counting)], advance)
        if counting and found.impossible is not None:
            raise self.shards.error(values, found.impossible)
        penalty = None if self.extra is None else log_prior(values, self.extra)
        return Scored(found.log_likelihood, penalty, found.counts)

    def maximise(self, model: Model, counts: Array) -> Model:
        totals = counts if self.extra is None else counts + self.extra
        q = model.q
        return model.with_values(em.m_step(enclosures, q.events, q.array, totals, self.fixed))


class DensityStepper:
    """For a model with distributions."""

    def __init__(
        self,
        model: Model,
        corpus: Corpus,
        fixed: list[Any],
        prior: Any,
        reg_covar: Any,
        min_covar: Any,
    ) -> None:
        self.model, self.corpus, self.fixed, self.prior = model, corpus, fixed, prior
        self.reg_covar, self.min_covar = reg_covar, min_covar

    def start(self) -> Model:
        self.last = Enclosed(self.model, self.corpus)
        return self.last.model

    def expect(self, model: Model, counting: bool, advance: Advance) -> Scored:
        self.last = self.last if model is self.last.model else self.last.at(model)
        counts = self.last.counts[: len(model.q)] if counting else None
        advance(len(self.corpus))
        penalty = None
        if (extra := pseudo_counts(model, self.prior, self.fixed)) is not None:
            values = self.last.prior_terms(self.fixed, self.prior)
            own = (model.q.array, enclosures.array(extra))
            penalty = log_prior(*map(np.concatenate, zip(own, values, strict=True)))
        return Scored(self.last.log_likelihood(), penalty, counts)

    def maximise(self, model: Model, counts: Array) -> Model:
        return self.last.step(
            fixed=self.fixed, prior=self.prior, reg_covar=self.reg_covar, min_covar=self.min_covar
        )


def _parameters(model: Model) -> Array:
    """Balls around `model.q.exact`. Floats are read as decimals without making fractions."""
    q = model.q
    if q.given.dtype == object:
        return enclosures.array(q.given)
    decimals = objects(map(arb, map(repr, q.given.tolist())))
    sums = np.add.reduceat(decimals, q.events.offsets[:-1])
    return np.asarray(decimals / np.repeat(sums, q.events.sizes))


def pseudo_counts(model: Model, prior: Any, fixed: Iterable[Any]) -> Array | None:
    """The exact pseudo-count of each event, which is 0 in a fixed row; None for no prior."""
    free = np.repeat(~model.q.events.among(fixed), model.q.events.sizes)
    return None if prior is None else np.where(free, model.pseudo_counts(prior), 0)


def log_prior(values: Array, extra: Array) -> Any:
    """Σ prior(a,b) · ln q(a|b), on balls."""
    terms = [(c, q) for c, q in zip(extra, values, strict=True) if not c.is_zero()]
    if any(q.is_zero() for _, q in terms):
        return arb.neg_inf()
    return sum((c * q.log() for c, q in terms), arb(0))
