"""A run's likelihood, an HMM's posteriors and a likelihood's surface, as matplotlib figures."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from emverify import numeric
from emverify.formal.models import HMM, Model
from emverify.formal.models.arguments import (
    Assignment,
    Fixed,
    Observation,
    Observations,
)
from emverify.formal.models.errors import whole_number
from emverify.plot.figures import BLUE, LITERAL, ORANGE, RED, canvas, legend
from emverify.plot.output import require_hmm, text
from emverify.plot.paths import labels_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from emverify.auditing.report import Audit
    from emverify.formal import Certificate
    from emverify.numeric import Run

MAX_LABELS = 120


def likelihood(
    run: "Run[Any] | Certificate | Audit | Iterable[float | None]", *, ax: "Axes | None" = None
) -> "Figure":
    """The log-likelihood at each snapshot of a `train`, `certify` or `audit` result, or a list.

    An audit's wrong steps and wrongly reported likelihoods are marked, and so is each dip.
    """
    given = getattr(run, "log_likelihoods", run)
    if not isinstance(given, Iterable):
        raise TypeError(
            f"this draws a run or a list of log-likelihoods, not a {type(run).__name__}"
        )
    values = np.array([np.nan if value is None else float(value) for value in given])
    figure, axes = canvas(ax, 7, 4)
    axes.plot(values, color=BLUE, marker="." if len(values) < 200 else "", label="log-likelihood")
    if hasattr(run, "first_fault"):
        _mark_faults(axes, run)
    if len(dips := np.flatnonzero(values[1:] < values[:-1]) + 1):
        axes.plot(dips, values[dips], "v", color=ORANGE, label="lower than the one before")
    axes.set(xlabel="snapshot", ylabel="log-likelihood (nats)", xlim=(-0.5, len(values) - 0.5))
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.spines[["top", "right"]].set_visible(False)
    legend(axes)
    return figure


def _mark_faults(axes: "Axes", audit: Any) -> None:
    wrong = [step.step for step in audit.steps if step.status == "wrong"]
    for k in wrong:
        label = "not the EM step" if k == wrong[0] else None
        axes.axvspan(k, k + 1, color=RED, alpha=0.2, linewidth=0, label=label)
    if off := [(k, r.value) for k, r in enumerate(audit.reported) if r.status == "wrong"]:
        axes.plot(*zip(*off, strict=True), "x", color=RED, label="wrongly reported")


def posteriors(hmm: HMM, sentence: Observation, *, ax: "Axes | None" = None) -> "Figure":
    """P(state at word i | sentence) as a heat map, with a row for each state."""
    require_hmm(hmm)
    table, words = np.asarray(numeric.posteriors(hmm, sentence)).T, labels_of(hmm, sentence)
    if not words:
        raise ValueError("the empty sentence has no posteriors to draw")
    columns, rows = (n if n <= MAX_LABELS else 24 for n in (len(words), len(hmm.states)))
    figure, axes = canvas(ax, max(5, 2.5 + 0.28 * columns), max(3, 1.8 + 0.25 * rows))
    image = axes.imshow(table, vmin=0, vmax=1, cmap="Blues", aspect="auto")
    axes.figure.colorbar(image, ax=axes, label="posterior probability")
    axes.set(xlabel="word", ylabel="state")
    if len(words) <= MAX_LABELS:
        slant: dict[str, Any] = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(range(len(words)), words, **slant, **LITERAL)
    if len(hmm.states) <= MAX_LABELS:
        axes.set_yticks(range(len(hmm.states)), list(map(text, hmm.states)), **LITERAL)
    return figure


def surface(
    model: Model,
    corpus: Observations,
    start: Assignment | None = None,
    *,
    steps: int = 10,
    fixed: Fixed = (),
    ranges: Mapping[Any, tuple[float, float]] | None = None,
    ax: "Axes | None" = None,
) -> "Figure":
    """The log-likelihood over the model's one or two symbols, with EM's path and lower bounds.

    `start` is as for `subs`, and the steps are those of `formal.em_map`. `ranges` gives symbols
    the two ends of their axes.
    """
    from emverify.plot.landscape import draw  # which loads sympy

    return draw(model, corpus, start, whole_number("steps", steps), fixed, ranges or {}, ax)
