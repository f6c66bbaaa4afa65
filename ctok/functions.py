"""Two algorithms as plain functions, for a vocabulary that is just a list or set of strings."""

from collections.abc import Collection, Mapping, Sequence, Set
from functools import lru_cache

from ctok_core.plain_vocabulary import character_ids, split_word


def wordpiece_tokenize(word: str, vocab: Collection[str], unk_token: str) -> list[str]:
    """Split a word into its longest prefix in `vocab`, the longest "##" piece after that, etc.

    If some position has no piece, the result is `[unk_token]`, which need not be in `vocab`.
    Nothing is normalized, and the word may have any length.
    """
    if not isinstance(word, str):
        raise TypeError(f"word is {type(word).__name__}, not str")
    if isinstance(vocab, str):
        raise TypeError("vocab is one str; pass a set or list of tokens")
    tokens = split_word(word, vocab, _is_hashed(vocab))
    return [unk_token] if tokens is None else tokens


def encode_chars(text: str, vocabulary: Sequence[str], *, strict: bool = False) -> list[int]:
    """Return one id for each code point: 1 for the vocabulary's first character, 0 if unknown.

    With `strict`, an unknown character raises ValueError.
    """
    if not isinstance(text, str):
        raise TypeError(f"text is {type(text).__name__}, not str")
    if _is_hashed(vocabulary):
        raise TypeError(
            f"vocabulary is a {type(vocabulary).__name__}, but ids are positions; pass a list"
        )
    # A str makes new objects of its characters each time, which would look like a change.
    ids = character_ids(text, _letters(vocabulary) if isinstance(vocabulary, str) else vocabulary)
    if strict and 0 in ids:
        position = ids.index(0)
        raise ValueError(
            f"{text[position]!r} (U+{ord(text[position]):04X}) at position {position} is not in"
            " the vocabulary; add it, or pass strict=False to encode it as 0"
        )
    return ids


@lru_cache(maxsize=8)
def _letters(alphabet: str) -> tuple[str, ...]:
    return tuple(alphabet)


def _is_hashed(tokens: object) -> bool:
    # The built-in types are named to spare them the slower abstract tests.
    return type(tokens) is not list and isinstance(tokens, (set, frozenset, dict, Set, Mapping))
