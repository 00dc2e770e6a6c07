"""Time ours and a peer in the same run, and report the ratio."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One line of the table in docs/benchmarks.md. Times are in seconds."""

    task: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    goal: float | None = None
    note: str = ""


def seconds(call: Callable[[], object], *, budget: float = 0.5) -> float:
    """The best wall time of `call`, repeated until `budget` seconds are spent. Warm it first."""
    times: list[float] = []
    while sum(times) < budget and len(times) < 1000:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def python(*arguments: object, **environment: str) -> Callable[[], object]:
    """A call that runs Python with these arguments as a new process."""
    command = [sys.executable, *map(str, arguments)]
    return lambda: subprocess.run(
        command, check=True, capture_output=True, env=os.environ | environment
    )


def race(task, ours, peer="", theirs=None, *, goal=None, note="", budget=0.5) -> Row:
    """Warm ours up, then time both calls."""
    ours()
    return Row(task, seconds(ours, budget=budget), peer, theirs and seconds(theirs), goal, note)
