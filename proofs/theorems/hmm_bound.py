"""The HMM's H(x) meets the hypotheses of `inside_outside_bound`, which so holds for Baum-Welch."""

from functools import partial

from emverify.proofs.grades.proved import Twin, proved
from emverify.proofs.kernel.terms import Term
from emverify.proofs.notation import All, And, Eq, If, functions, reals
from emverify.proofs.tactics import Hint, Proof, Step
from emverify.proofs.theorems.forward_backward import (
    FIRST,
    T,
    WeightedChain,
    alpha,
    backward_nonnegative,
    forward_nonnegative,
    n,
)
from emverify.proofs.theorems.grammars import R, S, event, q_nonnegative, root
from emverify.proofs.theorems.hmm_equations import (
    example,
    grammar,
    hmm,
    hmm_inside,
    hmm_of,
    inside_values,
    insides,
    outsides,
)
from emverify.proofs.theorems.hmm_grammar import (
    H,
    at_each_position,
    each_cell,
    emitting,
    every_hmm_state,
    first,
    hmm_states,
    inside,
    move,
    moving,
    numbering,
    outside,
    says,
    stop,
)
from emverify.proofs.theorems.hmm_instance import baum_welch_instance, tally
from emverify.proofs.theorems.inside_outside import (
    chi,
    gains,
    inside_outside_bound,
    new_nonnegative,
)
from emverify.proofs.theorems.m_step import E, Pairs, new, q
from emverify.proofs.theorems.nested_sums import Named
from emverify.proofs.theorems.numbering import downwards, upwards
from emverify.proofs.theorems.posteriors import gamma, likelihood, posteriors, xi

(new_inside,), (new_beta,) = functions("in′"), functions("β′", 2)
(new_likelihood,) = reals("p′")
later = hmm_of(new, alpha, new_beta)
transitions = [
    All(n, lambda j: And(first(j) < E, stop(j) < E)),
    All(n, lambda i: All(n, lambda j: move(i, j) < E)),
]
events = [*transitions, each_cell(lambda t, j: says(t, j) < E)]


def _height(s: Term) -> Term:
    return If(Eq(s, root), S, root - s)


def _sound_rule(s: Term, r: Term) -> Term:
    return And(event(s, r) < E, H.each_child(s, r, lambda u: u < S), H.descends(_height, s, r))


def _sound(s: Term) -> Term:
    return All(R(s), partial(_sound_rule, s))


@proved(
    given=[*grammar, *events],
    where=numbering,
    claim=All(S, _sound),
    example=example,
    twin=Twin(without=events[2], E=4),
)
def hmm_grammar_acyclic(p: Proof) -> Hint:
    """The rules of the HMM's H(x) have events and children in range, and lead to lower states."""
    states = p.use(hmm_states)

    def sound(s: Term, *hints: Hint) -> Step:
        with p.each(R(s)) as r:
            rule = p.have(_sound_rule(s, r), r, hints)
        return p.have(_sound(s), rule)

    def step(t: Term) -> Hint:
        with p.each(n) as i:
            with p.each(n) as j:
                order = moving(t, i) < emitting(t + 1, j), emitting(t + 1, j) < moving(t + 1, j)
                onward = p.have(And(*order, moving(t + 1, j) < root), states, t, t + 1)
            return sound(moving(t, i), onward)

    with p.each(n) as j:
        started = p.have(And(emitting(FIRST, j) < root, moving(FIRST, j) < root), states, FIRST)
        stopped = sound(moving(T, j))
    moves = downwards(p, T, lambda t: All(n, lambda i: _sound(moving(t, i))), stopped, step)
    with p.each(T + 1) as t, p.each(n) as j:
        emitted = sound(emitting(t, j))
    return p.use(every_hmm_state, sound(root, started), moves, emitted, A=_sound)


def model_signs(p: Proof, model: WeightedChain, says: Pairs = says) -> Hint:
    """The model's weights are non-negative, since they are probabilities of events."""
    with p.each(n) as i:
        ends = p.have(And(model.start(i) >= 0, model.end(i) >= 0), first(i), stop(i))
        with p.each(n) as j:
            moves = p.have(model.trans(i, j) >= 0, move(i, j))
    with p.each(model.T + 1) as t, p.each(n) as j:
        return ends, moves, p.have(model.emit(t, j) >= 0, says(t, j))


