"""The optional libraries, labels as plain text, and pictures as files."""

import io
import warnings
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emverify.files.atomic import FilePath, check_writable, write_bytes
from emverify.formal.models import HMM, Word
from emverify.formal.models.labels import shorten, show

if TYPE_CHECKING:
    from graphviz import Digraph
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf")
NO_DOT = "diagrams need Graphviz's program `dot`: install it"


class MissingExtraError(ImportError, ValueError):
    """A picture needs something that is not installed."""


def library(name: str) -> Any:
    """A module of the extra `plot`."""
    try:
        return import_module(name)
    except ImportError:
        raise MissingExtraError(
            "pictures need the extra plot: pip install matplotlib graphviz"
        ) from None


def require_hmm(model: object) -> None:
    """The first argument of a picture of states."""
    if not isinstance(model, HMM):
        raise TypeError(f"the first argument must be an HMM, not a {type(model).__name__}")


def text(label: Any) -> str:
    """A label as it is spelt, with any control characters written out."""
    label = label.text if isinstance(label, Word) else label
    plain = isinstance(label, str) and label.isprintable() and label.strip()
    return shorten(label if plain else show(label), 40)


def check_chart(path: FilePath) -> None:
    """Raise now what saving a chart would raise after a long computation."""
    _format(path)
    check_writable(path)
    library("matplotlib")


def save(picture: "Figure | Digraph", path: FilePath) -> None:
    """Write any picture of this module to a .png, .svg or .pdf file."""
    write_bytes(path, render(picture, _format(path)))


def render(picture: Any, suffix: str) -> bytes:
    """The bytes of a picture's file."""
    return (_render_chart if hasattr(picture, "savefig") else _render_diagram)(picture, suffix)


def _format(path: FilePath) -> str:
    suffix = Path(path).suffix.lower()[1:]
    if suffix not in FORMATS:
        raise ValueError(f"cannot draw {path}: its name must end in .{', .'.join(FORMATS)}")
    return suffix


def _render_chart(figure: Any, suffix: str) -> bytes:
    buffer = io.BytesIO()
    with library("matplotlib").rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        if suffix == "svg":  # the viewer's fonts draw the text
            warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format=suffix, dpi=150)
    return buffer.getvalue()


def _render_diagram(graph: Any, suffix: str) -> bytes:
    try:
        return bytes(graph.pipe(format=suffix))
    except library("graphviz").ExecutableNotFound:
        raise MissingExtraError(NO_DOT) from None
