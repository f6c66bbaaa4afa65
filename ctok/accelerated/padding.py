"""transformers' `pad`, which for a tokenized dataset is the only call in the training loop."""

from collections.abc import Mapping
from typing import Any

from transformers.utils.generic import is_torch_tensor, to_py_obj

from ctok.accelerated.mirror import Unsupported
from ctok.accelerated.outputs import BatchEncoding, array_converter, batch_encoding
from ctok_core.layout.padding import attention_masks, pad_rows


def columns_of(inputs: Any, main_key: str) -> Mapping[str, Any] | None:
    """Return a batch by key, or None if it is empty, a single example, or for stock to refuse."""
    if isinstance(inputs, list | tuple) and inputs and isinstance(inputs[0], Mapping):
        inputs = {key: [example[key] for example in inputs] for key in inputs[0].keys()}  # noqa: SIM118
    rows = inputs.get(main_key) if isinstance(inputs, Mapping) else None
    if rows is None or not len(rows):
        return None
    return inputs if isinstance(rows[0], list) or getattr(rows[0], "ndim", 0) == 1 else None


def pad_columns(
    columns: Mapping[str, Any],
    fillers: dict[str, int],
    length: int | None,
    multiple: int,
    left: bool,
    tensor_type: str | None,
) -> BatchEncoding:
    """Pad the columns that have a filler, of which the first has the ids, and keep the others."""
    rows = columns[next(iter(fillers))]
    lengths = list(map(len, rows))
    longest = max(lengths)
    width = -(-(longest if length is None else length) // multiple) * multiple
    if longest > width:
        raise Unsupported("rows that are longer than max_length")
    are_arrays = not isinstance(rows[0], list)
    if are_arrays and tensor_type is None:
        tensor_type = "pt" if is_torch_tensor(rows[0]) else "np"
    if tensor_type not in (None, "np", "pt"):
        raise Unsupported(f"return_tensors={tensor_type!r}")
    finish = array_converter(tensor_type)

    data, others = {}, {}
    for key, column in columns.items():
        if key not in fillers:
            if len(column) != len(lengths):
                raise Unsupported("columns of unequal lengths")
            data[key] = others[key] = to_py_obj(column) if are_arrays else list(column)
            continue
        try:
            if column is not rows and list(map(len, column)) != lengths:
                raise Unsupported("columns of unequal lengths")
            data[key] = finish(pad_rows(column, width, fillers[key], left))
        except (TypeError, OverflowError):
            raise Unsupported(f"{key} that are not rows of integers") from None
    if "attention_mask" in fillers and "attention_mask" not in data:
        data["attention_mask"] = finish(attention_masks(lengths, width, left))
    if others:
        data |= batch_encoding(others).convert_to_tensors(tensor_type).data
    return batch_encoding(data)
