import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM

from emverify import audit
from tests.emverify.auditing.runs import case


def record(first, corpus, steps, **options):
    model = CategoricalHMM(len(first[0]), n_iter=1, init_params="", **options)
    model.startprob_, model.transmat_, model.emissionprob_ = first
    data, lengths = np.concatenate(corpus)[:, None], list(map(len, corpus))
    snapshots, scores = [], []
    for _ in range(steps + 1):
        snapshots.append((model.startprob_, model.transmat_, model.emissionprob_))
        scores.append(model.score(data, lengths))
        model.fit(data, lengths)
    return snapshots, scores


@pytest.mark.parametrize("implementation", ["log", "scaling"])
@pytest.mark.parametrize(
    ("sizes", "steps"), [({}, 150), ({"sentences": 1, "length": 9000, "states": 2}, 2)]
)
def test_hmmlearn_is_not_accused(implementation, sizes, steps):
    first, corpus = case(**sizes)
    snapshots, scores = record(first, corpus, steps, implementation=implementation)
    result = audit(snapshots, corpus, log_likelihoods=scores)
    assert result.ok, result
    assert {value.status for value in result.reported} == {"right"}


def test_its_priors_are_pseudo_counts_plus_one_and_keep_zeros():
    (start, _, emit), corpus = case()
    first = (start, np.array([[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]]), emit)
    snapshots, _ = record(first, corpus, 5, transmat_prior=3, emissionprob_prior=1.5, params="te")
    assert audit(snapshots, corpus, prior={"trans": 2, "emit": 0.5}, fixed=["start"]).ok
    assert not audit(snapshots, corpus, prior={"trans": 3, "emit": 1.5}, fixed=["start"]).ok
