"""The cases of a run, drawn from the seed."""

import zlib
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from emverify.checker.cases import Case, Dice, Kind
from emverify.checker.function import Function

Drawn = tuple[Kind[Any], Case]


@dataclass
class Deck:
    """Functions of one family share their cases, and so their exact answers."""

    seed: int
    thorough: bool
    drawn: dict[tuple[int, bool], list[Drawn]] = field(default_factory=dict)

    def dice(self, function: Function[Any], purpose: str) -> Dice:
        rng = np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])
        return Dice(rng, function.conventions, "end" in function.parameters)

    def cases(self, function: Function[Any], regime: str) -> list[Drawn]:
        kinds, dice = function.kinds[regime], self.dice(function, regime)
        if (key := (id(kinds), dice.end)) not in self.drawn:
            drawn = [(k, k.make(dice)) for k in kinds for _ in range(self._count(k, regime))]
            drawn.sort(key=lambda pair: pair[1].work)
            if regime == "ordinary":
                kind = replace(kinds[0], name="one argument changed between calls")
                drawn += [
                    (kind, other) for _, case in drawn[10::12] for other in _run_of(case, dice)
                ]
            self.drawn[key] = drawn
        return self.drawn[key]

    def _count(self, kind: Kind[Any], regime: str) -> int:
        factor = 3 if regime == "large" else 10
        return max(kind.count * factor, 1) if self.thorough else kind.count


def _run_of(case: Case, dice: Dice) -> list[Case]:
    return [case, *case.siblings(dice), case, case]
