"""What every distribution is: named parameters, a density and a maximum-likelihood estimate."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from emverify.formal import display
from emverify.formal.models.arguments import (
    ValueArray,
)
from emverify.formal.models.distributions.numbers import as_floats, decimals, known, read_parameter
from emverify.formal.models.events import Frozen
from emverify.formal.models.table import Array, objects
from emverify.formal.models.values import is_sympy

Convert = Callable[[Array], Array]


class MathFunctions(Protocol):
    """What a distribution needs beyond + − × /, for a number or each entry of an array.

    Each layer has its own: for floats, for sympy expressions and for balls.
    """

    pi: Any

    def exp(self, x: Any) -> Any: ...
    def log(self, x: Any) -> Any: ...
    def sqrt(self, x: Any) -> Any: ...
    def gamma(self, x: Any) -> Any: ...
    def log_gamma(self, x: Any) -> Any: ...


class Algebra(MathFunctions, Protocol):
    """What the Gaussian needs besides. An `exact` algebra has no rounding and no radius."""

    exact: bool

    def maximum(self, x: Any, y: Any) -> Any: ...
    def product(self, left: Array, right: Array) -> Array: ...
    def inverse(self, matrix: Array) -> Array: ...
    def determinant(self, matrix: Array) -> Any: ...
    def may_vanish(self, x: Any) -> bool: ...


class Options(NamedTuple):
    """What one EM step asks of one distribution. `name` is how an error calls it.

    `fixed` holds the parts that stay, and `prior` the pseudo-counts of its parts.
    """

    name: str
    fixed: frozenset[str]
    prior: Mapping[str, Array]
    reg_covar: Any  # this and the next are numbers of the layer that takes the step
    min_covar: Any

    def within(self, k: int, component: "Distribution") -> "Options":
        """The options for component k of a mixture that has these."""
        prior = {part: c for part, c in self.prior.items() if part in component.part_shapes()}
        return self._replace(name=f"component {k} of {self.name}", prior=prior)


class Weighted(NamedTuple):
    """A distribution, and the points `x`, of shape (n, d), that it gets with the weights `r`."""

    distribution: Any
    x: Array
    r: Array
    options: Options


class Distribution(Frozen):
    """A row of q whose outcomes are points. Subclass it to add one of your own.

    Pass the parameters by name to this constructor, and define `log_density` and `maximise`, and
    `draw` for sampling. Use only arithmetic and `math`, and the code runs on floats, on symbols
    and on certified intervals. The points `x` have the shape `(n, *shape)`.
    """

    shape: tuple[int, ...] = ()  # of one point
    outcomes: ClassVar[str] = "a finite number"  # what `accepts` asks of a coordinate
    part_names: ClassVar[Mapping[str, str]] = {}  # of the parameters whose part has another name
    parameters: Mapping[str, Array]

    def __init__(self, **parameters: ValueArray) -> None:
        kind = type(self).__name__
        self._hold({key: read_parameter(f"{kind}'s {key}", p) for key, p in parameters.items()})
        self.validate()

    def _hold(self, parameters: Mapping[str, Array]) -> Self:
        for name, array in parameters.items():
            array.flags.writeable = False
            vars(self)[name] = array if array.ndim else array.item()
        vars(self)["parameters"] = parameters
        return self

    def validate(self) -> None:
        """Raise a `ModelError` if the parameters describe no distribution."""

    def accepts(self, x: NDArray[np.float64]) -> NDArray[np.bool_]:
        """For each coordinate of finite points, whether it is valid data."""
        return np.broadcast_to(True, x.shape)

    def log_density(self, x: Array, math: MathFunctions) -> Array:
        """ln f(x) for each point."""
        if type(self).density is Distribution.density:
            raise NotImplementedError(f"{type(self).__name__} must define log_density(x, math)")
        return np.asarray(math.log(self.density(x, math)))

    def density(self, x: Array, math: Any) -> Array:
        """f(x) for each point: the weight of the event (x, b)."""
        return np.asarray(math.exp(self.log_density(x, math)))

    def maximise(self, x: Array, r: Array, options: Options, math: Any) -> Mapping[str, Any]:
        """The parameters that maximise Σ r · ln f(x), by name, given those in `options.fixed`."""
        raise NotImplementedError(f"{type(self).__name__} must define maximise to be trained")

    def draw(self, random: np.random.Generator, count: int) -> Array:
        """`count` independent points."""
        raise NotImplementedError(f"{type(self).__name__} must define draw to be sampled")

    def penalties(self, options: Options) -> Iterator[tuple[Array, Array]]:
        """The pseudo-counts of `options.prior`, and the probabilities that they belong to."""
        yield from ()

    @property
    def dimensions(self) -> int:
        """The number of coordinates of a point."""
        return self.shape[0] if self.shape else 1

    def shaped(self, x: Array) -> Array:
        """Points of shape (n, d), as `log_density` and `maximise` take them."""
        return x.reshape(len(x), *self.shape)

    def stepped(self, x: Array, r: Array, options: Options, math: Any) -> Self:
        """The M-step. With no weight and no prior, every choice is a maximiser: the old stays."""
        if options.fixed >= self.part_shapes().keys() or (r.sum() == 0 and not options.prior):
            return self
        return self.updated(self.maximise(self.shaped(x), r, options, math), options)

    def updated(self, new: Mapping[str, Any], options: Options) -> Self:
        """With the new parameters, but for the fixed ones."""
        free = (name for name in new if self.part_names.get(name, name) not in options.fixed)
        shapes = {name: self.parameters[name].shape for name in free}
        return self.with_parameters(**{n: np.array(new[n]).reshape(s) for n, s in shapes.items()})

    def with_parameters(self, **new: Array) -> Self:
        """The same kind of distribution with other parameters. They are trusted."""
        other = object.__new__(type(self))
        vars(other).update(self.__getstate__())
        return other._hold({**self.parameters, **new})

    @classmethod
    def trusted(cls, **parameters: ArrayLike) -> Self:
        """A distribution with copies of these parameters, which are not checked."""
        return object.__new__(cls)._hold({name: np.array(p) for name, p in parameters.items()})

    def arrays(self) -> dict[str, Array]:
        """The parameters, by the names of their parts."""
        return {self.part_names.get(name, name): p for name, p in self.parameters.items()}

    def part_shapes(self) -> dict[str, tuple[int, ...]]:
        """The names of the parts, each with the shape of its first parameter."""
        return {self.part_names.get(name, name): p.shape for name, p in self.parameters.items()}

    def converted(self, convert: Convert, *, binary: bool = False) -> Self:
        """With `convert` of each exact parameter. A float is its decimal, unless `binary`."""
        given = self.parameters.items()
        return self.with_parameters(**{n: convert(p if binary else decimals(p)) for n, p in given})

    def in_floats(self) -> Self:
        """With each parameter in float64."""
        if all(p.dtype != object for p in self.parameters.values()):
            return self
        return self.prepared(_in_floats)  # type: ignore[return-value]

    def substituted(self, new: Mapping[Any, Any], *, rounded: bool = False) -> Self:
        """With these values for its symbols. `rounded` values may leave a sum slightly off 1."""

        def replace(array: Array) -> Array:
            entries = (p.xreplace(new) if is_sympy(p) else p for p in array.flat)
            return read_parameter(type(self).__name__, objects(entries).reshape(array.shape))

        other = self.converted(replace)
        other.validate()
        return other

    def symbolised(self, label: str) -> Self:
        """With a symbol such as rate(label) or mean(1|label) for each parameter."""
        from emverify.formal.models.symbols import Parameter

        def symbols(name: str, shape: tuple[int, ...]) -> Array:
            places = (
                ",".join(map(str, place)) + "|" if place else "" for place in np.ndindex(shape)
            )
            return objects(Parameter(f"{name}({p}{label})", real=True) for p in places).reshape(
                shape
            )

        return self.with_parameters(**{n: symbols(n, p.shape) for n, p in self.parameters.items()})

    @property
    def symbols(self) -> frozenset[Any]:
        """The free symbols of the parameters."""
        entries = (
            p for array in self.arrays().values() if array.dtype == object for p in array.flat
        )
        return frozenset(s for p in entries for s in getattr(p, "free_symbols", ()))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Distribution) or type(other) is not type(self):
            return NotImplemented
        pairs = ((p, other.parameters[name]) for name, p in self.parameters.items())
        return all(
            np.array_equal(p, q) if p.dtype == q.dtype else np.array_equal(decimals(p), decimals(q))
            for p, q in pairs
        )

    def __hash__(self) -> int:
        return hash((type(self), self.shape))

    def __repr__(self) -> str:
        entries = (f"{name}={written(p)}" for name, p in self.parameters.items())
        return f"{type(self).__name__}({', '.join(entries)})"

    def lines(self, label: str) -> Iterator[list[str]]:
        """A line of a model's table for each parameter."""
        for name, p in self.parameters.items():
            if p.ndim and len(known(p)) < p.size:  # a line for each formula, which can be typeset
                for place, entry in np.ndenumerate(p):
                    yield [label, type(self).__name__, f"{name}{list(place)}", display.cell(entry)]
            else:
                yield [label, type(self).__name__, name, written(p)]


def _in_floats(distribution: Distribution) -> Distribution:
    return distribution.converted(as_floats, binary=True)


def written(array: Array, most: int = 4) -> str:
    """A number, vector or matrix on one line, cut after `most` entries."""
    if not array.ndim:
        return display.cell(array.item())
    entries = [written(array[i, ...]) for i in range(min(len(array), most))]
    more = [f"… {len(array) - most:,} more"] if len(array) > most else []
    return f"[{', '.join(entries + more)}]"
