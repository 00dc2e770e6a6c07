"""The kinds of input in each regime, for each distribution and for each way to mix them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from emverify.checker.conventions import Conventions
from emverify.checker.families.distributions import cases as make
from emverify.checker.families.distributions.case import PointCase
from emverify.checker.families.distributions.cases import Recipe
from emverify.checker.search.dice import TINY, Kind, Kinds, joined, kind, many_sentences

Change = Callable[..., PointCase]  # (the dice, a case, …) → another case
POINTS = 33, 65, 101, 130, 260, 520, 1030, 2100, 4200  # just past the usual batch sizes
ENTRIES = "start trans", "weights"  # the ways into a state, and into a component


def kinds(parts: Sequence[str], conventions: Conventions) -> Kinds:
    """Those of each declared form of covariance."""
    forms = conventions.forms if "covs" in parts else ["full"]
    is_single = conventions.dtype == "float32"
    return joined(*(t for form in forms for t in _Maker(Recipe(parts, form), is_single).tables()))


class _Maker:
    def __init__(self, recipe: Recipe, is_single: bool) -> None:
        self.recipe, self.is_single = recipe, is_single

    def tables(self) -> Iterator[Kinds]:
        own = {
            "start": self._chains,
            "means": self._gaussians,
            "rates": self._counts,
            "probs": self._bits,
        }
        yield self._shared()
        yield from (kinds() for part, kinds in own.items() if part in self.recipe.parts)

    def sized(self, name: str, count: int = 1, **sizes: Any) -> Kind:
        return kind(name, make.drawn, replace(self.recipe, **sizes), count=count)

    def of(self, name: str, change: Change, *more: Any, count: int = 1, **options: Any) -> Kind:
        """A change to an ordinary case. The `options` that are sizes go into drawing that."""
        sizes = {size: options.pop(size) for size in options.keys() & {"hidden", "dimensions"}}
        recipe = replace(self.recipe, **sizes)
        return Kind(
            name, lambda dice: change(dice, make.drawn(dice, recipe), *more, **options), count
        )

    def _shared(self) -> Kinds:
        recipe, is_hmm = self.recipe, "start" in self.recipe.parts
        hidden = "states" if is_hmm else "components"
        entries = [names for names in ENTRIES if names.split()[0] in recipe.parts]
        longest = [(10_100, 1 - is_hmm), (66_000, 1 - is_hmm)]
        widths = [(5, 40, 0), (9, 40, 2), (17, 40, 2), (33, 40, 1)]
        widths += [] if is_hmm else [(70, 20, 2), (260, 6, 1)]
        plane = replace(recipe, dimensions=2)
        return {
            "ordinary": [self.sized("well scaled data", 34)],
            "boundary": [
                *(self.sized(f"one {hidden[:-1]}", hidden=1, dimensions=d) for d in (1, 2)),
                self.sized("one component", int(len(entries) > 1) * 2, components=1),
                *(self.sized("one point", lengths=[1], dimensions=d) for d in (1, 2)),
                self.sized("two points", lengths=[2], hidden=1, components=1, dimensions=1),
                *(
                    self.sized("equal sizes", hidden=n, components=n, dimensions=n, lengths=[m])
                    for n, m in ((2, 2), (3, 3), (2, 9), (3, 14))
                ),
                self.of("repeated data", make.repeated, count=3),
                self.of("ties", make.alike, count=2),
                *(self.of("zeros", make.faint, 0, names, count=2) for names in entries),
                *(self.of("tiny weights", make.faint, s, n) for s in TINY[::2] for n in entries),
                *(self.of("a constant coordinate", make.constant, value) for value in (0, 1)),
                kind("hundreds of dimensions", make.wide, recipe, 400),
            ],
            "large": [
                *(many_sentences(make.many, plane, count, name="many points") for count in POINTS),
                *(
                    many_sentences(
                        make.many, replace(recipe, dimensions=1), n, count=count, name="many points"
                    )
                    for n, count in longest
                ),
                *(
                    self.sized(f"many {hidden}", hidden=k, dimensions=d, lengths=[n])
                    for k, n, d in widths
                ),
                self.sized(
                    "many components", len(entries) - 1, hidden=2, components=9, lengths=[60]
                ),
                *(
                    self.sized("many dimensions", hidden=2, dimensions=d, lengths=[5 * d])
                    for d in (4, 5, 9, 17, 33)
                ),
                *(kind("many dimensions", make.wide, recipe, d) for d in (65, 130)),
            ],
        }

    def _chains(self) -> Kinds:
        return {
            "boundary": [
                *(self.sized("one point", lengths=n) for n in ([1] * 9, [1, 9], [9, 1], [5, 1, 6])),
                *(self.of("zeros", make.structured, shape, count=2) for shape in range(3)),
                self.of("zeros", make.faint, 0, "start", count=2),
                *(kind("states that come back", make.comeback, self.recipe, s) for s in (0.1, 0.7)),
            ],
            "large": [
                *(self.sized("many sequences", lengths=[n] * k) for k, n in ((40, 4), (130, 3))),
                self.sized("long and short sequences together", lengths=[3, 300, 1, 45]),
            ],
            "extreme": [kind("states beyond reach", make.comeback, self.recipe, 2.2, count=2)],
        }

    def _gaussians(self) -> Kinds:
        offsets = (300, 2000) if self.is_single else (1e4, 1e6, 1e8, 1e9, 1.7e9, -1e9)
        decades = (2, 4, 7, 12) if self.is_single else (2, 4, 6, 9, 20, 50, 100)
        scales = [float(f"1e{sign * n}") for n in decades for sign in (1, -1)]
        unlike = [(8, 1), (1e-5, 1e5)] if self.is_single else [(1e3, 1), (1e-6, 1e6), (1e9, 1)]
        far = (6, 9, 16, 40) if self.is_single else (6, 12, 40, 300, 1e4)
        return {
            "boundary": [
                *(self.of("data far from 0", make.moved, offset) for offset in offsets),
                *(self.of("data far from 0", make.moved, x, hidden=1) for x in offsets[1::2]),
                self.of("clusters far apart", make.apart, offsets[-2], hidden=2, count=2),
                *(self.of("tiny and huge scales", make.scaled, s, s, dimensions=2) for s in scales),
                *(self.of("tiny and huge scales", make.scaled, s, s) for s in scales[-4:]),
                *(self.of("unlike scales", make.scaled, *s, dimensions=2, count=2) for s in unlike),
                *(self.of("far points", make.outlier, distance, count=2) for distance in far),
                *(self.of("far points", make.outlier, x, dimensions=1) for x in far[2:]),
                *(self.of("a far component", make.with_location, x) for x in (14, 100, 1000)),
                self.of("a far component", make.with_location, 100, dimensions=1),
                self.of("strong correlations", make.correlated, 1 / 8, dimensions=2),
                self.of("strong correlations", make.correlated, 1 / 32, dimensions=3),
            ]
        }

    def _counts(self) -> Kinds:
        rates = (25, 200, 1000) if self.is_single else (25, 200, 1000, 40_000, 1e6, 3e9)
        return joined(
            self._certainties([0]),
            {
                "boundary": [
                    *(self.of("large counts", make.large_counts, x, count=2) for x in rates),
                    *(self.of("far points", make.with_point, x, count=2) for x in (30, 180, 600)),
                    *(self.of("a far component", make.with_location, x) for x in (60, 900, 5000)),
                ]
            },
        )

    def _bits(self) -> Kinds:
        nearly = (1 - 2.0**-n for n in ((7, 10) if self.is_single else (10, 24, 34)))
        own = [self.of("probabilities near 1", make.with_location, p, every=True) for p in nearly]
        widest = kind("hundreds of dimensions", make.wide, self.recipe, 1500, count=2)
        return joined(self._certainties([0, 1]), {"boundary": [*own, widest]})

    def _certainties(self, values: Sequence[int]) -> Kinds:
        """Rates and probabilities at which only one outcome is possible, and close to that."""
        name = "rates of 0" if len(values) == 1 else "probabilities of 0 and 1"
        tiny = (1e-4, 1e-8, 1e-13, 1e-20, *(() if self.is_single else (1e-50, 1e-200)))
        return {
            "boundary": [
                *(
                    self.of(name, make.with_location, x, every=every, redraw=True, count=3)
                    for x in values
                    for every in (False, True)
                ),
                *(
                    replace(self.of("impossible data", make.impossible, x, at), is_impossible=True)
                    for x in values
                    for at in (0, -1)
                ),
                *(
                    self.of("tiny parameters", make.with_location, x, every=every)
                    for x in tiny
                    for every in (False, True)
                ),
            ]
        }
