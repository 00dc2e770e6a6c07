"""The tables that code for mixtures, and for HMMs of points, builds on its way."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from emverify.checker.families.distributions import cases
from emverify.checker.families.distributions.case import PointCase
from emverify.checker.families.distributions.emissions import Gaussians
from emverify.checker.families.distributions.textbook import PointEM
from emverify.checker.families.hmm.watchlist import COUNTS, EMISSIONS, GAMMA, chain_tables
from emverify.checker.locating.tables import WatchedTable, Watchlist
from emverify.checker.search.dice import Dice

DISTANCES, DENSITIES = "the squared distances", "the densities"
JOINT, SHARES = "the weighted densities", "the responsibilities"
ESTIMATES = "weights", "means", "covs", "rates", "probs"


def _probes(parts: Sequence[str], dice: Dice) -> Iterator[PointCase]:
    form = dice.conventions.forms[0]
    for lengths in ((8,), (8, 11), *[(8,)] * 4) if "start" in parts else ((8,), (13,)):
        recipe = cases.Recipe(parts, form, hidden=3, components=4, dimensions=2, lengths=lengths)
        yield cases.drawn(dice, recipe, decimals=3)


def _axes(case: PointCase) -> tuple[str, ...]:
    return ("point", *(("state", "component") if case.is_hmm else ("component",)))[
        : len(case.axes) + 1
    ]


def _mixture_tables(em: PointEM, verb: str) -> Iterator[WatchedTable]:
    """A step may leave out any factor that a point's densities share. A likelihood may not."""
    over_points = partial(WatchedTable, axes=_axes(em.case), rows=1, positions=1, scales=None)
    if verb == "log_likelihood":
        over_points = partial(over_points, scales=(0,), is_absolute=True)
    yield over_points(
        DENSITIES, em.distributions.log_densities, feeds=(JOINT,), called="dens|pdf|pmf|norm|gauss"
    )
    informs = (EMISSIONS,) if em.case.is_hmm else ("log_likelihood",)
    yield over_points(
        JOINT, em.joint, feeds=(SHARES,), informs=informs, called="joint|weighted|num"
    )
    if verb not in ("log_likelihood", "viterbi"):
        yield over_points(
            SHARES,
            np.log(em.responsibilities),
            feeds=("means", "rates", "probs") if verb != "posteriors" else (),
            informs=ESTIMATES if em.case.is_hmm else (*ESTIMATES, "posteriors"),
            called="resp|gam|γ|post|tau|member|^[rwzq](_?[in][cjk])?$",
            scales=(0,),
            is_essential=True,
            is_shares=True,
        )


def _tables(em: PointEM, verb: str) -> Iterator[WatchedTable]:
    own = em.distributions
    for logs in (-own.distances, -own.distances / 2) if isinstance(own, Gaussians) else ():
        feeds = (DENSITIES if "weights" in em.case.parts else EMISSIONS,)
        yield WatchedTable(
            DISTANCES, logs, _axes(em.case), feeds, called="dist|maha|quad|expon", positions=1
        )
    if "weights" in em.case.parts:
        yield from _mixture_tables(em, verb)
    if not em.case.is_hmm:
        return
    for owner, one in enumerate(em.chains):
        for table in chain_tables(one, owner, verb):
            reaches = (SHARES,) if "weights" in em.case.parts else ESTIMATES
            yield (
                replace(table, informs=(*table.informs, *reaches)) if table.name == GAMMA else table
            )
    if verb in ("em_step", "train"):
        for part, axes in {"start": ("state",), "trans": ("state", "next state")}.items():
            yield WatchedTable(COUNTS[part], np.log(em.tallies[part]), axes, (part,))


def watchlist(parts: Sequence[str]) -> Watchlist:
    return Watchlist(partial(_probes, parts), _tables)
