"""`emverify audit`: judge the snapshots of somebody else's run."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from emverify.cli import run_options
from emverify.cli.common import Encoding, Format, Json, print_json
from emverify.cli.run_options import Fixed, Plot, Prior
from emverify.cli.train_data import (
    By,
    Columns,
    CovarianceForm,
    DataOptions,
    Decimal,
    MinCovar,
    RegCovar,
)

if TYPE_CHECKING:
    from emverify.files.trace import Trace


def audit(
    trace: Annotated[
        Path,
        typer.Argument(
            help="An .npz archive of K snapshots: start, trans and emit, or weights, means and"
            " covs, or another model's parts; and optionally log_likelihood and words."
        ),
    ],
    corpus: Annotated[
        Path,
        typer.Argument(
            help="A sentence of word numbers, or of the archive's words, on each line; or a .csv"
            " or .npy file of points."
        ),
    ],
    fixed: Fixed = None,
    prior: Prior = None,
    covariance: Annotated[
        CovarianceForm | None,
        typer.Option(
            help="The Gaussians' form. [default: by the shape of covs]",
            rich_help_panel="Tables of numbers",
        ),
    ] = None,
    reg_covar: RegCovar = 0,
    min_covar: MinCovar = 0,
    columns: Columns = None,
    by: By = None,
    decimal: Decimal = None,
    dtype: Annotated[
        str | None,
        typer.Option(help="What the run computed in, if not the archive's: float32 or float64."),
    ] = None,
    tolerance: Annotated[
        float | None, typer.Option(help="The relative error to excuse. [default: from the dtype]")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Processes. [default: all cores for a large run]")
    ] = None,
    plot: Plot = None,
    encoding: Encoding = "utf-8",
    format: Format = None,
    json: Json = False,
) -> None:
    """Say whether each step of a training run is the EM step."""
    import emverify
    from emverify.files.trace import read_trace

    run_options.check_plot(plot, trace, corpus)
    run = read_trace(trace)
    options = DataOptions(None, None, covariance, reg_covar, min_covar, columns, by, decimal)
    read = _sentences if "emit" in run.snapshots[0] else _points
    result = emverify.audit(
        run,
        read(corpus, run, options, encoding, format),
        fixed=fixed or (),
        prior=run_options.read_prior(prior),
        covariance=None if covariance is None else covariance.value,
        reg_covar=reg_covar,
        min_covar=min_covar,
        dtype=dtype,
        tolerance=tolerance,
        n_jobs=jobs,
    )
    run_options.draw(result, plot)
    if json:
        print_json(result.to_dict())
    else:
        print(result)
    if not result.ok:
        raise typer.Exit(1)


def _sentences(
    path: Path, run: Trace, options: DataOptions, encoding: str, format: str | None
) -> object:
    from emverify.files.corpus import read_numbers, read_words

    options.refuse(options._fields, "is for a table of numbers, and this trace has words")
    if run.words is None:
        return read_numbers(path, encoding)
    return read_words(path, run.words, encoding, format=format)


def _points(
    path: Path, run: Trace, options: DataOptions, encoding: str, format: str | None
) -> object:
    from emverify import Bernoulli, Poisson

    parts = run.snapshots[0]
    like = Poisson(1) if "rates" in parts else Bernoulli(1) if "probs" in parts else None
    data = options.read(path, "start" in parts, like, encoding=encoding, format=format)
    return data.sequences if "start" in parts else data.points
