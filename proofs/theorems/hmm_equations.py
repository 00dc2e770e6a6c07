"""The forward and backward weights as outside and inside weights of the HMM's H(x).

`in` and `out` are the grammar's weights, and α and β are the HMM's.
"""

from functools import partial

from emverify.proofs.grades.proved import Twin, proved
from emverify.proofs.kernel.terms import Term, body_at
from emverify.proofs.notation import All, And, Eq, Sum
from emverify.proofs.tactics import Hint, Proof, Step
from emverify.proofs.theorems.forward_backward import FIRST, T, WeightedChain, alpha, beta, n
from emverify.proofs.theorems.grammars import S, WeightedGrammar, root
from emverify.proofs.theorems.hmm_grammar import (
    H,
    at_each_position,
    column,
    each_cell,
    emitting,
    every_hmm_state,
    first,
    fork_state,
    handed,
    hit,
    leaf_state,
    move,
    moving,
    numbering,
    outside,
    rules,
    says,
    stop,
    sum_over_hmm_states,
)
from emverify.proofs.theorems.m_step import Pairs, Table, q
from emverify.proofs.theorems.nested_sums import (
    Named,
    factor_out,
    only,
    operands,
    sides,
    times,
    without,
)
from emverify.proofs.theorems.numbering import downwards
from emverify.proofs.theorems.sums import sum_associative


def hmm_of(q: Table, alpha: Pairs, beta: Pairs, T: Term = T, says: Pairs = says) -> WeightedChain:
    """The HMM whose events have the probabilities q."""
    return WeightedChain(
        T,
        start=lambda j: q(first(j)),
        trans=lambda i, j: q(move(i, j)),
        emit=lambda t, j: q(says(t, j)),
        end=lambda i: q(stop(i)),
        alpha=alpha,
        beta=beta,
    )


def inside_values(
    hmm: WeightedChain, H: WeightedGrammar, emitting: Pairs, moving: Pairs
) -> list[Term]:
    def cell(t: Term, j: Term) -> Term:
        return And(
            Eq(H.beta(emitting(t, j)), hmm.emit(t, j)), Eq(H.beta(moving(t, j)), hmm.beta(t, j))
        )

    return [Eq(H.beta(H.root), hmm.by_backward()), each_cell(cell)]


def outside_values(
    hmm: WeightedChain, H: WeightedGrammar, emitting: Pairs, moving: Pairs
) -> list[Term]:
    def entered(t: Term, j: Term, weight: Term) -> Term:
        return Eq(H.alpha(emitting(t, j)), weight * hmm.beta(t, j))

    return [
        Eq(H.alpha(H.root), 1),
        each_cell(lambda t, j: Eq(H.alpha(moving(t, j)), hmm.alpha(t, j))),
        All(n, lambda j: entered(FIRST, j, hmm.start(j))),
        All(T, lambda t: All(n, lambda j: entered(t + 1, j, hmm.arriving(t, j)))),
    ]


hmm = hmm_of(q, alpha, beta)
grammar = rules(H, emitting, moving)
insides, outsides = (values(hmm, H, emitting, moving) for values in (inside_values, outside_values))
# One state and two words. The events are start, move, stop, and one for each word.
model = {
    **{"n": 1, "T": 1, "E": 5, "first": [0], "move": [[1]], "stop": [2], "says": [[3], [4]]},
    "q": [1, "1/4", "3/4", "1/3", "2/3"],
}
example = {
    **model,
    "R": [1] * 5,
    "rank": [[0], [2], [0], [0], [2]],
    "event": [[3], [1], [4], [2], [0]],
    "child": [[], [[2, 3]], [], [], [[0, 1]]],
    "in": ["1/3", "1/8", "2/3", "3/4", "1/24"],
    "out": ["1/8", "1/3", "1/16", "1/18", 1],
}


def forked(p: Proof, s: Term, label: Table, t: Term, **values: Term) -> Step:
    children = {"left": partial(emitting, t), "right": partial(moving, t)}
    return p.use(fork_state, s=s, label=label, **children, **values)


def fork_sum(step: Step, k: int) -> Term:
    """The right side of one of the three equations of `fork_state`."""
    return operands(step.claim)[k].args[1]


def _inside_cell(t: Term, j: Term) -> Term:
    return body_at(body_at(insides[1], t), j)


