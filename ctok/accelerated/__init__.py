"""Puts ctok's engine under a transformers tokenizer."""

import copy
import warnings
from typing import Any, TypeVar, cast

_Tokenizer = TypeVar("_Tokenizer")


def accelerate(tokenizer: _Tokenizer, *, strict: bool = False) -> _Tokenizer:
    """Return a copy of a transformers tokenizer that gives the same results, faster.

    What ctok cannot do runs at stock speed, and the copy's `ctok_fallbacks` counts those calls.
    With `strict`, they raise a ValueError instead.
    """
    from transformers import PreTrainedTokenizerBase, TokenizersBackend

    from ctok.accelerated.mirror import Unsupported
    from ctok.accelerated.mixin import accelerated_class, mirror_of

    if not isinstance(tokenizer, PreTrainedTokenizerBase):
        raise TypeError(
            f"expected a transformers tokenizer, not {type(tokenizer).__name__};"
            " get one from AutoTokenizer.from_pretrained"
        )
    fast: Any = tokenizer
    try:
        if not isinstance(tokenizer, TokenizersBackend):
            raise Unsupported(f"{type(tokenizer).__name__}, which has no tokenizers backend")
        fast = _copy_of(tokenizer)
        fast.__class__, fast._ctok_strict = accelerated_class(fast.__class__), strict
        mirror_of(fast).engine(fast._tokenizer)
    except Unsupported as reason:
        if strict:
            raise reason.refusal() from None
        warnings.warn(f"ctok runs at stock speed because of {reason}", RuntimeWarning, stacklevel=2)
    return cast(_Tokenizer, fast)


def _copy_of(tokenizer: Any) -> Any:
    try:
        copied = copy.deepcopy(tokenizer)
    except Exception:  # as tokenizers raises for a backend with a part written in Python
        return copy.copy(tokenizer)
    model = tokenizer._tokenizer.model
    if type(model).__name__ == "Unigram":  # Copying rounds its scores, which changes some ids.
        copied._tokenizer.model = model
    return copied
