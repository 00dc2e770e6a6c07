"""What only an HMM has: tables by position, state names, and two algorithms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emverify import HMM, formal, numeric, strategies

problems = strategies.problems(strategies.hmms())


@pytest.mark.parametrize("verb", ["forward", "backward", "posteriors"])
@given(problems)
def test_definition_formal_and_numeric_give_the_same_table(verb, problem):
    hmm, corpus = problem
    x = corpus.sentences[0]
    exact = getattr(formal, verb)(hmm, x)
    assert list(exact) == list(getattr(formal.definition, verb)(hmm, x))
    ours = getattr(numeric, verb)(hmm, x)
    np.testing.assert_allclose(ours, np.asarray(exact, dtype=float), rtol=1e-13)


@pytest.mark.parametrize("verb", ["forward", "backward", "posteriors"])
@given(strategies.problems(strategies.hmms(max_states=2), max_choices=3))
def test_symbolic_tables_substitute_to_rational_ones(verb, problem):
    hmm, corpus = problem
    x, free = corpus.sentences[0], hmm.free()
    values = dict(zip(free.q.values(), formal.em_step(hmm, []).q.values(), strict=True))
    table = getattr(formal, verb)(free, x)
    substituted = [{q: w.xreplace(values) for q, w in row.items()} for row in table]
    assert substituted == list(getattr(formal, verb)(hmm, x))


@given(strategies.problems(strategies.hmms(max_states=5), max_choices=8))
def test_inside_outside_and_forward_backward_agree_exactly(problem):
    hmm, corpus = problem
    for verb in (formal.log_likelihood, formal.expected_counts, lambda *a: formal.em_step(*a).q):
        assert verb(hmm.generic(), corpus) == verb(hmm, corpus)


@given(problems, st.data())
def test_the_names_and_order_of_states_do_not_matter(problem, data):
    hmm, corpus = problem
    labels = data.draw(st.permutations(["T", 0, ("E", "#")]))
    name = dict(zip(hmm.states, labels, strict=False)) | {"#": "#"}
    order = data.draw(st.permutations(hmm.states))
    t = {name[q]: {name[r]: p for r, p in hmm.q.row((q, "T")).items()} for q in [*order, "#"]}
    renamed = HMM(t, {name[q]: hmm.q.row((q, "E")) for q in order})

    def translated(table):
        return {(name[a] if k == "T" else a, (name[q], k)): p for (a, (q, k)), p in table.items()}

    assert translated(formal.em_step(hmm, corpus).q) == dict(formal.em_step(renamed, corpus).q)
    ours = dict(numeric.em_step(renamed, corpus).q)
    assert translated(numeric.em_step(hmm, corpus).q) == pytest.approx(ours, rel=1e-12, abs=0)
