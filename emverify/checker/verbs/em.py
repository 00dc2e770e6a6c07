"""EM as every model has it: sum the sentences' counts, and divide each row by its total."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from emverify.checker import oracle
from emverify.checker.case import Case
from emverify.checker.precision import Floats, Mask
from emverify.checker.textbook import Staged, Textbook, stage
from emverify.formal.models import Model

LOOPING = "step", "steps", "trained"
M_STEP = "conventions", "prior", "smoothed", "totals", "new"
ITERATION = 5_000  # the roundings that are allowed to an iteration
FEW = 2000  # the events up to which a sentence's counts are worth keeping


class Inference(Staged):
    """One sentence. Where a family has no algorithm of its own, the oracle stands in."""

    def __init__(self, em: "EM", x: Any) -> None:
        self.em, self.x, self.variants = em, x, em.variants

    @property
    def exact(self) -> oracle.Exact:
        return oracle.exact(self.em.model, self.x)

    @stage
    def log_likelihood(self) -> float:
        return self.exact.log_likelihood

    @stage
    def own_counts(self) -> Floats:
        """χ_x, in the order of the events."""
        return self.exact.all_counts


class EM(Textbook[Case]):
    """The stages on a whole corpus. A family may say more exactly what honest code loses."""

    quick = (*M_STEP, "counts")

    def infer(self, x: Any) -> Inference:
        return Inference(self, x)

    @stage
    def values(self) -> Floats:
        return self.case.values

    @stage
    def sentences(self) -> Sequence[Any]:
        return self.case.sentences

    @stage
    def weights(self) -> Floats:
        """c(x), or 1 once a variant has changed the sentences."""
        unchanged = self.sentences is self.case.sentences
        return self.case.corpus.float_weights if unchanged else np.ones(len(self.sentences))

    @cached_property
    def model(self) -> Model:
        unchanged = self.values is self.case.values
        return self.case.model if unchanged else self.case.model.with_values(self.values)

    def each(self) -> Iterator[Any]:
        """The inference on each sentence."""
        for x in self.sentences:
            found = self._known.get(x) or self.infer(x)
            if len(self.values) <= FEW:
                self._known[x] = found
            yield found

    @cached_property
    def _known(self) -> dict[Any, Inference]:
        return {}

    @cached_property
    def first(self) -> Any:
        """The inference on the first sentence, for the verbs that take only one."""
        return self.infer(self.sentences[0])

    @stage
    def log_likelihoods(self) -> Floats:
        """ln p(x) for each sentence."""
        return np.array([one.log_likelihood for one in self.each()], float)

    @stage
    def scores(self) -> Floats:
        """The same, in the declared base."""
        return self.log_likelihoods / math.log(self.conventions.log_base)

    @stage
    def score(self) -> float:
        return float(self.weights @ self.scores)

    @stage
    def counts(self) -> Floats:
        """count(a,b) = Σ_x c(x) · χ_x(a,b)."""
        early = tuple(v for v in self.variants if not set(v.changes) <= {*self.quick, *LOOPING})
        if not early:
            return self.case.exact.counts
        if early not in self.case.memo:
            pairs = zip(self.weights.tolist(), self.each(), strict=True)
            self.case.memo[early] = sum(c * one.own_counts for c, one in pairs)
        return np.full(len(self.values), self.case.memo[early], float)

    @cached_property
    def fixed(self) -> list[Any]:
        """The conditions that a step leaves alone."""
        return self.case.model.conditions(self.conventions.fixed)

    @cached_property
    def is_fixed(self) -> Mask:
        return self.case.model.q.events.among(self.fixed)[self.case.rows]

    @stage
    def prior(self) -> Floats:
        """Each event's pseudo-count."""
        counts = np.asarray(self.case.model.pseudo_counts(self.conventions.prior), float)
        skipped = self.is_fixed | ((self.values == 0) & self.conventions.keep_zeros)
        return np.where(skipped, 0, counts)

    @stage
    def smoothed(self) -> Floats:
        return self.counts + self.prior

    @stage
    def totals(self) -> Floats:
        return self.case.totals(self.smoothed)

    @stage
    def new(self) -> Floats:
        """A row without counts is NaN."""
        return self.smoothed / self.totals

    @stage
    def step(self) -> Floats:
        return np.where(self.is_fixed, self.case.values, self.new)

    @stage
    def steps(self) -> int:
        return self.case.steps

    @stage
    def trained(self) -> Floats:
        return self.repeated([self.case.sentences] * self.steps, ("steps", "trained"))

    def repeated(
        self, corpora: Iterable[Sequence[Any]], without: Sequence[str] = LOOPING
    ) -> Floats:
        """The parameters after a step on each corpus."""
        variants = tuple(v for v in self.variants if set(v.changes).isdisjoint(without))
        case = self.case
        for sentences in corpora:
            if np.isnan(case.values).any():
                raise ArithmeticError("code may put anything in a row without counts")
            case = case if sentences is case.sentences else case.with_text(sentences)
            if ("next", variants) not in case.memo:
                new = type(self)(case, self.declared, variants).step
                case.memo["next", variants] = case.with_values(new)
            case = case.memo["next", variants]
        return case.values

    def regime(self, reach: float) -> str | None:
        """The first regime for an answer made of products as small as e^−reach."""
        return "ordinary" if reach <= self.declared.precision.depth else self.regime_of_underflow()

    def regime_of_underflow(self) -> str | None:
        """Large if scaling surely copes, extreme if it fails, and None if it is a close thing."""
        return "large"

    def roundings(self) -> float:
        """How many roundings of a logarithm add up, where no loss is measured."""
        if self.may_iterate() and self.declared.dtype == "float64":
            return math.sqrt(ITERATION)
        return math.sqrt(2 * max(self.case.lengths))

    def terms(self) -> Floats:
        """For each sentence, the roundings that may add up in its log-likelihood."""
        further = self.roundings() ** 2 * self.declared.precision.multiple / 4
        return np.add(self.case.lengths, further)

    def may_iterate(self) -> bool:
        """Whether the hidden trees may have cycles, which code may solve by iteration."""
        return False

    def losses(self, stage: str, measure: Callable[[Floats], Floats]) -> list[Callable[[], Floats]]:
        """For each honest way to compute a stage in the declared type, `measure` of its result."""
        return []

    def underflow(self) -> float:
        """The count that a scaled algorithm may lose."""
        return self.declared.precision.floor

    def slack(self) -> Floats | float:
        """The absolute error of the entries that code may compute by subtraction."""
        return 0.0
