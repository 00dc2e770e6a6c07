"""The E-step on balls. Counts add over sentences, so shards of the corpus can go to any worker."""

import threading
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from flint import arb, ctx

from emverify.formal import em
from emverify.formal.certified.packing import as_balls, pack, packed, unpack
from emverify.formal.certified.roots import enclosures
from emverify.formal.display.progress import Advance, no_progress
from emverify.formal.models import Corpus, ImpossibleError, Model
from emverify.formal.models.table import Array
from emverify.formal.sentences import Chain, Sentence, sentence

# Rough costs in seconds. They only decide how the work is split.
WORTH_WORKERS, SHARD, SENDING_A_BALL = 6.0, 4.0, 4e-6
MAX_SHARD = 20_000  # sentences
# A worker's threads share FLINT's one precision. `working_precision` would not do: with joblib's
# threads, the caller holds its lock while it waits for them.
_PRECISION_LOCK = threading.Lock()


class CertifiedSums(NamedTuple):
    """ln p(c), and the counts if they were asked for and exist.

    `deepest` is the largest −ln p(x) with its sentence's number, and `impossible` the first
    sentence with p(x) = 0.
    """

    log_likelihood: Any
    counts: Any
    deepest: tuple[float, int] = (0.0, 0)
    impossible: int | None = None

    def plus(self, later: "CertifiedSums") -> "CertifiedSums":
        """The expectation of both shards together."""
        if failed := [part for part in (self, later) if part.impossible is not None]:
            return min(failed, key=lambda part: part.impossible or 0)
        counts = None if self.counts is None else self.counts + later.counts
        total = self.log_likelihood + later.log_likelihood
        return CertifiedSums(total, counts, max(self.deepest, later.deepest))


class Task(NamedTuple):
    """Parameters, as balls or floats in the order of the events, and whether to count."""

    values: Array
    counting: bool


class Shards:
    """A corpus, split for about `passes` E-steps of one model's structure.

    If they are `chained`, each waits for the one before, and its parameters are balls to send.
    `n_jobs` is joblib's. By default a large job takes all cores, or what `parallel_config` sets.
    """

    def __init__(
        self,
        model: Model,
        corpus: Corpus,
        passes: float,
        n_jobs: int | None,
        *,
        chained: bool = True,
    ) -> None:
        self.model, self.corpus = model.with_values(model.q.given), corpus  # without its caches
        seconds, sending = _seconds(model, corpus), SENDING_A_BALL * len(model.q)
        large = (
            seconds * passes > WORTH_WORKERS and seconds > (2 if chained else 0.5) * sending + 0.05
        )
        self.workers = workers(n_jobs) if large or n_jobs is not None else 1
        self.pieces = seconds / max(SHARD, 20 * sending)

    def expectations(self, tasks: list[Task], advance: Advance) -> Iterator[CertifiedSums]:
        """The expectation of each task, at the current precision. `advance` counts sentences."""
        cuts = self._cuts(len(tasks))
        jobs = ((task, cut) for task in tasks for cut in cuts)
        parts = self._here(jobs, advance) if self.workers == 1 else self._abroad(jobs, advance)
        for _ in tasks:
            whole = next(parts)
            for part in islice(parts, len(cuts) - 1):
                whole = whole.plus(part)
            yield whole

    def error(self, values: Array, k: int) -> ImpossibleError:
        """The error that names sentence k, and the word at which it becomes impossible."""
        stuck = sentence(self.model, self.corpus.sentences[k]).stuck(enclosures, as_balls(values))
        return self.model.with_values(values).impossible(self.corpus, k, stuck)

    def _cuts(self, tasks: int) -> list[range]:
        """Every n-th sentence goes to one shard, so a corpus sorted by length is shared fairly."""
        size, count = len(self.corpus), -(-len(self.corpus) // MAX_SHARD)
        if self.workers > 1:
            together = -(-self.workers // tasks)
            count = together * (1 + int(max(count, self.pieces) // together))
        count = max(1, min(count, size))
        return [range(first, size, count) for first in range(count)]

    def _shard(self, cut: range) -> Corpus:
        every = slice(cut.start, None, cut.step)
        sentences, weights = self.corpus.sentences[every], self.corpus.weights[every]
        plain = all(c == 1 for c in weights)
        return Corpus(sentences if plain else dict(zip(sentences, weights, strict=True)))

    def _here(
        self, jobs: Iterable[tuple[Task, range]], advance: Advance
    ) -> Iterator[CertifiedSums]:
        for task, cut in jobs:
            yield _expectation(self.model, task, self._shard(cut), cut, advance)

    def _abroad(
        self, jobs: Iterator[tuple[Task, range]], advance: Advance
    ) -> Iterator[CertifiedSums]:
        """A wave of jobs at a time, which bounds the memory and suits every back end."""
        from joblib import Parallel, delayed

        while wave := list(islice(jobs, self.workers)):
            sent = {id(task): task for task, _ in wave}
            sent = {key: Task(packed(task.values), task.counting) for key, task in sent.items()}
            parts = Parallel(self.workers, max_nbytes=None)(
                delayed(_work)(self.model, sent[id(task)], self._shard(cut), cut, ctx.prec)
                for task, cut in wave
            )
            advance(sum(len(cut) for _, cut in wave))
            for total, counts, *rest in parts:
                yield CertifiedSums(unpack(total), as_balls(counts), *rest)


def _expectation(
    model: Model, task: Task, shard: Corpus, cut: range, advance: Advance
) -> CertifiedSums:
    values, seen = as_balls(task.values), [0]

    def sentences() -> Iterator[Sentence]:
        for seen[0], x in zip(cut, shard, strict=True):
            yield sentence(model, x)
            advance(1)

    try:
        if task.counting:
            ps, counts = em.e_step(enclosures, model, values, shard, sentences())
        else:
            ps, counts = [x.likelihood(enclosures, values) for x in sentences()], None
    except ImpossibleError:
        return CertifiedSums(arb.neg_inf(), None, impossible=seen[0])
    if zeros := [k for k, p in zip(cut, ps, strict=True) if p == 0]:
        return CertifiedSums(arb.neg_inf(), None, impossible=zeros[0])
    logs = [p.log() for p in ps]
    total = sum(map(arb.__mul__, logs, map(enclosures.number, shard.weights)), arb(0))
    depths = (-float(log) for log in logs)
    return CertifiedSums(total, counts, max(zip(depths, cut, strict=True), default=(0.0, 0)))


def _work(model: Model, task: Task, shard: Corpus, cut: range, precision: int) -> CertifiedSums:
    with _PRECISION_LOCK, ctx.workprec(precision):
        part = _expectation(model, task, shard, cut, no_progress)
        return part._replace(log_likelihood=pack(part.log_likelihood), counts=packed(part.counts))


def _seconds(model: Model, corpus: Corpus) -> float:
    """The time of one E-step, estimated from a few sentences."""
    if len(corpus) < 2:
        return 0
    sample = [sentence(model, x) for x in corpus.sentences[:: max(10, len(corpus) // 16)]]
    costs = [
        5e-5 + 4e-6 * x.size.events + 8e-8 * x.size.operations
        if isinstance(x, Chain)
        else 2e-5 * x.size.operations
        for x in sample
    ]
    return sum(costs) / len(costs) * len(corpus)


def workers(n_jobs: int | None) -> int:
    """The processes to use: `n_jobs`, else what `joblib.parallel_config` sets, else all cores."""
    from joblib.parallel import effective_n_jobs, get_active_backend

    configured = get_active_backend()[1]
    return int(effective_n_jobs(next(n for n in (n_jobs, configured, -1) if n is not None)))
