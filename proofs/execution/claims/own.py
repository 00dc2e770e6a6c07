"""A model of the user's own. Its zeros and its fixed rows stay, since the code may rely on them."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from emverify.formal.models import Model
from emverify.proofs.execution.claims.declared import Declared
from emverify.proofs.execution.claims.tables import (
    FreeTables,
    Pattern,
    entries_of,
    log_likelihood_task,
    logarithm,
)
from emverify.proofs.execution.standins.scalars import SymbolicFloat
from emverify.proofs.execution.tasks import Demand, ProofStage, ProofTask, WrongAnswer

Claim = Callable[[FreeTables, Sequence[int], Declared], ProofTask | None]


def _arguments(free: FreeTables, corpus: Sequence[int], declared: Declared) -> dict[str, Any]:
    assert declared.own is not None
    rows, observations = free.model.q.events.rows, declared.own.observations
    q = {b: {a: SymbolicFloat(free.q[a, b].exact) for a in row} for b, row in rows.items()}
    return {"q": q, "corpus": [copy.deepcopy(observations[k]) for k in corpus]}


def log_likelihood(free: FreeTables, corpus: Sequence[int], declared: Declared) -> ProofTask:
    want = sum((logarithm(free.likelihood(k)) for k in corpus), free.system.zero)
    task = log_likelihood_task(free.variables, _arguments(free, corpus, declared), want, declared)
    return replace(task, observations=corpus)


def em_step(free: FreeTables, corpus: Sequence[int], declared: Declared) -> ProofTask | None:
    if (step := free.step(corpus, declared)) is None:
        return None

    def judge(got: Any) -> list[Demand]:
        if not isinstance(got, Mapping) or not all(isinstance(r, Mapping) for r in got.values()):
            raise WrongAnswer("it does not return {b: {a: probability}}")
        rows = free.model.q.events.rows
        kept = {(a, b): free.q[a, b] for b in free.kept if b not in got for a in rows[b]}
        flat = {(a, b): p for b, row in got.items() for a, p in row.items()}
        values, others = entries_of(kept | flat, list(free.q))
        return step.judge(values) + others

    arguments = _arguments(free, corpus, declared)
    return ProofTask(free.variables, arguments, judge, large=step.large, observations=corpus)


def stages(claim: Claim, declared: Declared) -> Iterator[ProofStage]:
    """A sentence is the number of an observation, and a stage takes the first few."""
    own = declared.own
    assert own is not None
    model = Model(own.q, own.grammars.__getitem__, parts=own.parts)
    fixed, rows = model.conditions(declared.fixed), model.q.events.rows
    nonzero = [[p != 0 for p in model.q.row(b).values()] for b in rows]
    varied = [k for k, b in enumerate(rows) if b not in fixed]

    def tasks(first: int, count: int, zeros: bool) -> Iterator[ProofTask | None]:
        for live in _one_more_zero(nonzero, varied) if zeros else [nonzero]:
            free = FreeTables(model, model.event_name, live, fixed)
            yield from (claim(free, c, declared) for c in product(range(first), repeat=count))

    def stage(first: int, count: int, *, zeros: bool = False) -> ProofStage:
        first, count = min(first, len(own.observations)), declared.size("sequences", count)
        which = "CORPUS" if first == len(own.observations) else f"CORPUS[:{first}]"
        data = f"{'each observation' if count == 1 else f'every {count} observations'} of {which}"
        name = "MODEL with any one more zero" if zeros else "MODEL, with its zeros and fixed rows"
        return ProofStage(name, data, partial(tasks, first, count, zeros), count)

    yield from (stage(1, 1)._replace(needed=True), stage(4, 1), stage(2, 2))
    if declared.zeros:
        yield stage(1, 1, zeros=True)
    yield from (stage(16, 1), stage(4, 2))
    if declared.thorough:
        yield from (stage(256, 1), stage(3, 3))


def _one_more_zero(live: Pattern, rows: Sequence[int]) -> Iterator[Pattern]:
    for r in (r for r in rows if sum(live[r]) > 1):
        for zero in (k for k, on in enumerate(live[r]) if on):
            yield [*live[:r], [on and k != zero for k, on in enumerate(live[r])], *live[r + 1 :]]


STAGES = {claim.__name__: partial(stages, claim) for claim in (log_likelihood, em_step)}
