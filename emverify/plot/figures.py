"""The figure and the colours that all charts share."""

from typing import TYPE_CHECKING, Any

from emverify.plot.output import library, render

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BLUE, RED, ORANGE = "#1f5fa0", "#c62828", "#e08a00"
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # a label is text


def canvas(ax: "Axes | None", width: float, height: float) -> "tuple[Figure, Axes]":
    """The caller's axes, or those of a figure outside pyplot, which is freed like any object."""
    if ax is not None:
        return ax.figure.figure, ax
    figure = library("matplotlib.figure").Figure((width, height), layout="constrained")
    figure._repr_svg_ = lambda: render(figure, "svg").decode()
    return figure, figure.subplots()


def legend(axes: "Axes") -> None:
    """Above the axes, if there is more than one thing to name."""
    if len(axes.get_legend_handles_labels()[0]) > 1:
        axes.legend(
            loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False, fontsize="small"
        )
