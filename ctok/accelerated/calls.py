"""Translates transformers' `_encode_plus` into a native call, and the result back."""

from typing import Any

from transformers.tokenization_utils_base import TruncationStrategy
from transformers.utils.generic import PaddingStrategy

from ctok.accelerated.mirror import Unsupported
from ctok.accelerated.outputs import BatchEncoding, array_converter, batch_encoding
from ctok.compat.deferred import Call
from ctok.tokenizer import Tokenizer
from ctok_core.layout.caller import Frame
from ctok_core.layout.layout import Layout
from ctok_core.stages.added_tokens import SpecialTokenFound

_TEXT_TYPES = (str, list, tuple)


def encode(
    owner: Any,
    tokenizer: Tokenizer,
    frame: Frame,
    text: Any,
    text_pair: Any,
    /,
    *,
    add_special_tokens: bool = True,
    padding_strategy: PaddingStrategy = PaddingStrategy.DO_NOT_PAD,
    truncation_strategy: TruncationStrategy = TruncationStrategy.DO_NOT_TRUNCATE,
    max_length: int | None = None,
    stride: int = 0,
    is_split_into_words: bool = False,
    pad_to_multiple_of: int | None = None,
    padding_side: str | None = None,
    return_tensors: Any = None,
    return_token_type_ids: bool | None = None,
    return_attention_mask: bool | None = None,
    return_overflowing_tokens: bool = False,
    return_special_tokens_mask: bool = False,
    return_offsets_mapping: bool = False,
    return_length: bool = False,
    verbose: bool = True,
    split_special_tokens: bool | None = None,
    **others: Any,
) -> BatchEncoding:
    """Do the work of `owner`, the transformers tokenizer, or raise Unsupported."""
    for name, value in others.items():
        if value:  # Some, such as sanitize_control_tokens, change the result.
            raise Unsupported(f"the keyword {name}")
    if return_tensors not in (None, "pt", "np"):
        raise Unsupported(f"return_tensors={return_tensors!r}")
    text_pair = _pair_as_stock_reads_it(text, text_pair, is_split_into_words)
    keywords: Any = {
        "add_special_tokens": add_special_tokens,
        "truncation": truncation_strategy.value,
        "truncation_side": owner.truncation_side,
        "max_length": max_length,
        "stride": stride,
        "is_split_into_words": is_split_into_words,
        "return_overflowing_tokens": return_overflowing_tokens,
    }
    if padding_strategy is not PaddingStrategy.DO_NOT_PAD:
        keywords["padding"] = padding_strategy.value
        keywords["padding_side"] = owner.padding_side if padding_side is None else padding_side
        keywords["pad_id"], keywords["pad_type_id"] = owner.pad_token_id, owner.pad_token_type_id
        keywords["pad_to_multiple_of"] = pad_to_multiple_of or None
    if owner.split_special_tokens if split_special_tokens is None else split_special_tokens:
        # Stock lets the model's own vocabulary spell a special token, which ctok's "text" does not.
        keywords["special"] = "error"

    aligned = bool(return_offsets_mapping or is_split_into_words)
    try:
        call = Call(tokenizer, text, text_pair, keywords, aligned, frame)
    except TypeError:
        raise Unsupported("the types of the input") from None
    except ValueError as error:
        if isinstance(error.__context__, SpecialTokenFound):
            raise Unsupported("a special token under split_special_tokens") from None
        raise
    layout = call.layout
    if max_length is None and (longest := max(layout.lengths())) > owner.model_max_length:
        owner._eventual_warn_about_too_long_sequence(range(longest), max_length, verbose)

    names, keys = owner.model_input_names, ["input_ids"]
    if "token_type_ids" in names if return_token_type_ids is None else return_token_type_ids:
        if return_overflowing_tokens and layout.sequence_count == 2 and not frame.has_types:
            raise Unsupported("type ids of windows, where tokenizers ignores the template")
        keys.append("token_type_ids")
    if "attention_mask" in names if return_attention_mask is None else return_attention_mask:
        keys.append("attention_mask")
    if return_special_tokens_mask:
        keys.append("special_tokens_mask")
    if return_offsets_mapping:
        keys.append("offset_mapping")
    data = _columns(layout, keys, return_tensors, call.is_batch or return_overflowing_tokens)
    if return_length:
        data["length"] = layout.lengths()
    if return_overflowing_tokens:
        data["overflow_to_sample_mapping"] = layout.samples()

    output = batch_encoding(data, call, layout.sequence_count)
    if return_tensors is not None and any(type(column) is list for column in data.values()):
        output.convert_to_tensors(return_tensors)
    return output


def _pair_as_stock_reads_it(text: Any, pair: Any, split_into_words: bool) -> Any:
    """An empty pair of a single text is none. Other types than these are for stock to refuse."""
    if not (isinstance(text, _TEXT_TYPES) and (pair is None or isinstance(pair, _TEXT_TYPES))):
        raise Unsupported("the types of the input")
    if isinstance(text, str) or (
        split_into_words and not (text and isinstance(text[0], list | tuple))
    ):
        return pair or None
    if not text:
        raise Unsupported("an empty batch")
    return pair


def _columns(layout: Layout, keys: list[str], tensor_type: Any, as_rows: bool) -> dict[str, Any]:
    if tensor_type is None and not as_rows:
        return {key: layout.row(key, 0) for key in keys}
    if tensor_type is None or layout.is_ragged:  # Stock has its own ways with ragged tensors.
        return {key: layout.lists(key) for key in keys}
    finish = array_converter(tensor_type)
    return {key: finish(layout.array(key)) for key in keys}
