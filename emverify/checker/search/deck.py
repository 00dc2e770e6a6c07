"""The cases of a run, drawn from the seed."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from emverify.checker.family import Function
from emverify.checker.search.dice import Dice, Kind


class Drawn(NamedTuple):
    kind: Kind
    case: Any


@dataclass
class Deck:
    """Functions of one family share their cases, and so their exact answers."""

    seed: int
    thorough: bool
    drawn: dict[object, list[Drawn]] = field(default_factory=dict)

    def dice(self, function: Function[Any], purpose: str, seed: int | None = None) -> Dice:
        entropy = [self.seed if seed is None else seed, zlib.crc32(purpose.encode())]
        rng = np.random.default_rng(entropy)
        return Dice(rng, function.conventions, function.domain, function.options)

    def cases(self, function: Function[Any], regime: str) -> list[Drawn]:
        """Those in the function's domain, the cheapest first."""
        family, verb = function.signature.family, function.signature.verb
        key = family, function.verb.kinds, function.options, repr(function.domain), regime
        if key not in self.drawn:
            self.drawn[key] = self._draw(function, regime)
        return [one for one in self.drawn[key] if one.kind.verbs is None or verb in one.kind.verbs]

    def _draw(self, function: Function[Any], regime: str) -> list[Drawn]:
        """The first case of each kind of edge is the same under every seed."""
        family, dice = function.family, self.dice(function, regime)
        first = self.dice(function, "edges", 0) if regime == "boundary" else dice
        drawn = [
            Drawn(kind, family.fit(kind.make(first if k == 0 else dice), function.domain))
            for kind in function.verb.kinds(family.kinds(function.conventions)).get(regime, ())
            for k in range(self._count(kind, regime))
        ]
        drawn.sort(key=lambda one: family.work(one.case))
        if regime == "ordinary":
            for one in drawn[10::12]:
                drawn += _alternating(one, family.siblings(one.case, dice))
        return drawn

    def _count(self, kind: Kind, regime: str) -> int:
        factor = 3 if regime == "large" else 10
        return max(kind.count * factor, 1) if self.thorough else kind.count


def _alternating(drawn: Drawn, siblings: Iterable[Any]) -> list[Drawn]:
    """A case before and after each of its siblings, which fools a careless cache."""
    calls = [drawn.case]
    for sibling in siblings:
        calls += [sibling, drawn.case]
    kind = replace(drawn.kind, name="one argument changed between calls")
    return [Drawn(kind, case) for case in calls]
