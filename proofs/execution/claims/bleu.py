"""BLEU has no parameters. It is run on every corpus up to a size, and compared with `formal`'s."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate, pairwise, product
from typing import Any, NamedTuple

from emverify.formal.metric_data.options import BleuOptions, BleuStatistics, bleu_options
from emverify.formal.metrics.bleu import score
from emverify.formal.metrics.ngrams import statistics
from emverify.proofs.execution.claims.declared import Declared, counted
from emverify.proofs.execution.context import Undecided
from emverify.proofs.execution.prover import CodeProof, executing, unknown
from emverify.proofs.execution.refuting import RefutingInput
from emverify.proofs.execution.surroundings import Surroundings

WORDS = ("a", "aa", "A", "a_a", "b", "c", "d", "e")  # some collide when joined or lowercased
WORK_PER_CORPUS = 70
Segments = list[list[list[str]]]  # each hypothesis, followed by its references


class CorpusSize(NamedTuple):
    hypotheses: int
    references: int
    tokens: int


SIZES = [(1, 1, 4), (1, 2, 4), (2, 1, 4), (1, 1, 5), (1, 2, 5), (1, 1, 6), (2, 1, 5)]
MORE_SIZES = [(2, 2, 4), (1, 2, 6), (1, 3, 5), (2, 1, 6), (1, 1, 8)]


@cache
def _namings(n: int) -> list[tuple[int, ...]]:
    """Each list of n words up to renaming: a new word gets the next number."""
    if not n:
        return [()]
    return [(*words, k) for words in _namings(n - 1) for k in range(max(words, default=-1) + 2)]


def _shares(whole: int, parts: int) -> list[tuple[int, ...]]:
    if parts == 1:
        return [(whole,)]
    return [(k, *rest) for k in range(whole + 1) for rest in _shares(whole - k, parts - 1)]


def corpora(size: CorpusSize) -> Iterator[Segments]:
    """Those with exactly that many tokens in all. A hypothesis or a reference may be empty."""
    width = 1 + size.references
    for lengths, words in product(
        _shares(size.tokens, size.hypotheses * width), _namings(size.tokens)
    ):
        lines = [
            [WORDS[k] for k in words[i:j]] for i, j in pairwise(accumulate(lengths, initial=0))
        ]
        yield [lines[i : i + width] for i in range(0, len(lines), width)]


def prove_bleu(function: Callable[..., Any], declared: Declared, work: float) -> CodeProof:
    """The sizes in order, for as long as the work lasts."""
    orders = sorted({declared.size("max_order", n) for n in (1, 2, 2 + declared.thorough)})
    reached: dict[tuple[int, int], int] = {}
    inputs = 0
    with executing(work):
        try:
            judge = _BleuJudge(function, declared, orders)
            for hypotheses, references, most in SIZES + MORE_SIZES if declared.thorough else SIZES:
                layout = (
                    declared.size("sequences", hypotheses),
                    declared.size("references", references),
                )
                for tokens in range(reached.get(layout, -1) + 1, most + 1):
                    found = list(corpora(CorpusSize(*layout, tokens)))
                    if reached and (inputs + len(found) * len(orders)) * WORK_PER_CORPUS > work:
                        break
                    for segments, order in product(found, orders):
                        if not judge.is_right(segments, order):
                            found_at = RefutingInput(_arguments(segments, order))
                            return CodeProof("refuted", refutation=found_at)
                    reached[layout], inputs = tokens, inputs + len(found) * len(orders)
        except Undecided as doubt:
            return unknown(doubt, function)
    if judge.declined or not judge.positive:
        return CodeProof("unknown", reason="the small corpora are outside its domain")
    sizes = (
        f"{h} {'hypothesis' if h == 1 else 'hypotheses'} with {counted(r, 'reference')}:"
        f" up to {tokens} tokens in all"
        for (h, r), tokens in reached.items()
    )
    every = f"every corpus up to renaming, with max_order {' or '.join(map(str, orders))}"
    return CodeProof(
        "proved",
        "; ".join([f"{every}, to within rounding, if it treats all words alike", *sizes]),
        inputs=inputs,
        work=inputs * WORK_PER_CORPUS,
    )


def _arguments(segments: Segments, order: int) -> dict[str, Any]:
    return {
        "hypotheses": [list(segment[0]) for segment in segments],
        "references": [list(map(list, segment[1:])) for segment in segments],
        "max_order": order,
    }


class _BleuJudge:
    def __init__(self, function: Callable[..., Any], declared: Declared, orders: list[int]) -> None:
        self.code, self.declared = Surroundings(function), declared
        if reason := self.code.opaque():
            raise Undecided(reason)
        self.options = {n: bleu_options(n, **declared.bleu_options) for n in orders}
        self.score = cache(self._score)
        self.declined = self.positive = False

    def _score(self, counts: BleuStatistics, options: BleuOptions) -> float:
        return float(score(counts, options).score) * self.declared.bleu_scale

    def is_right(self, segments: Segments, order: int) -> bool:
        want = self.score(statistics(segments, self.options[order]), self.options[order])
        self.positive |= want > 0
        try:
            got = float(self.code.real(*_arguments(segments, order).values()))
        except NotImplementedError:
            self.declined, got = True, want
        except (Exception, SystemExit):
            return False
        if kept := self.code.state.restore():
            raise Undecided(f"it keeps state between calls in `{kept}`")
        return abs(got - want) <= want * (1e-5 if self.declared.float32 else 1e-13)
