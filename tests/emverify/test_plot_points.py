"""The picture of data with its distributions."""

import numpy as np
import pytest
from matplotlib.figure import Figure

from emverify import HMM, Gaussian, Mixture, Poisson, numeric, plot

COV = np.array([[2, 1, 0], [1, 3, 0], [0, 0, 1]])
SPACE = Mixture([0.25, 0.75], [Gaussian([0, 0, 0], COV), Gaussian([6, 1, 2], 2)])


def test_each_curve_has_the_area_of_its_weight():
    figure = plot.densities(SPACE, numeric.sample(SPACE, 500, seed=0), coordinates=[1])
    areas = [np.trapezoid(*line.get_data()[::-1]) for line in figure.axes[0].lines]
    assert areas == pytest.approx([1, 0.25, 0.75], abs=0.01)


def test_ellipses_lie_at_one_and_two_deviations():
    axes = Figure().subplots()
    assert plot.densities(SPACE, numeric.sample(SPACE, 50, seed=0), ax=axes) is axes.figure
    for line, deviations in zip(axes.lines[:2], (1, 2), strict=True):
        x = line.get_xydata()
        assert (x @ np.linalg.inv(COV[:2, :2]) * x).sum(axis=1) == pytest.approx(deviations**2)
    assert sum(len(dots.get_offsets()) for dots in axes.collections) == 50


def test_an_hmm_of_counts_and_its_labels(tmp_path):
    hmm = HMM.from_arrays([1, 0], [[0.5, 0.5]] * 2, [Poisson(0), Poisson(9)], states=["$a", "_b$"])
    figure = plot.densities(hmm, numeric.sample(hmm, 3, length=20, seed=0))
    assert all(x == round(x) for x in figure.axes[0].lines[0].get_xdata())
    plot.save(figure, tmp_path / "p.svg")
    assert "state _b$" in (tmp_path / "p.svg").read_text()
    assert "Poisson rate 9" in plot.states(hmm).source


def test_wrong_arguments_are_named():
    model = Mixture(["p", "1 - p"], [Gaussian(0, 1), Gaussian(3, 1)])
    with pytest.raises(TypeError, match="must be an HMM"):
        plot.posteriors(model, [0, 1])
    with pytest.raises(TypeError, match="a run or a list"):
        plot.likelihood(model)
    with pytest.raises(ValueError, match="steps must be a whole number"):
        plot.surface(model, [0, 1], steps=-1)
