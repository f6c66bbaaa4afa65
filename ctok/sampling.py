"""Segmentations other than the best: the runners-up, and random ones."""

import operator
import os
from typing import TYPE_CHECKING, NamedTuple

from ctok.spec import Special, models
from ctok_core.alternatives.sampling import sample_rows
from ctok_core.engine.rows import Rows, Texts
from ctok_core.models.bpe import BPE
from ctok_core.models.unigram import Unigram

if TYPE_CHECKING:
    from ctok.tokenizer import Tokenizer

MOST_SEGMENTATIONS = 10_000
LARGEST_ALPHA = 1000


class Segmentation(NamedTuple):
    """One way to split a text. Added tokens and the template add nothing to `log_prob`."""

    tokens: list[str]
    ids: list[int]
    log_prob: float


def algorithm_of(model: models.Model) -> str:
    if isinstance(model, models.SentencePiece):
        return f"SentencePiece {model.algorithm}"
    return type(model).__name__


def nbest(
    tokenizer: "Tokenizer", text: str, n: int, add_special_tokens: bool, special: Special | None
) -> list[Segmentation]:
    if not isinstance(tokenizer._driver.pipeline.model, Unigram):
        raise ValueError(
            f"nbest needs a Unigram model, and this one is {algorithm_of(tokenizer.spec.model)},"
            " which gives its segmentations no probabilities; use encode"
        )
    if not 1 <= operator.index(n) <= MOST_SEGMENTATIONS:
        raise ValueError(f"n is {n}; it must be from 1 to {MOST_SEGMENTATIONS:,}")
    before, after = tokenizer._template.around_single() if add_special_tokens else ([], [])
    first, last = ([tokenizer.id_to_token(i) or "" for i in ids] for ids in (before, after))
    return [
        Segmentation(first + tokens + last, before + ids + after, log_prob)
        for tokens, ids, log_prob in tokenizer._lister.best(tokenizer, text, n, special)
    ]


def sample(
    tokenizer: "Tokenizer",
    texts: Texts,
    alpha: float,
    seed: int | None,
    add_special_tokens: bool,
    special: Special | None,
    threads: int | None,
) -> Rows:
    model = tokenizer._driver.pipeline.model
    if isinstance(model, BPE):
        if not 0 <= alpha <= 1:
            raise ValueError(f"alpha is {alpha}; BPE's chance to skip a merge must be from 0 to 1")
    elif isinstance(model, Unigram):
        if not 0 <= alpha <= LARGEST_ALPHA:
            raise ValueError(f"alpha is {alpha}; for Unigram it must be from 0 to {LARGEST_ALPHA}")
    else:
        raise ValueError(
            "sampling needs a Unigram or BPE model, and this one is"
            f" {algorithm_of(tokenizer.spec.model)}, which splits a text in one way; use encode"
        )
    seed = int.from_bytes(os.urandom(8)) if seed is None else operator.index(seed) % 2**64
    return sample_rows(tokenizer, texts, alpha, seed, add_special_tokens, special, threads)
