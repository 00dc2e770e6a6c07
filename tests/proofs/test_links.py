"""The theorems on EM rest on each other as the docs say, and their links notice wrong code."""

import pytest

from emverify import HMM, formal, proofs
from emverify.formal import hmm, inside_outside
from emverify.formal.models.distributions import gaussian
from emverify.proofs.grades.proved import all_obligations


@pytest.mark.parametrize(
    ("name", "lemmas"),
    [
        ("inside_outside_monotone", {"used_rules_stay_possible", "inside_outside_bound"}),
        ("baum_welch_monotone", {"baum_welch_instance", "inside_outside_bound"}),
        ("full_gaussian_mixture_monotone", {"generalised_em", "cholesky_factor"}),
    ],
)
def test_a_theorem_is_derived_from_the_general_one(name, lemmas):
    assert lemmas <= dict(all_obligations([proofs.theorem(name).fact])).keys()


def assert_refuted(name):
    assert "the law is false" in proofs.prove(name).theorems[0].error


def test_outside_weights_that_miss_a_child_are_caught(monkeypatch):
    right = inside_outside._contexts
    monkeypatch.setattr(inside_outside, "_contexts", lambda *args: list(right(*args))[1:])
    assert_refuted("hmm_grammar_is_proved_grammar")


def test_outside_weights_of_the_wrong_size_are_caught(monkeypatch):
    right = formal.outside
    monkeypatch.setattr(
        formal, "outside", lambda *args: {s: 2 * a for s, a in right(*args).items()}
    )
    assert_refuted("inside_outside_is_proved_step")


def test_swapped_children_of_an_hmm_rule_are_caught(monkeypatch):
    right = HMM.H

    def swapped(self, x):
        grammar = right(self, x)
        rules = [rule._replace(children=rule.children[::-1]) for rule in grammar.rules]
        return type(grammar)(grammar.start, rules)

    monkeypatch.setattr(HMM, "H", swapped)
    assert_refuted("hmm_grammar_is_proved_grammar")


@pytest.mark.parametrize(
    ("function", "name"),
    [("viterbi", "hmm_paths_are_proved_paths"), ("backward", "baum_welch_is_proved_step")],
)
def test_a_pass_that_ignores_the_end_is_caught(function, name, monkeypatch):
    right = getattr(hmm, function)
    monkeypatch.setattr(hmm, function, lambda s, w, x: right(s, w._replace(end=w.end**0), x))
    assert_refuted(name)


def test_a_wrong_covariance_is_caught(monkeypatch):
    right = gaussian._covariance
    monkeypatch.setattr(gaussian, "_covariance", lambda *args: right(*args) * 2)
    assert_refuted("mixture_step_is_proved_step")
