"""One batch function for engines that spread work over machines."""

import pickle
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from ctok.batch import Batch
from ctok.corpus.sources import FilePath, import_pyarrow
from ctok.spec import Special
from ctok.tokenizer import Tokenizer, load
from ctok_core.engine.encoder import special_mode
from ctok_core.engine.pool import thread_count


class BatchEncoder:
    """Adds a column of ids, for Ray Data's `map_batches` and Spark's `mapInArrow`.

    The model is loaded here and travels inside the pickle, so workers need no files or network.
    Each process builds the tokenizer once, however often the function is unpickled there.
    `threads` is 1 by default, since these engines start a worker for each core.
    """

    def __init__(
        self,
        model: Tokenizer | FilePath,
        *,
        field: str = "text",
        output_field: str = "input_ids",
        add_special_tokens: bool = True,
        special: Special | None = None,
        threads: int | None = 1,
    ) -> None:
        thread_count(threads)  # a bad option should fail here, not on a worker
        special_mode(special or "text")
        self._model = pickle.dumps(model if isinstance(model, Tokenizer) else load(model))
        self._field, self._output_field = field, output_field
        self._add_special_tokens, self._threads = add_special_tokens, threads
        self._special: Special | None = special

    @property
    def tokenizer(self) -> Tokenizer:
        return _built(self._model)

    def __call__(self, data: Any) -> Any:
        """Take an Arrow table or record batch, a mapping of columns, or an iterator of those."""
        if isinstance(data, Iterator):
            return map(self, data)
        if isinstance(data, Mapping):
            batch = self._encode(data, list(data))
            rows = np.full(len(batch), None, object)
            for row in np.flatnonzero(~batch.nulls).tolist():
                rows[row] = batch[row].view(np.int32)
            return {**data, self._output_field: rows}
        if not hasattr(data, "append_column"):
            raise TypeError(
                f"expected an Arrow table or a mapping of columns, not {type(data).__name__};"
                " in Ray, pass batch_format='pyarrow'"
            )
        pyarrow = import_pyarrow("BatchEncoder")
        lists = pyarrow.array(self._encode(data, data.schema.names))
        # Spark has neither unsigned integers nor, by default, 64-bit offsets.
        lists = lists.view(pyarrow.large_list(pyarrow.int32())).cast(pyarrow.list_(pyarrow.int32()))
        if self._output_field in data.schema.names:
            data = data.drop_columns([self._output_field])
        return data.append_column(self._output_field, lists)

    def _encode(self, columns: Any, names: list[str]) -> Batch:
        if self._field not in names:
            raise ValueError(
                f"there is no column {self._field!r}, only {names!r:.200};"
                " name the text's with field="
            )
        texts = columns[self._field]
        if isinstance(columns, Mapping) and any(text is None for text in texts):
            texts = import_pyarrow("A column with nulls").array(texts)
        return self.tokenizer.encode_batch(
            texts,
            add_special_tokens=self._add_special_tokens,
            special=self._special,
            threads=self._threads,
        )


@lru_cache(maxsize=4)
def _built(model: bytes) -> Tokenizer:
    tokenizer: Tokenizer = pickle.loads(model)
    return tokenizer
