"""Forward-backward and Viterbi, in any number system. `words` are column numbers of `emit`."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from emverify.formal.models.table import Array, objects
from emverify.formal.numbers.system import System


class Weights(NamedTuple):
    """t(q|#), t(q'|q), e(v|q) and t(#|q), or their counts. An open-ended `end` is all ones."""

    start: Array
    trans: Array
    emit: Array
    end: Array


def forward(system: System, w: Weights, words: Sequence[int]) -> Iterator[Array]:
    """α₁(q) = t(q|#) e(x₁|q), and αᵢ(q') = Σ_q αᵢ₋₁(q) t(q'|q) · e(xᵢ|q')."""
    step, alpha = system.times(w.trans), w.start
    for i, v in enumerate(words):
        alpha = system.tidy_all((step(alpha) if i else alpha) * w.emit[:, v])
        yield alpha


def backward(system: System, w: Weights, words: Sequence[int]) -> list[Array]:
    """βₙ(q) = t(#|q), and βᵢ₋₁(q) = Σ_q' t(q'|q) e(xᵢ|q') βᵢ(q')."""
    step, betas = system.times(w.trans.T), [w.end]
    for v in reversed(words[1:]):
        betas.append(system.tidy_all(step(w.emit[:, v] * betas[-1])))
    return betas[::-1]


def likelihood(system: System, w: Weights, words: Sequence[int]) -> Any:
    """p(x) = Σ_q αₙ(q) t(#|q), for a sentence with at least one word."""
    return system.tidy(deque(forward(system, w, words), maxlen=1)[0] @ w.end)


def uses(system: System, w: Weights, words: Sequence[int]) -> tuple[Any, Weights]:
    """p(x), and p(x) · χ_x. Here `emit[q, i]` is αᵢ(q) βᵢ(q), the weight of state q at word i."""
    alpha = np.array(list(forward(system, w, words)))
    beta = np.array(backward(system, w, words))
    gamma = alpha * beta
    ahead = w.emit.T[list(words[1:])] * beta[1:]
    moves = w.trans * (system.times(ahead)(alpha[:-1].T) if len(ahead) else 0)
    return system.tidy(gamma[-1].sum()), Weights(gamma[0], moves, gamma.T, gamma[-1])


def pairs(system: System, w: Weights, words: Sequence[int]) -> Array:
    """p(x) · ξᵢ(q, q') = αᵢ(q) t(q'|q) e(xᵢ₊₁|q') βᵢ₊₁(q')."""
    alpha = np.array(list(forward(system, w, words)))
    ahead = w.emit.T[list(words)] * np.array(backward(system, w, words))
    return np.asarray(alpha[:-1, :, None] * w.trans * ahead[1:, None, :])


def maxima(system: System, w: Weights, words: Sequence[int]) -> Iterator[tuple[Array, list[int]]]:
    """δᵢ(q') = max_q δᵢ₋₁(q) t(q'|q) · e(xᵢ|q'), and for i > 1 the best q for each q'."""
    delta = w.start * w.emit[:, words[0]]
    yield delta, []
    for v in words[1:]:
        ways = delta * w.trans.T
        back = [_argmax(system, row) for row in ways]
        delta = objects(row[q] for row, q in zip(ways, back, strict=True)) * w.emit[:, v]
        yield delta, back


def viterbi(system: System, w: Weights, words: Sequence[int]) -> tuple[Any, list[int]]:
    """The forward pass with max for Σ: the largest weight of a path, and one such path."""
    pointers = []
    for row in maxima(system, w, words):
        delta, back = row
        pointers.append(back)
    path = [_argmax(system, delta * w.end)]
    weight = delta[path[0]] * w.end[path[0]]
    for back in reversed(pointers[1:]):
        path.append(back[path[-1]])
    return weight, path[::-1]


def _argmax(system: System, weights: Array) -> int:
    keys = list(map(system.key, weights))
    return keys.index(max(keys))
