"""Print the table of docs/benchmarks.md, or whole suites: `python -m benchmarks [SUITE…]`."""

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


def line(row: Row, *, detailed: bool) -> str:
    times = None if row.theirs is None else row.theirs / row.ours
    ratio = "" if times is None else f"{float(f'{times:.2g}'):,g}×"
    cells = [row.task, duration(row.ours), row.peer, duration(row.theirs), ratio]
    if detailed:
        missed = times and row.goal and times < row.goal
        cells += [f"{row.goal:g}× missed" if missed else "", row.note]
    return "| " + " | ".join(cells) + " |"


def table(module: str, *, detailed: bool) -> None:
    head = ["Task", "Ours", "Peer", "Theirs", "Ratio", *(["Goal", "Note"] if detailed else [])]
    print(f"\n| {' | '.join(head)} |\n" + "|---" * len(head) + "|")
    for row in importlib.import_module(f"benchmarks.{module}").rows(arguments.data):
        print(line(row, detailed=detailed), flush=True)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
parser.add_argument("--data", type=Path, help="a folder that holds gum-academic/ and mlqe-pe/")
arguments = parser.parse_args()
for name in arguments.suites:
    table(f"bench_{name}", detailed=True)
if not arguments.suites:
    table("headlines", detailed=False)
