"""HMMs that emit words."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from emverify.formal import hmm
from emverify.formal.models import BOUNDARY, HMM
from emverify.formal.models.events import Event
from emverify.proofs.execution.algebra.nodes import POSITIVE, ZERO
from emverify.proofs.execution.claims.declared import Declared, counted, sentences_of
from emverify.proofs.execution.claims.tables import (
    FreeTables,
    Pattern,
    log_likelihood_task,
    logarithm,
    patterns,
)
from emverify.proofs.execution.standins.arrays import Objects, SymbolicArray, held
from emverify.proofs.execution.standins.scalars import Symbolic
from emverify.proofs.execution.tasks import (
    Demand,
    ProofStage,
    ProofTask,
    Variables,
    WrongAnswer,
    demands,
    parts_of,
    table,
)

Words = Sequence[int]


def _name(event: Event) -> str:
    a, (q, kind) = event
    if kind == "E":
        return f"emit[{q}][{a}]"
    return f"start[{a}]" if q == BOUNDARY else f"end[{q}]" if a == BOUNDARY else f"trans[{q}][{a}]"


@cache
def _structure(states: int, words: int, end: bool) -> HMM:
    return HMM.random(states, words, end=end)


class FreeHMM(FreeTables):
    model: HMM

    def __init__(self, states: int, words: int, end: bool, live: Pattern | None = None) -> None:
        super().__init__(_structure(states, words, end), _name, live)
        self.tables = self._split(self.values)

    def _split(self, flat: Objects) -> dict[str, Objects]:
        named = zip(("start", "trans", "emit", "end"), self.model.split(flat), strict=False)
        return {name: part for name, part in named if part is not None}

    def arguments(self, **data: Any) -> dict[str, Any]:
        tables = {name: SymbolicArray(part.copy()) for name, part in self.tables.items()}
        end = {"end": tables.pop("end")} if "end" in tables else {}
        return tables | data | end

    def flat(self, answer: Any) -> Objects:
        """The tables that a step returns, in the order of the events."""
        flat = np.empty_like(self.values)
        views = self._split(flat)
        for (name, view), got in zip(views.items(), parts_of(answer, list(views)), strict=True):
            view[...] = table(f"the new {name}", got, view.shape)
        return flat

    def paths(self, obs: Words) -> dict[tuple[int, ...], Symbolic]:
        """The probability of each state path, by the definition."""
        weights = {}
        for events in _walks(self.model, tuple(obs)):
            path = tuple(q for _, (q, kind) in events if kind == "E")
            weights[path] = math.prod(map(self.q.__getitem__, events), start=self.system.one)
        return weights


@cache
def _walks(model: HMM, obs: Words) -> list[Sequence[Event]]:
    return [tree.events for tree in model.hidden_trees(obs)]


def log_likelihood(free: FreeHMM, corpus: Sequence[Words], declared: Declared) -> ProofTask:
    arguments, want = free.arguments(obs=np.array(corpus[0])), logarithm(free.likelihood(corpus[0]))
    return log_likelihood_task(free.variables, arguments, want, declared)


def batch_log_likelihood(free: FreeHMM, corpus: Sequence[Words], declared: Declared) -> ProofTask:
    """Each row has at least one word of padding, which is the last word type."""
    lengths, last = np.array(list(map(len, corpus))), len(free.model.words) - 1
    padded = np.array([[*x, *[last] * (max(lengths) + 1 - len(x))] for x in corpus])
    rows = [log_likelihood(free, [x], declared) for x in corpus]

    def judge(got: Any) -> list[Demand]:
        values = table("the log-likelihoods", got, (len(corpus),))
        return [d for row, value in zip(rows, values, strict=True) for d in row.judge(value)]

    arguments = free.arguments(padded=padded, lengths=lengths)
    return ProofTask(free.variables, arguments, judge, any(row.may_refuse for row in rows))


def posteriors(free: FreeHMM, corpus: Sequence[Words], declared: Declared) -> ProofTask | None:
    (obs,) = corpus
    if free.likelihood(obs) == 0:
        return None
    weights = hmm.Weights(**{"end": held([1] * len(free.model.states))} | free.tables)
    p, uses = hmm.uses(free.system, weights, obs)
    want = held(uses.emit.T) / held(p)
    return ProofTask(
        free.variables, free.arguments(obs=np.array(obs)), _equal_to("posteriors", want)
    )


def pair_posteriors(free: FreeHMM, corpus: Sequence[Words], declared: Declared) -> ProofTask | None:
    (obs,), n = corpus, len(free.model.states)
    if (p := free.likelihood(obs)) == 0:
        return None
    want = held(np.zeros((len(obs) - 1, n, n)))
    for path, weight in free.paths(obs).items():
        for t in range(len(obs) - 1):
            want[t, path[t], path[t + 1]] += weight
    judge = _equal_to("pair posteriors", want / held(p))
    return ProofTask(free.variables, free.arguments(obs=np.array(obs)), judge)


def _equal_to(label: str, want: Objects) -> Callable[[Any], list[Demand]]:
    return lambda got: demands(label, got, SymbolicArray(want))


def viterbi(free: FreeHMM, corpus: Sequence[Words], declared: Declared) -> ProofTask | None:
    (obs,) = corpus
    if free.likelihood(obs) == 0:
        return None
    arguments = free.arguments(obs=np.array(obs))
    return best_path_task(free.variables, arguments, free.paths(obs), declared)


def best_path_task(
    variables: Variables,
    arguments: dict[str, Any],
    weights: dict[tuple[int, ...], Symbolic],
    declared: Declared,
) -> ProofTask:
    """No path weighs more than the one returned, which may come with its log-probability."""
    length = len(next(iter(weights)))

    def judge(got: Any) -> list[Demand]:
        scored = isinstance(got, tuple | list) and len(got) == 2 and hasattr(got[0], "__len__")
        states = table("the path", got[0] if scored else got, (length,))
        path = tuple(state.concrete("a state") for state in states)
        if path not in weights:
            raise WrongAnswer("the path has no such states")
        label, own = "the probability of its path", weights[path]
        asked = [d for w in weights.values() for d in demands(label, own, w, ZERO | POSITIVE)]
        if scored:
            asked += log_likelihood_task(variables, arguments, logarithm(own), declared).judge(
                got[1]
            )
        return asked

    return ProofTask(variables, arguments, judge)


def em_step(free: FreeHMM, corpus: Sequence[Words], declared: Declared) -> ProofTask | None:
    if (step := free.step(corpus, declared)) is None:
        return None
    arguments = free.arguments(sequences=list(map(np.array, corpus)))
    return ProofTask(
        free.variables, arguments, lambda got: step.judge(free.flat(got)), large=step.large
    )


class HMMShape(NamedTuple):
    states: int
    words: int
    length: int
    sequences: int = 1
    zeros: bool = False
    every: bool = True  # every sentence, or just one in which as few words as possible repeat


# The first two are needed. The rest follow for as long as the work lasts.
SHAPES = [
    HMMShape(1, 2, 2),
    HMMShape(2, 2, 2),
    HMMShape(2, 3, 3, every=False),
    HMMShape(2, 2, 2, sequences=2),
    HMMShape(1, 2, 2, zeros=True),
    HMMShape(2, 1, 2, zeros=True),
    HMMShape(2, 2, 3),
    HMMShape(3, 2, 2),
    HMMShape(2, 2, 1, sequences=3),
    HMMShape(3, 4, 4, every=False),
    HMMShape(2, 2, 2, zeros=True, every=False),
]
THOROUGH = [
    HMMShape(3, 2, 3),
    HMMShape(2, 3, 3),
    HMMShape(2, 2, 5),
    HMMShape(2, 2, 3, sequences=2),
    HMMShape(4, 2, 3),
    HMMShape(3, 3, 4),
]

Claim = Callable[[FreeHMM, Sequence[Words], Declared], ProofTask | None]


def stages(claim: Claim, declared: Declared, *, several: bool = False) -> Iterator[ProofStage]:
    for k, shape in enumerate(SHAPES + THOROUGH if declared.thorough else SHAPES):
        if (declared.zeros or not shape.zeros) and (several or shape.sequences == 1):
            yield _stage(claim, shape, declared, several)._replace(needed=k < 2)


def _stage(claim: Claim, shape: HMMShape, declared: Declared, several: bool) -> ProofStage:
    n, m = declared.size("states", shape.states), declared.size("words", shape.words)
    count = declared.size("sequences", shape.sequences) if several else 1
    lengths, sizes = declared.lengths(shape.length), _structure(n, m, declared.end).q.events.sizes
    one = [k % m for k in range(lengths[-1])]
    inputs = sum(m**length for length in lengths) ** count if shape.every else 1
    inputs *= math.prod(2**size - 1 for size in sizes.tolist()) if shape.zeros else 1

    def tasks() -> Iterator[ProofTask | None]:
        for live in patterns(sizes.tolist()) if shape.zeros else [None]:
            free = FreeHMM(n, m, declared.end, live)
            sentences = sentences_of(range(m), lengths) if shape.every else [tuple(one)]
            yield from (claim(free, c, declared) for c in declared.corpora(sentences, count))

    name = f"{counted(n, 'state')} and {counted(m, 'word type')}"
    name += ", with each pattern of zeros" if shape.zeros else ""
    data = declared.each_corpus(count, lengths) if shape.every else f"the words {one}"
    return ProofStage(name, data, tasks, (count, shape.every), inputs=inputs)


STAGES = {
    "hmm_log_likelihood": partial(stages, log_likelihood),
    "hmm_batch_log_likelihood": partial(stages, batch_log_likelihood, several=True),
    "hmm_posteriors": partial(stages, posteriors),
    "hmm_pair_posteriors": partial(stages, pair_posteriors),
    "hmm_viterbi": partial(stages, viterbi),
    "hmm_em_step": partial(stages, em_step, several=True),
}
