"""Mixtures and HMMs of Gaussian, Poisson and Bernoulli distributions: one family for each."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from emverify.checker import notation
from emverify.checker.conventions import Conventions
from emverify.checker.domain import Domain, Facts
from emverify.checker.families.distributions import cases, contracts, kinds, signs, variants
from emverify.checker.families.distributions.case import PROBABILITIES, PointCase
from emverify.checker.families.distributions.smaller import smaller
from emverify.checker.families.distributions.textbook import PointEM
from emverify.checker.families.distributions.watchlist import watchlist
from emverify.checker.family import Family
from emverify.checker.search.dice import Dice, Kinds
from emverify.checker.signatures import DISTRIBUTED

SHOWN, WIDEST = 12, 4  # the points and the distributions that are worked through


def _facts(case: PointCase) -> Facts:
    lengths = list(map(len, case.sequences))
    names = ["states", "components"] if case.is_hmm else ["components"]
    sizes = {name: [size] for name, size in zip(names, case.axes, strict=False)}
    chain = {"sequences": [len(lengths)], "equal_lengths": len(set(lengths)) == 1}
    zeros = any(not case.parts[name].all() for name in case.parts.keys() - {"means", "covs"})
    return {
        **sizes,
        "dimensions": [case.dimensions],
        "length": lengths,
        **(chain if case.is_hmm else {}),
        "zeros": zeros or bool(np.any(case.parts.get("probs", 0) == 1)),
    }


def _work(case: PointCase) -> float:
    points, each = len(case.points), case.dimensions ** (1.5 if "covs" in case.parts else 1)
    chain = points * (1 + case.axes[0] ** 2 / 50) if case.is_hmm else 0
    return float(case.steps * (30 + points * math.prod(case.axes) * (2 + each) / 10 + chain))


def _fit(case: PointCase, domain: Domain) -> PointCase:
    text = [x[: domain.nearest("length", len(x))] for x in case.sequences]
    if case.is_hmm:
        if domain.traits.get("equal_lengths"):
            text = [x[: min(map(len, text))] for x in text]
        text = (text * (count := domain.nearest("sequences", len(text))))[:count]
    return case if list(map(len, text)) == list(map(len, case.sequences)) else case.with_text(text)


def _twin(case: PointCase, dice: Dice) -> PointCase:
    return cases.sampled(dice, cases.renewed(dice, case), list(map(len, case.sequences)), 2)


def _siblings(case: PointCase, dice: Dice) -> Iterator[PointCase]:
    twin = _twin(case, dice)
    yield from (case.with_parts(**{name: table}) for name, table in twin.parts.items())
    yield case.with_points(twin.points)
    yield case.with_points(np.vstack([case.points[:-1], twin.points[-1:]]))


def _working(em: PointEM) -> str:
    """Each point's densities and responsibilities, and their sums."""
    labels = ["".join(f"[{i}]" for i in at) for at in np.ndindex(em.case.axes)][:WIDEST]
    densities, shares = (
        table.reshape(len(table), -1)[:, :WIDEST]
        for table in (em.distributions.log_densities, em.responsibilities)
    )
    lines: list[list[Any]] = [
        ["point", *(f"{name}{k}" for name in ("density", "responsibility") for k in labels)]
    ]
    for point, logs, own in zip(em.points[:SHOWN], densities, shares, strict=False):
        place = ", ".join(f"{x:.12g}" for x in point[:WIDEST]) + (
            ", …" if point[WIDEST:].size else ""
        )
        lines.append([place, *map(_power, logs), *(f"{r:.6g}" for r in own)])
    lines += [[f"… and {len(shares) - SHOWN} more"]] if len(shares) > SHOWN else []
    lines.append(["count", *[""] * len(labels), *(f"{n:.6g}" for n in shares.sum(axis=0))])
    return notation.table(lines)


def _power(logarithm: float) -> str:
    return f"exp({logarithm:.6g})" if 700 < abs(logarithm) < math.inf else notation.power(logarithm)


def _kinds(parts: list[str], conventions: Conventions) -> Kinds:
    named = conventions.prior if isinstance(conventions.prior, Mapping) else {}
    if others := (named.keys() & parts) - {*PROBABILITIES, "probs"}:
        advice = "For covariances, declare reg_covar or min_covar"
        raise ValueError(f"prior: {min(others)} takes no pseudo-count. {advice}")
    return kinds.kinds(parts, conventions)


def family(name: str) -> Family[PointCase]:
    """One of `signatures.DISTRIBUTED`."""
    parts = DISTRIBUTED[name].split()
    is_hmm = "start" in parts
    return Family(
        verbs=contracts.verbs(is_hmm=is_hmm),
        textbook=PointEM,
        kinds=partial(_kinds, parts),
        argument=PointCase.argument,
        facts=_facts,
        work=_work,
        fit=_fit,
        smaller=smaller,
        siblings=_siblings,
        twin=_twin,
        variants=variants.catalogue(parts),
        patterns=signs.PATTERNS,
        signs=signs.SIGNS,
        may_refuse=signs.may_refuse,
        working=_working,
        watchlist=watchlist(parts),
        parts=[*parts, "emit"] if is_hmm else parts,
        reach="states whose weights lie less than {} apart",
        units={"length": "points", "sequences": "sequences"},
    )
