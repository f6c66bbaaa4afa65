"""Encodes a corpus into one file of ids.

The calling thread reads blocks and writes results in order, while others parse and encode.
"""

import contextlib
import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from ctok.corpus.blocks import Block
from ctok.corpus.reading import MIB, Corpus, Format, format_named
from ctok.corpus.sources import STANDARD_INPUT, FilePath
from ctok.corpus.writing import flat_writer, parquet_writer, starts_path
from ctok.spec import Special
from ctok.tokenizer import Tokenizer, load
from ctok.training.progress import progress_bar
from ctok_core.corpus.packer import Packer
from ctok_core.engine.pool import thread_count
from ctok_core.engine.rows import Texts
from ctok_core.stages.added_tokens import SpecialTokenFound

Result = TypeVar("Result")

MAX_DOCUMENT_MIB = 16
_BYTES_UNDER_WAY = 8 * MIB
_BLOCKS_PER_THREAD = 4
_SMALLEST_BLOCK = 64 << 10
_LARGEST_BLOCK = 512 << 10


@dataclass(frozen=True)
class Packed:
    """What `pack` wrote. Parquet needs no file of `starts`."""

    output: Path
    starts: Path | None
    dtype: np.dtype[Any]
    documents: int
    tokens: int
    input_bytes: int  # as stored, so compressed if the files are
    seconds: float


def pack(
    model: Tokenizer | FilePath,
    files: FilePath | Iterable[FilePath],
    output: FilePath,
    *,
    eos: str | int | None = None,
    format: Format | None = None,
    field: str = "text",
    dtype: DTypeLike | None = None,
    add_special_tokens: bool = True,
    special: Special | None = None,
    max_document_mib: int = MAX_DOCUMENT_MIB,
    threads: int | None = None,
    progress: bool | None = None,
) -> Packed:
    """Encode the documents of text, JSON Lines or Parquet files, each followed by `eos`.

    An `output` named .parquet gets a row for each document. Any other gets the bare ids, for
    `np.memmap`, and a .starts.npy beside it. `dtype` is by default the narrowest that is safe.
    """
    began = time.perf_counter()
    corpus = Corpus(files, format=format, field=field, max_document_mib=max_document_mib)
    output, threads = Path(output), thread_count(threads)
    starts = None if format_named(output) == "parquet" else starts_path(output)
    if output.suffix.lower() in (".npy", ".npz", ".gz", ".zst"):
        raise ValueError(f"{output}: the output is bare ids or Parquet; name it .bin or .parquet")
    _check_paths(corpus.paths, filter(None, (output, starts)))
    tokenizer = model if isinstance(model, Tokenizer) else load(model)
    id_type = _id_type(tokenizer.vocab_size, dtype)
    eos_id = None if eos is None else _token_id(tokenizer, eos)
    packer = Packer(tokenizer, add_special_tokens, special, eos_id, id_type.itemsize)

    def encode(texts: Texts) -> tuple[bytes, bytes]:
        try:
            return packer.pack(texts)
        except SpecialTokenFound as error:
            raise tokenizer._special_token_error(error.args[0], ()) from None

    documents = tokens = input_bytes = 0
    with (
        flat_writer(output) if starts else parquet_writer(output, id_type) as write,
        progress_bar(progress, "Packing", "B") as report,
        contextlib.closing(_apply_in_order(encode, corpus, threads)) as results,
    ):
        for block, (ids, ends) in results:
            write(np.frombuffer(ids, id_type), np.frombuffer(ends, np.int64))
            tokens += len(ids) // id_type.itemsize
            documents += len(ends) // 8
            input_bytes += block.stored_size
            report(input_bytes, corpus.stored_size)
    seconds = time.perf_counter() - began
    input_bytes = corpus.stored_size or input_bytes
    return Packed(output, starts, id_type, documents, tokens, input_bytes, seconds)


def _apply_in_order(
    function: Callable[[Texts], Result], corpus: Corpus, threads: int
) -> Generator[tuple[Block, Result], None, None]:
    """Yield each block with its result, and keep a bounded amount of text under way."""
    most_blocks = _BLOCKS_PER_THREAD * threads
    block_size = min(max(_BYTES_UNDER_WAY // most_blocks, _SMALLEST_BLOCK), _LARGEST_BLOCK)
    under_way: deque[tuple[Block, Future[Result]]] = deque()
    size = 0
    with ThreadPoolExecutor(threads, "ctok-pack") as pool:
        for block in corpus.blocks(block_size):
            size += block.size
            while under_way and (size > _BYTES_UNDER_WAY or len(under_way) >= most_blocks):
                size -= under_way[0][0].size
                yield _finished(*under_way.popleft())
            under_way.append((block, pool.submit(block.apply, function)))
        while under_way:
            yield _finished(*under_way.popleft())


def _finished(block: Block, future: Future[Result]) -> tuple[Block, Result]:
    return block, future.result()


def _check_paths(inputs: list[FilePath], outputs: Iterable[Path]) -> None:
    if not inputs:
        raise ValueError("there are no files to pack")
    for output in outputs:
        if not output.exists():
            continue
        if not output.is_file():
            raise ValueError(f"{output} is not a regular file; give the name of one as the output")
        if any(path != STANDARD_INPUT and os.path.samefile(path, output) for path in inputs):
            raise ValueError(f"{output} is also an input; give the output another name")


def _id_type(vocab_size: int, asked: DTypeLike | None) -> np.dtype[Any]:
    narrowest = np.min_scalar_type(vocab_size - 1)
    dtype: np.dtype[Any] = narrowest if asked is None else np.dtype(asked)
    if dtype.kind not in "iu" or not dtype.isnative or np.iinfo(dtype).max < vocab_size - 1:
        raise ValueError(
            f"{dtype} cannot hold ids up to {vocab_size - 1:,}; use {narrowest} or a wider integer"
        )
    return dtype


def _token_id(tokenizer: Tokenizer, token: str | int) -> int:
    token_id = tokenizer.token_to_id(token) if isinstance(token, str) else token
    if token_id is None or tokenizer.id_to_token(token_id) is None:
        specials = [added.content for added in tokenizer.spec.added_tokens if added.special]
        hint = f"; its special tokens include {', '.join(specials[:8])}" if specials else ""
        raise ValueError(f"eos is {token!r}, which is not in the vocabulary{hint}")
    return token_id
