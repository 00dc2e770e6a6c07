"""What goes wrong between token ids and their probabilities."""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from emverify.checker.families.lm.textbook import Evaluation, TokenScoring, softmax
from emverify.checker.precision import Indices, Mask
from emverify.checker.textbook import Change, Variant, vary

Cut = Callable[[Indices, int], Sequence[Indices]]  # a sequence's windows, given the context
Stride = Callable[[int], int]  # from the context
STRIDES: list[Stride] = [lambda c: c // 2, lambda _: 1, lambda c: c // 4]
BATCHES = 10**9, 2, 4, 8, 16, 32, 3, 64
SHIFT, PADDING = "the labels are", "padding is scored"
DROPPED = "tokens are not scored at all between windows: each window's first token is left out"
TWICE = "tokens are scored twice or more: windows overlap, and all of each window is scored"
UNWEIGHTED = "the windows' {} are averaged, with no weight for their numbers of tokens"


def _shifted(read: slice, target: slice) -> Change:
    return lambda s, _: [np.array([ids[read], ids[target]]) for ids in s.windows if len(ids) > 1]


def _masked(keep: Callable[[Indices, Indices], Mask]) -> Change:
    return lambda _, pairs: [pair[:, keep(*pair)] for pair in pairs]


def _padded(
    size: int, token: int, way: str, scoring: TokenScoring, ids: Sequence[Indices]
) -> list[Indices]:
    """In batches of so many sequences. With the way "one", a mask hides all but the first pad."""
    rows = []
    for batch in (ids[at : at + size] for at in range(0, len(ids), size)):
        for row in batch:
            lacking = max(map(len, batch)) - len(row)
            ends = {"right": (0, lacking), "left": (lacking, 0), "one": (0, min(lacking, 1))}[way]
            rows.append(np.pad(row, ends, constant_values=token % len(scoring.case.logits)))
    return rows


def _padding() -> Iterator[Variant]:
    messages = {
        "right": PADDING,
        "left": f"{PADDING}, before each sequence",
        "one": f"{PADDING} once for each sequence: the mask is not shifted with the labels",
    }
    for way, message in messages.items():
        for size in BATCHES if way == "right" else BATCHES[:4]:
            for token in (0, -1):
                yield Variant(message, {"ids": partial(_padded, size, token, way)})
    counted = {"count": lambda s, _: sum(len(ids) - 1 for ids in s.case)}
    yield Variant(
        f"{PADDING}, but not counted", {"ids": partial(_padded, BATCHES[0], 0, "right"), **counted}
    )


def _cut(cut: Cut) -> Change:
    return lambda s, windows: [part for ids in windows for part in cut(ids, s.case.context)]


def _sliding(extra: int, stride: Stride, *, stops: bool = True) -> Cut:
    """Windows of `context + extra` tokens. If it `stops`, only one reaches the end."""

    def cut(ids: Indices, context: int) -> list[Indices]:
        width, step = context + extra, max(stride(context), 1)
        end = max(len(ids) - width + step, 1) if stops else len(ids)
        return [ids[at : at + width] for at in range(0, end, step)]

    return cut


def _new_parts(stride: Stride) -> Cut:
    """Overlapping windows, each of which scores only what the one before it did not reach."""

    def cut(ids: Indices, context: int) -> list[Indices]:
        step = max(stride(context), 1)
        return [ids[:context], *(ids[at - 1 : at + step] for at in range(context, len(ids), step))]

    return cut


def _whole_only(extra: int, ids: Indices, context: int) -> list[Indices]:
    step = context + extra - 1
    return [ids[: (len(ids) - 1) // step * step + 1] if len(ids) > step else ids]


APART = _sliding(0, lambda c: c), _sliding(1, lambda c: c + 1)
RIGHT = _sliding(1, lambda c: c), _sliding(0, lambda c: c - 1), *map(_new_parts, STRIDES)


def _windows() -> Iterator[Variant]:
    cuts: list[tuple[str, Cut]] = [(DROPPED, cut) for cut in APART]
    for extra in (0, 1):
        strides: list[Stride] = [*STRIDES, partial(operator.add, extra - 2)]
        cuts += [
            (TWICE, _sliding(extra, s, stops=stops)) for s in strides for stops in (True, False)
        ]
        cuts += [
            (
                "a sequence's last window is not scored, unless it is full",
                partial(_whole_only, extra),
            ),
            ("tokens past the first window are not scored", partial(_first, extra)),
            ("tokens before the last window are not scored", partial(_last, extra)),
        ]
    yield from (Variant(message, {"windows": _cut(cut)}) for message, cut in cuts)
    means = {
        "cross-entropies": {"entropy": lambda s, _: s.batches().mean()},
        "perplexities": {"value": lambda s, _: np.exp(s.batches()).mean()},
    }
    for what, mean in means.items():
        message = UNWEIGHTED.format(what)
        yield from (Variant(message, {"windows": _cut(cut), **mean}) for cut in RIGHT)
        yield Variant(f"{DROPPED}, and {message}", {"windows": _cut(APART[0]), **mean})
    for cut in RIGHT[2:]:
        yield Variant(
            "a sequence's first window is weighted by its tokens, of which it scores one fewer",
            {"windows": _cut(cut), "entropy": _first_heavier},
        )


def _first(extra: int, ids: Indices, context: int) -> list[Indices]:
    return [ids[: context + extra]]


def _last(extra: int, ids: Indices, context: int) -> list[Indices]:
    return [ids[-context - extra :]]


def _first_heavier(scoring: TokenScoring, _: float) -> float:
    case: Evaluation = scoring.case
    weights = np.array([len(losses) for losses in scoring.losses])
    firsts = np.cumsum([0, *(len(ids) - 1 for ids in case)])
    heavier = weights + np.isin(np.cumsum(weights) - weights, firsts)
    return float(np.average(scoring.batches(), weights=heavier))


ALL, HEAD, TAIL = slice(None), slice(None, -1), slice(1, None)
UNSHIFTED = f"{SHIFT} not shifted: the logits at position i are scored against token i, not i + 1"
ZERO = "token 0 is taken for padding"
VARIANTS = [
    *(Variant(UNSHIFTED, {"pairs": _shifted(part, part)}) for part in (ALL, HEAD, TAIL)),
    *vary(
        "pairs",
        {
            f"{SHIFT} shifted twice: position i is scored against token i + 2": _shifted(
                slice(None, -2), slice(2, None)
            ),
            f"{SHIFT} shifted the wrong way: position i is scored against token i − 1": _shifted(
                TAIL, HEAD
            ),
            f"{SHIFT} rolled: the last position is scored against the first token": lambda s, _: [
                np.array([ids, np.roll(ids, -1)]) for ids in s.windows
            ],
        },
    ),
    Variant(ZERO, {"scored": _masked(lambda _, target: target != 0)}),
    Variant(ZERO, {"scored": _masked(lambda read, _: read != 0)}),
    Variant(ZERO, {"scored": _masked(lambda read, target: read * target != 0)}),
    Variant(ZERO, {"ids": lambda _, ids: [row[row != 0] for row in ids]}),
    Variant(ZERO, {"ids": lambda _, ids: [row[: np.count_nonzero(row)] for row in ids]}),
    Variant(
        f"{ZERO}, and is counted but not scored",
        {
            "scored": _masked(lambda _, target: target != 0),
            "count": lambda s, _: sum(pair.shape[1] for pair in s.pairs),
        },
    ),
    Variant(
        "the last token of the vocabulary is taken for padding",
        {"scored": lambda s, pairs: [p[:, p[1] != len(s.case.logits) - 1] for p in pairs]},
    ),
    Variant(
        "the sequences are joined into one, so that each one's first token is scored too",
        {"ids": lambda _, ids: [np.concatenate(ids)]},
    ),
    *vary(
        "probabilities",
        {
            "the softmax is applied twice": lambda _, p: softmax(p),
            "the logits are taken for log-probabilities, with no softmax": lambda s, _: np.exp(
                s.case.logits
            ),
        },
    ),
    *_padding(),
    *_windows(),
]
