"""A run's likelihood and an HMM's posteriors, as matplotlib figures."""

from typing import Any

import numpy as np

from emverify import numeric
from emverify.formal.models import HMM
from emverify.formal.models.corpus import words_of
from emverify.plot.output import library, render, text

MAX_LABELS = 120
BLUE, RED, ORANGE = "#1f5fa0", "#c62828", "#e08a00"
_LITERAL = {"parse_math": False, "usetex": False}


def likelihood(run: Any) -> Any:
    """The log-likelihood at each snapshot of a `train`, `certify` or `audit` result, or a list.

    An audit's wrong steps and wrongly reported likelihoods are marked, and so is each dip.
    """
    given = getattr(run, "log_likelihoods", run)
    values = np.array([np.nan if value is None else float(value) for value in given])
    figure, axes = _figure(7, 4)
    axes.plot(values, color=BLUE, marker="." if len(values) < 200 else "", label="log-likelihood")
    if hasattr(run, "first_fault"):
        _mark_faults(axes, run)
    if len(dips := np.flatnonzero(values[1:] < values[:-1]) + 1):
        axes.plot(dips, values[dips], "v", color=ORANGE, label="lower than the one before")
    axes.set(xlabel="snapshot", ylabel="log-likelihood (nats)", xlim=(-0.5, len(values) - 0.5))
    axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.spines[["top", "right"]].set_visible(False)
    if len(axes.get_legend_handles_labels()[0]) > 1:
        figure.legend(loc="outside upper center", ncols=4, frameon=False, fontsize="small")
    return figure


def _mark_faults(axes: Any, audit: Any) -> None:
    wrong = [step.step for step in audit.steps if step.status == "wrong"]
    for k in wrong:
        label = "not the EM step" if k == wrong[0] else None
        axes.axvspan(k, k + 1, color=RED, alpha=0.2, linewidth=0, label=label)
    if off := [(k, r.value) for k, r in enumerate(audit.reported) if r.status == "wrong"]:
        axes.plot(*zip(*off, strict=True), "x", color=RED, label="wrongly reported")


def posteriors(hmm: HMM, sentence: Any) -> Any:
    """P(state at word i | sentence) as a heat map, with a row for each state."""
    table, words = np.asarray(numeric.posteriors(hmm, sentence)).T, words_of(sentence)
    if not words:
        raise ValueError("the empty sentence has no posteriors to draw")
    columns, rows = (n if n <= MAX_LABELS else 24 for n in (len(words), len(hmm.states)))
    figure, axes = _figure(max(5, 2.5 + 0.28 * columns), max(3, 1.8 + 0.25 * rows))
    image = axes.imshow(table, vmin=0, vmax=1, cmap="Blues", aspect="auto")
    figure.colorbar(image, label="posterior probability")
    axes.set(xlabel="word", ylabel="state")
    if len(words) <= MAX_LABELS:
        slant = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(range(len(words)), list(map(text, words)), **slant, **_LITERAL)
    if len(hmm.states) <= MAX_LABELS:
        axes.set_yticks(range(len(hmm.states)), list(map(text, hmm.states)), **_LITERAL)
    return figure


def _figure(width: float, height: float) -> tuple[Any, Any]:
    """A figure outside pyplot, which needs no display and is freed like any object."""
    figure = library("matplotlib.figure").Figure((width, height), layout="constrained")
    figure._repr_svg_ = lambda: render(figure, "svg").decode()
    return figure, figure.subplots()
