"""Wrong code that no sample would show, and code that the prover cannot see through."""

import linecache
import math

import numpy as np
import pytest

from emverify.proofs.execution.api import prove_function
from emverify.proofs.execution.claims.declared import Declared
from emverify.proofs.execution.prover import executing
from emverify.proofs.execution.tasks import Variables

TEMPLATE = """
import functools, math, os, random, struct, time
import numpy as np
{head}
def hmm_log_likelihood(start, trans, emit, obs):
    alpha = start * emit[:, obs[0]]
    for word in obs[1:]:
        alpha = alpha @ trans * emit[:, word]
    p, x, y = alpha.sum(), emit[0, 0], emit[-1, -1]
    {body}
    return math.log(p)
"""
LINE = 10  # of the body, with a head of one line


def proof_of(body, head="", namespace=None, work=150_000):
    namespace = {} if namespace is None else namespace
    source = TEMPLATE.format(head=head, body=body)
    linecache.cache["em.py"] = len(source), None, source.splitlines(keepends=True), "em.py"
    exec(compile(source, "em.py", "exec"), namespace)
    function = namespace["hmm_log_likelihood"]
    declared = Declared(domain={"zeros": False})
    return prove_function("hmm_log_likelihood", function, declared, work=work), function


@pytest.mark.parametrize(
    "body",
    [
        "pass",
        "p = p * trans[0].sum()",
        "p = p / (x + (1 - x))",
        "assert 0 < p <= 1 and abs(start.sum() - 1) < 1e-9",
        "p = p if x > y else p * x / x",
        "p = math.exp(math.log(p) - max(x, y)) * math.exp(max(x, y))",
        "p = p * x / y if x == y else p",
        "print(f'p = {p:.3f}', alpha, x)",
        "unused = np.empty(3) * np.random.rand(3) + time.time()",
        "p = 2 * p if x > y > start[0] > x else p",
    ],
)
def test_right_code_is_proved(body):
    assert proof_of(body)[0].status == "proved"


@pytest.mark.parametrize(
    "body",
    [
        "p = max(p, 1e-300)",
        "p = p + 1e-300",
        "p = np.clip(p, 1e-200, 1)",
        "p = 2 * p if 0.3 < x < 0.3000001 else p",
        "p = 2 * p if x == 0.25 else p",
        "p = 2 * p if 0 < abs(x - y) < 1e-9 else p",
        "p = 2 * p if len(start) > 1 and x == y else p",
        "p = 2 * p if x > 1 - 1e-9 else p",
        "p = 2 * p if x < 1e-50 and start[-1] < 1e-80 else p",
        "p = 2 * p if math.log(p) < -600 else p",
        "assert x > 1e-100",
        "p = p * math.nan if x < 1e-20 else p",
        "p = 2 * p if isinstance(x, float) and x < 1e-99 else p",
        "p = 2 * p if type(x) is np.float64 and x < 1e-99 else p",
        "p = p + 1e-200 * (emit.dtype == float)",
        "p = p + 1e-200 * (x.__class__.__name__ == 'float64')",
        "p = p + 1e-200 * np.isscalar(x)",
        "t = np.array([max(x - 1e-99, 0)]); t[0] = 0.5; p *= t[0] + 0.5",
        "p *= 1 + (x < 1e-99 and np.asarray(emit) is emit)",
        "p *= 1 + (x < 1e-99 and emit.dtype.type is np.float64)",
        "t = emit.copy(); np.fill_diagonal(t, 0); p += 1e-200 * isinstance(t[0, 0], float)",
        "p *= 1 + np.isclose(x, 0.123456, rtol=1e-9, atol=0)",
        "p *= 1 + (sorted([x, 1e-99])[0] != 1e-99)",
        "p *= 2 - np.array([x - 0.125], bool)[0]",
    ],
)
def test_a_fault_that_no_sample_shows_is_refuted_on_the_real_code(body):
    proof, function = proof_of(body)
    assert proof.status == "refuted"
    right = proof_of("pass", work=0)[1](*proof.refutation.arguments.values())
    if body.startswith("assert"):
        with pytest.raises(AssertionError):
            function(*proof.refutation.arguments.values())
    else:
        assert not math.isclose(
            function(*proof.refutation.arguments.values()), right, rel_tol=1e-12
        )