@proved(
    given=[*grammar, *insides],
    where=[*numbering, *hmm.backward()],
    claim=H.inside(),
    example=example,
    twin=without(insides[0], {"in": ["1/3", "1/8", "2/3", "3/4", 1]}),
)
def hmm_inside(p: Proof) -> Hint:
    """The backward weights solve the inside equations of the HMM's H(x)."""
    values = at_each_position(p, _inside_cell)
    started = forked(p, root, first, FIRST)
    same = p.termwise(Eq(fork_sum(started, 0), hmm.by_backward()), values)
    at_root = p.have(H.inside_at(root), started, same)

    def goes_on(t: Term) -> Term:
        return All(n, lambda i: H.inside_at(moving(t, i)))

    def step(t: Term) -> Hint:
        with p.each(n) as i:
            moved = forked(p, moving(t, i), partial(move, i), t + 1)
            same = p.termwise(Eq(fork_sum(moved, 0), hmm.leaving(t, i)), values)
            return p.have(H.inside_at(moving(t, i)), moved, same, values)

    with p.each(n) as i:
        stopped = p.use(leaf_state, s=moving(T, i), own=stop(i))
    moves = downwards(p, T, goes_on, (stopped, values), step)
    with p.each(T + 1) as t, p.each(n) as j:
        emitted = p.use(leaf_state, s=emitting(t, j), own=says(t, j))
    return p.use(every_hmm_state, at_root, moves, emitted, A=H.inside_at)


def outside_cell(t: Term, j: Term) -> Term:
    return And(_inside_cell(t, j), Eq(outside(moving(t, j)), alpha(t, j)))


@proved(
    given=[*grammar, insides[1], *outsides],
    where=[*numbering, *hmm.forward(), *hmm.backward()],
    claim=H.outside(),
    example=example,
    twin=Twin(without=outsides[3], out=["1/8", "1/3", "1/18", "1/18", 1]),
)
def hmm_outside(p: Proof) -> Hint:
    """The forward weights solve the outside equations of the HMM's H(x)."""
    values = at_each_position(p, outside_cell)
    with p.each(S) as to:

        def kept(s: Term) -> Term:
            return hit(s, to, outside(s))

        def passed(s: Term) -> Term:
            return H.state_passes(s, to)

        def share(t: Term, j: Term) -> Term:
            return handed(emitting(t, j), moving(t, j), to)

        def cell(t: Term, j: Term) -> Term:
            return kept(emitting(t, j)) + kept(moving(t, j))

        # What the root passes on is what column 0 has.
        started = forked(p, root, first, FIRST, u=to)
        with p.each(n) as j:
            each = p.have(
                Eq(outside(root) * (hmm.start(j) * share(FIRST, j)), cell(FIRST, j)), values
            )
        same = p.termwise(Eq(fork_sum(started, 1), column(kept, FIRST)), each)
        from_root = p.combine(Eq(passed(root), column(kept, FIRST)), started, same)
        # What column t passes on is what column t + 1 has.
        with p.each(T) as t:
            with p.each(n) as i:
                emitted = p.use(leaf_state, t, s=emitting(t, i), own=says(t, i), u=to)
                moved = forked(p, moving(t, i), partial(move, i), t + 1, u=to)
                onward = Sum(n, lambda j: hmm.trans(i, j) * share(t + 1, j))
                reached = p.have(Eq(outside(moving(t, i)), alpha(t, i)), values)
                with p.each(n) as j:
                    rule = times(p, reached, hmm.trans(i, j) * share(t + 1, j))
                out = factor_out(p, fork_sum(moved, 1), alpha(t, i), onward, rule)
                both = passed(emitting(t, i)) + passed(moving(t, i))
                sent = p.combine(Eq(both, alpha(t, i) * onward), emitted, moved, out)
            weights: Named = {"w": partial(alpha, t), "h": hmm.trans, "g": partial(share, t + 1)}
            turned = p.use(sum_associative, n=n, m=n, **weights)
            with p.each(n) as j:
                each = p.have(Eq(hmm.arriving(t, j) * share(t + 1, j), cell(t + 1, j)), values)
            before = p.termwise(Eq(column(passed, t), sides(turned)[0]), sent)
            after = p.termwise(Eq(sides(turned)[1], column(kept, t + 1)), each)
            onwards = p.combine(Eq(column(passed, t), column(kept, t + 1)), before, turned, after)
        # The last column passes nothing on.
        with p.each(n) as i:
            emitted = p.use(leaf_state, T, s=emitting(T, i), own=says(T, i), u=to)
            stopped = p.use(leaf_state, s=moving(T, i), own=stop(i), u=to)
        nothing = p.termwise(Eq(column(passed, T), 0), emitted, stopped)

        def so_far(t: Term) -> Term:
            sent = passed(root) + Sum(t, partial(column, passed))
            return Eq(sent, Sum(t + 1, partial(column, kept)))

        columns = p.induct(T, so_far, from_root, onwards)
        sums = [p.use(sum_over_hmm_states, f=f) for f in (passed, kept)]
        single = only(p, Sum(S, kept), to, outside(to))
        return p.have(body_at(H.outside(), to), columns, nothing, sums, single)
