from fractions import Fraction

import pytest

from emverify import Model, Tree, TreeGrammar, formal, numeric, plot

HEADS, TAILS = ("h", "coin"), ("t", "coin")
Q = {"coin": {"h": "1/3", "t": "2/3"}}


def test_a_start_rule_without_an_event_keeps_all_its_children():
    tosses = [("toss", HEADS), ("toss", TAILS)]
    model = Model(
        Q,
        lambda x: TreeGrammar("s", [("s", None, x), ("h", HEADS), ("t", TAILS)]),
        K=TreeGrammar("s", [("s", None, ["toss", "toss"]), *tosses]),
        pi1=lambda tree: tuple(child.event[0] for child in tree.children),
    )
    tree = Tree.of(None, Tree.of(HEADS), Tree.of(TAILS))
    assert (repr(tree), tree.events) == ("None((h,coin), (t,coin))", (HEADS, TAILS))
    assert formal.trees(model, ["h", "t"]) == [(tree, Fraction(2, 9))]
    assert formal.viterbi(model, ["h", "t"]).hidden == tree
    assert numeric.viterbi(model, ["h", "t"]).hidden == tree
    assert {len(x) for x in numeric.sample(model, 9, seed=0)} == {2}
    picture = plot.tree(tree).source
    assert (picture.count("| coin"), picture.count("->")) == (2, 2)


@pytest.mark.parametrize("layer", [formal, numeric])
def test_a_rule_that_is_given_twice_counts_once(layer):
    listed = Model(Q, lambda x: TreeGrammar("s", [("s", HEADS), ["s", list(HEADS), []]]))
    unfolded = Model(Q, lambda x: TreeGrammar.unfold("s", lambda _: [(HEADS, ())] * 2))
    for model in (listed, unfolded):
        assert float(layer.likelihood(model, "h")) == pytest.approx(1 / 3)
