"""The variants that together give one wrong table.

A variant is established only if it reproduces several failures within rounding, and spoils no
trial that was accounted for without it. The next is then looked for in what remains.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from emverify.checker.diagnosis.evidence import Evidence
from emverify.checker.family import SMALL, Trial
from emverify.checker.judge import Numbers
from emverify.checker.textbook import Variant, Variants

Trials = Sequence[Trial[Any]]
WITNESSES = 5  # the failures on which each variant is tried
COMBINATIONS = 120_000  # the work for each table that may go into faults that never show apart
NEAREST = 6  # the pairs, of those that come closest, to which a third variant is added
OR_ELSE = "; or else "


@dataclass
class Account:
    """The search for the faults in the table `name`."""

    evidence: Evidence
    trials: Trials
    name: str
    rivals: dict[str, list[Variant]] = field(default_factory=dict)  # those that a message beat
    _grown: dict[Variants, Variants] = field(default_factory=dict)
    _changing: list[Variant] | None = None

    def _fits(self, trial: Trial[Any], variants: Variants) -> bool | None:
        return self.evidence.fits(trial, variants, self.name)

    def pending(self, variants: Variants) -> list[Trial[Any]]:
        """The failures that these faults do not give."""
        failures = (trial for trial in self.trials if self._fits(trial, ()) is False)
        return [trial for trial in failures if self._fits(trial, variants) is False]

    def allows(self, variants: Variants, base: Variants = ()) -> bool:
        """Whether every small trial that `base` gives is still given. Code may guard against
        impossible data, so a pass there says nothing."""
        return not any(
            self._fits(trial, base) and self._fits(trial, variants) is False
            for trial in self.trials
            if trial.work <= SMALL and (trial.symptom or not trial.expected.impossible)
        )

    def is_given_by(self, variants: Variants) -> bool:
        return all(self._fits(trial, variants) for trial in self.pending(()))

    def _explained(self, variants: Variants, among: Iterable[Trial[Any]]) -> int:
        return sum(bool(self._fits(trial, variants)) for trial in among)

    def best(self, options: Iterable[Variants]) -> Variants:
        failures = self.pending(())
        return max(options, key=lambda v: (self._explained(v, failures), -len(v)), default=())

    def grown(self, base: Variants) -> Variants:
        """`base`, and then one variant after another for as long as one is borne out."""
        if base not in self._grown:
            self._grown[base] = self._grow(base)
        return self._grown[base]

    def _grow(self, base: Variants) -> Variants:
        while pending := self.pending(base):
            small = [trial for trial in pending if trial.work <= SMALL]
            witnesses = small[:1] + small[1 :: len(small) // (WITNESSES - 1) + 1]
            witnesses = witnesses or [min(pending, key=lambda trial: trial.work)]
            tried = (self._borne_out(base, self._matching(base, w), pending) for w in witnesses)
            if not (options := next(filter(None, tried), None)):
                break
            if (chosen := self._chosen(base, options, pending)) is None:
                break
            base = (*base, chosen)
        return base

    def _matching(
        self, base: Variants, witness: Trial[Any], catalogue: Iterable[Variant] | None = None
    ) -> Iterator[Variant]:
        """The variants that, with `base`, give the witness. Of those that take long, the first.

        Where small cases pass, only a variant that sets in at some size is worth that time.
        """
        has_small = any(trial.work <= SMALL for trial in self.trials)
        for variant in self.evidence.catalogue if catalogue is None else catalogue:
            if self.evidence.budget < 0:
                return
            if witness.work > SMALL and has_small and not variant.constants:
                continue
            for one in self.evidence.extensions(witness, base, variant, self.name):
                slow = not self.evidence.is_quick(witness, (*base, one))
                if slow and not self.allows((*base, one), base):
                    continue
                if self._fits(witness, (*base, one)) and self.allows((*base, one), base):
                    yield one
                    if slow:
                        return
                    break

    def _borne_out(
        self, base: Variants, variants: Iterable[Variant], pending: Trials
    ) -> list[Variant]:
        """One path, or one number with a fitted constant, can agree by chance. So can a cut at
        some size with one large case, unless it gives them all."""
        expected = pending[0].expected
        if all(trial.work > SMALL for trial in pending):
            least = len(pending)
        elif not isinstance(expected, Numbers):
            least = 3 if len(pending) > 2 else 2
        else:
            least = 1 if len(pending) == 1 and len(expected.values) > 1 else 2
        return [v for v in variants if self._explained((*base, v), pending) >= least]

    def _chosen(self, base: Variants, options: list[Variant], pending: Trials) -> Variant | None:
        """The variant that accounts for the most, or the two that no trial tells apart."""
        merits = [self._merit(base, variant, pending) for variant in options]
        most = max(merits)
        best = [variant for variant, merit in zip(options, merits, strict=True) if merit == most]
        messages = dict.fromkeys(variant.message for variant in best)
        self.rivals[best[0].message] = [v for v in options if v.message not in messages]
        if len(messages) == 1 or best[0] in self.evidence.unfollowed:
            return best[0]
        return replace(best[0], message=OR_ELSE.join(messages)) if len(messages) == 2 else None

    def _merit(self, base: Variants, variant: Variant, pending: Trials) -> tuple[int, int]:
        return self._explained((*base, variant), pending), self._elsewhere(base, variant, pending)

    def could_swap(self, variants: Variants, message: str, rival: Variant) -> bool:
        """Whether the rival does as well as the variant with this message, beside the others."""
        own = next(variant for variant in variants if variant.message == message)
        rest, failures = tuple(v for v in variants if v is not own), self.pending(())
        is_as_good = self._merit(rest, rival, failures) >= self._merit(rest, own, failures)
        return is_as_good and self.allows((*rest, rival), variants)

    def _elsewhere(self, base: Variants, variant: Variant, pending: Trials) -> int:
        """The other tables that the variant gives, less those that it changes and does not give."""
        return sum(
            1 if self.evidence.fits(trial, (*base, variant), name) else -1
            for trial in pending[:6]
            for name in trial.expected.layout.tables
            if name != self.name and self.evidence.changes(trial, (variant,), name)
        )

    def combined(self, base: Variants, others: list[Variants]) -> Variants:
        """For failures that remain: two or three further variants at once."""
        pending = self.pending(base)
        if len(pending) < 3 or pending[0].work > SMALL:
            return base
        witness, limit = pending[0], max(self.evidence.budget - COMBINATIONS, 0)
        starts = [start for start in dict.fromkeys([base, *others, ()]) if self.allows(start)]
        for start in itertools.chain(starts, self._partial(witness, starts)):
            if self.evidence.budget < limit:
                break
            matching = self._matching(start, witness, self._active(witness))
            for variant in self._borne_out(start, matching, pending):
                found = self.grown((*start, variant))
                if len(self.pending(found)) < len(pending):
                    return found
        return base

    def _active(self, witness: Trial[Any]) -> list[Variant]:
        """The variants that change the witness's table, one for each different answer."""
        if self._changing is None:
            answers: dict[object, Variant] = {}
            for variant in self.evidence.catalogue:
                if (answer := self._answer(witness, variant)) is not None:
                    answers.setdefault(answer, variant)
            self._changing = [v for v in answers.values() if v.has_constant or self.allows((v,))]
        return self._changing

    def _answer(self, witness: Trial[Any], variant: Variant) -> object:
        """A key that variants with the same answer share, or None for one that is of no use."""
        if variant.has_constant:
            return None if variant.constants else variant
        if not self.evidence.changes(witness, (variant,), self.name):
            return None
        found = self.evidence.predicted(witness, (variant,))
        if not isinstance(found, np.ndarray):
            return variant
        return found[witness.expected.layout.tables[self.name]].round(11).tobytes()

    def _partial(self, witness: Trial[Any], starts: list[Variants]) -> Iterator[Variants]:
        """Starts that one more variant may complete, those that come nearest the answer first."""
        plain = [variant for variant in self._active(witness) if not variant.has_constant]
        singles = self._by_distance(witness, [(*s, v) for s in starts for v in plain if v not in s])
        yield from singles[:NEAREST]
        pairs = [(*start, v) for start in singles[:NEAREST] for v in plain if v not in start]
        yield from self._by_distance(witness, pairs)[:NEAREST]
        yield from singles[NEAREST:]

    def _by_distance(self, witness: Trial[Any], options: list[Variants]) -> list[Variants]:
        def distance(variants: Variants) -> float:
            found = self.evidence.predicted(witness, variants)
            if not isinstance(found, np.ndarray) or witness.got is None:
                return np.inf
            gaps = abs(found - witness.got)[witness.expected.layout.tables[self.name]]
            return float(np.nan_to_num(gaps.sum(), nan=np.inf))

        return sorted(options, key=distance)

    def needed(self, variants: Variants) -> Variants:
        """Without the variants that add nothing."""
        failures = self.pending(())
        explained = self._explained(variants, failures)
        for variant in variants:
            rest = tuple(other for other in variants if other is not variant)
            if self._explained(rest, failures) >= explained and self.allows(rest):
                return self.needed(rest)
        return variants
