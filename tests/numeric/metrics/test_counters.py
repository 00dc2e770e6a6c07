"""Both of numeric's n-gram counters against formal's, on every path through them."""

import itertools
import random
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from emverify import formal, numeric
from emverify.formal.metric_data.options import REFERENCE_LENGTHS, bleu_options
from emverify.formal.metric_data.segments import align
from emverify.formal.metrics import ngrams
from emverify.numeric.metrics import long_texts, short_texts, token_spans, word_numbers
from tests.laws.metric_cases import corpora, raw_lines, sacrebleu_options, spaced_lines, token_lists

SPACED = bleu_options(tokenize="none")
counting_options = st.builds(
    bleu_options,
    max_order=st.integers(1, 5),
    reference_length=st.sampled_from(REFERENCE_LENGTHS),
    lowercase=st.booleans(),
)


@pytest.mark.parametrize("tokenize", ["none", "13a"])
@pytest.mark.parametrize("sentences", [token_lists, spaced_lines, raw_lines], ids=range(3))
@given(st.data(), counting_options, st.booleans())
def test_all_counters_agree(sentences, tokenize, data, options, clip):
    aligned, options = align(*data.draw(corpora(sentences))), options._replace(tokenize=tokenize)
    expected = ngrams.statistics(aligned.segments, options, clip=clip)
    assert short_texts.statistics(aligned.segments, options, clip) == expected
    assert long_texts.statistics(aligned, options, clip) == expected
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(long_texts, "BATCH_WORDS", 7)
        patch.setattr(long_texts, "KEY_BITS", 0)
        patch.setattr(word_numbers, "FEW_WORDS", 1)
        assert long_texts.statistics(aligned, options, clip) == expected


@given(
    corpora(token_lists),
    sacrebleu_options(),
    st.lists(st.just(0) | st.floats(0.001, 2), min_size=1, max_size=5).filter(any),
)
def test_the_layers_agree_for_any_weights(corpus, options, weights):
    options |= {"max_order": len(weights), "weights": weights}
    ours, exact = numeric.bleu(*corpus, **options), formal.bleu(*corpus, **options)
    assert ours.score == pytest.approx(float(exact.score), rel=1e-11, abs=1e-300)
    assert (ours.statistics, ours.signature) == (exact.statistics, exact.signature)


def tokens_of(spans):
    data, ends = spans.data.tobytes(), spans.lengths.cumsum()
    bounds = zip(spans.starts, spans.ends, strict=True)
    words = [data[i:j].decode("utf-8", "surrogatepass") for i, j in bounds]
    return [words[end - length : end] for end, length in zip(ends, spans.lengths, strict=True)]


def assert_tokens_are_sacrebleus(lines):
    split = Tokenizer13a()
    expected = [split(line.rstrip()).split() for line in lines]
    assert tokens_of(token_spans.spans_13a(lines)) == expected
    assert [*map(short_texts._split_13a, lines)] == expected
    assert tokens_of(token_spans.spans_between_spaces(lines)) == [*map(str.split, lines)]


@given(st.lists(raw_lines | st.text() | st.text("a1.,- \n"), min_size=1, max_size=6))
def test_the_tokens_of_any_text_are_sacrebleus(lines):
    assert_tokens_are_sacrebleus(lines)


def test_the_tokens_of_every_short_run_of_marks_are_sacrebleus():
    assert_tokens_are_sacrebleus([*map("".join, itertools.product("a1.,- (", repeat=5))])
    pieces = ["&", "amp;", "lt;", "&quot;", "&gt;", "<skip", "ped>", "<skipped>", "-", "\n", "1"]
    assert_tokens_are_sacrebleus([*map("".join, itertools.product(pieces, repeat=3))])


def test_every_space_and_every_byte_is_known():
    spaces = [c for c in map(chr, range(sys.maxunicode + 1)) if c.isspace()]
    characters = [*spaces, *map(chr, range(0x180)), "\ud800", "٣", "😀"]
    assert_tokens_are_sacrebleus([f"a{c}b 1{c}2 {c}.{c} {c}- 1.{c}" for c in characters])


def test_a_small_job_loads_nothing_heavy():
    code = (
        "import sys; from emverify import numeric; numeric.bleu(['a b.'], [['a b']]);"
        "print(sorted({'numba', 'numpy', 'sympy'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_words_get_equal_numbers_only_if_they_are_equal():
    rng = random.Random(0)
    words = ["a" * rng.randrange(70) + "".join(rng.choices("ab\0é", k=2)) for _ in range(5000)]
    numbers = word_numbers.numbered([" ".join(words)], SPACED, all_text=True).words.tolist()
    assert len(set(words)) == len(set(numbers)) == len(set(zip(words, numbers, strict=True)))
