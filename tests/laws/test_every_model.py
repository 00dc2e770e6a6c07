"""One set of laws, over every kind of model. A case counts only if the law could have failed."""

import numpy as np
import pytest
import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from emverify import Corpus, ImpossibleError, formal, laws, numeric, strategies

KINDS = {
    "hmm": strategies.hmms(),
    "hmm as trees": strategies.hmms(max_states=2),
    "cnf": strategies.pcfgs(general=False),
    "general": strategies.pcfgs(),
    "general as trees": strategies.pcfgs(),
    "bigram": strategies.bigrams(),
    "high rank": strategies.tree_models(),
}
every_kind = pytest.mark.parametrize("kind", KINDS)


def problem(data, kind, max_choices=3):
    model, corpus = data.draw(strategies.problems(KINDS[kind], max_choices=max_choices))
    return model.generic() if kind.endswith("as trees") else model, corpus


@every_kind
def test_no_tree_is_derived_twice(kind):
    """A bigram model hides nothing. The others must have had enough sentences with a choice."""
    could_fail = []

    @settings(max_examples=2 * settings().max_examples, derandomize=True)
    @given(st.data())
    def search(data):
        model, corpus = problem(data, kind, max_choices=4)
        could_fail.extend(laws.trees_are_unambiguous(model, x) for x in corpus)

    search()
    assert not any(could_fail) if kind == "bigram" else sum(could_fail) >= 15


@every_kind
@pytest.mark.parametrize("law", [laws.formal_is_the_definition, laws.chi_is_a_derivative])
@given(data=st.data())
def test_laws_of_a_sentence(kind, law, data):
    model, corpus = problem(data, kind, max_choices=4 if "hmm" in kind else 2)
    assume(law(model, corpus.sentences[0]))


@every_kind
@pytest.mark.parametrize(
    "law", [laws.numeric_is_formal, laws.exact_step_never_falls, laws.numeric_steps_never_fall]
)
@given(data=st.data())
def test_laws_of_a_step(kind, law, data):
    model, corpus = problem(data, kind)
    assume(law(model, corpus, **data.draw(strategies.step_options(model))))


@given(st.data())
def test_the_step_is_the_definitions(data):
    kinds = strategies.hmms() | strategies.pcfgs(general=False) | strategies.bigrams()
    model, corpus = data.draw(strategies.problems(kinds, max_choices=3))
    options, definition = data.draw(strategies.step_options(model)), formal.definition
    assert formal.em_step(model, corpus, **options) == definition.em_step(model, corpus, **options)
    assert formal.log_likelihood(model, corpus) == definition.log_likelihood(model, corpus)


@settings(max_examples=settings().max_examples // 3)
@given(strategies.problems(strategies.pcfgs(polynomial=True), max_choices=1))
def test_the_layers_agree_on_polynomial_cycles(problem):
    model, corpus = problem
    for each in (model, model.generic()):
        laws.numeric_is_formal(each, corpus.sentences[:1])
        laws.numeric_steps_never_fall(each, corpus, steps=3)


@every_kind
@given(data=st.data())
def test_inside_and_outside_agree_between_the_layers(kind, data):
    model, corpus = problem(data, kind)
    x = corpus.sentences[0]
    for verb in ("inside", "outside"):
        exact = {s: float(w) for s, w in getattr(formal, verb)(model, x).items()}
        assert getattr(numeric, verb)(model, x) == pytest.approx(exact, rel=1e-12, abs=0)
    assert formal.inside(model, x)[model.H(x).start] == formal.likelihood(model, x)


@pytest.mark.parametrize("layer", [formal, numeric])
@given(strategies.problems(max_choices=3))
def test_the_best_tree_yields_the_sentence_and_has_the_stated_probability(layer, problem):
    model, corpus = problem
    x = corpus.sentences[0]
    best = layer.viterbi(model, x)
    if isinstance(best.hidden, tuple):
        p = dict(formal.definition.paths(model, x))[best.hidden]
    else:
        assert model.pi1(best.hidden) == x
        p = formal.definition.probability(model, best.hidden.events)
    assert float(sympy.log(p)) == pytest.approx(float(best.log_probability), abs=1e-12)


@given(st.data())
def test_order_and_weights_against_repetition_do_not_matter(data):
    model = data.draw(strategies.models())
    xs = strategies.sentences(model, max_choices=3)
    weights = data.draw(st.dictionaries(xs, st.integers(0, 3), min_size=1, max_size=3))
    repeated = data.draw(st.permutations([x for x, c in weights.items() for _ in range(c)]))
    assert formal.em_step(model, weights) == formal.em_step(model, repeated)
    assert formal.log_likelihood(model, weights) == formal.log_likelihood(model, repeated)
    one, other = (numeric.em_step(model, c).q.array for c in (Corpus(weights), repeated))
    np.testing.assert_allclose(one, other, rtol=1e-12)


@given(st.data())
def test_symbolic_then_substituted_is_rational(data):
    model, corpus = data.draw(strategies.problems(max_choices=2))
    x, free = corpus.sentences[0], model.free()
    values = dict(zip(free.q.values(), map(sympy.Rational, model.q.values()), strict=True))
    assert free.subs(values) == model
    assert formal.likelihood(free, x).xreplace(values) == formal.likelihood(model, x)
    counts, step = formal.chi(model, x), formal.em_step(model, [x], prior=1).q
    assert {e: c.xreplace(values) for e, c in formal.chi(free, x).items()} == dict(counts)
    assert formal.em_step(free, [x], prior=1).subs(values).q == step


@given(st.data())
def test_the_layers_agree_on_what_is_impossible_and_why(data):
    model = data.draw(strategies.models())
    x = data.draw(st.lists(st.sampled_from([*model.words, "unknown"]), max_size=4))
    p = formal.likelihood(model, x)
    assert numeric.likelihood(model, x) == pytest.approx(float(p), rel=1e-12, abs=0)
    if p == 0:
        assert formal.log_likelihood(model, [x]) == numeric.log_likelihood(model, [x]) == -np.inf
        messages = set()
        for verb in (formal.chi, formal.viterbi, numeric.chi, numeric.viterbi):
            with pytest.raises(ImpossibleError) as error:
                verb(model, x)
            messages.add(str(error.value))
        assert len(messages) == 1
