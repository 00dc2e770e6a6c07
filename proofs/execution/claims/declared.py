"""What the code has declared, and how that narrows the shapes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple, TypeVar

from emverify.formal.models import TreeGrammar
from emverify.proofs.execution.context import current

T = TypeVar("T")


class WrittenOutModel(NamedTuple):
    """A user's own model, with H(x) of each observation."""

    q: Mapping[Any, Mapping[Any, float]]
    parts: Mapping[str, Any]
    observations: Sequence[Any]
    grammars: Sequence[TreeGrammar]


@dataclass(frozen=True)
class Declared:
    """The conventions and the `DOMAIN`, under the checker's names. `end`: it takes that too."""

    log_base: float = math.e
    prior: Any = None
    keep_zeros: bool = False
    fixed: Sequence[Any] = ()
    end: bool = False
    float32: bool = False
    grammars: str = "cnf"
    covariance: str = "full"
    covariance_types: Sequence[str] = ()  # the forms, if it takes `covariance_type`
    reg_covar: float = 0
    min_covar: float = 0
    bleu_scale: float = 1
    bleu_options: Mapping[str, Any] = field(default_factory=dict)  # keywords of `formal.bleu`
    domain: Mapping[str, Any] = field(default_factory=dict)
    own: WrittenOutModel | None = None
    thorough: bool = False
    guarded: bool = False  # leave out the parameters at which the count of a row underflows

    @property
    def zeros(self) -> bool:
        return bool(self.domain.get("zeros", True))

    def size(self, name: str, wanted: int) -> int:
        """The nearest size that the domain allows."""
        given = self.domain.get(name)
        low, high = given if isinstance(given, tuple | list) else (given, given)
        return int(min(max(wanted, low or 0), high or math.inf))

    def lengths(self, longest: int) -> range:
        return range(self.size("length", 1), self.size("length", longest) + 1)

    def corpora(
        self, sentences: Sequence[Sequence[T]], count: int
    ) -> Iterator[Sequence[Sequence[T]]]:
        """Each list of that many of the sentences."""
        equal = self.domain.get("equal_lengths")
        every = product(sentences, repeat=count)
        return (c for c in every if not equal or len({*map(len, c)}) == 1)

    def each_corpus(self, count: int, lengths: range) -> str:
        """Those in words."""
        size = counted(lengths[-1], "word")
        if len(lengths) > 1:
            size = f"up to {size}" if lengths[0] == 1 else f"{lengths[0]} to {size}"
        equal = " equally long" if self.domain.get("equal_lengths") else ""
        return (
            f"every sentence of {size}"
            if count == 1
            else f"every {count}{equal} sentences of {size}"
        )


def counted(n: int, noun: str) -> str:
    return f"{n} {noun}" if n == 1 else f"{n} {noun}s"


def sentences_of(words: Sequence[T], lengths: range) -> list[tuple[T, ...]]:
    current.get().spend(sum(len(words) ** n for n in lengths))
    return [x for n in lengths for x in product(words, repeat=n)]
