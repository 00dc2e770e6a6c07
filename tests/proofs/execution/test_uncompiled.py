"""The theorems on the kernels are about the code that numba compiles."""

import numpy as np
import pytest

from emverify import HMM, numeric
from emverify.proofs.execution import kernels
from emverify.proofs.execution.uncompiled import Uncompiled


def test_the_source_on_floats_gives_what_the_compiled_kernels_give():
    model, obs = HMM.random(5, 3, seed=1), np.array([0, 2, 1, 1, 0])
    start, trans, emit, end = model.to_arrays()
    want = numeric.em_step(model, [obs]).to_arrays()
    for functions in kernels.fast_hmm(Uncompiled(), copies=1), kernels.wide_hmm(Uncompiled()):
        for got, right in zip(
            functions["hmm_em_step"](start, trans, emit, [obs], end), want, strict=True
        ):
            np.testing.assert_allclose(got, right, rtol=1e-12)


@pytest.mark.parametrize(
    "changes", [{"settings": {"hmm.fast": "GONE = 1"}}, {"edits": {"hmm.fast": ("gone(", "")}}]
)
def test_a_change_that_no_longer_applies_is_an_error(changes):
    with pytest.raises(ValueError, match=r"(?i)gone"):
        Uncompiled(**changes)["hmm.fast"]
