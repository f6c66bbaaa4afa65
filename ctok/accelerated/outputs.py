"""What accelerated calls return."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import transformers
from numpy.typing import NDArray

# From this many items, torch's own pickling, through shared memory, beats a pipe.
_LARGE_TENSOR = 1 << 16


@cache
def array_converter(tensor_type: str | None) -> Callable[[NDArray[Any]], Any]:
    """Return what turns an array into "pt", "np" or, for None, lists."""
    if tensor_type is None:
        return np.ndarray.tolist
    if tensor_type == "np":
        return np.asarray
    import torch

    return torch.from_numpy


class BatchEncoding(transformers.BatchEncoding):
    """Pickles small tensors as arrays, which is many times faster than torch's way."""

    def __reduce__(self) -> tuple[Any, ...]:
        tensor_keys = [key for key, value in self.data.items() if _is_small_tensor(value)]
        data = self.data | {key: self.data[key].numpy() for key in tensor_keys}
        return _unpickle, (data, tensor_keys, self._encodings, self._n_sequences)


def batch_encoding(
    data: dict[str, Any], encodings: Any = None, sequence_count: int | None = None
) -> BatchEncoding:
    """The constructor would check and copy every key."""
    output = BatchEncoding.__new__(BatchEncoding)
    output.data, output._encodings, output._n_sequences = data, encodings, sequence_count
    return output


def _is_small_tensor(value: Any) -> bool:
    kind = type(value)
    if kind.__module__ != "torch" or kind.__name__ != "Tensor":
        return False
    import torch

    plain = value.dtype is torch.int64 and value.is_cpu and value.layout is torch.strided
    return bool(plain and value.numel() < _LARGE_TENSOR)


def _unpickle(
    data: dict[str, Any], tensor_keys: list[str], encodings: Any, sequence_count: int | None
) -> BatchEncoding:
    for key in tensor_keys:
        data[key] = array_converter("pt")(np.require(data[key], requirements="W"))
    return batch_encoding(data, encodings, sequence_count)