def _backward_signs(p: Proof, signs: Hint) -> Step:
    return p.use(backward_nonnegative, signs, **hmm.symbols("start trans emit end"))


@proved(
    given=[*events, q_nonnegative, *insides],
    where=[*numbering, *hmm.backward()],
    claim=H.nonnegative(inside),
    example=example,
    twin=Twin(All(S, lambda s: inside(s) >= inside(0))),
)
def hmm_inside_nonnegative(p: Proof) -> Hint:
    """The inside weights of the HMM's H(x) are non-negative."""
    signs = model_signs(p, hmm)
    betas = _backward_signs(p, signs)
    whole = p.termwise(hmm.by_backward() >= 0, signs, betas, FIRST)
    return p.use(every_hmm_state, signs, betas, whole, A=lambda s: inside(s) >= 0)


@proved(
    given=[*events, q_nonnegative, *outsides],
    where=[*numbering, *hmm.forward(), *hmm.backward()],
    claim=H.nonnegative(outside),
    example=example,
    twin=Twin(All(S, lambda s: outside(s) >= outside(0))),
)
def hmm_outside_nonnegative(p: Proof) -> Hint:
    """The outside weights of the HMM's H(x) are non-negative."""
    signs = model_signs(p, hmm)
    alphas = p.use(forward_nonnegative, signs, **hmm.symbols("start trans emit end"))
    both = at_each_position(
        p,
        lambda t, j: And(hmm.alpha(t, j) >= 0, hmm.beta(t, j) >= 0),
        alphas,
        _backward_signs(p, signs),
    )

    def step(t: Term) -> Hint:
        with p.each(n) as j:
            return p.termwise(hmm.arriving(t, j) >= 0, both, signs), both

    emitted = upwards(
        p, T, lambda t: All(n, lambda j: outside(emitting(t, j)) >= 0), (both, signs), step
    )
    return p.use(every_hmm_state, alphas, emitted, A=lambda s: outside(s) >= 0)


one_sentence = [
    *hmm.forward(),
    *hmm.backward(),
    *later.backward(),
    Eq(likelihood, hmm.by_backward()),
    Eq(new_likelihood, later.by_backward()),
    *posteriors(hmm, likelihood, gamma, xi),
    All(E, lambda e: Eq(chi(e), tally(gamma, xi, e))),
]
new_insides = inside_values(later, H.under(new, new_inside), emitting, moving)
next_model = {"q′": [1, "1/2", "1/2", "1/2", "1/2"]}


@proved(
    given=[*events, q_nonnegative, likelihood > 0, *grammar, *insides, *outsides, *new_insides],
    where=[*numbering, *one_sentence],
    claim=gains(chi, likelihood, new_likelihood),
    example={**example, **next_model, "in′": ["1/2", "1/8", "1/2", "1/2", "1/16"]},
    twin=Twin(new_likelihood <= likelihood),
)
def hmm_grammar_bound(p: Proof) -> Hint:
    """`inside_outside_bound` applies to the HMM's H(x)."""
    instance, sound = p.use(baum_welch_instance), p.use(hmm_grammar_acyclic)
    signs = p.use(hmm_inside_nonnegative), p.use(hmm_outside_nonnegative)
    with p.each(S) as s:
        lower = p.termwise(Eq(H.descending(_height, s), H.total(s)), sound)
    equations = [p.have(formula, instance) for formula in (H.inside(), H.outside())]
    counts = p.have(All(E, lambda e: Eq(chi(e), H.uses(e) / inside(root))), instance)
    shape = [p.have(formula, sound) for formula in H.shape()]
    grounded = [p.have(formula, lower, equations) for formula in H.grounded(_height)]
    known = signs, equations, counts, shape, grounded, p.have(inside(root) > 0)
    weights: Named = {"β": inside, "α": outside, "height": _height}
    support = p.use(inside_outside_bound, known, **weights, **{"q′": q, "β′": inside})
    with p.case(new_nonnegative):
        again = {"q": new, "in": new_inside, "β": new_beta}
        solved = p.use(hmm_inside, **again), p.use(hmm_inside_nonnegative, **again)
        bound = p.use(inside_outside_bound, known, solved, **weights, **{"β′": new_inside})
    roots = p.have(And(Eq(inside(root), likelihood), Eq(new_inside(root), new_likelihood)))
    return p.combine(gains(chi, likelihood, new_likelihood), support, bound, roots)
