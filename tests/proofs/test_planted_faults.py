"""A fault planted anywhere in one of `formal`'s recurrences makes an identity fail."""

import ast
import inspect
import itertools

import pytest

from emverify import HMM, formal, proofs
from emverify.formal import em, equations, hmm, inside_outside

GUARDED = [
    (hmm.forward, "hmm_tables"),
    (hmm.backward, "hmm_tables"),
    (hmm.likelihood, "hmm_likelihood"),
    (hmm.uses, "expected_counts"),
    (hmm.uses, "baum_welch_is_inside_outside"),
    (inside_outside.weight, "cyclic_grammar"),
    (inside_outside.outside, "cyclic_grammar"),
    (inside_outside._contexts, "cyclic_grammar"),
    (inside_outside.uses, "cyclic_grammar"),
    (equations.substituted, "cyclic_grammar"),
    (equations._linear, "cyclic_grammar"),
    (em.m_step, "em_step_is_proved_step"),
]


def slip(node):
    """A wrong version of the node, if there is a classic one."""
    match node:
        case ast.BinOp(left, ast.Mult() | ast.MatMult(), _):
            return left  # a factor is left out
        case ast.Attribute(value, "T"):
            return value  # a matrix is not transposed
        case ast.Call(ast.Name("reversed"), [argument]):
            return argument
        case ast.AugAssign(target, ast.Add(), value):
            return ast.Assign([target], value)  # the last term overwrites the sum
        case ast.Call(ast.Attribute(ast.Name("math"), "prod") as prod, arguments, [_]):
            return ast.Call(prod, arguments, [])  # the rule's own probability is left out
        case ast.Call(ast.Attribute(value, "sum"), []):
            return ast.Subscript(value, ast.Constant(0), ast.Load())  # one term for the sum
    return None


class Planter(ast.NodeTransformer):
    def __init__(self, place):
        self.place = place

    def visit(self, node):
        return slip(node) if node is self.place else self.generic_visit(node)


def mutants(function):
    """The function's code with one slip each, and that slip."""
    for k in itertools.count():
        tree = ast.parse(inspect.getsource(function))
        places = [node for node in ast.walk(tree) if slip(node) is not None]
        if k == len(places):
            return
        wrong = ast.fix_missing_locations(Planter(places[k]).visit(tree))
        namespace = dict(function.__globals__)
        exec(compile(wrong, "mutant", "exec"), namespace)
        yield ast.unparse(places[k]), namespace[function.__name__].__code__


@pytest.mark.parametrize(("function", "name"), GUARDED, ids=lambda x: getattr(x, "__name__", x))
def test_each_slip_is_caught(function, name, monkeypatch):
    found = list(mutants(function))
    assert found
    for place, code in found:
        monkeypatch.setattr(function, "__code__", code)
        assert not proofs.prove(name), place


def test_planting_alone_breaks_nothing(monkeypatch):
    monkeypatch.setitem(globals(), "slip", lambda node: node if type(node) is ast.Return else None)
    ((_, code),) = mutants(inside_outside.weight)
    monkeypatch.setattr(inside_outside.weight, "__code__", code)
    assert proofs.prove("cyclic_grammar")


def test_a_failure_names_the_sentence_and_the_values(monkeypatch):
    right = hmm.forward
    monkeypatch.setattr(hmm, "forward", lambda s, w, x: right(s, w._replace(trans=w.trans.T), x))
    (result,) = proofs.prove("hmm_likelihood").theorems
    assert "3-state HMM on ('a', 'a')" in result.error
    assert "t(0|#) = 1/" in result.error


def test_a_tree_that_H_derives_twice_is_caught(monkeypatch):
    right = HMM.H

    def doubled(self, x):
        grammar = right(self, x)
        ways = [("top", grammar.start), ("top", "detour"), ("detour", grammar.start)]
        silent = [(state, None, [child]) for state, child in ways]
        return type(grammar)("top", [*silent, *grammar.rules])

    monkeypatch.setattr(HMM, "H", doubled)
    assert "not once in each" in proofs.prove("hidden_trees").theorems[0].error


@pytest.mark.parametrize("option", ["fixed", "prior"])
def test_an_ignored_option_is_caught(option, monkeypatch):
    right = formal.em_step

    def ignoring(model, corpus, **options):
        return right(model, corpus, **{k: v for k, v in options.items() if k != option})

    monkeypatch.setattr(formal, "em_step", ignoring)
    law, identity = proofs.prove("em_step_with_zeros", "em_step_is_proved_step").theorems
    assert "the law is false" in law.error
    assert "the sides differ" in identity.error


def test_a_starved_row_that_is_not_kept_is_caught(monkeypatch):
    right = em.m_step

    def filling(system, events, values, counts, fixed=()):
        counts = counts.copy()
        for row in map(events.span, events.rows):
            counts[row] += int(counts[row].sum() == 0)
        return right(system, events, values, counts, fixed)

    monkeypatch.setattr(em, "m_step", filling)
    assert "the law is false" in proofs.prove("em_step_with_zeros").theorems[0].error


def test_an_inside_sum_without_the_rules_probabilities_is_caught(monkeypatch):
    source = inspect.getsource(inside_outside.inside)
    assert "[q[e], *" in source
    namespace = dict(vars(inside_outside))
    exec(source.replace("[q[e], *", "[system.one, *"), namespace)
    monkeypatch.setattr(inside_outside.inside, "__code__", namespace["inside"].__code__)
    assert not proofs.prove("grammar_likelihood")
