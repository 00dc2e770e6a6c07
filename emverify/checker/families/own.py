"""A user's own model. A sentence is the number of one of the user's observations."""

import copy
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from emverify.checker import notation, oracle
from emverify.checker.case import Case
from emverify.checker.conventions import Conventions
from emverify.checker.families.models import model_family
from emverify.checker.family import Family, Pattern, Trial
from emverify.checker.layouts import Keyed
from emverify.checker.search import edges
from emverify.checker.search.dice import Dice, Kind, Kinds
from emverify.checker.subjects.contents import OwnModel
from emverify.checker.verbs import contracts
from emverify.checker.verbs.em import EM
from emverify.formal.models import Corpus, Model
from emverify.formal.models.labels import shorten

PLAIN = 1e-4  # parameters above this are such as any user has


class OwnEM(EM):
    """The only textbook algorithm for any model is the unscaled one."""

    def may_iterate(self) -> bool:
        return any(self.model.H(k).is_cyclic for k in set(self.sentences))

    def regime_of_underflow(self) -> str | None:
        if self.values[self.values > 0].min() > PLAIN:
            return "large"
        smallest = np.finfo(self.declared.dtype).smallest_subnormal
        return "extreme" if -self.case.exact.depth < np.log(float(smallest)) else None


def own_family(own: OwnModel, conventions: Conventions) -> Family[Case]:
    """The model's zeros and its fixed rows are never varied, since the code may rely on them."""
    model = Model(own.q, own.grammars.__getitem__, parts=own.parts)
    model = model.with_values(model.q.floats)
    given = Case(model, Corpus(range(len(own.observations))))
    fixed = model.conditions(conventions.fixed)
    model.pseudo_counts(conventions.prior)  # refuse an unknown part before anything is run
    held = (given.values == 0) | model.q.events.among(fixed)[given.rows]
    given = Case(model, given.corpus, held=held)
    layout = Keyed([(b, a) for a, b in model.q], given.parts, {b: model.q.row(b) for b in fixed})
    sizes = [len(grammar) for grammar in own.grammars]
    return model_family(
        draw=partial(_draw, given),
        argument=partial(_argument, own),
        verbs={
            "log_likelihood": contracts.LOG_LIKELIHOOD,
            "em_step": contracts.em_step(lambda _: layout),
        },
        sizes=lambda case: {"length": [1] * len(case.sentences)},
        work=lambda case: len(model.q) / 20 + sum(3 + sizes[k] / 5 for k in case.sentences),
        kinds=lambda _: _kinds(given),
        textbook=OwnEM,
        patterns=[
            Pattern(
                "some rows are returned unchanged: if on purpose, declare them fixed", _stay, np.inf
            )
        ],
        working=partial(_working, own),
        reach="observations of probability above 1/{}",
    )


def _kinds(given: Case) -> Kinds:
    return {
        "ordinary": [
            Kind("the given model and corpus", lambda _: given),
            Kind("positive probabilities", partial(_covering, given), 24),
        ],
        "boundary": [Kind("parts of the corpus", lambda dice: _draw(given, dice, 2), 12)],
        "large": [Kind("many sentences", lambda dice: _draw(given, dice, 3 * len(given.corpus)))],
        "extreme": [Kind("observations beyond reach", partial(_improbable, given), 4)],
    }


def _draw(given: Case, dice: Dice, count: int) -> Case:
    text = dice.rng.integers(len(given.corpus), size=count).tolist()
    return given.with_weights(dice.weights(len(given.values))).with_text(text)


def _covering(given: Case, dice: Dice) -> Case:
    """Different observations, at least enough to give counts to every row that can get any."""
    case, text, reached = _draw(given, dice, 1), list[int](), set[int]()
    for k in dice.shuffled(given.sentences):
        rows = set(case.rows[oracle.exact(given.model, k).sentence.used].tolist())
        if not rows <= reached or dice.chance(2 / len(given.corpus)):
            text.append(k)
            reached |= rows
    return case.with_text(text or given.sentences)


def _improbable(given: Case, dice: Dice) -> Case:
    """Every event of one observation is tiny, where its row has another."""
    case = edges.twin(_draw(given, dice, 1), dice)
    used = np.isin(
        range(len(case.values)), oracle.exact(case.model, case.sentences[0]).sentence.used
    )
    return case.with_weights(np.where(used, dice.tiny(0.9), 1) * case.values)


def _argument(own: OwnModel, case: Case, name: str) -> Any:
    if name == "corpus":
        return [copy.deepcopy(own.observations[k]) for k in case.sentences]
    table = case.model.q
    return {
        b: dict(zip(row, case.values[table.events.span(b)].tolist(), strict=True))
        for b, row in table.events.rows.items()
    }


def _stay(trial: Trial[Case]) -> bool:
    wrong = trial.verdict.entries
    return (
        trial.got is not None and len(wrong) > 0 and (trial.got == trial.case.values)[wrong].all()
    )


def _working(own: OwnModel, em: EM) -> str:
    def lines(k: int) -> Iterator[list[object]]:
        exact, events = oracle.exact(em.model, k), list(em.model.q)
        yield [f"{shorten(repr(own.observations[k]))}: p = {notation.power(exact.log_likelihood)}"]
        for at, count in list(zip(exact.sentence.used, exact.counts, strict=True))[:12]:
            yield [f"  count of {em.model.event_name(events[at])}", notation.number(count, ulps=4)]

    return notation.table(line for k in list(dict.fromkeys(em.sentences))[:3] for line in lines(k))
