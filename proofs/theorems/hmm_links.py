"""The code against the definitions of the theorems on HMMs, with zeros."""

from fractions import Fraction
from itertools import product
from typing import cast

import sympy

from emverify import formal
from emverify.formal.models import BOUNDARY, HMM, Model
from emverify.proofs.evaluate import Structure, Value
from emverify.proofs.grades.tested import tested
from emverify.proofs.shapes import Sentence
from emverify.proofs.theorems import viterbi
from emverify.proofs.theorems.baum_welch import baum_welch_monotone, scaled_baum_welch_monotone
from emverify.proofs.theorems.e_step import L
from emverify.proofs.theorems.forward_backward import T, end
from emverify.proofs.theorems.grammar_links import rule_values, table_values, weighted_part
from emverify.proofs.theorems.hmm_grammar import emitting, moving, numbering
from emverify.proofs.theorems.hmm_instance import baum_welch_instance
from emverify.proofs.theorems.links import (
    Problem,
    close,
    makes_no_zero,
    moves,
    next_parameters,
    problems,
)
from emverify.proofs.theorems.paths import by_last_state
from emverify.proofs.theorems.posteriors import gamma, gamma_is_posterior

_MODELS: list[Model] = [HMM.symbolic(2, ["a", "b"], end=end) for end in (True, False)]
_PROBLEMS = problems(_MODELS, [0]).map(weighted_part).filter(lambda problem: any(problem.corpus))
_SCOPE = "2-state HMMs with zeros, with an end state and open-ended"


def _event_values(problem: Problem) -> dict[str, Value]:
    """The HMM's events by number. An open-ended model stops by the extra one."""
    hmm = cast(HMM, problem.model)
    position = hmm.q.events.position

    def stop(q: object) -> int:
        return position((BOUNDARY, (q, "T"))) if hmm.has_end else len(hmm.q)

    return table_values(problem) | {
        "n": len(hmm.states),
        "first": [position((r, (BOUNDARY, "T"))) for r in hmm.states],
        "move": [[position((r, (q, "T"))) for r in hmm.states] for q in hmm.states],
        "stop": list(map(stop, hmm.states)),
        "nothing": stop(BOUNDARY),
        "says": [[position((word, (q, "E"))) for word in hmm.words] for q in hmm.states],
    }


def _sentence_values(problem: Problem, x: Sentence) -> dict[str, Value]:
    """The events and the weights of one sentence with some words."""
    values, index = _event_values(problem), cast(HMM, problem.model).word_index
    says = [[events[index[word]] for events in values["says"]] for word in x]
    q = values["q"]
    return values | {
        "T": len(x) - 1,
        "says": says,
        "start": [q[e] for e in values["first"]],
        "trans": [[q[e] for e in events] for events in values["move"]],
        "emit": [[q[e] for e in events] for events in says],
        "end": [q[e] for e in values["stop"]],
    }


@tested(_PROBLEMS, scope=_SCOPE, twin=makes_no_zero, could_fail=moves)
def baum_welch_is_proved_step(problem: Problem) -> bool:
    """Real HMMs meet the hypotheses of `baum_welch_monotone`, and the code computes its L and q′.

    The same holds with scaling.
    """
    hmm, corpus = cast(HMM, problem.model), problem.corpus
    words = [[hmm.word_index[word] for word in x] or [0] for x in corpus]
    values = _event_values(problem) | {
        "X": len(corpus),
        "c": list(corpus.values()),
        "empty": [not x for x in corpus],
        "T": [len(x) - 1 for x in words],
        "word": words,
    }
    step, log_likelihood = dict(problem.step().q), formal.log_likelihood(hmm, corpus)
    statements = [theorem.formulas for theorem in (baum_welch_monotone, scaled_baum_welch_monotone)]
    structures = [Structure(values, statement.where) for statement in statements]
    return all(
        all(map(structure, statement.hypotheses))
        and close(structure(L), log_likelihood)
        and next_parameters(structure, hmm) == step
        for statement, structure in zip(statements, structures, strict=True)
    )


def _has_the_rules(problem: Problem, x: Sentence) -> bool:
    hmm, values = cast(HMM, problem.model), _sentence_values(problem, x)
    grammar, numbers = hmm.H(x), Structure(values, numbering)
    places = {grammar.start: 2 * len(x) * len(hmm.states)}
    for t, (j, q) in product(range(len(x)), enumerate(hmm.states)):
        places["E", q, t] = numbers.cell(emitting, t, j)
        places["T", q, t + 1] = numbers.cell(moving, t, j)
    states = sorted(grammar.by_state, key=places.__getitem__)
    inside, outside = formal.inside(hmm, x), formal.outside(hmm, x)
    values |= rule_values(hmm, grammar, states)
    values |= {"in": [inside[s] for s in states], "out": [outside[s] for s in states]}
    statement = baum_welch_instance.formulas
    return all(map(Structure(values, statement.where), statement.hypotheses))


def _has_a_choice(problem: Problem) -> bool:
    """a sentence has several possible paths"""
    return any(len(formal.trees(problem.model, x, limit=2)) > 1 for x in problem.corpus)


def _outside_is_inside(problem: Problem) -> bool:
    """the outside weights are the inside weights"""
    hmm, x = problem.model, max(problem.corpus, key=len)
    return dict(formal.outside(hmm, x)) == dict(formal.inside(hmm, x))


@tested(_PROBLEMS, scope=_SCOPE, twin=_outside_is_inside, could_fail=_has_a_choice)
def hmm_grammar_is_proved_grammar(problem: Problem) -> bool:
    """`HMM.H` has the rules and the weights that `baum_welch_instance` lists."""
    return all(_has_the_rules(problem, x) for x in problem.corpus if x)


def _decodes(problem: Problem, x: Sentence) -> bool:
    hmm, values = cast(HMM, problem.model), _sentence_values(problem, x)
    posteriors, best = formal.posteriors(hmm, x), formal.viterbi(hmm, x)
    values["path"] = list(map(hmm.states.index, best.hidden))
    structure = Structure(values, [*gamma_is_posterior.formulas.where, *viterbi.maxima])
    cells = product(range(len(x)), enumerate(hmm.states))
    pairs = [
        (structure(by_last_state(T, end)), formal.likelihood(hmm, x)),
        (structure(viterbi.V), sympy.exp(best.log_probability)),
        (structure(viterbi.weight(viterbi.path)), sympy.exp(best.log_probability)),
        *((structure.cell(gamma, t, j), posteriors[t, q]) for t, (j, q) in cells),
    ]
    return all(Fraction(str(proved)) == computed for proved, computed in pairs)


def _one_path(problem: Problem) -> bool:
    """the best path has all of the likelihood"""
    hmm, x = problem.model, max(problem.corpus, key=len)
    return bool(formal.viterbi(hmm, x).log_probability == formal.log_likelihood(hmm, [x]))


@tested(_PROBLEMS, scope=_SCOPE, twin=_one_path, could_fail=_has_a_choice)
def hmm_paths_are_proved_paths(problem: Problem) -> bool:
    """`formal` gives the theorems' sum over paths, their γ, and a path of Viterbi's maximum."""
    return all(_decodes(problem, x) for x in problem.corpus if x)
