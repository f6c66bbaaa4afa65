"""A model's stock tokenizer beside its accelerated one, and how to compare their results."""

import copy
from collections.abc import Mapping
from functools import cache

import numpy as np
import torch
from transformers import AutoTokenizer, BatchEncoding

import ctok
from support import PROSE

SENTENCES = [*PROSE, "The cat sat.", "A somewhat longer sentence about a unicorn, for padding."]
ENCODING_FIELDS = [
    *("ids", "tokens", "offsets", "word_ids", "sequence_ids", "type_ids"),
    *("attention_mask", "special_tokens_mask", "n_sequences"),
]


@cache
def both(model, **options):
    """Return the two, shared between tests. The accelerated one may not fall back."""
    stock = AutoTokenizer.from_pretrained(model, **options)
    stock.pad_token = stock.pad_token or stock.eos_token
    return stock, ctok.accelerate(stock, strict=True)


def fresh(model, strict=True):
    """Return the two, for a test that changes them."""
    stock = copy.deepcopy(both(model)[0])
    return stock, ctok.accelerate(stock, strict=strict)


def plain(value):
    """Return a result in a form that `==` compares in full: types, shapes and order too."""
    if isinstance(value, Mapping):
        return isinstance(value, BatchEncoding), [(key, plain(value[key])) for key in value]
    if isinstance(value, np.ndarray) and value.dtype == object:
        return [plain(row) for row in value]
    if isinstance(value, np.ndarray | torch.Tensor):
        return value.dtype, tuple(value.shape), value.tolist()
    return value


def encodings_of(output, with_types=True):
    names = [name for name in ENCODING_FIELDS if with_types or name != "type_ids"]
    return [{name: getattr(row, name) for name in names} for row in output.encodings]
