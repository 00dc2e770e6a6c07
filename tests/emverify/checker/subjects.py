"""Right implementations, and broken ones made from them by one edit each."""

from functools import partial
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import emverify

check = partial(emverify.check, proof=False)  # the proofs have tests of their own
ROOT = Path(__file__).parents[3]
RIGHT = {path.stem: path for path in sorted(Path(__file__).parent.glob("right/*.py"))}
RIGHT["scaled"] = ROOT / "examples" / "baum_welch.py"


def edited(base, *pairs):
    source = RIGHT[base].read_text()
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in source, old
        source = source.replace(old, new)
    return source


def functions(base, *pairs):
    exec(edited(base, *pairs), namespace := {})
    return namespace


class Fault(NamedTuple):
    """`diagnosis` is part of the right diagnosis, or None where we know of none."""

    base: str
    name: str
    regime: str
    diagnosis: str | None
    edits: tuple[str, ...]

    def function(self):
        return functions(self.base, *self.edits)[self.name]


def faults(base, name, *rows):
    return [Fault(base, name, regime, diagnosis, edits) for regime, diagnosis, *edits in rows]


def module(base, *pairs):
    vars(new := ModuleType(base)).update(functions(base, *pairs))
    return new
