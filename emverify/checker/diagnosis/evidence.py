"""What known variants predict for the trials of one function, and whether the answers agree."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from emverify.checker.conventions import Conventions
from emverify.checker.diagnosis import fitting
from emverify.checker.family import SMALL, Trial
from emverify.checker.judge import OPEN_ROW, Numbers, Verdict
from emverify.checker.precision import Floats, Indices
from emverify.checker.textbook import Textbook, Variant, Variants

Explanation = Mapping[str, Variants]  # for each table of the answer, the faults that made it
# A variant breaks down on an input, or two variants each need the stage that the other changes.
NO_ANSWER = ArithmeticError, LookupError, TypeError, ValueError, RecursionError
BUDGET = 600_000  # the work that may go into looking for variants


class Evidence:
    """Each prediction and each verdict is computed once."""

    def __init__(
        self,
        textbook: type[Textbook[Any]],
        stage: str,
        catalogue: Iterable[Variant],
        conventions: Conventions,
    ) -> None:
        self.textbook, self.stage, self.conventions = textbook, stage, conventions
        self.unfollowed = list(_unfollowed(conventions))
        self.catalogue = [*self.unfollowed, *catalogue]
        self.budget = float(BUDGET)
        self._predicted: dict[tuple[Trial[Any], Variants], Any] = {}
        self._judged: dict[tuple[Trial[Any], Variants], Verdict | None] = {}

    def is_quick(self, trial: Trial[Any], variants: Variants) -> bool:
        quick = self.textbook.quick
        return trial.work <= SMALL or all(name in quick for v in variants for name in v.changes)

    def predicted(self, trial: Trial[Any], variants: Variants) -> Any:
        """The answer of code with these faults, or None if it has none."""
        if (trial, variants) not in self._predicted:
            self._predicted[trial, variants] = self._predict(trial, variants)
        return self._predicted[trial, variants]

    def _predict(self, trial: Trial[Any], variants: Variants) -> Any:
        """A row that is open, and was answered with a distribution, says nothing of any variant."""
        if self.is_quick(trial, variants):
            self.budget -= min(trial.work, SMALL)
        else:
            self.budget -= max(trial.work / 6, SMALL)  # a large case is cheaper by the word
        try:
            found = getattr(self.textbook(trial.case, self.conventions, variants), self.stage)
        except NO_ANSWER:
            return None
        values = trial.expected.values
        if not isinstance(trial.expected, Numbers):
            return found
        if np.size(found) != len(values):
            return None
        silent = np.isnan(values)
        silent[trial.verdict.flaws.get(OPEN_ROW, [])] = False
        return np.where(silent, np.nan, np.ravel(found))

    def residual(
        self, trial: Trial[Any], explanation: Explanation, among: Collection[str] | None = None
    ) -> Verdict | None:
        """The verdict if the explanation were the contract, on all tables or `among` some.

        None if the explanation has no answer here.
        """
        tables = trial.expected.layout.tables
        known = {name: v for name, v in explanation.items() if v and name in tables}
        predictions = {name: self.predicted(trial, variants) for name, variants in known.items()}
        if trial.got is None:  # a fault may make the data impossible, and so lead to an exception
            is_fair = trial.outcome.refusal and any(map(_is_void, predictions.values()))
            return None if is_fair else trial.verdict
        if among is not None and isinstance(trial.expected, Numbers):
            predictions |= {name: trial.got for name in tables if name not in among}
        if not predictions:
            return trial.verdict
        if any(prediction is None for prediction in predictions.values()):
            return None
        return trial.expected.varied(predictions).judge(trial.got)

    def verdict(self, trial: Trial[Any], variants: Variants) -> Verdict | None:
        """The residual of the same faults in every table."""
        if (trial, variants) not in self._judged:
            everywhere = dict.fromkeys(trial.expected.layout.tables, variants)
            self._judged[trial, variants] = self.residual(trial, everywhere)
        return self._judged[trial, variants]

    def fits(self, trial: Trial[Any], variants: Variants, table: str) -> bool | None:
        """Whether these faults give the trial's table. None if they say nothing of it."""
        places = trial.expected.layout.tables.get(table)
        if places is None or (verdict := self.verdict(trial, variants)) is None:
            return None
        if _among(verdict, places).size:
            return False
        if not variants or not isinstance(trial.expected, Numbers):
            return True
        wrong = _among(trial.verdict, places)
        if wrong.size and np.isnan(self.predicted(trial, variants)[wrong]).all():
            return None
        return True

    def changes(self, trial: Trial[Any], variants: Variants, table: str) -> bool:
        """Whether these faults would change the table at all."""
        places, found = trial.expected.layout.tables.get(table), self.predicted(trial, variants)
        if places is None or found is None or not isinstance(trial.expected, Numbers):
            return places is not None and found is not None and table == "path"
        right = trial.expected.values[places]
        return bool((abs(found[places] - right) > 1e-12 * abs(right)).any())

    def wording(self, explanation: Explanation, message: str, trials: Sequence[Trial[Any]]) -> str:
        """A variant's message, with its tables if it would also have changed others."""
        tables = tables_of(explanation, message)
        own = tuple(variant for variant in explanation[tables[0]] if variant.message == message)
        others = [name for name in trials[0].expected.layout.tables if name not in tables]
        spared = any(self.changes(trial, own, name) for trial in trials[:6] for name in others)
        return f"{message} (in {' and '.join(tables)})" if spared else message

    def extensions(
        self, trial: Trial[Any], base: Variants, variant: Variant, table: str
    ) -> Iterator[Variant]:
        """The variant itself or, if it has a constant, with each that may give the table."""
        if not variant.has_constant:
            yield variant
        elif variant.constants:
            yield from map(variant.at, variant.constants(trial.case))
        elif isinstance(trial.expected, Numbers) and self.is_quick(trial, (*base, variant)):
            yield from map(variant.at, self._fitted(trial, base, variant, table))

    def _fitted(
        self, trial: Trial[Any], base: Variants, variant: Variant, table: str
    ) -> Iterator[float]:
        places = trial.expected.layout.tables[table].ravel()
        verdict, right = self.verdict(trial, base), self.predicted(trial, base)
        if trial.got is None or verdict is None or right is None:
            return

        def predict(constant: float) -> Floats | None:
            found = self._predict(trial, (*base, variant.at(constant)))
            return None if found is None else found[places]

        got = trial.got[places]
        errors = np.nan_to_num(abs(got / right[places] - 1), nan=1)
        errors[~np.isin(places, verdict.entries)] = -1
        yield from fitting.constants(predict, got, int(errors.argmax()))


def messages(explanation: Explanation) -> list[str]:
    return list(dict.fromkeys(v.message for variants in explanation.values() for v in variants))


def tables_of(explanation: Explanation, message: str) -> list[str]:
    return [name for name, found in explanation.items() if any(v.message == message for v in found)]


def _is_void(prediction: object) -> bool:
    return isinstance(prediction, np.ndarray) and not np.isfinite(prediction).any()


def _among(verdict: Verdict, places: Indices) -> Indices:
    """The wrong entries that lie in these places."""
    if not verdict.entries.size:
        return verdict.entries
    inside = np.zeros(max(places.max(initial=0), verdict.entries.max()) + 1, bool)
    inside[places] = True
    return verdict.entries[inside[verdict.entries]]


def _unfollowed(conventions: Conventions) -> Iterator[Variant]:
    """Code that is right by the defaults, against a declaration."""

    def default(name: str, _: object, declared: Conventions) -> Conventions:
        return replace(declared, **{name: getattr(Conventions(), name)})

    for name in sorted(conventions.declared().keys() - {"dtype", "grammars", "rounded_counts"}):
        message = f"the declared convention {name} is not followed"
        yield Variant(message, {"conventions": partial(default, name)})
