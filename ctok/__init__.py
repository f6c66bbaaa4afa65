"""Fast, exact tokenization: BPE, WordPiece, Unigram, SentencePiece and Penn Treebank."""

import importlib
from typing import TYPE_CHECKING, Any

from ctok.batch import Batch
from ctok.calls.encoding import Encoding, Encodings
from ctok.sampling import Segmentation
from ctok.spec import (
    AddedToken,
    Padding,
    Truncation,
    decoders,
    models,
    normalizers,
    post_processors,
    pre_tokenizers,
)
from ctok.spec.part import Regex
from ctok.tokenizer import Tokenizer, load
from ctok_core.engine.cache import cache_budget, set_cache_budget

if TYPE_CHECKING:
    from ctok import treebank
    from ctok.accelerated import accelerate
    from ctok.corpus.cluster import BatchEncoder
    from ctok.corpus.packing import Packed, pack
    from ctok.corpus.reading import Corpus
    from ctok.embedding import get_include
    from ctok.explain.explanation import Explanation
    from ctok.functions import encode_chars, wordpiece_tokenize
    from ctok.segmentation import sentence_spans, sentences
    from ctok.training.api import SmallVocabularyWarning, count_words, train

__version__ = "0.1.0"

__all__ = [
    "AddedToken",
    "Batch",
    "BatchEncoder",
    "Corpus",
    "Encoding",
    "Encodings",
    "Explanation",
    "Packed",
    "Padding",
    "Regex",
    "Segmentation",
    "SmallVocabularyWarning",
    "Tokenizer",
    "Truncation",
    "accelerate",
    "cache_budget",
    "count_words",
    "decoders",
    "encode_chars",
    "get_include",
    "load",
    "models",
    "normalizers",
    "pack",
    "post_processors",
    "pre_tokenizers",
    "sentence_spans",
    "sentences",
    "set_cache_budget",
    "train",
    "treebank",
    "wordpiece_tokenize",
]

# What encoding does not need is imported on first use, from these modules.
_HOMES = {
    "accelerate": "ctok.accelerated",
    "_c_api": "ctok_core.embedding",
    "encode_chars": "ctok.functions",
    "get_include": "ctok.embedding",
    "BatchEncoder": "ctok.corpus.cluster",
    "Corpus": "ctok.corpus.reading",
    "Explanation": "ctok.explain.explanation",
    "Packed": "ctok.corpus.packing",
    "SmallVocabularyWarning": "ctok.training.api",
    "count_words": "ctok.training.api",
    "pack": "ctok.corpus.packing",
    "sentence_spans": "ctok.segmentation",
    "sentences": "ctok.segmentation",
    "train": "ctok.training.api",
    "treebank": "ctok.treebank",
    "wordpiece_tokenize": "ctok.functions",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ctok' has no attribute {name!r}")
    module = importlib.import_module(_HOMES[name])
    globals()[name] = getattr(module, name, module)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
