"""`emverify audit`: judge the snapshots of somebody else's run."""

from pathlib import Path
from typing import Annotated

import typer

from emverify.cli import run_options
from emverify.cli.common import Encoding, Format, Json, print_json
from emverify.cli.run_options import Fixed, Plot, Prior


def audit(
    trace: Annotated[
        Path,
        typer.Argument(
            help="An .npz archive of start (K, N), trans (K, N, N), emit (K, N, V), and optionally"
            " end (K, N) and log_likelihood (K)."
        ),
    ],
    corpus: Annotated[Path, typer.Argument(help="A sentence of word numbers on each line.")],
    fixed: Fixed = None,
    prior: Prior = None,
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
    """Say whether each step of an HMM's training run is the EM step."""
    import emverify
    from emverify.files.corpus import read_numbers, read_words
    from emverify.files.trace import read_trace

    run_options.check_plot(plot, trace, corpus)
    run = read_trace(trace)
    result = emverify.audit(
        run,
        read_words(corpus, run.words, encoding, format=format)
        if run.words
        else read_numbers(corpus, encoding),
        fixed=fixed or (),
        prior=run_options.read_prior(prior),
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
