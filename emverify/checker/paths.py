"""The judge of a best path, of which there may be several."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from emverify.checker.judge import CAP, MALFORMED, WRONG, Verdict
from emverify.checker.languages.python import PYTHON, Language, PathFormula
from emverify.checker.layouts import Arrays
from emverify.checker.precision import Floats, Indices


class Decoding(NamedTuple):
    """What a decoder gives: some path that it `accepts`, and a natural log-probability."""

    accepts: Callable[[Indices], bool]
    log_probability: float


@dataclass(frozen=True, eq=False, kw_only=True)
class BestPath:
    """Any path will do whose `score`, its log-probability, is within `tolerance` of the best.

    A test computes that by the `formula`. The answer may be `scored`, in `unit`s.
    """

    path: Indices
    states: int
    score: Callable[[Indices], float]
    formula: PathFormula
    tolerance: float
    unit: float
    regime: str
    scored: bool = False
    decodings: Mapping[str, Decoding] | None = None  # of a variant, for each table
    impossible = False

    @property
    def layout(self) -> Arrays:
        score = {"log_probability": ()} if self.scored else {}
        return Arrays.of(path=self.path.shape, **score)

    @property
    def values(self) -> Floats:
        return np.append(self.path, [self.score(self.path) / self.unit] if self.scored else [])

    def taking(self, value: object) -> Self:
        match value:
            case [list() | np.ndarray() as path, _] if isinstance(path, list) or path.ndim:
                return replace(self, scored=True)
        return self

    def judge(self, got: Floats) -> Verdict:
        n, best, varied = len(self.path), self.score(self.path), self.decodings or {}
        if not (known := np.isin(got[:n], range(self.states))).all():
            at = int(np.argmin(known))
            return Verdict.of(MALFORMED, f"path[{at}] is {got[at]:g}, which is not a state")
        path = got[:n].astype(np.intp)
        shortfall = max(best - self.score(path), 0)
        right = varied["path"].accepts(path) if "path" in varied else shortfall <= self.tolerance
        wrong = [] if right else np.flatnonzero(path != self.path).tolist() or [0]
        error = 0.0 if right and varied else shortfall
        if self.scored:
            claim = (
                varied["log_probability"].log_probability if "log_probability" in varied else best
            )
            gap = np.nan_to_num(abs(got[n] * self.unit - claim), nan=np.inf)
            wrong += [n] if gap > self.tolerance else []
            error = max(error, gap / max(abs(best), 1))
        return Verdict(
            {WRONG: np.array(wrong)} if wrong else {},
            error=error,
            size=min(error, 1),
            excess=error / self.tolerance if right else shortfall / self.tolerance,
            drifts=error > CAP,
        )

    def varied(self, predictions: Mapping[str, Any]) -> Self:
        return replace(self, decodings=predictions)

    def relaxed(self, share: float) -> Self:
        return replace(self, tolerance=self.tolerance + share * max(abs(self.score(self.path)), 1))

    def difference(
        self, got: Floats, verdict: Verdict, exact: Sequence[str], language: Language = PYTHON
    ) -> str:
        at, n = int(verdict.entries[0]), len(self.path)
        if at == n:
            return f"log_probability is {float(got[n])!r}, not {float(self.values[n])!r}"
        state, right = got[at] + language.origin, self.path[at] + language.origin
        return (
            f"{language.entry(self.layout, at)} is {state:g}, not {right}: the path has"
            f" log-probability {self.score(got[:n].astype(np.intp))!r},"
            f" and the best has {self.score(self.path)!r}"
        )

    def assertions(self, verdict: Verdict, language: Language) -> list[str]:
        best = self.score(self.path)
        found = [language.best_path(self.formula, best - self.tolerance)]
        if self.scored:
            slack = f"{self.tolerance / self.unit:.2g}"
            found.append(language.near("log_probability", repr(best / self.unit), slack))
        return found
