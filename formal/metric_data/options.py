"""BLEU's options, statistics and result, and the base of a cross-entropy."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, NamedTuple, TypedDict, TypeVar

from emverify.formal.metric_data.containers import listed
from emverify.formal.models.arguments import Value
from emverify.formal.models.errors import TooLargeError, whole_number

if TYPE_CHECKING:
    pass

Number = TypeVar("Number")
Tokenizer = str | Callable[[str], str | Iterable[Hashable]] | None

MAX_ORDER = 100
MAX_WEIGHT = 100
SMOOTHING_VALUES = {"none": None, "floor": 0.1, "add-k": 1, "exp": None}
REFERENCE_LENGTHS = ("closest", "shortest", "closest-first")


class BleuStatistics(NamedTuple):
    """The integers that decide BLEU, summed over a corpus. Order n is at index n − 1."""

    matches: tuple[int, ...]
    totals: tuple[int, ...]
    hypothesis_length: int
    reference_length: int


@dataclass(frozen=True)
class Bleu(Generic[Number]):
    """A BLEU score in [0, 1] and its parts. The precisions are those after smoothing."""

    score: Number
    precisions: tuple[Number, ...]
    brevity_penalty: Number
    statistics: BleuStatistics
    signature: str

    def __float__(self) -> float:
        return float(self.score)  # type: ignore[arg-type]


class TokenKeywords(TypedDict, total=False):
    """The keywords of `bleu` that decide the tokens."""

    tokenize: Tokenizer
    lowercase: bool


class BleuKeywords(TokenKeywords, total=False):
    """All the keywords of `bleu`."""

    max_order: int
    weights: Iterable[Value] | None
    smoothing: str | None
    smoothing_value: "Value | None"
    effective_order: bool
    reference_length: str


class BleuOptions(NamedTuple):
    """Every convention that a score depends on. `bleu_options` builds and checks one."""

    max_order: int
    weights: tuple[Value, ...] | None
    smoothing: str
    smoothing_value: "Value | None"
    effective_order: bool
    reference_length: str
    tokenize: Tokenizer
    lowercase: bool

    def signature(self, reference_counts: Iterable[int], *, has_text: bool) -> str:
        """The conventions on one line. `tok:given` says that all sentences were token lists."""
        counts = set(reference_counts)
        references = counts.pop() if len(counts) == 1 else "var"
        tokenizer = getattr(self.tokenize, "__name__", self.tokenize) if has_text else "given"
        value = "" if self.smoothing_value is None else f"[{self.smoothing_value}]"
        weights = "uniform" if self.weights is None else ",".join(map(str, self.weights))
        return (
            f"nrefs:{references}|case:{'lc' if self.lowercase else 'mixed'}|tok:{tokenizer}"
            f"|order:{self.max_order}|weights:{weights}|smooth:{self.smoothing}{value}"
            f"|eff:{'yes' if self.effective_order else 'no'}|reflen:{self.reference_length}"
        )


def bleu_options(
    max_order: int = 4,
    weights: Iterable[Value] | None = None,
    smoothing: str | None = None,
    smoothing_value: "Value | None" = None,
    effective_order: bool = False,
    reference_length: str = "closest",
    tokenize: Tokenizer = "13a",
    lowercase: bool = False,
) -> BleuOptions:
    """Check the keywords of `bleu` and fill in their defaults. Weights set the order."""
    if weights is not None:
        weights = _checked_weights(weights, max_order)
        max_order = len(weights)
    max_order = whole_number("the n-gram order", max_order, least=1)
    if max_order > MAX_ORDER:
        raise TooLargeError(f"the n-gram order is {max_order}, and the limit is {MAX_ORDER}")
    smoothing = "none" if smoothing is None else smoothing
    check_choice("smoothing", smoothing, tuple(SMOOTHING_VALUES))
    check_choice("reference_length", reference_length, REFERENCE_LENGTHS)
    return BleuOptions(
        max_order,
        weights,
        smoothing,
        _checked_smoothing_value(smoothing, smoothing_value),
        effective_order,
        reference_length,
        tokenize or "none",
        lowercase,
    )


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def check_base(base: Value) -> None:
    """Refuse a number that is no base of a logarithm."""
    value = _approximate("base", base)
    if value is not None and (value == 1 or not 0 < value < math.inf):
        raise ValueError(f"the base of a logarithm must be positive and not 1, but is {base}")


def as_float(value: Value) -> float:
    """A number, or a string such as "1/3", as a float."""
    if getattr(value, "free_symbols", None):
        raise ValueError(f"`numeric` needs a number, not {value}: `formal` takes symbols")
    if isinstance(value, str) and "/" in value:
        numerator, _, denominator = value.partition("/")
        return float(numerator) / float(denominator) if float(denominator) else math.nan
    return float(value)


def _approximate(name: str, value: Value) -> float | None:
    """The value as a float, or None if it has symbols."""
    if getattr(value, "free_symbols", None):
        return None
    try:
        return as_float(value)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{name} must be a number, not {value!r}") from None


def _checked_weights(weights: Iterable[Value], max_order: int) -> tuple[Value, ...]:
    if isinstance(weights, str) or not isinstance(weights, Iterable):
        raise ValueError(f"weights must list a number for each order, not be {weights!r}")
    weights = tuple(listed(weights, "weights"))
    if max_order not in (4, len(weights)):
        raise ValueError(f"max_order is {max_order}, but there are {len(weights)} weights")
    values = [_approximate("a weight", weight) for weight in weights]
    if not all(value is None or 0 <= value <= MAX_WEIGHT for value in values):
        raise ValueError(f"each weight must be from 0 to {MAX_WEIGHT}, but they are {weights}")
    if all(value == 0 for value in values):
        raise ValueError("at least one weight must be positive")
    return weights


def _checked_smoothing_value(smoothing: str, value: "Value | None") -> "Value | None":
    default = SMOOTHING_VALUES[smoothing]
    if value is None:
        return default
    if default is None:
        raise ValueError(f"a smoothing value goes with floor or add-k, not with {smoothing}")
    number, most = _approximate("the smoothing value", value), 1 if smoothing == "floor" else 10**9
    if number is not None and not 0 <= number <= most:
        raise ValueError(f"the value for {smoothing} must be from 0 to {most:,}, not {value}")
    return value
