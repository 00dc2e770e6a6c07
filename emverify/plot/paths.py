"""An HMM's trellis: every state at every word, with the best path through them."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from emverify import numeric
from emverify.formal.models import HMM, TooLargeError
from emverify.formal.models.corpus import words_of
from emverify.plot.figures import LITERAL, RED, canvas, legend
from emverify.plot.output import library, require_hmm, text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_WORDS, MAX_STATES = 60, 20


def trellis(hmm: HMM, sentence: object, *, ax: "Axes | None" = None) -> "Figure":
    """The states by the words, with the Viterbi path. Each node holds its posterior probability.

    A grey line is a transition that the model allows between two nodes that some path uses.
    """
    require_hmm(hmm)
    shares, words = np.asarray(numeric.posteriors(hmm, sentence)), labels_of(hmm, sentence)
    if not words:
        raise ValueError("the empty sentence has no trellis to draw")
    if len(words) > MAX_WORDS or len(hmm.states) > MAX_STATES:
        raise TooLargeError(
            f"a trellis shows up to {MAX_WORDS} words and {MAX_STATES} states: use plot.posteriors"
        )
    path = [hmm.states.index(q) for q in numeric.viterbi(hmm, sentence).hidden]
    figure, axes = canvas(ax, max(5, 1.5 + 0.9 * len(words)), 1.5 + 0.7 * len(hmm.states))

    allowed = hmm.split(hmm.q.floats)[1] > 0
    moves = [
        [(i, q), (i + 1, r)]
        for i, (here, there) in enumerate(pairwise(shares > 0))
        for q, r in np.argwhere(allowed & np.outer(here, there))
    ]
    lines = library("matplotlib.collections").LineCollection
    axes.add_collection(lines(moves, colors="0.75", linewidths=0.8, zorder=1, label="possible"))
    axes.plot(path, color=RED, linewidth=3, zorder=2, label="best path")

    nodes = list(np.ndindex(shares.shape))
    rims = [RED if path[i] == q else "0.6" for i, q in nodes]
    x, y = np.transpose(nodes)
    axes.scatter(x, y, 750, shares.ravel(), cmap="Blues", vmin=0, vmax=1, ec=rims, lw=2, zorder=3)
    for i, q in nodes:
        ink = "white" if shares[i, q] > 0.6 else "black"
        axes.text(i, q, f"{shares[i, q]:.2f}", ha="center", va="center", size=8, color=ink)

    slant = 30 if max(map(len, words)) > 9 else 0
    axes.set_xticks(range(len(words)), words, rotation=slant, **LITERAL)
    axes.set_yticks(range(len(hmm.states)), list(map(text, hmm.states)), **LITERAL)
    axes.set(xlim=(-0.5, len(words) - 0.5), ylim=(len(hmm.states) - 0.5, -0.5), frame_on=False)
    axes.tick_params(length=0)
    legend(axes)
    return figure


def labels_of(hmm: HMM, sentence: object) -> list[str]:
    """The words, or the points, as an axis shows them."""
    if not hmm.distributions:
        return list(map(text, words_of(sentence)))
    points = np.asarray(sentence, dtype=float)
    return [text(", ".join(f"{x:.4g}" for x in np.ravel(point))) for point in points]
