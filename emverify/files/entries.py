"""Labels and probabilities as JSON values, and back. Nothing is evaluated."""

import math
import numbers
import re
from collections.abc import Collection, Hashable
from fractions import Fraction
from typing import Any

import numpy as np

from emverify.files.fractions import FRACTION, read_fraction, write_fraction
from emverify.formal.models import Marker, ModelError, Word
from emverify.formal.models.labels import shorten
from emverify.formal.models.table import Array, objects
from emverify.formal.models.values import Exact

_DECIMAL = re.compile(r"-?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_EXACT_IN_JSON = 2**53
_SURROGATE = re.compile("[\ud800-\udfff]")


def write_label(label: object) -> object:
    """Text, small integers, booleans and None are themselves, a tuple is a list; others tagged."""
    match label:
        case str() if _SURROGATE.search(label):
            return {"characters": list(map(ord, label))}
        case np.generic():
            return write_label(label.item())
        case int() if abs(label) >= _EXACT_IN_JSON:
            return {"integer": write_fraction(label)}
        case None | str() | int() if type(label) in (type(None), str, int, bool):
            return label
        case float() if not math.isnan(label):
            return {"float": repr(label)}
        case tuple():
            return list(map(write_label, label))
        case Word(text):
            return {"word": write_label(text)}
        case Marker():
            return {"marker": label.name.lower()}
        case Fraction():
            return {"fraction": write_fraction(label)}
        case bytes():
            return {"bytes": label.hex()}
        case frozenset():
            return {"set": sorted(map(write_label, label), key=repr)}
    raise ModelError(
        f"the label {shorten(repr(label))} cannot be saved: use text, numbers or tuples of them"
    )


def write_labels(labels: Collection[object]) -> list[object]:
    """Most vocabularies are plain text or word numbers, which is quicker to see for all at once."""
    kinds, listed = set(map(type, labels)), list[Any](labels)
    is_text = kinds == {str} and not _SURROGATE.search("".join(listed))
    is_numbered = kinds == {int} and max(map(abs, listed)) < _EXACT_IN_JSON
    return listed if is_text or is_numbered else list(map(write_label, listed))


def read_label(data: object) -> Hashable:
    """The inverse of `write_label`."""
    match data:
        case None | str() | int():
            return data
        case list():
            return tuple(map(read_label, data))
        case {"word": text}:
            return Word(read_label(text))
        case {"marker": "unknown" | "unseen" as name}:
            return Marker[name.upper()]
        case {"characters": list(codes)} if all(type(c) is int and c < 0x110000 for c in codes):
            return "".join(map(chr, codes))
        case {"integer": str(text)} if "/" not in text:
            return int(read_fraction(text))
        case {"fraction": str(text)}:
            return read_fraction(text)
        case {"float": str(text)}:
            return float(text)
        case {"bytes": str(text)}:
            return bytes.fromhex(text)
        case {"set": list(members)}:
            return frozenset(map(read_label, members))
    raise ModelError(f"{shorten(repr(data))} is not a label")


def write_values(values: Array) -> list[Any]:
    """Floats are JSON numbers, fractions are strings, and formulas are objects."""
    if values.dtype != object:
        return values.tolist()  # type: ignore[no-any-return]
    return [_write_value(p) for p in values]


def _write_value(p: Exact) -> object:
    if isinstance(p, numbers.Rational):
        return write_fraction(p)
    from emverify.files.formulas import write_formula

    return write_formula(p)


def read_values(data: list[Any]) -> Array:
    """An array of float64 if all entries are JSON numbers, and of exact entries otherwise."""
    if set(map(type, data)) <= {float, int}:
        return np.array(data, dtype=float)
    return objects(map(_read_value, data))


def _read_value(data: object) -> object:
    if isinstance(data, dict):
        from emverify.files.formulas import read_formula

        return read_formula(data)
    if isinstance(data, str) and FRACTION.fullmatch(data):
        return read_fraction(data)
    if type(data) in (int, float) or (isinstance(data, str) and _DECIMAL.fullmatch(data)):
        return data
    raise ModelError(f'{shorten(repr(data))} is not a probability such as 0.25 or "1/4"')
