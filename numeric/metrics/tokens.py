"""sacrebleu's 13a tokeniser, run only on the words that it can change.

Its rules never look across white space, except that it joins a word broken by "-\\n", and they
leave letters and digits alone. So a line's tokens are those of its words, one by one.
"""

import inspect
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

from emverify.formal.metric_data.options import BleuOptions
from emverify.formal.metric_data.segments import Sentence, Tokens, splitter

BROKEN_WORD = "-\n"
MARK = "\0"  # stays a token of its own between tabs


def fast_splitter(options: BleuOptions) -> Callable[[Sentence], Tokens]:
    """The function from a sentence to its tokens."""
    return splitter(options, _split_13a if options.tokenize == "13a" else None)


def split_words(words: list[str]) -> list[list[str]]:
    """The 13a tokens of each word. One call of the tokeniser serves all that are not simple."""
    simple = [[word] if word.isalnum() else _split_stemmed(word) for word in words]
    others = iter(_split_together([w for w, done in zip(words, simple, strict=True) if not done]))
    return [tokens or next(others) for tokens in simple]


def _split_together(words: list[str]) -> list[list[str]]:
    text = f"\t{MARK}\t".join(words)
    if text.count(MARK) != len(words) - 1:
        return list(map(_split_word, words))
    return list(map(str.split, _tokenizer()(text).split(MARK)))


def _split_stemmed(word: str) -> list[str] | None:
    """Letters and one more character split as "a" and that character do. Otherwise None."""
    if not (stem := word[:-1]).isalpha():
        return None
    return [word] if len(_split_word("a" + word[-1])) == 1 else [stem, word[-1]]


def _split_13a(line: str) -> list[str]:
    tokens: list[str] = []
    if BROKEN_WORD in line:
        return _split_word(line.rstrip())
    for word in line.split():
        if word.isalnum():
            tokens.append(word)
        else:
            tokens += _split_stemmed(word) or _split_word(word)
    return tokens


@lru_cache(maxsize=2**16)
def _split_word(word: str) -> list[str]:
    return _tokenizer()(word).split()


@cache
def _tokenizer() -> Callable[[str], str]:
    """The tokeniser without its two caches, which would keep 65,536 whole batches alive."""
    from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

    tokenizer = Tokenizer13a()
    tokenizer._post_tokenizer = _uncached(tokenizer._post_tokenizer)
    return _uncached(tokenizer)


def _uncached(tokenizer: Any) -> Callable[[str], str]:
    return partial(inspect.unwrap(type(tokenizer).__call__), tokenizer)