def test_a_helper_whose_branches_differ_is_not_merged():
    head = "def add(a, b): return a + b if a > 1e-250 * b else b"
    assert proof_of("p = add(p * x, p * (1 - x))", head)[0].status == "unknown"
    assert proof_of("p = add(p, 0.0) + add(p, 1e-20) * 0", head)[0].status == "proved"


def test_a_difference_that_floats_cannot_show_is_no_failure():
    proof, _ = proof_of("p = p + p * 1e-30")
    assert (proof.status, proof.refutation) == ("unknown", None)
    assert "floats showed no difference" in proof.reason


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("p *= 1 + (int(x * 1e9) == 7)", "an integer"),
        ("p *= 1 + (round(x, 9) == 0.5)", "round"),
        ("p *= 1 + (np.round(emit, 9)[0, 0] == 0.5)", "round"),
        ("p *= 1 + (math.floor(x * 1e9) == 7)", "floor"),
        ("p *= 1 + (x // 1e-9 == 7)", "//"),
        ("p *= 1 + (x in {0.125})", "hash"),
        ("p *= 1 + ((emit * 1e9).astype(int)[0, 0] == 7)", "int64"),
        ("p = alpha.astype(np.float32).sum()", "float32"),
        ("p = alpha.sum(dtype=np.float32)", "float32"),
        ("p = np.array(alpha, dtype=np.float16).sum()", "float16"),
        ("t = np.zeros(1, np.float32); t[0] = p", "cannot hold"),
        ("t = obs * 1.0; t[0] = p", "cannot hold"),
        ("p *= 1 + (np.argsort(emit[0])[0] == 5)", "argsort"),
        ("p *= 1 + (math.sin(x) == 0.5)", "a real float"),
        ("p *= 1 + (np.sin(x) == 0.5)", "sin"),
        ("p *= 1 + (math.frexp(x)[1] < -900)", "a real float"),
        ("p *= 1 + (struct.pack('d', x) == b'')", "struct"),
        ("p *= 1 + str(x).endswith('e-300')", "text"),
        ("p *= 1 + ('e-300' in f'{emit}')", "text"),
        ("p *= 1 + (x.hex() == '')", "hex"),
        ("p *= 1 + (emit.tobytes() == b'')", "tobytes"),
        ("p *= 1 + (id(x) == 8)", "id"),
        ("p *= 1 + (random.random() < 1e-9)", "random number"),
        ("p *= 1 + (np.random.default_rng().random() < 1e-9)", "random number"),
        ("p *= 1 + (time.time() < 1e9)", "time"),
        ("p *= 1 + ('FAST' in os.environ)", "os"),
        ("import secrets; p *= 1 + (secrets.randbits(60) == 0)", "secrets"),
        ("p *= 1 + (eval('float')(x) == 0.125)", "eval"),
    ],
)
def test_a_value_that_escapes_leaves_the_result_unknown_at_its_line(body, reason):
    proof, _ = proof_of(body)
    assert proof.status == "unknown"
    assert reason in proof.reason
    assert proof.place == ("em.py", LINE)


