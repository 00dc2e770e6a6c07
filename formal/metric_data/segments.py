"""The input of BLEU: hypotheses aligned with their references, and sacrebleu's tokenisers."""

from collections.abc import Callable, Hashable, Iterable, Sequence, Set
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from emverify.formal.metric_data.containers import is_missing, listed
from emverify.formal.metric_data.options import BleuOptions, Tokenizer, check_choice

Tokens = Sequence[Hashable]
Sentence = str | Tokens

# sacrebleu's SentencePiece tokenisers download a model, so they are not offered by name.
TOKENIZERS = ("13a", "none", "intl", "char", "zh", "ja-mecab", "ko-mecab")


class Segments(NamedTuple):
    """Each segment is a hypothesis followed by its references. `kinds` are the sentences' types."""

    segments: list[Sequence[Sentence]]
    kinds: set[type]

    @property
    def items_per_word(self) -> int:
        """Roughly what `len` counts for each word: its characters, or 1 in a token list."""
        return 5 if self.kinds == {str} else 1

    def signature(self, options: BleuOptions) -> str:
        counts = [size - 1 for size in set(map(len, self.segments))]
        return options.signature(counts, has_text=str in self.kinds)


def align(hypotheses: Iterable[Sentence], references: Iterable[Iterable[Sentence]]) -> Segments:
    """Pair `hypotheses[i]` with `references[i]`, or say what is wrong with their shape."""
    hypotheses, references = listed(hypotheses, "hypotheses"), listed(references, "references")
    _check_counts(hypotheses, references)
    if set(map(type, references)) <= {list, tuple} and all(references):
        segments: list[Sequence[Sentence]]
        segments = [(first, *rest) for first, rest in zip(hypotheses, references, strict=True)]
        kinds = set(map(type, chain.from_iterable(segments)))
        if kinds == {str} or (kinds <= {list, tuple} and _have_plain_words(segments)):
            return Segments(segments, kinds)
    segments = list(map(_segment, hypotheses, references, range(len(hypotheses))))
    return Segments(segments, set(map(type, chain.from_iterable(segments))))


def splitter(
    options: BleuOptions, split_line: Callable[[str], Tokens] | None = None
) -> Callable[[Sentence], Tokens]:
    """The function from a sentence to its tokens. A token list is never split again."""
    split, lowercase = split_line or tokenizer(options.tokenize), options.lowercase

    def tokens(sentence: Sentence) -> Tokens:
        if isinstance(sentence, str):
            return split(sentence.lower() if lowercase else sentence)
        return [_lower(word) for word in sentence] if lowercase else sentence

    return tokens


def tokenizer(choice: Tokenizer) -> Callable[[str], Tokens]:
    """A tokeniser by name, or the user's own, which gives tokens or a line of spaced tokens."""
    if choice == "none":
        return str.split
    if not callable(choice):
        check_choice("tokenize", choice, TOKENIZERS)

    def split(line: str) -> Tokens:
        tokens = (choice if callable(choice) else _sacrebleu_tokenizer(choice))(line.rstrip())
        return tokens.split() if isinstance(tokens, str) else list(tokens)

    return split


@cache
def _sacrebleu_tokenizer(name: str) -> Callable[[str], str]:
    from sacrebleu.metrics import BLEU

    try:
        split: Callable[[str], str] = BLEU(tokenize=name).tokenizer
    except RuntimeError as error:  # MeCab is not installed; the message says how to get it
        raise ValueError(" ".join(str(error).split())) from None
    return split


def _lower(word: Hashable) -> Hashable:
    return word.lower() if isinstance(word, str) else word


def _check_counts(hypotheses: list[Any], references: list[Any]) -> None:
    if len(hypotheses) != len(references):
        message = (
            f"there are {len(hypotheses)} hypotheses but {len(references)} lists of references: "
            "references[i] lists the references of hypothesis i"
        )
        if {len(r) if isinstance(r, list | tuple) else -1 for r in references} == {len(hypotheses)}:
            message += ". These look like one list per stream; pass list(zip(*references))"
        raise ValueError(message)
    if not hypotheses:
        raise ValueError("there are no hypotheses to score")


def _segment(hypothesis: object, references: object, i: int) -> list[Sentence]:
    hypothesis = _sentence(hypothesis, f"hypotheses[{i}]")
    if isinstance(references, str | Set):
        references = [references] if isinstance(references, str) else list(references)
    given = listed(references, f"references[{i}]")
    if not given:
        raise ValueError(f"references[{i}] is empty: each hypothesis needs a reference")
    if not isinstance(hypothesis, str) and len(given) > 1 and all(map(_is_word, given)):
        raise ValueError(
            f"references[{i}] looks like one list of tokens, but must list references: "
            "wrap it in another list"
        )
    return [hypothesis, *(_sentence(r, f"references[{i}][{j}]") for j, r in enumerate(given))]


def _sentence(sentence: object, name: str) -> Sentence:
    if isinstance(sentence, str):
        return str(sentence)
    if is_missing(sentence):
        raise ValueError(f"{name} is missing ({sentence}): write an empty sentence as ''")
    words = [w.item() if getattr(w, "ndim", None) == 0 else w for w in listed(sentence, name)]
    if not all(isinstance(word, Hashable) and not hasattr(word, "ndim") for word in words):
        raise ValueError(f"{name} is nested too deeply: its tokens must be hashable")
    if any(is_missing(word) for word in words if word is not None):
        raise ValueError(f"{name} has a missing token (NaN): leave the padding out")
    return words


def _have_plain_words(segments: list[Sequence[Sentence]]) -> bool:
    lasts = {type(sentence[-1]) for sentence in chain.from_iterable(segments) if sentence}
    return lasts <= {str, int}


def _is_word(item: object) -> bool:
    return len(item.split()) <= 1 if isinstance(item, str) else isinstance(item, int)
