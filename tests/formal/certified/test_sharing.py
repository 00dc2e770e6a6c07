"""Certificates in threads and in pickles."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

from flint import arb, ctx

from emverify import HMM, formal

MODEL, CORPUS = HMM.random(2, 3), [[0, 1, 2, 1], [2, 2, 0]] * 3


def test_threads_get_what_each_gets_alone_and_leave_the_precision():
    def certify(digits):
        return repr(formal.certify(MODEL, CORPUS, steps=8, digits=digits))

    requests, before, interval = [5, 3000, 20, 900] * 2, ctx.prec, sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            together = list(pool.map(certify, requests))
    finally:
        sys.setswitchinterval(interval)
    assert ctx.prec == before
    assert together == list(map(certify, requests))


def test_a_pickled_certificate_keeps_its_digits():
    certificate = formal.certify(MODEL, CORPUS, steps=2, digits=60)
    copy = pickle.loads(pickle.dumps(certificate))
    assert repr(copy) == repr(certificate)
    for new, old in zip(copy.parameters[-1].array, certificate.parameters[-1].array, strict=True):
        assert new.contains(old)
        assert new.rel_accuracy_bits() > 199
    for infinite in (arb.pos_inf(), arb.neg_inf()):
        assert pickle.loads(pickle.dumps(infinite)) == infinite
