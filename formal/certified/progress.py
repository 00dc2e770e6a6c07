"""A progress bar that appears on a terminal once the work has proved long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

DELAY = 0.5
Advance = Callable[[float], None]


@contextmanager
def progress_bar(title: str, total: float, wanted: bool) -> Iterator[Advance]:
    """A function that adds to the work done."""
    if not (wanted and sys.stderr and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    bar: Any = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, begun = bar.add_task(title, total=total), time.monotonic()
    with ExitStack() as stack:

        def advance(amount: float) -> None:
            bar.advance(task, amount)
            if not bar.live.is_started and time.monotonic() - begun >= DELAY:
                stack.enter_context(bar)

        yield advance
