"""The part of the input that the checked code is written for."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from emverify.checker.conventions import require

Facts = Mapping[str, Any]  # of a case: for each size its values, and for each trait its value
SIZES = (
    *("sequences", "length", "states", "words"),
    *("components", "dimensions", "references", "max_order"),
)
TRAITS = {"equal_lengths": bool, "zeros": bool, "start_symbol": str}
NO_RESTRICTION = {"equal_lengths": False, "zeros": True}


@dataclass(frozen=True)
class Domain:
    """`sizes` has the least and the largest value, or None; `traits` what every input must be."""

    sizes: Mapping[str, tuple[int, int | None]] = field(default_factory=dict)
    traits: Mapping[str, bool | str] = field(default_factory=dict)

    @classmethod
    def of(cls, declared: Mapping[str, Any]) -> "Domain":
        """Read a file's `DOMAIN`, such as `{"sequences": 1, "states": (2, None)}`."""
        for name, value in declared.items():
            require("a key of the domain", name, (*SIZES, *TRAITS))
            if name in TRAITS and not isinstance(value, TRAITS[name]):
                kind = "a name" if TRAITS[name] is str else "True or False"
                raise ValueError(f"the domain's {name} must be {kind}, not {value!r}")
        sizes = {name: _range(name, declared[name]) for name in SIZES if name in declared}
        traits = {name: declared[name] for name in TRAITS if name in declared}
        return cls(
            sizes, {n: value for n, value in traits.items() if value != NO_RESTRICTION.get(n)}
        )

    def holds(self, facts: Facts) -> bool:
        """Whether a case lies inside. What its family does not have restricts nothing."""
        sizes = all(n == self.nearest(name, n) for name in self.sizes for n in facts.get(name, ()))
        return sizes and all(facts.get(name, value) == value for name, value in self.traits.items())

    def nearest(self, name: str, size: int) -> int:
        """The size inside the domain that is nearest to this one."""
        least, most = self.sizes.get(name, (size, None))
        return max(least, size if most is None else min(size, most))

    def declared(self) -> dict[str, Any]:
        """As a file declares it."""
        sizes = {
            name: low if low == high else (low, high) for name, (low, high) in self.sizes.items()
        }
        return sizes | dict(self.traits)

    def __bool__(self) -> bool:
        return bool(self.sizes or self.traits)


def _range(name: str, value: object) -> tuple[int, int | None]:
    if isinstance(value, range) and value and value.step == 1:
        value = value[0], value[-1]
    match value if isinstance(value, Sequence) else (value, value):
        case (int() | None as least, int() | None as most) if not isinstance(value, bool):
            if most is None or most >= max(least or 1, 1):
                return least or 1, most
    raise ValueError(
        f"the domain's {name} must be a whole number from 1 up, or a range such as (2, None),"
        f" not {value!r}"
    )


def read_option(text: str) -> dict[str, Any]:
    """`--domain`: a dictionary, or pairs such as `sequences=1,states=2..,zeros=false`."""
    if text.lstrip().startswith("{"):
        try:
            return dict(ast.literal_eval(re.sub(r"\b(true|false|null)\b", _as_python, text)))
        except (ValueError, SyntaxError, TypeError):
            raise ValueError(f"--domain cannot be read as a dictionary: {text}") from None
    pairs = (pair.partition("=") for pair in re.split(r",(?![^(\[]*[)\]])", text))
    return {name.strip(): _option_value(name.strip(), value.strip()) for name, _, value in pairs}


def _as_python(word: re.Match[str]) -> str:
    return {"true": "True", "false": "False", "null": "None"}[word[0]]


def _option_value(name: str, text: str) -> object:
    if TRAITS.get(name) is bool:
        return {"": True, "true": True, "false": False}.get(text.lower(), text)
    if name in SIZES and text.isdecimal():
        return int(text)
    ends = re.fullmatch(r"[(\[]?(\d*) *(?:\.\.|[-:,]) *(\d*)(?:None|null)?[)\]]?", text)
    return tuple(int(end) if end else None for end in ends.groups()) if ends else text
