"""Dawid and Skene's model of raters who err. Run `emverify check examples/dawid_skene.py`.

An item has a hidden class, and each rater gives it a label that depends on that class alone.
"""

import numpy as np

from emverify import Model, TreeGrammar

CLASSES, RATERS = range(2), range(3)


def H(labels):
    rules = [("item", (k, "class"), [(r, k) for r in RATERS]) for k in CLASSES]
    rules += [((r, k), (labels[r], (r, k))) for r in RATERS for k in CLASSES]
    return TreeGrammar("item", rules)


CONFUSION = {(r, k): {k: 0.8, 1 - k: 0.2} for r in RATERS for k in CLASSES}
MODEL = Model({"class": {0: 0.5, 1: 0.5}} | CONFUSION, H, parts={"confusion": CONFUSION})
CORPUS = [(0, 0, 0), (0, 1, 0), (1, 1, 0), (1, 1, 1), (1, 0, 1)]


def joint(q, corpus):
    """p(class, labels), with a row for each item."""
    confusion = np.array([[[q[r, k][label] for k in CLASSES] for label in CLASSES] for r in RATERS])
    return confusion[RATERS, np.array(corpus)].prod(axis=1) * [q["class"][k] for k in CLASSES]


def log_likelihood(q, corpus):
    return np.log(joint(q, corpus).sum(axis=1)).sum()


def em_step(q, corpus):
    weights = joint(q, corpus)
    posteriors = weights / weights.sum(axis=1, keepdims=True)
    new = q | {"class": dict(enumerate(posteriors.mean(axis=0)))}
    for r, labels in enumerate(np.array(corpus).T):
        for k in np.flatnonzero(posteriors.any(axis=0)):
            counts = np.bincount(labels, posteriors[:, k], minlength=len(CLASSES))
            new[r, k] = dict(enumerate(counts / counts.sum()))
    return new
