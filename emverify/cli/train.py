"""`emverify train`: EM on a corpus file, from a new model or a saved one."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from emverify.cli import run_options
from emverify.cli.common import Encoding, Json, print_json
from emverify.cli.run_options import Fixed, Plot, Prior

STEPS, TOLERANCE = 100, 1e-8
INTERRUPTED = 130


def train(
    corpus: Annotated[Path, typer.Argument(help="A sentence on each line; - is standard input.")],
    states: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Start from a random HMM of N states.")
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
    fixed: Fixed = None,
    prior: Prior = None,
    plot: Plot = None,
    encoding: Encoding = "utf-8",
    json: Json = False,
) -> None:
    """Train an HMM, a PCFG or a bigram model by EM."""

    if (states is not None) + (model is not None) + bigram != 1:
        raise ValueError("give exactly one of --states N, --model FILE and --bigram")
    if open_ended and states is None:
        raise ValueError("--open-ended shapes a new HMM, so it needs --states")
    run_options.check_output("--out", out, corpus)
    run_options.check_plot(plot, corpus, model, out)
    counts = run_options.read_prior(prior)
    if model is not None:
        start, sentences = _saved(model, corpus, encoding)
    else:
        start, sentences = _new(corpus, encoding, states, seed, not open_ended, counts)
    if out is not None:
        _check_room(start)
    run, interrupted = _run(
        start,
        sentences,
        out,
        steps=STEPS if steps is None else steps,
        tolerance=TOLERANCE if tolerance is None and steps is None else tolerance,
        fixed=fixed,
        prior=counts,
        restarts=restarts,
        seed=seed,
    )
    run_options.draw(run, plot)
    if json:
        print_json(_facts(run, out, interrupted))
    else:
        print(_summary(run, out, interrupted))
    if interrupted:
        raise typer.Exit(INTERRUPTED)


def _saved(model: Path, corpus: Path, encoding: str) -> tuple[Any, Any]:
    from emverify import load, read_corpus

    start = load(model, encoding=encoding)
    return start, read_corpus(corpus, start, encoding)


def _new(
    corpus: Path, encoding: str, states: int | None, seed: int, end: bool, prior: Any
) -> tuple[Any, Any]:
    from emverify import HMM, Bigram, read_corpus

    sentences = read_corpus(corpus, None, encoding)
    if states is not None:
        return HMM.random(states, sentences.encoded.words, seed=seed, end=end), sentences
    if isinstance(prior, dict):
        raise ValueError("--prior: a bigram model takes one number")
    return Bigram.from_corpus(sentences, add_k=prior or 0), sentences


def _check_room(model: Any) -> None:
    from emverify.files.models import MAX_FLOATS

    if len(model.q) > MAX_FLOATS:
        raise ValueError(f"--out: a model file has room for {MAX_FLOATS:,} parameters")


def _run(start: Any, sentences: Any, out: Path | None, **options: Any) -> tuple[Any, bool]:
    """The run up to its last complete step, which is saved however the training ends."""
    from emverify import numeric, save

    latest: list[Any] = []
    stopped: list[int] = []

    def keep(run: Any) -> None:
        latest[:] = [run]
        if stopped:  # a callback from compiled code has swallowed the first exception
            raise KeyboardInterrupt

    def stop(number: int, _: Any) -> None:
        stopped.append(number)
        raise KeyboardInterrupt

    try:
        with _on_signals(stop):
            numeric.train(start, sentences, on_step=keep, **options)
    except BaseException:
        if not stopped:  # otherwise any type will do: compiled code wraps the interrupt
            raise
    finally:
        with _on_signals(signal.SIG_IGN):
            if latest and out is not None:
                save(latest[0].model, out)
    if not latest:
        print("interrupted before the first step; nothing was written", file=sys.stderr)
        raise KeyboardInterrupt
    return latest[0], bool(stopped)


@contextmanager
def _on_signals(handler: Callable[[int, Any], None] | int) -> Iterator[None]:
    before = {number: signal.signal(number, handler) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)


def _facts(run: Any, out: Path | None, interrupted: bool) -> dict[str, Any]:
    return {
        "log_likelihoods": run.log_likelihoods,
        "objectives": run.objectives,
        "kind": type(run.model).__name__.lower(),
        "steps": run.steps,
        "converged": run.converged,
        "interrupted": interrupted,
        "restart": run.restart,
        "slow_steps": run.slow_steps,
        "out": out and str(out),
    }


def _summary(run: Any, out: Path | None, interrupted: bool) -> str:
    scores, stride = run.log_likelihoods, max(1, -(-run.steps // 20))
    lines = [f"step  {'log-likelihood':>18}  {'last gain':>10}"]
    for k in [*range(0, run.steps, stride), run.steps]:
        gain = f"  {scores[k] - scores[k - 1]:>+10.4g}" if k else ""
        lines.append(f"{k:>4}  {scores[k]:>18.6f}{gain}")
    ending = "Interrupted" if interrupted else "Converged" if run.converged else "Stopped"
    restart = f" of restart {run.restart}" if run.restart else ""
    slow = f"{run.slow_steps} E-steps left" if run.slow_steps else "all on"
    lines.append(f"{ending} after step {run.steps}{restart}; {slow} the fast path.")
    lines.append(f"Saved {out}." if out else "The model was not saved: use --out FILE.")
    return "\n".join(lines)
