import numba
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from emverify import Model, TreeGrammar, numeric
from emverify.numeric.compiling import kernel
from emverify.numeric.threads import one_blas_thread


def test_a_kernel_runs_where_no_cache_can_be_written():
    scope = {}
    exec("def twice(x): return 2 * x", scope)  # with no file, numba has no folder for it either
    with pytest.raises(RuntimeError, match="no locator"):
        numba.njit(cache=True)(scope["twice"])
    assert kernel(scope["twice"])(2) == 4


def test_a_rare_event_of_a_rare_row_keeps_its_share():
    def H(x):
        rules = [("s", ("often", "top")), ("s", ("rarely", "top"), ["r"])]
        return TreeGrammar("s", [*rules, ("r", ("a", "low")), ("r", ("b", "low"))])

    q = {"top": {"often": 1.0, "rarely": 1e-120}, "low": {"a": 1.0, "b": 1e-250}}
    assert numeric.em_step(Model(q, H), ["x"]).q["b", "low"] / 1e-250 == pytest.approx(1)


def test_overlapping_calls_give_blas_its_threads_back():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with one_blas_thread():  # which loads SciPy's BLAS
        pass
    with threadpool_limits(2, "blas"):
        before, first, second = threads(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert 1 in threads()
        second.__exit__(None, None, None)
        assert threads() == before