@pytest.mark.parametrize(
    "body",
    [
        "try: p *= 1 + (int(x * 1e9) == 7)\n    except: pass",
        "try: p *= 1 + (np.linalg.cholesky(np.eye(1) * x, upper=True)[0, 0] < 1e-99)\n"
        "    except TypeError: pass",
        "p += 0 * np.empty(1)[0]",
        "p += 0 * np.divide(start, 1, where=start > 2)[0]",
        "p = 2 * p if x is not emit[0, 0] and x < 1e-99 else p",
        "while x < 1e-99: pass",
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_doubt_cannot_be_swallowed(body):
    assert proof_of(body)[0].status != "proved"


@pytest.mark.parametrize(
    ("head", "body", "reason"),
    [
        ("t = []", "print(t.append(str(x)))\n    p *= 1 + ('e-300' in t.pop())", "text"),
        (
            "def info(text, a): a *= 1 + ('e-300' in text)",
            "info(str(x), alpha)\n    p = alpha.sum()",
            "text",
        ),
        (
            "",
            "try:\n        raise ValueError(f'{x}')\n"
            "    except ValueError as e: p *= 1 + ('e-300' in str(e))",
            "text",
        ),
        (
            "",
            "t = np.ones(1)\n    try: x < 1e-99 and np.put(t, 0, 2.0)\n"
            "    except ValueError: pass\n    p *= t[0]",
            "catches a ValueError",
        ),
        ("import datetime; now = datetime.datetime.now", "p += now().year == 1999", "datetime"),
        (
            "class N(int):\n def draw(self): return random.random()\nn = N(1)",
            "p *= 1 + (n.draw() < 1e-9)",
            "random number",
        ),
        ("import threading", "threading.Thread(target=alpha.sum).start()", "threading"),
    ],
)
def test_what_goes_on_out_of_sight_leaves_the_result_unknown(head, body, reason):
    proof, _ = proof_of(body, head)
    assert proof.status == "unknown"
    assert reason in proof.reason


def test_bleu_that_imports_as_it_runs_is_unknown():
    def bleu(hypotheses, references, max_order):
        import secrets

        return secrets.randbits(1)

    assert "imports secrets" in prove_function("bleu", bleu).reason


def test_parameters_with_equal_names_stay_apart():
    with executing(1_000):
        first, second = Variables().row(["q", "q"])
    assert first.exact is not second.exact


@pytest.mark.parametrize(
    ("head", "body"),
    [
        ("calls = 0", "global calls; calls += 1; p *= 1 + (calls == 10**6)"),
        ("seen = []", "seen.append(p); p *= 1 + (len(seen) == 10**6)"),
        ("seen = {'a': [0]}", "seen['a'][0] += 1"),
        ("table = np.zeros(1, int)", "table[0] += 1"),
        ("warm = True", "global warm; p *= 1 + (not warm and x < 1e-99); warm = True"),
        (
            "now = [0]\n@functools.cache\ndef total(): return now[0]",
            "now[0] = p; p = total() if x < 1e-99 else p; now[0] = 0",
        ),
        ("class Count: n = 0", "Count.n += 1"),
        ("class Box: pass\nbox = Box()", "box.last = p"),
        ("def more(seen=[]): seen.append(1)", "more()"),
        ("", "hmm_log_likelihood.last = p"),
        ("import itertools; counter = itertools.count()", "next(counter)"),
        ("counter = (k for k in range(10**9))", "next(counter)"),
        ("seen = []; note = seen.append", "note(1)"),
        ("@functools.cache\ndef table(n): return [0] * n", "table(2)[0] += 1"),
        ("def make(n=0):\n def f():\n  nonlocal n; n += 1\n return f\nmore = make()", "more()"),
    ],
)
def test_state_between_calls_leaves_the_result_unknown(head, body):
    proof, _ = proof_of(body, head)
    assert proof.status == "unknown"
    assert "between calls" in proof.reason


def test_the_code_is_left_as_it_was():
    proof_of("seen.append(float(p)); print(max(x, y))", "seen = [1]", namespace := {})
    assert namespace["seen"] == [1]
    assert namespace["np"] is np
    assert not {"float", "max", "print"} & namespace.keys()


def test_compiled_code_is_unknown():
    proof, _ = proof_of("p = same(p)", "import numba; same = numba.njit(lambda p: p)")
    assert (proof.status, proof.place.line) == ("unknown", LINE)
    assert "compiled code" in proof.reason


def test_the_scope_depends_on_the_work_alone():
    little, again, more = (proof_of("pass", work=work)[0] for work in (15_000, 15_000, 300_000))
    assert little == again
    assert little.inputs < more.inputs
    assert little.scope != more.scope
    assert proof_of("pass", work=1_000)[0].status == "unknown"


def test_a_refutation_has_both_closed_forms():
    forms = proof_of("p = p * x")[0].refutation.forms
    assert forms == ("the log-likelihood", "obs = [0]", "2·ln(emit[0][0])", "ln(emit[0][0])")
