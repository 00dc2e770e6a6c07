"""What the proofs add to a default check. There is no peer: CrossHair reaches no such proof."""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Row, python

ROOT = Path(__file__).parents[1]
RIGHT = ROOT / "tests/emverify/checker/right"
GOAL = 3
FILES = {
    "Four HMM functions, scaled NumPy": ROOT / "examples" / "baum_welch.py",
    "Four HMM functions, log space, end state": RIGHT / "hmm_log.py",
    "Two PCFG functions": RIGHT / "pcfg_charts.py",
    "BLEU and perplexity": RIGHT / "metrics_plain.py",
}


def _seconds(path: Path, *options: str) -> float:
    """The proofs are the same whatever is sampled, and one regime adds the least noise."""
    start = time.perf_counter()
    python("-m", "emverify", "check", path, "--regime", "ordinary", *options)()
    return time.perf_counter() - start


def rows(data: Path | None) -> Iterator[Row]:
    for task, path in FILES.items():
        added = _seconds(path) - _seconds(path, "--no-proof")
        yield Row(f"{task}: added by the proofs", added, f"a budget of {GOAL} s", GOAL, 1)
