"""Baum-Welch is an instance of inside-outside."""

from functools import partial

from emverify.proofs.grades.proved import Twin, proved
from emverify.proofs.kernel.terms import Term, body_at
from emverify.proofs.notation import All, And, Eq, Implies, Sum
from emverify.proofs.tactics import Hint, Proof, Step
from emverify.proofs.theorems.forward_backward import FIRST, T, alpha, n
from emverify.proofs.theorems.grammars import root
from emverify.proofs.theorems.hmm_equations import (
    example,
    fork_sum,
    forked,
    grammar,
    hmm,
    hmm_inside,
    hmm_outside,
    insides,
    outside_cell,
    outsides,
)
from emverify.proofs.theorems.hmm_grammar import (
    H,
    at_each_position,
    column,
    e,
    emitting,
    first,
    hit,
    inside,
    leaf_state,
    move,
    moving,
    numbering,
    outside,
    says,
    stop,
    sum_over_hmm_states,
)
from emverify.proofs.theorems.m_step import E, Pairs, Triples
from emverify.proofs.theorems.nested_sums import factor_out, multiplied, operands, times
from emverify.proofs.theorems.numbering import upwards
from emverify.proofs.theorems.posteriors import gamma, likelihood, posteriors, xi


def tally(gamma: Pairs, xi: Triples, e: Term, T: Term = T, says: Pairs = says) -> Term:
    """Baum-Welch's expected count of an event: as a start, a move, a stop or an emission."""
    starts = Sum(n, lambda j: hit(first(j), e, gamma(FIRST, j)))
    moves = Sum(T, lambda t: Sum(n, lambda i: Sum(n, lambda j: hit(move(i, j), e, xi(t, i, j)))))
    stops = Sum(n, lambda i: hit(stop(i), e, gamma(T, i)))
    emissions = Sum(T + 1, lambda t: Sum(n, lambda j: hit(says(t, j), e, gamma(t, j))))
    return starts + moves + stops + emissions


@proved(
    given=[*grammar, insides[1], *outsides],
    where=[*numbering, *hmm.forward(), *hmm.backward()],
    claim=Eq(H.uses(e), tally(hmm.visit, hmm.move, e)),
    example={**example, "e": 1},
    twin=Twin(Eq(H.uses(e), tally(alpha, hmm.move, e)), e=3),
)
def hmm_uses(p: Proof) -> Hint:
    """The HMM's H(x) uses each event as much as the starts, moves, stops and emissions do."""
    values = at_each_position(p, outside_cell)
    starts, moves, stops, emissions = operands(p.claim.args[1])

    def used(s: Term) -> Term:
        return H.state_uses(s, e)

    def emits(t: Term, j: Term) -> Term:
        return Eq(used(emitting(t, j)), hit(says(t, j), e, hmm.visit(t, j)))

    def emitted(t: Term, j: Term, entering: Term) -> Step:
        around = p.have(Eq(outside(emitting(t, j)), entering * hmm.beta(t, j)))
        before = p.have(Eq(hmm.alpha(t, j), entering * hmm.emit(t, j)))
        same = times(p, around, hmm.emit(t, j)), times(p, before, hmm.beta(t, j))
        visit = p.combine(Eq(outside(emitting(t, j)) * hmm.emit(t, j), hmm.visit(t, j)), same)
        return p.combine(emits(t, j), p.use(leaf_state, t, s=emitting(t, j), own=says(t, j)), visit)

    def step(t: Term) -> Hint:
        with p.each(n) as j:
            return emitted(t + 1, j, hmm.arriving(t, j))

    with p.each(n) as j:
        at_first = emitted(FIRST, j, hmm.start(j))
    words = at_each_position(
        p, emits, upwards(p, T, lambda t: All(n, partial(emits, t)), at_first, step)
    )
    started = forked(p, root, first, FIRST)
    at_root = p.termwise(Eq(fork_sum(started, 2), starts), values)
    with p.each(T) as t:
        with p.each(n) as i:
            moved = forked(p, moving(t, i), partial(move, i), t + 1)
            counted = body_at(body_at(moves, t), i)
            with p.each(n) as j:
                below = inside(emitting(t + 1, j)) * inside(moving(t + 1, j))
                ahead = p.have(Eq(below, hmm.ahead(t, j)), values)
                reached = p.have(Eq(outside(moving(t, i)), hmm.alpha(t, i)), values)
                rule = multiplied(p, reached, times(p, ahead, hmm.trans(i, j)))
            same = p.termwise(Eq(fork_sum(moved, 2), counted), rule)
            state = p.combine(Eq(used(moving(t, i)), counted), moved, same)
        inner = p.termwise(
            Eq(column(used, t), body_at(emissions, t) + body_at(moves, t)), words, state
        )
    with p.each(n) as i:
        stopped = p.use(leaf_state, s=moving(T, i), own=stop(i))
        state = p.have(Eq(used(moving(T, i)), body_at(stops, i)), stopped, values)
    last = p.termwise(Eq(column(used, T), body_at(emissions, T) + stops), words, state)
    before = Sum(T, partial(body_at, emissions)) + moves
    columns = p.termwise(Eq(Sum(T, partial(column, used)), before), inner)
    return p.use(sum_over_hmm_states, f=used), started, at_root, columns, last


def _counts_agree(e: Term) -> Term:
    return Eq(H.uses(e) / inside(root), tally(gamma, xi, e))


@proved(
    given=[*grammar, *insides, *outsides],
    where=[
        *numbering,
        *hmm.forward(),
        *hmm.backward(),
        Eq(likelihood, hmm.by_backward()),
        *posteriors(hmm, likelihood, gamma, xi),
    ],
    claim=And(H.inside(), H.outside(), Implies(likelihood > 0, All(E, _counts_agree))),
    example=example,
    twin=Twin(All(E, lambda e: Eq(H.uses(e), tally(gamma, xi, e)))),
)
def baum_welch_instance(p: Proof) -> Hint:
    """Backward and forward weights solve the inside and outside equations of the HMM's H(x).

    Baum-Welch's counts are its χ. The hypotheses only list the rules of H(x), and say which of its
    states has which weight.
    """
    with p.case(likelihood > 0):
        with p.each(T + 1) as t, p.each(n) as j:
            visits = p.have(Eq(hmm.visit(t, j), likelihood * gamma(t, j)))
        with p.each(T) as t, p.each(n) as i, p.each(n) as j:
            moves = p.have(Eq(hmm.move(t, i, j), likelihood * xi(t, i, j)))
        with p.each(n) as j:
            ends = [
                p.have(Eq(hmm.visit(t, j), likelihood * gamma(t, j)), visits, t) for t in (FIRST, T)
            ]
        with p.each(E) as e:
            parts = zip(
                operands(tally(hmm.visit, hmm.move, e)),
                operands(tally(gamma, xi, e)),
                [ends[0], moves, ends[1], visits],
                strict=True,
            )
            scaled = [factor_out(p, total, likelihood, rest, hint) for total, rest, hint in parts]
            whole = p.combine(
                Eq(H.uses(e), likelihood * tally(gamma, xi, e)), p.use(hmm_uses, e=e), *scaled
            )
            counts = p.combine(
                _counts_agree(e), whole, p.have(And(Eq(inside(root), likelihood), likelihood > 0))
            )
    return p.use(hmm_inside), p.use(hmm_outside), counts
