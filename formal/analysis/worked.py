"""One EM step, laid out as on a blackboard."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import sympy

from emverify.formal import display, tables, verbs
from emverify.formal.models import HMM, Corpus, Mixture, Model, Table, TooLargeError
from emverify.formal.models.arguments import (
    Fixed,
    Observations,
    Prior,
)
from emverify.formal.models.labels import shorten
from emverify.formal.models.model import read_corpus_for

MAX_SENTENCES = 20


class WorkedSection(NamedTuple):
    """A table, or a number, under its heading."""

    heading: str
    content: Any


@dataclass(frozen=True, repr=False)
class WorkedStep(display.Displayed):
    """The `sections` of the step in their order, its expected `counts`, and the next `model`."""

    sections: tuple[WorkedSection, ...]
    counts: Table
    model: Model

    def grids(self) -> list[display.Grid]:
        grids: list[display.Grid] = []
        for heading, content in self.sections:
            if isinstance(content, display.Displayed):
                first, *rest = content.grids()
                grids += [[[heading], *first], *rest]
            else:
                grids.append([[heading, display.cell(content)]])
        return [list(map(_readable, grid)) for grid in grids]


def _readable(line: list[str]) -> list[str]:
    """A number with exp in it is shown by its decimals."""
    values = (getattr(text, "value", None) for text in line)
    return [
        f"≈{x.evalf(6)}" if isinstance(x, sympy.Expr) and x.has(sympy.exp) and x.is_number else text
        for text, x in zip(line, values, strict=True)
    ]


def worked_step(
    model: Model, corpus: Observations, *, fixed: Fixed = (), prior: Prior = None
) -> WorkedStep:
    """`em_step` with all its working: each sentence's tables, the counts and the update.

    An HMM has forward, backward and both posteriors, a mixture its responsibilities, and any
    other model inside and outside.
    """
    corpus = read_corpus_for(model, corpus)
    if len(corpus) > MAX_SENTENCES:
        raise TooLargeError(
            f"a worked step lays out up to {MAX_SENTENCES} sentences or points, not"
            f" {len(corpus):,}: use `em_step`"
        )
    counts = verbs.expected_counts(model, corpus)
    new = verbs.em_step(model, corpus, fixed=fixed, prior=prior)
    sections = [
        WorkedSection("The model", model),
        *_e_step(model, corpus),
        WorkedSection("Expected counts, summed over the corpus", counts),
        WorkedSection("The update", new),
    ]
    return WorkedStep(tuple(sections), counts, new)


def _e_step(model: Model, corpus: Corpus) -> Iterator[WorkedSection]:
    if isinstance(model, Mixture):
        yield WorkedSection("Responsibilities", tables.posteriors(model, corpus))
        return
    steps: dict[str, Any] = {"Inside β": tables.inside, "Outside α": tables.outside}
    if isinstance(model, HMM):
        steps = {
            "Forward α": tables.forward,
            "Backward β": tables.backward,
            "Posteriors γ": tables.posteriors,
            "Pair posteriors ξ": tables.pair_posteriors,
        }
    for x, c in zip(corpus, corpus.weights, strict=True):
        name = shorten(repr(" ".join(map(str, x)) if isinstance(x, tuple) else x))
        weight = "" if c == 1 else f", of weight {c},"
        yield WorkedSection(f"{name}{weight} has the likelihood", verbs.likelihood(model, x))
        for heading, table in steps.items():
            if content := table(model, x):
                yield WorkedSection(heading, content)
