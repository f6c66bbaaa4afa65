"""Sentence splitting by rule, with nothing to download."""

from collections.abc import Callable, Iterable
from functools import partial

from ctok.segmentation import rules
from ctok_core.prose.stops import StopScanner

__all__ = ["sentence_spans", "sentences"]

_SCANNER = StopScanner(rules.STOPS, rules.ENDING, rules.CUES, rules.FINAL_ITEM)


def sentences(text: str, *, abbreviations: Iterable[str] = ()) -> list[str]:
    """Split `text` into sentences, without the whitespace between them.

    `abbreviations` adds to the built-in English ones. Case and a final period are ignored.
    """
    return _SCANNER.split(text, _rules_with(abbreviations))


def sentence_spans(text: str, *, abbreviations: Iterable[str] = ()) -> list[tuple[int, int]]:
    """The start and end in `text` of each sentence that `sentences` gives."""
    return _SCANNER.split(text, _rules_with(abbreviations), spans=True)


def _rules_with(abbreviations: Iterable[str]) -> Callable[[str, str, str], bool]:
    if isinstance(abbreviations, str):
        raise TypeError(f"abbreviations must be a list of str, such as [{abbreviations!r}]")
    added = set()
    for word in abbreviations:
        if not isinstance(word, str):
            raise TypeError(f"each abbreviation must be a str, not {type(word).__name__}")
        if len(word.split()) != 1 or not word.strip(". "):
            raise ValueError(f"the abbreviation {word!r} must be one word; list its parts singly")
        added.add(word.strip().removesuffix(".").lower())
    return partial(rules.ends_sentence, added=added) if added else rules.ends_sentence
