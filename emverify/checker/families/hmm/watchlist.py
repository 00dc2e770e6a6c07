"""The tables that HMM code builds, and the input on which to watch it."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from emverify.checker.case import Case
from emverify.checker.families.hmm.tables import Tables
from emverify.checker.families.hmm.textbook import BaumWelch, ForwardBackward, log_sum
from emverify.checker.families.models import blurred
from emverify.checker.locating.tables import WatchedTable, Watchlist, unlike
from emverify.checker.search.dice import Dice

EMISSIONS, FORWARD, BACKWARD = "the words' emissions", "the forward weights", "the backward weights"
GAMMA, XI = "the posteriors", "the pair posteriors"
DELTA, POINTERS = "Viterbi's table", "the back-pointers"
COUNTS = {
    "start": "the start counts",
    "trans": "the transition counts",
    "emit": "the emission counts",
}
AXES = {"start": ("state",), "trans": ("state", "next state"), "emit": ("state", "word")}
TEXT = (2, 0, 3, 1, 0, 2), (1, 3, 3, 0, 2, 1, 0, 3)


def _probes(dice: Dice) -> Iterator[Case]:
    n, v = dice.size("states", 3), dice.size("words", 4)
    shapes = (n,), (n, n + len(dice.options)), (n, v)
    text = [tuple(word % v for word in x) for x in TEXT]
    for count in (1, 2, *[1] * 8):  # a wrong decoder often finds the best path all the same
        yield Tables(*(unlike(dice, *shape) for shape in shapes)).case(text[:count])


def chain_tables(one: ForwardBackward, owner: int, verb: str) -> Iterator[WatchedTable]:
    """One sentence's tables, whatever the states emit."""
    along = partial(WatchedTable, axes=("position", "state"), owner=owner, rows=1, positions=1)
    yield along(
        EMISSIONS,
        one.emissions,
        feeds=(FORWARD, DELTA),
        called="emis|lik|dens|pdf",
        is_absolute=True,
        scales=(0,) if verb.endswith("log_likelihood") else None,
    )
    if verb == "viterbi":
        yield from _decoding(one, along)
        return
    so_far = log_sum(one.forward, axis=1)
    before, after = np.append(0, so_far[:-1]), np.append(so_far[1:], so_far[-1])
    for logs in (one.forward, one.forward - one.emissions):
        yield along(
            FORWARD,
            logs,
            feeds=(GAMMA,),
            informs=(XI, "log_likelihood", "log_likelihoods"),
            called="alpha|α|forw|fw|filt|^(log_?)?f$",
            scales=(0, -so_far, -before),
            is_essential=True,
        )
    if verb.endswith("log_likelihood"):
        return
    for logs in (one.backward, one.backward + one.emissions):
        yield along(
            BACKWARD,
            logs,
            feeds=(GAMMA,),
            informs=(XI,),
            called="beta|β|back|bw|bk|^(log_?)?b$",
            scales=(0, so_far, before, after),
            is_essential=True,
        )
    yield along(
        GAMMA,
        np.log(one.gamma),
        feeds=(COUNTS["emit"], "posteriors"),
        informs=(COUNTS["start"], "end"),
        called="^(log_?)?(gam|g$)|γ|post|smooth|occup|resp",
    )
    if verb != "posteriors" and len(one.x) > 1:
        yield along(
            XI,
            np.log(one.xi),
            axes=("position", "state", "next state"),
            feeds=(COUNTS["trans"], "pair_posteriors"),
            called="xi|ξ|ksi|si$|eta$|eps|digam|pair",
        )


def _decoding(one: ForwardBackward, along: partial[WatchedTable]) -> Iterator[WatchedTable]:
    for logs in (one.delta, one.delta - one.emissions):
        yield along(
            DELTA,
            logs,
            informs=(POINTERS, "path", "log_probability"),
            called="delta|δ|best|score|vit|trellis|omega|dp|^(log_?)?v$|^t1$",
            scales=None,
            is_essential=True,
        )
    ways = one.delta[:-1, :, None] + one.em.trans
    is_tied = (ways > ways.max(axis=1, keepdims=True) - 1e-6).sum(axis=1) > 1
    pointers = np.vstack([np.full(len(one.em.trans), np.nan), ways.argmax(axis=1)])
    pointers[1:][is_tied] = np.nan
    yield along(
        POINTERS,
        np.log(pointers),
        informs=("path",),
        called="psi|ψ|phi|back|ptr|point|prev|bp|^t2$",
        scales=None,
        is_whole=True,
    )


def _tables(em: BaumWelch, verb: str) -> Iterator[WatchedTable]:
    for part, axes in AXES.items():
        yield WatchedTable(f"`{part}`", getattr(em, part), axes, (FORWARD, DELTA), is_given=True)
    for owner, one in enumerate(em.chains()):
        yield from chain_tables(one, owner, verb)
    for counts in (em.counts, em.smoothed) if verb in ("em_step", "train") else ():
        for (part, name), logs in zip(
            COUNTS.items(), em.model.split(np.log(counts))[:3], strict=False
        ):
            yield WatchedTable(name, logs, AXES[part], (part,))


WATCHLIST = Watchlist(_probes, _tables, blurred)
