"""What an implementation does on purpose. Each convention changes the exact answer."""

import difflib
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

import numpy as np

from emverify.checker.precision import PRECISIONS, Precision

FORMS = "full", "diag", "spherical", "tied"
CHOICES = {
    "dtype": tuple(PRECISIONS),
    "grammars": ("cnf", "acyclic", "general"),
    "bleu_smoothing": (None, "floor", "add-k", "exp"),
    "bleu_reference": ("closest", "shortest"),
}


@dataclass(frozen=True, kw_only=True)
class Conventions:
    """The keywords of `check`, and the keys of a file's `CONVENTIONS`."""

    dtype: str = "float64"
    log_base: float = math.e
    prior: float | Mapping[Any, Any] = 0.0  # as `em_step` takes it
    keep_zeros: bool = False  # an entry that is 0 gets no pseudo-count
    rounded_counts: bool = False  # each count goes through (count + 1) − 1
    fixed: Collection[Any] = ()  # as `em_step` takes it
    covariance: str | Collection[str] = "full"  # several for code that takes `covariance_type`
    reg_covar: float = 0.0  # added to each new variance
    min_covar: float = 0.0  # then a floor under it
    grammars: str = "cnf"
    bleu_scale: float = 1.0
    bleu_smoothing: str | None = None
    bleu_reference: str = "closest"
    bleu_effective_order: bool = False
    bleu_lowercase: bool = False

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            require(name, getattr(self, name), choices)
        for count in self.prior.values() if isinstance(self.prior, Mapping) else [self.prior]:
            if isinstance(count, int | float):
                _require_number("prior", count, 0, inclusive=True)
        for form in self.forms or [str(self.covariance)]:
            require("covariance", form, FORMS)
        _require_number("reg_covar", self.reg_covar, 0, inclusive=True)
        _require_number("min_covar", self.min_covar, 0, inclusive=True)
        _require_number("log_base", self.log_base, 1)
        _require_number("bleu_scale", self.bleu_scale, 0)

    @classmethod
    def of(cls, declared: Mapping[str, Any]) -> "Conventions":
        """Read declarations as people write them: `fixed="start"`, `dtype=np.float32`."""
        values = dict(declared)
        for name in values:
            require("a convention", name, NAMES)
        if isinstance(values.get("fixed"), str):
            values["fixed"] = [values["fixed"]]
        values["fixed"] = tuple(values.get("fixed") or ())
        if isinstance(values.get("dtype"), type | np.dtype):
            values["dtype"] = np.dtype(values["dtype"]).name
        if isinstance(prior := values.get("prior"), Mapping):
            values["prior"] = {part: _plain(count) for part, count in prior.items()}
        return cls(**{name: _plain(value) for name, value in values.items()})

    @property
    def precision(self) -> Precision:
        return PRECISIONS[self.dtype]

    @property
    def forms(self) -> list[str]:
        """Each declared form of covariance."""
        given = self.covariance
        return list(given) if isinstance(given, list | tuple) else [given]  # type: ignore[list-item]

    def parts(self) -> list[Any]:
        """What `fixed` and `prior` name."""
        return [*self.fixed, *(self.prior if isinstance(self.prior, Mapping) else ())]

    def without(self, parts: Collection[str]) -> "Conventions":
        """With nothing declared of these parts, which belong to other families."""
        prior = self.prior
        if isinstance(prior, Mapping):
            prior = {part: count for part, count in prior.items() if part not in parts}
        return replace(self, prior=prior, fixed=tuple(b for b in self.fixed if b not in parts))

    def declared(self) -> dict[str, Any]:
        """The conventions that differ from the defaults."""
        default = Conventions()
        return {n: getattr(self, n) for n in NAMES if getattr(self, n) != getattr(default, n)}


NAMES = tuple(field.name for field in fields(Conventions))


def require(what: str, value: object, choices: Collection[object]) -> None:
    """Refuse a `value` that is not among `choices`, and suggest the nearest."""
    if value not in list(choices):
        names = [str(choice) for choice in choices]
        hint = "".join(
            f" Did you mean {n}?" for n in difflib.get_close_matches(str(value), names, 1)
        )
        raise ValueError(f"{what} must be one of {', '.join(names)}, not {value!r}.{hint}")


def _plain(value: Any) -> Any:
    """A fraction or a NumPy number as a float."""
    return float(value) if isinstance(value, Real) and not isinstance(value, int) else value


def _require_number(name: str, value: object, least: float, *, inclusive: bool = False) -> None:
    number = value if isinstance(value, int | float) else math.nan
    if not (least < number < math.inf or (inclusive and number == least)):
        bound = "at least" if inclusive else "above"
        raise ValueError(f"{name} must be a number {bound} {least}, not {value!r}")
