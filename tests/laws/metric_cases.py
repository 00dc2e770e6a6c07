"""Generated BLEU inputs, and sacrebleu's answer for them."""

from itertools import zip_longest

from hypothesis import strategies as st
from sacrebleu.metrics import BLEU

# Words that collide when joined, differ only in case, or share their first 8 bytes.
WORDS = ["a", "b", "ab", "A", "abcdefgh", "abcdefghi", "abcdefghj", "é", "a\0", "привет"]
PIECES = [
    *"ab1 2.,-'&;É\0\t\n\r\x1c\x85\xa0\u2028\u3000İΣ²",
    *["   ", " a ", " b ", "&amp;", "&quot;", "<skipped>", "-\n", "abcdefgh"],
]

token_lists = st.lists(st.sampled_from(WORDS[:2]) | st.sampled_from(WORDS), max_size=9)
spaced_lines = token_lists.map(" ".join)
raw_lines = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)


def corpora(sentences):
    """Pairs (hypotheses, references), with one to three references for each hypothesis."""
    segments = st.tuples(sentences, st.lists(sentences, min_size=1, max_size=3))
    return st.lists(segments, min_size=1, max_size=5).map(
        lambda pairs: ([h for h, _ in pairs], [r for _, r in pairs])
    )


@st.composite
def sacrebleu_options(draw):
    smoothing = draw(st.sampled_from([None, "floor", "add-k", "exp"]))
    values = [None, 0, 0.25, 1] if smoothing in ("floor", "add-k") else [None]
    return {
        "max_order": draw(st.integers(1, 5)),
        "smoothing": smoothing,
        "smoothing_value": draw(st.sampled_from(values)),
        "effective_order": draw(st.booleans()),
        "lowercase": draw(st.booleans()),
    }


def sacrebleu_result(
    hypotheses, references, *, max_order=4, smoothing=None, smoothing_value=None, **options
):
    metric = BLEU(
        max_ngram_order=max_order,
        smooth_method=smoothing or "none",
        smooth_value=smoothing_value,
        force=True,
        **options,
    )
    return metric.corpus_score(hypotheses, list(zip_longest(*references)))
