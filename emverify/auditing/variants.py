"""Find a known variant of EM that gives a wrong snapshot. Most of them are the checker's."""

import bisect
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from emverify import numeric
from emverify.auditing.steps import Comparison
from emverify.checker.conventions import PARTS, Conventions
from emverify.checker.hmm.snapshots import diagnose_step
from emverify.checker.step import CONSTANTS, M_STEPS, SELECTIONS, Step
from emverify.formal.models import HMM, Corpus, Model
from emverify.formal.models.corpus import words_of
from emverify.formal.models.table import Array

MAX_SKIPPED = 10
QUICK = 1000  # words
PATIENCE = 80_000  # words · (1 + states²/100), up to which the checker reruns its E-steps on balls
Variants = Iterator[tuple[str, Array]]


def reproduce(seen: Comparison, corpus: Corpus) -> str | None:
    """A variant that gives the snapshot. The checker knows more of them, but takes longer."""
    if seen.rounding.terms <= QUICK:
        return _by_checker(seen, corpus) or _unchanged(seen) or _in_floats(seen, corpus)
    return _unchanged(seen) or _in_floats(seen, corpus) or _by_checker(seen, corpus)


def _in_floats(seen: Comparison, corpus: Corpus) -> str | None:
    """The first variant that gives every table that has a wrong entry."""
    parts = list(dict.fromkeys(seen.step.parts[seen.wrong].tolist()))
    among = np.isin(seen.step.parts, parts)
    m_steps = ((message, m_step(seen.step)) for message, m_step in M_STEPS.items())
    for message, values in chain(m_steps, _with_constants(seen), _rerun(seen, corpus)):
        if not (differs := seen.differs(values))[among].any():
            return message + f" (in {' and '.join(parts)})" * bool(differs.any())
    return None


def _by_checker(seen: Comparison, corpus: Corpus) -> str | None:
    """The checker knows HMMs on plain sentences, with a prior and `fixed` for whole tables."""
    model, step = seen.snapshots.model, seen.step
    if not isinstance(model, HMM) or len(model.split(step.old)[4]) or set(corpus.weights) != {1}:
        return None
    if len(corpus.encoded.ids) * (1 + len(model.states) ** 2 / 100) + len(step.old) / 10 > PATIENCE:
        return None
    priors = {part: np.unique(step.prior[step.parts == part]) for part in PARTS}
    fixed = {part: np.unique(step.fixed[step.parts == part]) for part in PARTS}
    if any(len(values) > 1 for values in (*priors.values(), *fixed.values())):
        return None
    conventions = Conventions(
        dtype=seen.snapshots.dtype.name,
        prior={part: float(values[0]) for part, values in priors.items()},
        fixed=[part for part, values in fixed.items() if values[0]],
    )
    before, after = (
        [part for part in model.split(values)[:4] if part is not None]
        for values in (step.old, seen.got)
    )
    sentences = np.split(corpus.numbered(model.word_index), corpus.encoded.offsets[1:-1])
    with suppress(ValueError):  # a variant that does not suit this input must not cost the verdict
        return diagnose_step(before, after, [x for x in sentences if len(x)], conventions)
    return None


def _unchanged(seen: Comparison) -> str | None:
    rows = np.unique(seen.step.rows[seen.wrong])
    if seen.differs(seen.step.old)[np.isin(seen.step.rows, rows)].any():
        return None
    more = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
    return f"these rows are left unchanged: {seen.snapshots.row_name(rows[0])}{more}"


def _with_constants(seen: Comparison) -> Variants:
    """Each constant is solved for at the entry that is furthest off, and tried in few digits."""
    step, at = seen.step, int(np.argmax(seen.errors))
    # A smoothed bigram's entry for the unseen outcomes gets a pseudo-count for each of them.
    ones = np.broadcast_to(seen.snapshots.model.pseudo_counts(1), step.old.shape).astype(float)
    pseudo_count: Any = (CONSTANTS[0][0], lambda k, s: s.after(s.counts + k * ones))
    for message, m_step in (pseudo_count, *CONSTANTS[1:]):
        if k := _solve(partial(_is_above, m_step, step, at, seen.got[at])):
            for constant in dict.fromkeys(float(f"{k:.{digits}e}") for digits in range(6)):
                yield message.format(f"{constant:g}"), m_step(constant, step)


def _is_above(m_step: Any, step: Step, at: int, got: float, k: float) -> bool:
    return bool(m_step(k, step)[at] > got)


def _solve(test: Callable[[float], bool]) -> float | None:
    """Where `test` changes its answer, from 1e-40 to 1e4."""
    grid, at_first = range(-40 * 10**8, 4 * 10**8), test(1e-40)
    if test(1e4) == at_first:
        return None
    found = bisect.bisect_left(grid, True, key=lambda n: test(10 ** (n / 1e8)) != at_first)
    return float(10 ** ((grid.start + found) / 1e8))


def _rerun(seen: Comparison, corpus: Corpus) -> Variants:
    """Right steps, but more than one, or on other sentences."""
    model, step = seen.snapshots.model, seen.step
    fixed = [b for b in model.q.events.rows if step.fixed[model.q.events.span(b)].all()]
    prior = dict(zip(model.q, step.prior.tolist(), strict=True)) if step.prior.any() else None
    em_step = partial(numeric.em_step, fixed=fixed, prior=prior)
    with suppress(ValueError):
        later = model.with_values(seen.exact)
        for steps in range(2, MAX_SKIPPED + 1):
            later = em_step(later, corpus)
            yield f"this snapshot is {steps} EM steps after the one before, not one", later.q.floats
    for message, sentences in _other_corpora(model, corpus):
        with suppress(ValueError):
            yield message, em_step(model.with_values(step.old), sentences).q.floats


def _other_corpora(model: Model, corpus: Corpus) -> Iterator[tuple[str, Any]]:
    if set(corpus.weights) != {1}:
        yield "the sentences' weights are ignored", corpus.sentences
    elif isinstance(model, HMM):
        sentences = tuple(map(words_of, corpus))
        yield "the sentences are joined into one", [tuple(chain.from_iterable(sentences))]
        yield from ((message, select(sentences)) for message, select in SELECTIONS.items())
