"""EM, step after step: the history, the stopping rule and restarts."""

import math
import numbers
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic

import numpy as np

from emverify.formal.models import Corpus, Model
from emverify.formal.models.model import check_model
from emverify.numeric.em import Floats, M, engine, m_step, pseudo_counts, total, whole_number


@dataclass(frozen=True, repr=False)
class Run(Generic[M]):
    """A trained model, with ln p(c) at the start and after each step.

    `objectives` adds the prior's Σ prior(a,b) · ln q(a|b) to each: this is what never falls.
    `restart` is 0 for the run from the given model. `slow_steps` counts the E-steps in which
    some sentence left the fast path.
    """

    model: M
    log_likelihoods: tuple[float, ...]
    objectives: tuple[float, ...]
    converged: bool
    restart: int
    slow_steps: int

    @property
    def steps(self) -> int:
        """The number of EM steps taken."""
        return len(self.log_likelihoods) - 1

    def __repr__(self) -> str:
        last = f"log_likelihood={self.log_likelihoods[-1]:.10g}"
        return f"Run(steps={self.steps}, {last}, converged={self.converged})"


def train(
    model: M,
    corpus: Any,
    *,
    steps: int = 100,
    tolerance: float | None = 1e-8,
    fixed: Iterable[Any] = (),
    prior: Any = None,
    restarts: int = 0,
    seed: Any = 0,
    progress: bool = True,
    on_step: Callable[[Run[M]], object] | None = None,
) -> Run[M]:
    """Repeat `em_step` until the objective moves by at most `tolerance` times its size.

    A tolerance of 0 or None takes all the `steps`. `restarts` adds runs from random parameters,
    which keep the model's zeros and fixed rows, and the highest objective wins. `on_step` gets
    the best run so far, at the start and after each step. The bar shows only on a terminal.
    """
    steps, restarts = whole_number("steps", steps), whole_number("restarts", restarts)
    if tolerance is not None and not (isinstance(tolerance, numbers.Real) and tolerance >= 0):
        raise ValueError(f"tolerance must be a number from 0 up, or None, not {tolerance!r}")
    check_model(model)
    corpus, fixed = Corpus.of(corpus), model.conditions(fixed)
    model = model.covering(corpus, prior)
    job = _Job(model, corpus, fixed, prior, steps, float(tolerance or 0))
    finished: list[Run[M]] = []
    with _bar(progress, steps) as show:
        for restart, start in enumerate(_starts(model, job.free, restarts, seed)):
            for run in job.runs(start, restart):
                show(run)
                if on_step is not None:
                    on_step(_best([*finished, run]))
            finished = [_best([*finished, run])]
    return finished[0]


class _Job:
    """What all the restarts share."""

    def __init__(
        self, model: Model, corpus: Corpus, fixed: Any, prior: Any, steps: int, tolerance: float
    ) -> None:
        self.corpus, self.fixed, self.steps, self.tolerance = corpus, fixed, steps, tolerance
        self.free = np.repeat(~model.q.events.among(fixed), model.q.events.sizes)
        self.extra = None if prior is None else pseudo_counts(model, prior) * self.free

    def runs(self, model: M, restart: int) -> Iterator[Run[M]]:
        """The run at its start and after each step. One E-step scores a model and improves it."""
        run = Run(model, (), (), False, restart, 0)
        while True:
            expected = engine(model).expectation(model, self.corpus)
            score = total(expected.log_likelihoods, self.corpus)
            scores = (*run.log_likelihoods, score)
            objectives = (*run.objectives, score + self.penalty(model.q.floats))
            slow = run.slow_steps + (not expected.fast)
            run = Run(model, scores, objectives, self.settled(objectives), restart, slow)
            yield run
            if run.converged or run.steps == self.steps:
                return
            model = m_step(model, expected, self.fixed, self.extra)

    def penalty(self, q: Floats) -> float:
        """Σ prior(a,b) · ln q(a|b) over the rows that are not fixed."""
        if self.extra is None:
            return 0.0
        with np.errstate(divide="ignore"):
            return float(np.sum(self.extra * np.log(np.where(self.extra > 0, q, 1))))

    def settled(self, objectives: tuple[float, ...]) -> bool:
        if not self.tolerance or len(objectives) < 2:
            return False
        gain = objectives[-1] - objectives[-2]
        return math.isfinite(gain) and abs(gain) <= self.tolerance * abs(objectives[-1])


def _best(runs: list[Run[M]]) -> Run[M]:
    return max(runs, key=lambda run: run.objectives[-1])


def _starts(model: M, free: Any, restarts: int, seed: Any) -> Iterator[M]:
    """The model, then models whose free rows are uniform draws over their positive entries."""
    events, q, random = model.q.events, model.q.floats, np.random.default_rng(seed)
    yield model
    for _ in range(restarts):
        weights = random.standard_exponential(len(q)) * (q > 0)
        sums = np.repeat(np.add.reduceat(weights, events.offsets[:-1]), events.sizes)
        yield model.with_values(np.where(free, weights / sums, q))


@contextmanager
def _bar(wanted: bool, steps: int) -> Iterator[Callable[[Run[Any]], None]]:
    """A function that shows a run's progress, if standard error is a terminal."""
    if not (wanted and sys.stderr and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("EM", total=steps)

        def show(run: Run[Any]) -> None:
            name = f"restart {run.restart}, " if run.restart else ""
            text = f"{name}step {run.steps}: ln p = {run.log_likelihoods[-1]:,.4f}"
            bar.update(task, completed=run.steps, description=text)

        yield show
