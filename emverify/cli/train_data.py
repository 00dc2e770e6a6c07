"""The part of `emverify train` for tables of numbers: mixtures, and HMMs with distributions."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

if TYPE_CHECKING:
    from emverify import Corpus, Distribution, Model
    from emverify.files.data import Data


class Emission(StrEnum):
    gaussian = "gaussian"
    poisson = "poisson"
    bernoulli = "bernoulli"


class CovarianceForm(StrEnum):
    full = "full"
    diag = "diag"
    spherical = "spherical"
    tied = "tied"


def _option(help: str, **more: Any) -> Any:
    return typer.Option(help=help, rich_help_panel="Tables of numbers", **more)


Components = Annotated[
    int | None, _option("Start a mixture of K, or with --states one in each.", min=1, metavar="K")
]
EmissionOption = Annotated[Emission | None, _option("The distribution. [default: gaussian]")]
Covariance = Annotated[CovarianceForm | None, _option("The Gaussians' form. [default: full]")]
RegCovar = Annotated[float, _option("Add this to each variance.", min=0)]
MinCovar = Annotated[float, _option("A floor under each variance.", min=0)]
Columns = Annotated[
    str | None, _option("Read only these: names, or numbers from 1.", metavar="A,B")
]
By = Annotated[str | None, _option("The column that names each row's sequence.", metavar="COLUMN")]
Decimal = Annotated[
    str | None, _option("The decimal mark, if the table does not show it.", metavar=".|,")
]


class DataOptions(NamedTuple):
    """The options that only a table of numbers takes. Each is None or 0 unless it was given."""

    components: int | None
    emission: Emission | None
    covariance: CovarianceForm | None
    reg_covar: float
    min_covar: float
    columns: str | None
    by: str | None
    decimal: str | None

    def refuse(self, names: tuple[str, ...], reason: str) -> None:
        """An option that would have no effect is an error."""
        for name in names:
            if getattr(self, name):
                raise ValueError(f"--{name.replace('_', '-')} {reason}")

    def read(
        self,
        path: Path,
        sequential: bool,
        like: Distribution | None,
        *,
        encoding: str,
        format: str | None,
    ) -> Data:
        """The table, for an HMM if it is `sequential`. It must suit a distribution `like` this."""
        from emverify.files.data import read_data

        if not sequential:
            self.refuse(("by",), "makes sequences, which only an HMM has")
        return read_data(
            path,
            columns=self.columns.split(",") if self.columns else (),
            by=self.by,
            decimal=self.decimal,
            encoding=encoding,
            format=format,
            like=like,
        )


def prepare(
    path: Path,
    start: Model | None,
    states: int | None,
    options: DataOptions,
    *,
    seed: int,
    encoding: str,
    format: str | None,
) -> tuple[Model, Corpus, dict[str, Any]]:
    """The model to start from, the data, and what to report about the data."""
    import numpy as np

    from emverify import HMM, Bernoulli, Poisson, numeric

    sequential = states is not None or isinstance(start, HMM)
    like: Any = {Emission.poisson: Poisson(1), Emission.bernoulli: Bernoulli(1)}.get(
        options.emission or Emission.gaussian
    )
    like = like if start is None else next(iter(start.distributions.values()))
    data = options.read(path, sequential, like, encoding=encoding, format=format)
    # One column gives numbers for parameters, and not vectors of one.
    arrays = [x[:, 0] if len(data.columns) == 1 else x for x in data.sequences]
    corpus = arrays if sequential else np.concatenate(arrays)
    if start is None:
        start = numeric.initial(
            corpus,
            components=options.components,
            states=states,
            emission=(options.emission or Emission.gaussian).value,
            covariance=(options.covariance or CovarianceForm.full).value,
            reg_covar=options.reg_covar,
            min_covar=options.min_covar,
            seed=seed,
        )
    facts = {"points": len(data.points), "columns": data.columns}
    return start, start.read(corpus), facts | ({"sequences": len(corpus)} if sequential else {})


def announcement(facts: dict[str, Any]) -> str:
    """What was read."""
    from emverify.formal.models.labels import shorten

    def counted(count: int, noun: str) -> str:
        return f"{count:,} {noun}" + ("" if count == 1 else "s")

    within = f" in {counted(facts['sequences'], 'sequence')}" if "sequences" in facts else ""
    names = shorten(", ".join(map(repr, facts["columns"])), 200)
    points, columns = counted(facts["points"], "point"), counted(len(facts["columns"]), "column")
    return f"Read {points}{within}, from {columns}: {names}."
