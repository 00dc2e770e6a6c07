"""`fixed` and `prior` take a model's own names for its parts, in every verb."""

import pytest

from emverify import HMM, PCFG, Model, ModelError, TreeGrammar, formal, numeric

HALF = "1/2"
MODEL = HMM.from_arrays(
    [HALF, HALF], [["3/4", "1/4"], [HALF, HALF]], [["1/3", "2/3"], [HALF, HALF]]
)
CORPUS = [[0, 1, 1], [1]]
STEPS = {
    "formal": lambda *x, **options: formal.em_step(*x, **options).q.floats,
    "numeric": lambda *x, **options: numeric.em_step(*x, **options).q.floats,
    "train": lambda *x, **options: numeric.train(*x, steps=1, **options).model.q.floats,
    "certify": lambda *x, **options: formal.certify(*x, steps=1, **options).parameters[1].floats,
}


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_a_part_stands_for_its_rows(step):
    rows = [("#", "T"), (0, "E"), (1, "E")]
    by_name = step(MODEL, CORPUS, fixed=["start", "emit"])
    assert by_name == pytest.approx(step(MODEL, CORPUS, fixed=rows), rel=1e-14)
    assert by_name != pytest.approx(step(MODEL, CORPUS))
    events = {(word, (state, "E")): 0.1 for word in (0, 1) for state in (0, 1)}
    by_name = step(MODEL, CORPUS, prior={"emit": 0.1})
    assert by_name == pytest.approx(step(MODEL, CORPUS, prior=events), rel=1e-14)
    assert by_name != pytest.approx(step(MODEL, CORPUS, prior=0.1))


def test_a_user_names_the_parts_of_a_model():
    def toss(x):
        return TreeGrammar("s", [("s", (x, coin)) for coin in "ab"])

    q = {coin: {0: HALF, 1: HALF} for coin in "ab"}
    model = Model(q, toss, parts={"first": ["a"]})
    assert model.parts == {"first": ["a"], "q": ["b"]}
    new = formal.em_step(model, [0], fixed="first")
    assert (new.q[0, "a"], new.q[0, "b"]) == (model.q[0, "a"], 1)
    with pytest.raises(ModelError, match="in two parts"):
        Model(q, toss, parts={"first": ["a"], "both": ["a", "b"]})


def test_an_unknown_part_is_refused_with_the_known_ones():
    with pytest.raises(ModelError, match="'rules'"):
        numeric.em_step(PCFG({("S", ("a",)): 1}), ["a"], fixed="emit")
