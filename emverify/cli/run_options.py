"""The options that `train` and `audit` share."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

STDIN, STDOUT, STDERR = range(3)

Fixed = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PART",
        help="Rows that are not trained: an HMM's start, trans or emit, a mixture's weights,"
        " means or covs, a grammar's nonterminal or a bigram model's word. Repeat it for more.",
    ),
]
Prior = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[PART=]COUNT",
        help="A pseudo-count added to every count, or to those of an HMM's start, trans or emit:"
        " 0.1, or emit=0.1. Repeat it for more.",
    ),
]
Plot = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Draw the log-likelihood in a .png, .svg or .pdf file."),
]


def read_prior(given: list[str] | None) -> Any:
    """None, one pseudo-count, or a pseudo-count for each named part."""
    from emverify.formal.models.values import exact

    counts = {}
    for text in given or ():
        part, _, count = text.rpartition("=")
        try:
            counts[part] = exact(count)
            float(counts[part])
        except (ValueError, TypeError, OverflowError):
            raise ValueError(f"--prior: {count!r} is not a number from 0 up") from None
    if len(counts) < len(given or ()) or ("" in counts and len(counts) > 1):
        raise ValueError("--prior: give one number, or one for each part such as emit=0.1")
    return counts.get("", counts or None)


def check_output(option: str, path: Path | None, *others: Path | None) -> None:
    """Refuse, before any work, to write where it would fail or over one of the `others`."""
    from emverify.files.atomic import check_writable

    if path is None:
        return
    check_writable(path)
    for other in filter(None, others):
        if str(other) == "-":
            if _is_stream(path, STDIN):
                raise ValueError(f"{option} would overwrite {path}, which is standard input")
        elif os.path.realpath(path) == os.path.realpath(other) or _same_file(path, other):
            raise ValueError(f"{option} would overwrite {other}: choose another name")
    if _is_stream(path, STDOUT) or _is_stream(path, STDERR):
        raise ValueError(f"{option} would overwrite {path}, which the report is written to")


def _same_file(one: Path, other: Path) -> bool:
    return one.exists() and other.exists() and one.samefile(other)


def _is_stream(path: Path, descriptor: int) -> bool:
    try:
        return path.is_file() and os.path.samestat(path.stat(), os.fstat(descriptor))
    except OSError:  # the stream is closed
        return False


def check_plot(path: Path | None, *others: Path | None) -> None:
    """Refuse, before any work, a picture that could not be drawn."""
    if path is not None:
        from emverify.plot.output import check_chart

        check_output("--plot", path, *others)
        check_chart(path)


def draw(run: Any, path: Path | None) -> None:
    """Save the picture of a run's likelihood, if one was asked for."""
    if path is not None:
        from emverify import plot

        plot.save(plot.likelihood(run), path)
