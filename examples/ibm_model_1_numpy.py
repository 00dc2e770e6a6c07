"""IBM Model 1 in NumPy. Run `emverify check examples/ibm_model_1_numpy.py`."""

import numpy as np
from ibm_model_1 import corpus, fixed, model

MODEL, CORPUS, CONVENTIONS = model, corpus, {"fixed": fixed}


def translations(q, pair):
    """The pair's words, and t(target word | source word) with a row for each source word."""
    source, target = (side.split() for side in pair)
    return source, target, np.array([[q[origin][word] for word in target] for origin in source])


def log_likelihood(q, corpus):
    return sum(np.log(translations(q, pair)[2].mean(axis=0)).sum() for pair in corpus)


def em_step(q, corpus):
    counts = {origin: dict.fromkeys(row, 0.0) for origin, row in q.items()}
    for pair in corpus:
        source, target, t = translations(q, pair)
        for (i, j), share in np.ndenumerate(t / t.sum(axis=0)):
            counts[source[i]][target[j]] += share
    totals = {origin: sum(row.values()) for origin, row in counts.items()}
    return {
        origin: {word: count / totals[origin] for word, count in row.items()}
        if totals[origin]
        else q[origin]
        for origin, row in counts.items()
    }
