"""The cases of a run, drawn from the seed."""

import zlib
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from emverify.checker.family import Function
from emverify.checker.search.dice import Dice, Kind


class Drawn(NamedTuple):
    kind: str
    case: Any


@dataclass
class Deck:
    """Functions of one family share their cases, and so their exact answers."""

    seed: int
    thorough: bool
    drawn: dict[object, list[tuple[Kind, Any]]] = field(default_factory=dict)

    def dice(self, function: Function[Any], purpose: str, seed: int | None = None) -> Dice:
        entropy = [self.seed if seed is None else seed, zlib.crc32(purpose.encode())]
        rng = np.random.default_rng(entropy)
        return Dice(rng, function.conventions, function.domain, function.options)

    def cases(self, function: Function[Any], regime: str) -> list[Drawn]:
        """Those in the function's domain, the cheapest first."""
        key = function.signature.family, function.verb.kinds, function.options, regime
        if (drawn := self.drawn.get((key, repr(function.domain)))) is None:
            drawn = self.drawn[key, repr(function.domain)] = self._draw(function, regime)
        verb = function.signature.verb
        return [Drawn(k.name, case) for k, case in drawn if k.verbs is None or verb in k.verbs]

    def _draw(self, function: Function[Any], regime: str) -> list[tuple[Kind, Any]]:
        """The first case of each kind of edge is the same under every seed."""
        family, dice = function.family, self.dice(function, regime)
        first = self.dice(function, "edges", 0) if regime == "boundary" else dice
        drawn = [
            (kind, family.fit(kind.make(dice if k else first), function.domain))
            for kind in function.verb.kinds(family.kinds(function.conventions)).get(regime, ())
            for k in range(self._count(kind, regime))
        ]
        drawn.sort(key=lambda pair: family.work(pair[1]))
        for kind, case in drawn[10::12] if regime == "ordinary" else ():
            pairs = ((other, case) for other in family.siblings(case, dice))
            calls = [case, *(one for pair in pairs for one in pair)]  # to fool a careless cache
            changed = replace(kind, name="one argument changed between calls")
            drawn += [(changed, one) for one in calls]
        return drawn

    def _count(self, kind: Kind, regime: str) -> int:
        factor = 3 if regime == "large" else 10
        return max(kind.count * factor, 1) if self.thorough else kind.count
