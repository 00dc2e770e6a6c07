"""The code against the definitions of the theorems on inside-outside and the lower bound."""

from collections.abc import Hashable, Iterable
from fractions import Fraction

import sympy
from flint import arb

from emverify import formal
from emverify.formal.models import HMM, PCFG, Model, TreeGrammar
from emverify.formal.models.table import objects
from emverify.proofs import shapes
from emverify.proofs.bridge import em_values
from emverify.proofs.evaluate import Structure, Value
from emverify.proofs.grades.tested import tested
from emverify.proofs.kernel.terms import Term
from emverify.proofs.theorems.e_step import L, afterwards, chi, expectation, new_L
from emverify.proofs.theorems.inside_outside_em import inside_outside_monotone
from emverify.proofs.theorems.links import Problem, close, makes_no_zero, moves, problems
from emverify.proofs.theorems.lower_bound import H, lower_bound, new_Q
from emverify.proofs.theorems.m_step import new

POLYNOMIAL = "S -> S S | 'a' | 'b' | "


def weighted_part(problem: Problem) -> Problem:
    """The problem without its impossible sentences."""
    return problem._replace(corpus={x: c for x, c in problem.corpus.items() if c})


def _number(value: sympy.Expr | Fraction) -> Fraction | arb:
    """A fraction as it is, and a root as a ball."""
    if isinstance(value, Fraction | sympy.Rational | int):
        return Fraction(value)
    return arb(str(sympy.N(value, 30)))


def meets(structure: Structure, hypotheses: Iterable[Term]) -> bool:
    """Whether the hypotheses hold. An equation may be between balls, and need hold to 12 digits."""
    return all(
        close(*(structure(side, at) for side in t.args)) if t.op == "=" else structure(t, at)
        for t, at in structure.instances(hypotheses)
    )


def table_values(problem: Problem) -> dict[str, Value]:
    """The events and their rows. One more, alone in its row, serves the rules that have none."""
    values = em_values(problem.model, {}, Fraction, fixed=problem.fixed)
    return {
        "E": values["E"] + 1,
        "B": values["B"] + 1,
        "row": [*values["row"], values["B"]],
        "fixed": [*values["fixed"], True],
        "q": [*values["q"], 1],
    }


def rule_values(model: Model, grammar: TreeGrammar, states: list[Hashable]) -> dict[str, Value]:
    """The rules of a grammar, with its states numbered in the given order."""
    rules = [grammar.by_state[s] for s in states]
    events = {event: e for e, event in enumerate([*model.q, None])}
    return {
        "R": list(map(len, rules)),
        "rank": [[len(rule.children) for rule in own] for own in rules],
        "child": [[list(map(states.index, rule.children)) for rule in own] for own in rules],
        "event": [[events[rule.event] for rule in own] for own in rules],
    }


def _heights(grammar: TreeGrammar, model: Model) -> list[int]:
    """The height of each state's lowest possible tree, or 0 if it has none."""
    found: dict[Hashable, int] = {}
    rules = [rule for rule in grammar.rules if rule.event is None or model.q[rule.event] != 0]
    for height in range(len(grammar.by_state)):
        found = {r.state: height for r in rules if set(r.children) <= set(found)} | found
    return [found.get(s, 0) for s in grammar.by_state]


def _grammar_values(model: Model, step: Model, x: shapes.Sentence) -> dict[str, Value]:
    """H(x) and the code's weights for it, as `inside_outside_monotone` numbers them."""
    grammar = model.H(x)
    states = list(grammar.by_state)
    tables = {
        "α": formal.outside(model, x),
        "β": formal.inside(model, x),
        "β′": formal.inside(step, x),
    }
    return {
        "S": len(states),
        "s₀": states.index(grammar.start),
        **rule_values(model, grammar, states),
        "height": _heights(grammar, model),
        **{name: [_number(table[s]) for s in states] for name, table in tables.items()},
    }


def _has_a_step(problem: Problem) -> bool:
    """Whether the outside weights are finite."""
    try:
        return bool([formal.outside(problem.model, x) for x in problem.corpus])
    except ValueError:
        return False


_GRAMMARS: list[Model] = list(map(PCFG.symbolic, [shapes.MIXED, shapes.EMPTY, shapes.CYCLIC]))


@tested(
    problems([*_GRAMMARS, PCFG.symbolic(POLYNOMIAL)], [0]).map(weighted_part).filter(_has_a_step),
    scope="4 grammars with zeros, one with a unary and one with a polynomial cycle",
    twin=makes_no_zero,
    could_fail=moves,
)
def inside_outside_is_proved_step(problem: Problem) -> bool:
    """`formal.inside` and `formal.outside` meet the hypotheses of `inside_outside_monotone`.

    The code computes its χ, q′, L and L′, to 12 digits.
    """
    model, corpus, step = problem.model, problem.corpus, problem.step()
    sentences = [_grammar_values(model, step, x) for x in corpus]
    values = table_values(problem)
    values |= {name: [sentence[name] for sentence in sentences] for name in sentences[0]}
    values |= {"X": len(corpus), "c": list(corpus.values())}
    formulas = inside_outside_monotone.formulas
    structure = Structure(values, formulas.where)
    counts = [formal.chi(model, x) for x in corpus]
    return (
        meets(structure, formulas.hypotheses)
        and close(structure(L), formal.log_likelihood(model, corpus))
        and close(structure(new_L), formal.log_likelihood(step, corpus))
        and all(
            close(structure.cell(new, e), step.q[event])
            and all(
                close(structure.cell(chi, x, e), found[event]) for x, found in enumerate(counts)
            )
            for e, event in enumerate(model.q)
        )
    )


def _toward_uniform(model: Model) -> Model:
    """The model moved halfway to uniform rows, so that everything is possible."""
    sizes = (size for size in model.q.events.sizes.tolist() for _ in range(size))
    moved = ((q + Fraction(1, size)) / 2 for q, size in zip(model.q.exact, sizes, strict=True))
    return model.with_values(objects(moved))


def _bound_is_tight(problem: Problem) -> bool:
    """the lower bound is the log-likelihood everywhere"""
    other = _toward_uniform(problem.model)
    bound = formal.lower_bound(problem.model, other, problem.corpus)
    return close(bound, formal.log_likelihood(other, problem.corpus))


def _hides_something(problem: Problem) -> bool:
    """Whether some sentence has two possible trees, so that the entropy is not 0."""
    trees = (formal.trees(problem.model, x) for x in problem.corpus)
    return any(sum(weight != 0 for _, weight in found) > 1 for found in trees)


_ACYCLIC: list[Model] = [HMM.symbolic(2, ["a", "b"]), PCFG.symbolic(shapes.BINARY)]


@tested(
    problems(_ACYCLIC, [0]).map(weighted_part).filter(lambda problem: any(problem.corpus)),
    scope="a 2-state HMM and a grammar, with zeros",
    twin=_bound_is_tight,
    could_fail=_hides_something,
)
def lower_bound_is_proved_bound(problem: Problem) -> bool:
    """`formal.q_function` and `formal.lower_bound` are the Q′ and Q′ + H of `lower_bound`."""
    old, other, corpus = problem.model, _toward_uniform(problem.model), problem.corpus
    values = em_values(old, corpus, Fraction) | {"q′": list(other.q.exact)}
    formulas = lower_bound.formulas
    structure = Structure(values, [expectation[0], afterwards[0], *formulas.where])
    return (
        meets(structure, formulas.hypotheses)
        and close(structure(new_Q), formal.q_function(old, other, corpus))
        and close(structure(new_Q + H), formal.lower_bound(old, other, corpus))
    )
