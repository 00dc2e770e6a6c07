"""`emverify train`: EM on a corpus file, from a new model or a saved one."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from emverify.cli import run_options, train_data
from emverify.cli.common import Encoding, Format, Json, print_json
from emverify.cli.interruptible import train_and_save
from emverify.cli.run_options import Fixed, Plot, Prior

if TYPE_CHECKING:
    from emverify import HMM, Bigram, Corpus, Model
    from emverify.numeric.training import Run

STEPS, TOLERANCE = 100, 1e-8
INTERRUPTED = 130


def train(
    corpus: Annotated[
        Path, typer.Argument(help="Text, CoNLL-U, FASTA, .csv or .npy; - is standard input.")
    ],
    states: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Start from a new HMM of N states.")
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Start from a model file or a grammar in NLTK's syntax."),
    ] = None,
    bigram: Annotated[bool, typer.Option("--bigram", help="Estimate a bigram model.")] = False,
    steps: Annotated[
        int | None,
        typer.Option(
            min=0, metavar="K", help=f"Take K steps. [default: to convergence or {STEPS}]"
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the model, after Ctrl-C too.")
    ] = None,
    tolerance: Annotated[
        float | None, typer.Option(help="Stop once a step gains less than this share of |ln p|.")
    ] = None,
    restarts: Annotated[int, typer.Option(min=0, help="More runs, from random starts.")] = 0,
    seed: Annotated[int, typer.Option(min=0, help="The seed of the random starts.")] = 0,
    open_ended: Annotated[
        bool, typer.Option("--open-ended", help="Give the new HMM no end state.")
    ] = False,
    components: train_data.Components = None,
    emission: train_data.EmissionOption = None,
    covariance: train_data.Covariance = None,
    reg_covar: train_data.RegCovar = 0,
    min_covar: train_data.MinCovar = 0,
    columns: train_data.Columns = None,
    by: train_data.By = None,
    decimal: train_data.Decimal = None,
    fixed: Fixed = None,
    prior: Prior = None,
    plot: Plot = None,
    format: Format = None,
    encoding: Encoding = "utf-8",
    json: Json = False,
) -> None:
    """Train an HMM, a mixture, a PCFG or a bigram model by EM."""
    from emverify import load, read_corpus

    options = train_data.DataOptions(
        components, emission, covariance, reg_covar, min_covar, columns, by, decimal
    )
    if bool(states or components) + (model is not None) + bigram != 1:
        raise ValueError(
            "give exactly one of --states N, --components K, --model FILE and --bigram"
        )
    if not (states or components):
        options.refuse(
            ("emission", "covariance"), "shapes a new model: add --states or --components"
        )
    if open_ended and states is None:
        raise ValueError("--open-ended shapes a new HMM, so it needs --states")
    if str(corpus) == str(model) == "-":
        raise ValueError("only one of the files can be - (standard input)")
    _check_out(out, corpus, model)
    run_options.check_plot(plot, corpus, model, out)
    counts = run_options.read_prior(prior)
    start = None if model is None else load(model, encoding=encoding)
    if numbers := bool(components or emission or (start and start.distributions)):
        start, sentences, sizes = train_data.prepare(
            corpus, start, states, options, seed=seed, encoding=encoding, format=format
        )
    else:
        options.refuse(options._fields, "is for tables of numbers: add --components or --emission")
        sentences = read_corpus(corpus, start, encoding, format=format)
        sizes = _sizes(sentences)
    if not json:
        with suppress(OSError):  # a closed pipe must not cost the model
            print((train_data.announcement if numbers else _announcement)(sizes), flush=True)
    if start is None:
        if out is not None and states is not None:
            _check_room(states * (states + sizes["word_types"]))  # before they fill the memory
        start = _new(sentences, states, seed, not open_ended, counts)
    if out is not None:
        _check_room(len(start.q))
    run, interrupted = train_and_save(
        start,
        sentences,
        out,
        steps=STEPS if steps is None else steps,
        tolerance=TOLERANCE if tolerance is None and steps is None else tolerance,
        fixed=fixed,
        prior=counts,
        reg_covar=reg_covar,
        min_covar=min_covar,
        restarts=restarts,
        seed=seed,
    )
    run_options.draw(run, plot)
    if json:
        print_json(_facts(run, out, interrupted) | sizes)
    else:
        print(_summary(run, out, interrupted))
    if interrupted:
        raise typer.Exit(INTERRUPTED)


def _check_out(out: Path | None, corpus: Path, model: Path | None) -> None:
    """`--out` may replace the saved model that training resumes, but no other input.

    What comes through a pipe may come from any file, so then it replaces only a saved model.
    """
    from emverify.files.models import is_saved_model

    run_options.check_output("--out", out, corpus)
    if out is None or not out.is_file() or not out.stat().st_size or is_saved_model(out):
        return
    run_options.check_output("--out", out, model)
    if any(str(path) == "-" or path.is_fifo() for path in filter(None, [corpus, model])):
        raise ValueError(
            f"--out would overwrite {out}, which is no saved model and may be the piped input:"
            " choose another name"
        )


def _new(
    sentences: Corpus, states: int | None, seed: int, end: bool, prior: object
) -> HMM | Bigram:
    from emverify import HMM, Bigram

    if states is not None:
        return HMM.random(states, sentences.encoded.words, seed=seed, end=end)
    if isinstance(prior, dict):
        raise ValueError("--prior: a bigram model takes one number")
    return Bigram.from_corpus(sentences, add_k=prior or 0)


def _check_room(parameters: int) -> None:
    from emverify.files.models import MAX_FLOATS

    if parameters > MAX_FLOATS:
        raise ValueError(f"--out: a model file has room for {MAX_FLOATS:,} parameters")


def _sizes(corpus: Corpus) -> dict[str, int]:
    words, ids, _ = corpus.encoded
    return {"sentences": len(corpus), "words": len(ids), "word_types": len(words)}


def _announcement(sizes: dict[str, int]) -> str:
    """What was read, which is said while there is time to stop."""
    counted = (
        f"{count:,} {name.replace('_', ' ').removesuffix('s' if count == 1 else '')}"
        for name, count in sizes.items()
    )
    return "Read {}, {} and {}.".format(*counted)


def _facts(run: Run[Model], out: Path | None, interrupted: bool) -> dict[str, Any]:
    return {
        "log_likelihoods": run.log_likelihoods,
        "objectives": run.objectives,
        "kind": type(run.model).__name__.lower(),
        "steps": run.steps,
        "converged": run.converged,
        "interrupted": interrupted,
        "restart": run.restart,
        "slow_steps": run.slow_steps,
        "collapsed": run.collapsed,
        "out": out and str(out),
    }


def _summary(run: Run[Model], out: Path | None, interrupted: bool) -> str:
    scores, stride = run.log_likelihoods, max(1, -(-run.steps // 20))
    lines = [f"step  {'log-likelihood':>18}  {'last gain':>10}"]
    for k in [*range(0, run.steps, stride), run.steps]:
        gain = f"  {scores[k] - scores[k - 1]:>+10.4g}" if k else ""
        lines.append(f"{k:>4}  {scores[k]:>18.6f}{gain}")
    ending = "Interrupted" if interrupted else "Converged" if run.converged else "Stopped"
    restart = f" of restart {run.restart}" if run.restart else ""
    slow = f"{run.slow_steps} E-steps left" if run.slow_steps else "all on"
    lines.append(f"{ending} after step {run.steps}{restart}; {slow} the fast path.")
    if run.collapsed:
        lines.append(f"Starts that collapsed, and were dropped: {run.collapsed}.")
    if run.model.distributions:
        lines += ["", repr(run.model), ""]
    lines.append(f"Saved {out}." if out else "The model was not saved: use --out FILE.")
    return "\n".join(lines)
