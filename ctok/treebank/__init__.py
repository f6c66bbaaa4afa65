"""Penn Treebank word tokenization."""

from collections.abc import Iterable
from functools import partial

from ctok.segmentation import sentence_spans
from ctok.treebank import rules
from ctok.treebank.joining import detokenize
from ctok_core.prose.words import WordScanner

__all__ = ["detokenize", "spans", "tokenize", "word_spans", "word_tokenize"]

_CLASSIC, _EXTENDED = (
    WordScanner(
        partial(rules.apply, table),
        quotes=(rules.OPEN_QUOTE, rules.CLOSE_QUOTE),
        keywords=rules.KEYWORDS,
        telling_suffix=rules.TELLING_SUFFIX,
        separators=rules.SEPARATORS,
    )
    for table in (rules.CLASSIC, rules.EXTENDED)
)


def tokenize(sentence: str, *, convert_parentheses: bool = False) -> list[str]:
    """Split one sentence into the tokens of NLTK's `TreebankWordTokenizer`.

    `convert_parentheses` spells brackets as the Treebank does: `-LRB-` for `(`, and so on.
    """
    tokens = _CLASSIC.split(sentence)
    return _escape_brackets(tokens) if convert_parentheses else tokens


def spans(sentence: str) -> list[tuple[int, int]]:
    """The start and end in `sentence` of each token that `tokenize` gives."""
    return _CLASSIC.split(sentence, spans=True)


def word_tokenize(
    text: str,
    preserve_line: bool = False,
    *,
    convert_parentheses: bool = False,
    abbreviations: Iterable[str] = (),
) -> list[str]:
    """Split `text` into sentences, and each into the tokens of NLTK's `NLTKWordTokenizer`.

    `preserve_line` takes the text as one sentence. `abbreviations` is as in `ctok.sentences`,
    and `convert_parentheses` as in `tokenize`.
    """
    tokens = _EXTENDED.split(text, _sentences(text, preserve_line, abbreviations))
    return _escape_brackets(tokens) if convert_parentheses else tokens


def word_spans(
    text: str, preserve_line: bool = False, *, abbreviations: Iterable[str] = ()
) -> list[tuple[int, int]]:
    """The start and end in `text` of each token that `word_tokenize` gives."""
    return _EXTENDED.split(text, _sentences(text, preserve_line, abbreviations), spans=True)


def _sentences(
    text: str, preserve_line: bool, abbreviations: Iterable[str]
) -> list[tuple[int, int]] | None:
    if isinstance(preserve_line, str):  # NLTK takes a language in this position
        raise TypeError(f"preserve_line must be a bool, not {preserve_line!r}; omit the language")
    return None if preserve_line else sentence_spans(text, abbreviations=abbreviations)


def _escape_brackets(tokens: list[str]) -> list[str]:
    return list(map(rules.BRACKET_ESCAPES.get, tokens, tokens))
