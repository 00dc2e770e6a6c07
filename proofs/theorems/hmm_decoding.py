"""The HMM's H(x) exists at every size, so the bound for Baum-Welch need not mention a grammar.

The rules and the weights of a state are read off from its number.
"""

from functools import partial

from emverify.proofs.grades.proved import Twin, proved
from emverify.proofs.kernel.terms import Operand, Term, term
from emverify.proofs.notation import And, Eq, If
from emverify.proofs.tactics import Hint, Proof
from emverify.proofs.theorems.forward_backward import FIRST, T, WeightedChain, n
from emverify.proofs.theorems.grammars import q_nonnegative
from emverify.proofs.theorems.hmm_bound import (
    events,
    hmm_grammar_bound,
    later,
    new_likelihood,
    next_model,
    one_sentence,
)
from emverify.proofs.theorems.hmm_equations import hmm, model
from emverify.proofs.theorems.hmm_grammar import (
    LAST,
    at_each_position,
    each_cell,
    first,
    move,
    says,
    state_number,
    stop,
)
from emverify.proofs.theorems.inside_outside import chi, gains
from emverify.proofs.theorems.m_step import Pairs, Table
from emverify.proofs.theorems.nested_sums import Named
from emverify.proofs.theorems.numbering import pair_number, rewritten
from emverify.proofs.theorems.posteriors import likelihood

_emitting, _moving = partial(state_number, 0), partial(state_number, 1)


def _cell(s: Term) -> tuple[Term, Term]:
    return s // 2 // n, s // 2 % n


def _decoded(t: Term, j: Term) -> Term:
    def gives_back(kind: int) -> Term:
        s = state_number(kind, t, j)
        position, state = _cell(s)
        return And(s < LAST, Eq(s % 2, kind), Eq(position, t), Eq(state, j))

    return And(gives_back(0), gives_back(1))


@proved(
    claim=each_cell(_decoded),
    example={"n": 2, "T": 1},
    twin=Twin(each_cell(lambda t, j: Eq(_moving(t, j) // n, t))),
)
def hmm_state_numbers(p: Proof) -> Hint:
    """The number of a state of H(x) gives back its kind and its cell."""
    with p.each(T + 1) as t, p.each(n) as j:
        cell = p.use(pair_number, a=T + 1, b=n, y=t, j=j)
        steps = [p.have(And(_emitting(t, j) < LAST, _moving(t, j) < LAST), cell), cell]
        for kind in (0, 1):
            half = state_number(kind, t, j) // 2
            halved = p.use(pair_number, a=0, b=2, y=t * n + j, j=kind)
            parts = (lambda k: k // n, lambda k: k % n)
            steps += [halved, *(rewritten(p, part, half, t * n + j, halved) for part in parts)]
        return steps


def _by_kind(s: Term, at_root: Operand, emitting: Pairs, moving: Pairs) -> Term:
    return If(Eq(s, LAST), at_root, If(Eq(s % 2, 0), emitting(*_cell(s)), moving(*_cell(s))))


def _unless_leaf(s: Term, value: Operand, of_leaf: int) -> Term:
    return _by_kind(s, value, lambda t, j: term(of_leaf), lambda t, j: If(t < T, value, of_leaf))


def _child(s: Term, r: Term, m: Term) -> Term:
    def entered(t: Term) -> Term:
        return If(Eq(m, 0), _emitting(t, r), _moving(t, r))

    return If(Eq(s, LAST), entered(FIRST), entered(_cell(s)[0] + 1))


def _event(s: Term, r: Term) -> Term:
    return _by_kind(s, first(r), says, lambda t, i: If(t < T, move(i, r), stop(i)))


def _inside(model: WeightedChain) -> Table:
    return lambda s: _by_kind(s, model.by_backward(), model.emit, model.beta)


def _before(t: Term) -> Term:
    """t − 1 as a natural number, for 0 < t ≤ T."""
    return (t + T) % (T + 1)


def _entered(t: Term, j: Term) -> Term:
    return If(Eq(t, 0), hmm.start(j), hmm.arriving(_before(t), j)) * hmm.beta(t, j)


@proved(
    given=[*events, q_nonnegative, likelihood > 0],
    where=one_sentence,
    claim=gains(chi, likelihood, new_likelihood),
    example=model | next_model,
    twin=Twin(new_likelihood <= likelihood),
)
def baum_welch_bound(p: Proof) -> Hint:
    """ln p′(x) − ln p(x) ≥ Σ χ·(ln q′ − ln q), with Baum-Welch's counts for χ."""
    numbers = p.use(hmm_state_numbers)
    positions = at_each_position(p, _decoded, numbers)
    with p.each(T) as t, p.each(n) as j:
        position, state = _cell(_emitting(t + 1, j))
        cell = p.have(And(Eq(position, t + 1), Eq(state, j)), positions)
        wrapped = p.use(pair_number, a=2, b=T + 1, y=1, j=t)
        previous = p.combine(Eq(_before(position), t), cell, wrapped)
        arriving = p.combine(
            Eq(hmm.arriving(_before(position), state), hmm.arriving(t, j)),
            rewritten(p, lambda u: hmm.arriving(u, state), _before(position), t, previous),
            rewritten(p, partial(hmm.arriving, t), state, j, cell),
        )
    grammar: Named = {
        **{"Estate": _emitting, "Tstate": _moving, "s₀": LAST, "S": LAST + 1},
        "R": lambda s: _unless_leaf(s, n, 1),
        "rank": lambda s, r: _unless_leaf(s, 2, 0),
        "child": _child,
        "event": _event,
        "in": _inside(hmm),
        "in′": _inside(later),
        "out": lambda s: _by_kind(s, 1, _entered, hmm.alpha),
    }
    return p.use(hmm_grammar_bound, numbers, positions, arriving, **grammar)
