"""The checker, as a whole process."""

import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from emverify.checker.running.contents import PARAMETERS

from benchmarks.timing import Row
from emverify import check

ROOT = Path(__file__).parents[1]
SCALED, RIGHT = ROOT / "examples" / "baum_welch.py", ROOT / "tests/emverify/checker/right"
GOAL = 10
FAULTS = {
    "a fault in all four, on ordinary input": ("emit[:, word]", "emit[:, word - 1]"),
    "a fault in all four, past 4,096 words": (
        "emit[:, word]",
        "emit[:, word * (len(obs) <= 4096)]",
    ),
}


def timed(function: Callable[..., object], spent: list[float]) -> Callable[..., object]:
    def wrapper(*arguments: object, **named: object) -> object:
        start = time.perf_counter()
        try:
            return function(*arguments, **named)
        finally:
            spent.append(time.perf_counter() - start)

    wrapper.__wrapped__ = function
    return wrapper


def row(task: str, path: Path, status: int, *, thorough: bool = False) -> Row:
    """The checked code's own time comes from a second run, which makes the same calls."""
    command = [sys.executable, "-m", "emverify", "check", str(path), *["--thorough"] * thorough]
    start = time.perf_counter()
    assert subprocess.run(command, capture_output=True).returncode == status
    whole, spent, namespace = time.perf_counter() - start, [], runpy.run_path(str(path))
    if thorough:
        return Row(task, whole)
    functions = {name: timed(namespace[name], spent) for name in PARAMETERS if name in namespace}
    check(**functions)
    note = f"{1 - sum(spent) / whole:.0%} of the time is ours; {len(spent):,} calls"
    return Row(task, whole, f"a budget of {GOAL} s", GOAL, 1, note)


def rows(data: Path | None) -> Iterator[Row]:
    yield row("Four HMM functions, scaled NumPy: a pass", SCALED, 0)
    yield row("Four HMM functions, log space, end state: a pass", RIGHT / "hmm_log.py", 0)
    with tempfile.TemporaryDirectory() as folder:
        for task, edit in FAULTS.items():
            (path := Path(folder, "wrong.py")).write_text(SCALED.read_text().replace(*edit))
            yield row(f"Four HMM functions: {task}", path, 1)
    yield row("Two PCFG functions, plain Python: a pass", RIGHT / "pcfg_charts.py", 0)
    yield row("BLEU and perplexity: a pass", RIGHT / "metrics_plain.py", 0)
    yield row("Four HMM functions, scaled NumPy, `--thorough`", SCALED, 0, thorough=True)
