import numpy as np
import pytest

from emverify.numeric.hmm import shards


@pytest.fixture(params=["single", "unrolled", "batch"])
def each_kernel(request, monkeypatch):
    """Send small inputs to each of the kernels on the fast path for HMMs."""

    def in_batches(lattice, which, *_):
        which = which[np.argsort(-lattice.lengths[which], kind="stable")]
        return [shards.Shard(which, True)] if len(which) else []

    if request.param == "unrolled":
        monkeypatch.setattr(shards, "UNROLLED", 0)
    if request.param == "batch":
        monkeypatch.setattr(shards, "plan", in_batches)
