import shutil
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

from emverify import HMM, PCFG, Gaussian, Mixture, TooLargeError, Word, audit, formal, numeric, plot
from examples import genetic_linkage as linkage
from tests.emverify.auditing.runs import case, run

AWKWARD = ['a"b', "$x^$", "<b>", "it's", "\\N", "&lt;", "a\\", "n:s"]
needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


def texts(picture, folder):
    plot.save(picture, folder / "p.svg")
    nodes = ElementTree.parse(folder / "p.svg").iter("{http://www.w3.org/2000/svg}text")
    return ["".join(node.itertext()) for node in nodes]


def test_a_heat_map_shows_the_posteriors_and_keeps_labels_text(tmp_path):
    hmm, sentence = HMM.random(AWKWARD, [*AWKWARD, "\x1b[2J"]), [*AWKWARD, "\x1b[2J"]
    figure = plot.posteriors(hmm, sentence)
    shown = figure.axes[0].images[0].get_array()
    assert np.array_equal(shown.T, np.asarray(numeric.posteriors(hmm, sentence)))
    found = texts(figure, tmp_path)
    assert all(found.count(label) == 2 for label in AWKWARD)
    assert r"'\x1b[2J'" in found


@needs_dot
def test_a_state_diagram_keeps_labels_text(tmp_path):
    found = texts(plot.states(HMM.random(AWKWARD, ["<w>"])), tmp_path)
    assert set(AWKWARD) <= set(found)
    assert sum(text.startswith("<w>") for text in found) == len(AWKWARD)


def test_a_state_diagram_has_the_arrows_above_its_threshold():
    hmm = HMM({"#": {0: 1}, 0: {0: "999/1000", "#": "1/1000"}}, {0: {"a": "p", "b": "1 - p"}})
    assert "q0 -> end" not in plot.states(hmm).source
    assert "not drawn: 1 below 0.01" in plot.states(hmm).source
    assert "q0 -> end" in plot.states(hmm, threshold=0).source
    with pytest.raises(TooLargeError, match="threshold"):
        plot.states(HMM.random(40, 1), threshold=0)


@needs_dot
def test_a_tree_keeps_labels_text(tmp_path):
    grammar = PCFG({("<S>", (*map(Word, AWKWARD), "E", "E")): 1, ("E", ()): 1})
    found = texts(plot.tree(numeric.viterbi(grammar, AWKWARD)), tmp_path)
    assert sorted(found) == sorted(["<S>", *AWKWARD, "E", "E", "ε", "ε"])


def test_any_models_tree_has_an_edge_for_each_child():
    tree = next(HMM.random(1, 1).hidden_trees([0, 0]))
    assert plot.tree(tree).source.count("->") == len(tree.nodes) - 1 == 4
    assert plot.tree(numeric.viterbi(HMM.random(1, 1), [0, 0, 0])).source.count("->") == 2


def test_a_notebook_without_dot_gets_a_message(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "install it" in plot.states(HMM.random(1, 1))._repr_mimebundle_()["text/plain"]


def test_a_trellis_shows_the_best_path_on_given_axes(tmp_path):
    hmm, figure = HMM.random(AWKWARD, AWKWARD), Figure()
    left, right = figure.subplots(1, 2)
    assert plot.trellis(hmm, AWKWARD, ax=left) is plot.posteriors(hmm, AWKWARD, ax=right) is figure
    path = tuple(hmm.states[q] for q in left.lines[0].get_ydata())
    assert path == numeric.viterbi(hmm, AWKWARD).hidden
    assert set(AWKWARD) <= set(texts(figure, tmp_path))


def test_a_surface_shows_the_steps_and_the_exact_bounds():
    model, corpus = linkage.model, linkage.corpus
    curve, bound, steps = plot.surface(model, corpus, {"p": 0.5}, steps=1).axes[0].lines
    assert steps.get_xdata() == pytest.approx([0.5, 59 / 97])
    new = model.subs({"p": curve.get_xdata()[40]})
    assert curve.get_ydata()[40] == pytest.approx(float(formal.log_likelihood(new, corpus)))
    exact = formal.lower_bound(model.subs({"p": 0.5}), new, corpus)
    assert bound.get_ydata()[40] == pytest.approx(float(exact))


def test_a_surface_over_two_means():
    model, points = Mixture([0.5, 0.5], [Gaussian("a", 1), Gaussian("b", 1)]), [0, 1, 2, 5, 6]
    path = plot.surface(model, points, {"a": 1, "b": 5}, steps=1).axes[0].lines[-1].get_xydata()
    assert path[1] == pytest.approx([0.9944306279, 5.4681216848])
    with pytest.raises(ValueError, match="one or two symbols"):
        plot.surface(model.free(), points)


def test_wrong_steps_and_dips_are_marked():
    first, corpus = case()
    snapshots, _ = run(first, corpus, 3)
    axes = plot.likelihood(audit(snapshots * 2, corpus)).axes[0]
    assert [(patch.get_x(), patch.get_width()) for patch in axes.patches] == [(3, 1)]
    assert list(axes.lines[1].get_xdata()) == [4]


def test_a_certificate_is_drawn_as_png_and_in_a_notebook(tmp_path):
    figure = plot.likelihood(formal.certify(HMM.random(2, 2), [[0, 1]], steps=2))
    plot.save(figure, tmp_path / "p.PNG")
    assert (tmp_path / "p.PNG").read_bytes().startswith(b"\x89PNG")
    assert "<svg" in figure._repr_svg_()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(ImportError, match="extra plot: pip install"):
        plot.likelihood([1, 2])


def test_only_an_hmm_has_a_state_diagram():
    with pytest.raises(TypeError, match="must be an HMM"):
        plot.states(PCFG.from_string("S -> 'a' [1]"))
