"""The verbs on balls, for a model with distributions, at the current precision."""

from functools import cached_property
from typing import Generic

import numpy as np
from flint import arb

from emverify.formal import em
from emverify.formal.certified.roots import enclosures
from emverify.formal.densities import M, Tabulation, penalties
from emverify.formal.models import Best
from emverify.formal.models.arguments import Fixed, Observations, Prior, Value
from emverify.formal.models.distributions import rows
from emverify.formal.models.table import Array, objects
from emverify.formal.numbers.functions import ball_functions
from emverify.formal.sentences import Chain, Choice, Sentence, sentence


class Enclosed(Generic[M]):
    """One model on one corpus. `model` is the given one with balls for its parameters.

    With `binary`, each float of the model and of the data is its binary value, and no row is
    normalised. An impossible corpus has a likelihood; all else raises `ImpossibleError`.
    """

    def __init__(self, model: M, corpus: Observations, *, binary: bool = False) -> None:
        self.corpus = model.read(corpus)
        self._tabulation = Tabulation(ball_functions, model, self.corpus, binary=binary)
        self.model = rows.converted(model, ball_functions.array, binary=binary)
        self.table = self._tabulation.table(self.model)
        self.sentences = [sentence(self.table, x) for x in self.corpus]

    def at(self, model: M, *, binary: bool = False) -> "Enclosed[M]":
        """The same corpus under other parameters, with the work on the corpus shared."""
        other: Enclosed[M] = object.__new__(Enclosed)
        other.corpus, other._tabulation = self.corpus, self._tabulation
        other.model = rows.converted(model, ball_functions.array, binary=binary)
        other.table, other.sentences = self._tabulation.table(other.model), self.sentences
        return other

    @cached_property
    def likelihoods(self) -> list[arb]:
        """p(x) for each point of a mixture, or each sequence or observation of another model."""
        return [x.likelihood(enclosures, self.table.q.array) for x in self.sentences]

    def log_likelihood(self) -> arb:
        """ln p(c), which is −∞ for impossible data."""
        if any(p == 0 for p in self.likelihoods):
            return arb.neg_inf()
        weights = map(enclosures.number, self.corpus.weights)
        return sum((c * p.log() for c, p in zip(weights, self.likelihoods, strict=True)), arb(0))

    @cached_property
    def counts(self) -> Array:
        """The E-step, in the order of `table.q.events`: the model's own table comes first."""
        values = self.table.q.array
        self.likelihoods, counts = em.e_step(
            enclosures, self.table, values, self.corpus, self.sentences
        )
        return counts

    def posteriors(self) -> Array:
        """A row for each point, the sequences one after another; a column for each state."""
        return np.concatenate([self._posteriors(k, x) for k, x in enumerate(self.sentences)])

    def _posteriors(self, k: int, x: Sentence) -> Array:
        if not isinstance(x, Chain | Choice):
            raise TypeError("posteriors are for a mixture, or an HMM's sequences that have a point")
        p, shares = x.shares(enclosures, self.table.q.array)
        self._require_possible(k, p)
        return np.asarray(shares / p)

    def best(self, k: int = 0) -> Best:
        """The best path or tree of observation k, or a mixture's component, with its ln p."""
        p, hidden = self.sentences[k].best(enclosures, self.table.q.array)
        self._require_possible(k, p)
        return Best(hidden, p.log())

    def _require_possible(self, k: int, p: arb) -> None:
        if p == 0:
            stuck = self.sentences[k].stuck(enclosures, self.table.q.array)
            raise self.model.impossible(self.corpus, k, stuck)

    def step(
        self,
        *,
        fixed: Fixed = (),
        prior: Prior = None,
        reg_covar: Value = 0,
        min_covar: Value = 0,
    ) -> M:
        """The next model, on balls. A covariance that may be singular is a `CollapseError`."""
        model, fixed = self.model, self.model.conditions(fixed)
        options = self._tabulation.options(model, fixed, prior, reg_covar, min_covar)
        counts = self.counts[: len(model.q)] + enclosures.array(model.pseudo_counts(prior))
        values = em.m_step(enclosures, model.q.events, model.q.array, counts, fixed)
        return self._tabulation.maximised(model, self.counts, options).with_values(values)

    def prior_terms(self, fixed: Fixed, prior: Prior) -> tuple[Array, Array]:
        """The probabilities within distributions that have a pseudo-count, and those counts."""
        pairs = list(penalties(self.model, self._tabulation.options(self.model, fixed, prior)))
        return objects(p for _, p in pairs), objects(c for c, _ in pairs)
