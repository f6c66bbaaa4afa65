"""Spelling Unigram scores so that tokenizers' parser, which rounds twice, reads them exactly."""

import math
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import partial

import numpy as np

from ctok_core.decimals import read_decimals


def spell_scores(scores: Sequence[float]) -> tuple[list[str], list[int]]:
    """Return a JSON number for each score, and the ids of any that no number gives exactly."""
    texts = list(map(repr, scores))
    wrong = list(range(len(texts)))
    for spell in _spellings():
        tried = [spell(scores[token_id]) for token_id in wrong]
        left = []
        for token_id, text, value in zip(wrong, tried, _read(tried), strict=True):
            if value == scores[token_id]:
                texts[token_id] = text
            else:
                left.append(token_id)
        if not (wrong := left):
            break
    return texts, wrong


def _read(texts: list[str]) -> Sequence[float]:
    return read_decimals(",".join(texts).encode())


def _spellings() -> Iterator[Callable[[float], str]]:
    # Most files have sentencepiece's 32-bit scores, and this restores their very digits.
    yield lambda score: repr(float(np.float32(score)))
    yield repr
    for nudge in 0, 1, -1, 2, -2:
        for digits in range(16, 21):
            yield partial(_with_digits, digits, nudge)


def _with_digits(digits: int, nudge: int, score: float) -> str:
    exact = Decimal(score)
    exponent = exact.adjusted() + 1 - digits
    whole = float(exact.scaleb(-exponent))
    return f"{round(whole + nudge * max(math.ulp(whole), 1))}e{exponent}"
