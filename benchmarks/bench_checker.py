"""The checker, as a whole process."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Row

ROOT = Path(__file__).parents[1]
EXAMPLES, RIGHT = ROOT / "examples", ROOT / "tests/emverify/checker/right"
SCALED = EXAMPLES / "baum_welch.py"
FAULTS = {
    "a fault in all four, on ordinary input": ("emit[:, word]", "emit[:, word - 1]"),
    "a fault in all four, past 2,048 words": (
        "emit[:, word]",
        "emit[:, word * (len(obs) <= 2048)]",
    ),
}


def row(task: str, path: Path, status: int, *options: str) -> Row:
    command = [sys.executable, "-m", "emverify", "check", str(path), *options]
    start = time.perf_counter()
    assert subprocess.run(command, capture_output=True).returncode == status
    return Row(
        " ".join([f"`check`, {task}", *map("`{}`".format, options)]), time.perf_counter() - start
    )


def rows(data: Path | None) -> Iterator[Row]:
    yield row("four HMM functions that pass,", SCALED, 0, "--no-proof")
    yield row("the same with their proofs", SCALED, 0)
    yield row(
        "three mixture functions that pass,", EXAMPLES / "gaussian_mixture.py", 0, "--no-proof"
    )
    yield row("a wrong Baum-Welch step", EXAMPLES / "baum_welch_wrong.py", 1)
    yield row("four HMM functions in log space", RIGHT / "hmm_log.py", 0)
    with tempfile.TemporaryDirectory() as folder:
        for task, edit in FAULTS.items():
            (path := Path(folder, "wrong.py")).write_text(SCALED.read_text().replace(*edit))
            yield row(f"four HMM functions, {task}", path, 1)
    yield row("two PCFG functions", RIGHT / "pcfg_log.py", 0)
    yield row("BLEU and perplexity", RIGHT / "metrics_plain.py", 0)
    yield row("four HMM functions,", SCALED, 0, "--thorough")
