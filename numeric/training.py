"""EM, step after step: the history, the stopping rule and restarts."""

import math
import numbers
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Generic

import numpy as np

from emverify.formal.display.progress import progress_bar
from emverify.formal.models import CollapseError, Corpus
from emverify.formal.models.arguments import (
    Fixed,
    Observations,
    Prior,
    Seed,
)
from emverify.formal.models.errors import whole_number
from emverify.formal.models.model import read_corpus_for
from emverify.numeric.em import Expectation, M, engine, total
from emverify.numeric.maximising import Maximiser


@dataclass(frozen=True, repr=False)
class Run(Generic[M]):
    """A trained model, with ln p(c) at the start and after each step.

    `objectives` adds the prior's Σ prior(a,b) · ln q(a|b) to each: this is what never falls.
    `restart` is 0 for the run from the given model. `slow_steps` counts the E-steps in which
    some sentence left the fast path. `models` has the start and the model after each step, if
    `train` was asked to keep them. `collapsed` counts the other runs that were dropped.
    """

    model: M
    log_likelihoods: tuple[float, ...]
    objectives: tuple[float, ...]
    converged: bool
    restart: int
    slow_steps: int
    models: tuple[M, ...] = ()
    collapsed: int = 0

    @property
    def steps(self) -> int:
        """The number of EM steps taken."""
        return len(self.log_likelihoods) - 1

    def __repr__(self) -> str:
        last = f"log_likelihood={self.log_likelihoods[-1]:.10g}"
        return f"Run(steps={self.steps}, {last}, converged={self.converged})"


def train(
    model: M,
    corpus: Observations,
    *,
    steps: int = 100,
    tolerance: float | None = 1e-8,
    fixed: Fixed = (),
    prior: Prior = None,
    reg_covar: float = 0,
    min_covar: float = 0,
    restarts: int = 0,
    seed: Seed = 0,
    keep_models: bool = False,
    progress: bool = True,
    on_step: Callable[[Run[M]], object] | None = None,
) -> Run[M]:
    """Repeat `em_step` until the objective moves by at most `tolerance` times its size.

    With distributions, whose densities depend on the data's units, the size is the number of
    points. A tolerance of 0 or None takes all the `steps`.

    `restarts` adds runs from other starts, and the highest objective wins. Tables start at random,
    with the model's zeros; distributions by k-means++; fixed parts stay. A run that collapses is
    dropped, unless all do. `on_step` gets the best run so far, at the start and after each step.
    `keep_models` fills `Run.models`. The bar shows only on a terminal.
    """
    steps, restarts = whole_number("steps", steps), whole_number("restarts", restarts)
    if tolerance is not None and not (isinstance(tolerance, numbers.Real) and tolerance >= 0):
        raise ValueError(f"tolerance must be a number from 0 up, or None, not {tolerance!r}")
    corpus = read_corpus_for(model, corpus)
    model = model.covering(corpus, prior)
    maximiser = Maximiser(model, fixed, prior, reg_covar, min_covar)
    job = _Job(corpus, maximiser, steps, float(tolerance or 0), keep_models)
    random, finished = np.random.default_rng(seed), list[Run[M]]()
    collapses: list[CollapseError] = []
    with progress_bar("EM", (restarts + 1) * (steps + 1), progress) as advance:
        for restart in range(restarts + 1):
            try:
                for run in job.runs(job.drawn(model, random) if restart else model, restart):
                    advance(steps + 1 - run.steps if run.converged else 1, _status(run))
                    if on_step is not None:
                        on_step(_best([*finished, run]))
            except CollapseError as error:
                collapses.append(error.with_traceback(None))  # which would hold the E-step's arrays
            else:
                finished = [_best([*finished, run])]
    if not finished:
        raise collapses[0]
    return replace(finished[0], collapsed=len(collapses))


@dataclass(frozen=True)
class _Job:
    """What all the restarts share."""

    corpus: Corpus
    maximiser: Maximiser
    steps: int
    tolerance: float
    keep_models: bool

    def runs(self, model: M, restart: int) -> Iterator[Run[M]]:
        """The run at its start and after each step. One E-step scores a model and improves it."""
        run = Run(model, (), (), False, restart, 0)
        while True:
            expected = engine(model).expectation(model, self.corpus)
            score = total(expected.log_likelihoods, self.corpus)
            objectives = (*run.objectives, score + self.maximiser.penalty(model))
            run = Run(
                model,
                log_likelihoods=(*run.log_likelihoods, score),
                objectives=objectives,
                converged=self.settled(objectives, expected),
                restart=restart,
                slow_steps=run.slow_steps + (not expected.fast),
                models=(*run.models, model) if self.keep_models else (),
            )
            yield run
            if run.converged or run.steps == self.steps:
                return
            model = self.maximiser.step(model, expected)
            del expected  # before the next one is made

    def settled(self, objectives: tuple[float, ...], expected: Expectation) -> bool:
        if not self.tolerance or len(objectives) < 2:
            return False
        gain, size = objectives[-1] - objectives[-2], abs(objectives[-1])
        if expected.weights:
            size = sum(group.counts().sum() for group in expected.weights)
        return math.isfinite(gain) and bool(abs(gain) <= self.tolerance * size)

    def drawn(self, model: M, random: np.random.Generator) -> M:
        """A new start. Free rows of the table are uniform draws over their positive entries."""
        events, q = model.q.events, model.q.floats
        weights = random.standard_exponential(len(q)) * (q > 0)
        sums = np.repeat(np.add.reduceat(weights, events.offsets[:-1]), events.sizes)
        kept = np.repeat(events.among(self.maximiser.fixed), events.sizes)
        model = model.with_values(np.where(kept, q, weights / sums))
        if not model.distributions:
            return model
        from emverify.numeric.distributions.starts import placed

        return placed(model, self.corpus, self.maximiser.options, random)


def _best(runs: list[Run[M]]) -> Run[M]:
    return max(runs, key=lambda run: run.objectives[-1])


def _status(run: Run[Any]) -> str:
    name = f"restart {run.restart}, " if run.restart else ""
    return f"{name}step {run.steps}: ln p = {run.log_likelihoods[-1]:,.4f}"
