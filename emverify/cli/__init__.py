"""The command line. Exit status 0 is verified, 1 a fault found, 2 no verdict."""

import io
import os
import sys
import traceback
from contextlib import suppress
from typing import NoReturn

import typer

from emverify.cli import audit, bleu, check, init, perplexity, prove, train
from emverify.cli.common import print_json

NO_VERDICT, CLOSED_PIPE = 2, 141  # a shell reports 141 for a program that SIGPIPE ends

app = typer.Typer(
    help="Learn whether an EM implementation is right, and see why not.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    check.check,
    init.init,
    prove.prove,
    audit.audit,
    train.train,
    bleu.bleu,
    perplexity.perplexity,
):
    app.command()(command)


def main() -> None:
    """Run a command. Only a verdict gives status 1: any other failure is one message, status 2."""
    # Hypothesis keeps caches, by default in the user's working folder.
    os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", typer.get_app_dir("emverify"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # reports hold Σ, χ and users' words
    try:
        _run()
    except BrokenPipeError:
        sys.exit(CLOSED_PIPE)
    except (ValueError, OSError) as error:
        _fail(str(error))
    except MemoryError as error:
        _fail(f"out of memory: use a smaller model or less data. {error}".strip())
    except Exception as error:
        _fail(f"emverify itself failed, so there is no verdict: {error!r}", traceback.format_exc())
    finally:
        _drop_unwritten()


def _run() -> None:
    """typer turns some failures into an exit, whose context tells them from a verdict."""
    try:
        app()
    except SystemExit as stop:
        cause = stop.__context__
        if isinstance(cause, BrokenPipeError | typer.Abort):
            raise cause from None
        if describe := getattr(cause, "format_message", None):  # typer refused the call
            _print_json_error(describe())
        elif isinstance(getattr(cause, "__cause__", None), KeyboardInterrupt):
            _print_json_error("interrupted")
        if sys.stdout is not None:
            sys.stdout.flush()  # a full disk shows only now
        raise


def _fail(message: str, details: str = "") -> NoReturn:
    with suppress(OSError):
        _print_json_error(message)
    with suppress(OSError):
        print(f"{details}error: {message}", file=sys.stderr)
    sys.exit(NO_VERDICT)


def _print_json_error(message: str) -> None:
    if "--json" in sys.argv:
        print_json({"ok": False, "error": message})


def _drop_unwritten() -> None:
    """Python would try again as it exits, and then change the status to 120."""
    for stream in filter(None, [sys.stdout, sys.stderr]):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
