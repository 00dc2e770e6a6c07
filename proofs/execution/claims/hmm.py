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
    if (judge := free.step(corpus, declared)) is None:
        return None
    arguments = free.arguments(sequences=list(map(np.array, corpus)))
    return ProofTask(free.variables, arguments, lambda got: judge(free.flat(got)))


class HMMShape(NamedTuple):
    states: int
    words: int
    length: int
    sequences: int = 1
    zeros: bool = False


# The first two are needed. The rest follow for as long as the work lasts.
_ONE = [HMMShape(1, 2, 2), HMMShape(2, 2, 2)]
_ZEROS = [HMMShape(1, 2, 2, zeros=True), HMMShape(2, 1, 2, zeros=True)]
_ALL_ZEROS = HMMShape(2, 2, 2, zeros=True)
SENTENCES = [*_ONE, *_ZEROS, HMMShape(2, 2, 3), HMMShape(3, 2, 2), HMMShape(2, 3, 2), _ALL_ZEROS]
MORE_SENTENCES = [
    HMMShape(3, 2, 3),
    HMMShape(2, 3, 3),
    HMMShape(2, 2, 5),
    HMMShape(3, 3, 4),
    HMMShape(4, 2, 3),
]
CORPORA = [*_ONE, HMMShape(2, 2, 2, 2), *SENTENCES[2:-1], HMMShape(2, 2, 1, 3), _ALL_ZEROS]
MORE_CORPORA = [HMMShape(3, 2, 3), HMMShape(2, 2, 4), HMMShape(2, 2, 3, 2), HMMShape(3, 3, 3)]

Claim = Callable[[FreeHMM, Sequence[Words], Declared], ProofTask | None]


def stages(claim: Claim, declared: Declared, *, corpora: bool = False) -> Iterator[ProofStage]:
    shapes, more = (CORPORA, MORE_CORPORA) if corpora else (SENTENCES, MORE_SENTENCES)
    for k, shape in enumerate([*shapes, *more] if declared.thorough else shapes):
        if declared.zeros or not shape.zeros:
            yield _stage(claim, shape, declared, corpora)._replace(needed=k < len(_ONE))


def _stage(claim: Claim, shape: HMMShape, declared: Declared, several: bool) -> ProofStage:
    n, m = declared.size("states", shape.states), declared.size("words", shape.words)
    count = declared.size("sequences", shape.sequences) if several else 1
    lengths = declared.lengths(shape.length)
    corpora = declared.corpora(sentences_of(range(m), lengths), count)
    data = declared.each_corpus(count, lengths)
    if shape == _ALL_ZEROS:
        corpora = [[[k % m for k in range(lengths[-1])]] * count]
        data = f"the words {' '.join(map(str, corpora[0][0]))}"

    def tasks() -> Iterator[ProofTask | None]:
        sizes = _structure(n, m, declared.end).q.events.sizes.tolist()
        for live in patterns(sizes) if shape.zeros else [None]:
            free = FreeHMM(n, m, declared.end, live)
            yield from (claim(free, corpus, declared) for corpus in corpora)

    sizes = f"{counted(n, 'state')} and {counted(m, 'word type')}"
    return ProofStage(
        f"{sizes}, with each pattern of zeros" if shape.zeros else sizes, data, tasks, count
    )


STAGES = {
    "hmm_log_likelihood": partial(stages, log_likelihood),
    "hmm_posteriors": partial(stages, posteriors),
    "hmm_pair_posteriors": partial(stages, pair_posteriors),
    "hmm_viterbi": partial(stages, viterbi),
    "hmm_em_step": partial(stages, em_step, corpora=True),
}
