"""Both of numeric's n-gram counters against formal's, on every path through them."""

import random
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emverify import formal, numeric
from emverify.formal.metric_data.options import REFERENCE_LENGTHS, bleu_options
from emverify.formal.metric_data.segments import align, tokenizer
from emverify.formal.metrics import ngrams
from emverify.numeric.metrics import long_texts, short_texts, tokens, word_numbers
from tests.laws.metric_cases import corpora, raw_lines, sacrebleu_options, spaced_lines, token_lists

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
        patch.setattr(word_numbers, "MAX_REMEMBERED", 4)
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


def test_13a_word_by_word_is_13a_line_by_line():
    rng, by_line = random.Random(0), tokenizer("13a")
    by_word = tokens.fast_splitter(bleu_options())
    for _ in range(5000):
        line = "".join(rng.choices("a1..,,-  \n\xa0&", k=10))
        assert by_word(line) == by_line(line)
        assert tokens.split_words(line.split()) == [*map(by_line, line.split())]


def test_every_space_of_python_is_known():
    spaces = [c for c in map(chr, range(sys.maxunicode + 1)) if c.isspace()]
    text = "a".join([*spaces, *map(chr, range(256)), "\ud800"])
    numbered = word_numbers._number_spaced([text])
    assert numbered.lengths.tolist() == [len(text.split())]


def test_a_small_job_loads_nothing_heavy():
    code = (
        "import sys; from emverify import numeric; numeric.bleu(['a b.'], [['a b']]);"
        "print(sorted({'numba', 'numpy', 'sympy'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_words_get_equal_numbers_only_if_they_are_equal():
    rng = random.Random(0)
    words = ["a" * rng.randrange(70) + "".join(rng.choices("ab\0é", k=2)) for _ in range(5000)]
    numbers = word_numbers._number_spaced([" ".join(words)]).words.tolist()
    assert len(set(words)) == len(set(numbers)) == len(set(zip(words, numbers, strict=True)))
