"""The probability of one given hidden tree or path."""

from collections.abc import Sequence

import numpy as np
import sympy

from emverify.formal import definition
from emverify.formal.densities import tabulated, tabulated_for
from emverify.formal.models import BOUNDARY, HMM, Best, Mixture, Model, ModelError, Tree
from emverify.formal.models.corpus import words_of
from emverify.formal.models.distributions.mixture import WEIGHTS
from emverify.formal.models.labels import shorten, show
from emverify.formal.models.misreads import one_sentence
from emverify.formal.models.model import check_model
from emverify.formal.models.treebank import weighted_trees


def probability(model: Model, hidden: object, sentence: object = None) -> sympy.Expr:
    """p(y) = Π q(a|b) over the events of y.

    y is a `Tree`, a result of `viterbi`, or a syntax tree in brackets. An HMM's path of states, or
    a mixture's component for each point, needs its `sentence` too.
    """
    check_model(model)
    hidden = hidden.hidden if isinstance(hidden, Best) else hidden
    if isinstance(hidden, Tree):
        if model.distributions:
            model, _ = tabulated_for(model, model.pi1(hidden))
        events = list(hidden.events)
    elif isinstance(model, HMM):
        if sentence is None:
            raise ValueError("a path needs its sentence: probability(hmm, path, sentence)")
        model, sentence = tabulated_for(model, sentence)
        words = words_of(one_sentence(model, sentence).sentences[0])
        events = _path_events(model, words_of(hidden), words)
    elif isinstance(model, Mixture):
        if sentence is None:
            raise ValueError("components need their points: probability(mixture, components, x)")
        points = model.observation(sentence)
        events = _choice_events(np.ravel(np.asarray(hidden)).tolist(), points.sentences)
        model = tabulated(model, points)
    elif isinstance(hidden, str) and len(trees := list(weighted_trees(hidden))) == 1:
        events = list(trees[0][0])
        if events[0][1] != getattr(model, "start", None):
            raise ModelError(f"the tree's root, {show(events[0][1])}, is not the start symbol")
    else:
        raise TypeError(f"{shorten(repr(hidden))} is not one hidden tree")
    for _, b in events:
        if b not in model.q.events.rows:
            raise ModelError(f"this is no tree of the model, which has no condition {show(b)}")
    return definition.probability(model.listing(events), events)


def _path_events(
    hmm: HMM, path: Sequence[object], words: Sequence[object]
) -> list[tuple[object, object]]:
    if len(path) != len(words):
        raise ValueError(f"the path has {len(path)} states, but the sentence {len(words)} words")
    for q in path:
        if q not in hmm.states:
            raise ModelError(f"the model has no state {show(q)}")
    targets = [*path, BOUNDARY] if hmm.has_end else path
    moves = zip(targets, ((q, "T") for q in (BOUNDARY, *path)), strict=False)
    return [*moves, *zip(words, ((q, "E") for q in path), strict=True)]


def _choice_events(
    choices: Sequence[object], points: Sequence[object]
) -> list[tuple[object, object]]:
    if len(choices) != len(points):
        raise ValueError(f"there are {len(choices)} components for {len(points)} points")
    return [*((k, WEIGHTS) for k in choices), *zip(points, choices, strict=True)]
