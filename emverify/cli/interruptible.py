"""Training that a signal can stop at any time, without losing the last complete step."""

from __future__ import annotations

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from emverify import Corpus, Model
    from emverify.numeric.training import Run


def train_and_save(
    start: Model, sentences: Corpus, out: Path | None, **options: Any
) -> tuple[Run[Model], bool]:
    """The run up to its last complete step, which is saved unless it ends in a collapse."""
    from emverify import CollapseError, numeric, save

    latest: Run[Model] | None = None
    training, stopped = True, False

    def keep(run: Run[Model]) -> None:
        nonlocal latest
        latest = run
        if stopped:  # a callback from compiled code has swallowed the exception
            raise KeyboardInterrupt

    def stop(*_: object) -> None:
        """A closing terminal signals twice, and the second must not break off the saving."""
        nonlocal stopped
        if training and not stopped:
            stopped = True
            raise KeyboardInterrupt

    with _on_signals(stop):
        try:
            latest = numeric.train(start, sentences, on_step=keep, **options)
        except CollapseError:
            latest = None
            raise
        except BaseException:
            if not stopped:  # otherwise any type will do: compiled code wraps the interrupt
                raise
        finally:
            training = False
            if latest is not None and out is not None:
                save(latest.model, out)
    if latest is None:
        print("interrupted before the first step; nothing was written", file=sys.stderr)
        raise KeyboardInterrupt
    return latest, stopped


@contextmanager
def _on_signals(handler: Callable[..., None]) -> Iterator[None]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)
