"""A progress bar that appears on a terminal once the work has proved long."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol

DELAY = 0.5


class Advance(Protocol):
    """Adds to the work done, and can give the bar another title."""

    def __call__(self, amount: float, title: str | None = None, /) -> None: ...


def no_progress(amount: float, title: str | None = None, /) -> None:
    """An `Advance` with no bar."""


@contextmanager
def progress_bar(title: str, total: float, wanted: bool) -> Iterator[Advance]:
    """A function that adds to the work done."""
    if not (wanted and sys.stderr and sys.stderr.isatty()):
        yield no_progress
        return
    from rich.console import Console
    from rich.progress import Progress

    bar: Any = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, begun = bar.add_task(title, total=total), time.monotonic()
    with ExitStack() as stack:

        def advance(amount: float, title: str | None = None, /) -> None:
            bar.update(task, advance=amount, description=title)
            if not bar.live.is_started and time.monotonic() - begun >= DELAY:
                stack.enter_context(bar)

        yield advance
