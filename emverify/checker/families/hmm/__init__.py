"""Hidden Markov models with discrete words."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from emverify.checker import notation
from emverify.checker.case import Case
from emverify.checker.domain import Domain, Facts
from emverify.checker.families.hmm import cases, kinds, patterns, variants
from emverify.checker.families.hmm.tables import Tables, padded
from emverify.checker.families.hmm.textbook import BaumWelch, ForwardBackward
from emverify.checker.families.hmm.watchlist import WATCHLIST
from emverify.checker.families.models import model_family
from emverify.checker.family import Verb
from emverify.checker.languages.python import PathFormula
from emverify.checker.layouts import Arrays
from emverify.checker.paths import BestPath
from emverify.checker.search.smaller import each_changed, shorter, thinned, trimmed
from emverify.checker.verbs import contracts
from emverify.formal.models import HMM


def layout(case: Case) -> Arrays:
    """start, trans and emit, and `end` if the model has one."""
    assert isinstance(case.model, HMM)
    places = case.model.split(np.arange(len(case.values)))
    named = zip(("start", "trans", "emit", "end"), places, strict=False)
    return Arrays({name: at for name, at in named if at is not None})


def _argument(case: Case, name: str) -> Any:
    match name:
        case "obs":
            return np.array(case.sentences[0])
        case "sequences":
            return [np.array(sentence) for sentence in case.sentences]
        case "padded":
            return np.array(padded(case))
        case "lengths":
            return np.array([len(sentence) for sentence in case.sentences])
    return case.values[layout(case).tables[name]]


def _viterbi(em: BaumWelch) -> BestPath | None:
    if em.first.exact.log_likelihood == -math.inf:
        return None
    best, path = em.first.exact.best
    regime = em.regime(-best)
    if regime != "ordinary" and em.first.spread <= em.declared.precision.depth:
        regime = "large"  # there is no backward pass whose range could matter
    if regime is None:
        return None
    return BestPath(
        path=np.array(path),
        states=len(em.model.states),
        score=em.first.score,
        formula=PathFormula(em.model.has_end),
        tolerance=float(em.declared.precision.summing(best, len(path))),
        unit=math.log(em.declared.log_base),
        regime=regime,
    )


def _sizes(case: Case) -> Facts:
    states, words = Tables.of(case).emit.shape
    return {"states": [states], "words": [words], "length": list(map(len, case.sentences))}


def _work(case: Case) -> float:
    tables = Tables.of(case)
    states, words = tables.states, tables.words
    length, pairs = sum(map(len, case.sentences)), states**2
    return (
        length * (1 + pairs / 100) + len(case.sentences) * (5 + pairs / 30) + states * words / 100
    )


def _fit(case: Case, domain: Domain) -> Case:
    text = tuple(x[: domain.nearest("length", len(x))] for x in case.sentences)
    return case if text == case.sentences else case.with_text(text)


def _simpler(case: Case) -> Iterator[Case]:
    yield from map(case.with_text, each_changed(case.sentences, trimmed))
    tables = Tables.of(case)
    states, words = (tuple(range(size)) for size in tables.emit.shape)
    used = tuple(sorted(set().union(*case.sentences)))
    options = [(states, used)] if used != words else []
    options += [(fewer, words) for fewer in shorter(states)]
    options += [(states, fewer) for fewer in shorter(words)]
    for kept_states, kept_words in options:
        smaller = tables.restricted(kept_states, kept_words)
        if all(table.any(axis=-1).all() for table in smaller):
            number = {word: at for at, word in enumerate(kept_words)}
            last = len(kept_words) - 1  # stands in for a word that goes
            text = (tuple(number.get(word, last) for word in x) for x in case.sentences)
            yield smaller.case(text).with_steps(case.steps)
    clipped = tuple(x[:1] for x in case.sentences)
    in_order = tuple(sorted(tuple(sorted(x)) for x in case.sentences))
    yield from (case.with_text(text) for text in (clipped, in_order) if text != case.sentences)
    yield from map(case.with_text, each_changed(case.sentences, thinned))


def _working(em: BaumWelch) -> str:
    """α and β for the first words and states of the first sentences."""
    lines: list[list[Any]] = []
    for x in list(dict.fromkeys(em.sentences))[:3]:
        one = ForwardBackward(em, x)
        tables = {"forward": one.forward[:12, :5], "backward": one.backward[:12, :5]}
        lines.append(["word", *(f"{n}[{q}]" for n, t in tables.items() for q in range(t.shape[1]))])
        for word, weights in zip(x, np.hstack(list(tables.values())).tolist(), strict=False):
            lines.append([word, *map(notation.power, weights)])
        lines += [[f"… and {len(x) - 12} more words"]] if len(x) > 12 else []
        lines.append([f"probability of the sentence: {notation.power(one.exact.log_likelihood)}"])
    return notation.table(lines)


FAMILY = model_family(
    draw=cases.short,
    argument=_argument,
    verbs={
        "log_likelihood": replace(contracts.LOG_LIKELIHOOD, one_sentence=True),
        "batch_log_likelihood": contracts.BATCH_LOG_LIKELIHOOD,
        "posteriors": contracts.posteriors("posteriors", "shares"),
        "pair_posteriors": contracts.posteriors("pair_posteriors", "pair_shares"),
        "viterbi": Verb(expect=_viterbi, stage="decoding", one_sentence=True),
        "em_step": contracts.em_step(layout),
        "train": contracts.train(layout),
    },
    sizes=_sizes,
    work=_work,
    kinds=kinds.kinds,
    simpler=_simpler,
    fit=_fit,
    textbook=BaumWelch,
    variants=variants.VARIANTS,
    patterns=patterns.PATTERNS,
    working=_working,
    watchlist=WATCHLIST,
    parts=("start", "trans", "emit"),
    reach="states whose weights lie less than {} apart",
)
