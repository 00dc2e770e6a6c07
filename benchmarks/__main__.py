"""Print the tables of docs/benchmarks.md: `python -m benchmarks [SUITE…] [--data DIR]`."""

import argparse
import importlib
from pathlib import Path

from benchmarks.timing import Row

SUITES = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*"))


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def line(row: Row) -> str:
    ratio = goal = ""
    if row.theirs is not None:
        times = row.theirs / row.ours
        ratio = f"{float(f'{times:.3g}'):,g}×"
        if row.goal:
            goal = f"{row.goal:g}×" + (" **missed**" if times < row.goal else "")
    cells = [row.task, duration(row.ours), row.peer, duration(row.theirs), ratio, goal, row.note]
    return "| " + " | ".join(cells) + " |"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
parser.add_argument("--data", type=Path, help="a folder that holds gum-academic/ and mlqe-pe/")
arguments = parser.parse_args()
for name in arguments.suites or SUITES:
    suite = importlib.import_module(f"benchmarks.bench_{name}")
    print(f"\n### {suite.__doc__.splitlines()[0].rstrip('.')}\n")
    print("| Task | Ours | Peer | Theirs | Ratio | Goal | Note |\n" + "|---" * 7 + "|")
    for row in suite.rows(arguments.data):
        print(line(row), flush=True)
