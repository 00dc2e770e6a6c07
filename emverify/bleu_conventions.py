"""Why libraries disagree on BLEU: each one's score, reached by one convention at a time."""

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from statistics import geometric_mean
from typing import Any, NamedTuple, Unpack

from emverify.formal.metric_data.options import (
    Bleu,
    BleuKeywords,
    BleuOptions,
    BleuStatistics,
    bleu_options,
)
from emverify.formal.metric_data.segments import Segments, Sentence, align, splitter
from emverify.formal.metrics import bleu as exact
from emverify.formal.metrics.powers import Expr
from emverify.numeric.metrics import bleu as fast

Changes = dict[str, Any]
Count = Callable[[BleuOptions], BleuStatistics]


class Convention(NamedTuple):
    """A choice that a library makes, as changes to the options."""

    name: str
    description: str
    changes: Changes


def _smoothing(method: str, description: str) -> Convention:
    return Convention("smoothing", description, {"smoothing": method, "smoothing_value": None})


def _length(rule: str, description: str) -> Convention:
    return Convention("reference length", description, {"reference_length": rule})


TOKENS_13A = Convention("tokenisation", "splits off punctuation (13a)", {"tokenize": "13a"})
SPACES = Convention("tokenisation", "splits only at white space", {"tokenize": "none"})
CLOSEST = _length("closest", "takes the closest reference, the shorter on a tie")
FIRST = _length("closest-first", "takes the closest reference, the first on a tie")
SHORTEST = _length("shortest", "takes the shortest reference, not the closest")
UNSMOOTHED = _smoothing("none", "does not smooth")
HALVING = _smoothing("exp", "gives orders without a match 1/2, 1/4, … of one (exp)")
PADDED = Convention(
    "short sentences", "counts at least one n-gram of each order in a sentence", {"padded": True}
)
TINY = Convention(
    "zero precision", "replaces a precision of 0 by the smallest normal float", {"tiny": True}
)
SHARED = (
    Convention("case", "keeps case", {"lowercase": False}),
    Convention("weights", "weights all orders equally", {"weights": None}),
    Convention("effective order", "keeps orders without n-grams", {"effective_order": False}),
)
LIBRARIES = {
    "sacrebleu": (*SHARED, TOKENS_13A, CLOSEST, HALVING),
    "nltk": (*SHARED, SPACES, CLOSEST, UNSMOOTHED, PADDED, TINY),
    "torchmetrics": (*SHARED, SPACES, FIRST, UNSMOOTHED),
    "evaluate": (*SHARED, TOKENS_13A, SHORTEST, UNSMOOTHED),
}


class ScoreChange(NamedTuple):
    """A convention, and by how much it moves the score after those before it."""

    convention: str
    description: str
    change: float


class LibraryScore(NamedTuple):
    """What a library gives. The changes of its causes add up to its distance from our score."""

    score: float
    causes: tuple[ScoreChange, ...]


@dataclass(frozen=True)
class BleuExplanation:
    """The exact result under the given options, and each library's under its defaults."""

    exact: Bleu[Expr]
    libraries: dict[str, LibraryScore]

    def __str__(self) -> str:
        return "\n".join([*self._statistics(), "", *self._table()])

    def _statistics(self) -> Iterator[str]:
        matches, totals, c, r = self.exact.statistics
        for n, (m, t, p) in enumerate(zip(matches, totals, self.exact.precisions, strict=True), 1):
            yield f"{n}-grams: {m} of {t} match, precision {p}"
        yield f"lengths: c = {c}, r = {r}, brevity penalty {self.exact.brevity_penalty}"
        yield f"exact score: {self.exact.score}"

    def _table(self) -> Iterator[str]:
        for name, (score, causes) in self.libraries.items():
            yield f"{name:<13}{score:<13.6g}{'' if causes else 'the same'}".rstrip()
            for convention, description, change in causes:
                yield f"{'':<12}{change:<+14.6g}{convention}: {description}"


def explain_bleu(
    hypotheses: Iterable[Sentence],
    references: Iterable[Iterable[Sentence]],
    **options: Unpack[BleuKeywords],
) -> BleuExplanation:
    """Exact BLEU under the options of `bleu`, beside sacrebleu, NLTK, torchmetrics and evaluate.

    Each library has its default conventions and our n-gram order. None of them is called.
    """
    ours, aligned = bleu_options(**options), align(hypotheses, references)
    count = _counter(aligned)
    result = exact.score(count(ours), ours, aligned.signature(ours))
    libraries = {name: _follow(path, ours, aligned, count) for name, path in LIBRARIES.items()}
    return BleuExplanation(result, libraries)


def _counter(aligned: Segments) -> Count:
    """Statistics by options, counted once for all options that only change the scoring."""
    count = cache(lambda options: fast.statistics(aligned, options))
    scoring: Changes
    scoring = {"weights": None, "smoothing": "", "smoothing_value": None, "effective_order": False}
    return lambda options: count(options._replace(**scoring))


def _follow(
    path: Iterable[Convention], ours: BleuOptions, aligned: Segments, count: Count
) -> LibraryScore:
    changes: Changes = {}
    score, causes = _score(ours, aligned, count), []
    for name, description, more in path:
        changes |= more
        before, score = score, _score(ours, aligned, count, **changes)
        if abs(score - before) > 1e-14 * max(score, before):
            causes.append(ScoreChange(name, description, score - before))
    return LibraryScore(score, tuple(causes))


def _score(
    ours: BleuOptions,
    aligned: Segments,
    count: Count,
    *,
    padded: bool = False,
    tiny: bool = False,
    **changes: Any,
) -> float:
    options = ours._replace(**changes)
    counts = count(options)
    if padded:
        counts = counts._replace(totals=_padded_totals(aligned, options))
    result = fast.score(counts, options)
    if tiny and counts.matches[0]:
        precisions = [p or sys.float_info.min for p in result.precisions]
        return result.brevity_penalty * geometric_mean(precisions)
    return result.score


def _padded_totals(aligned: Segments, options: BleuOptions) -> tuple[int, ...]:
    tokens = splitter(options)
    lengths = [len(tokens(segment[0])) for segment in aligned.segments]
    return tuple(sum(max(1, length - n) for length in lengths) for n in range(options.max_order))
