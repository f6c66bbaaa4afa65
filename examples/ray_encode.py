"""Trains a tokenizer on a Parquet corpus and encodes the corpus with it, on Ray Data.

Usage: python examples/ray_encode.py INPUT OUTPUT_FOLDER [VOCAB_SIZE]

It joins the cluster in RAY_ADDRESS, or else starts a local one.
"""

import pickle
import sys
from pathlib import Path

import ray

import ctok


def count_words(table):
    words = ctok.count_words(table["text"].drop_null().to_pylist(), threads=1, progress=False)
    return {"words": [pickle.dumps(words)]}


def main(source, folder, vocab_size="32000"):
    output = Path(folder).resolve()
    output.mkdir(parents=True, exist_ok=True)
    ray.init(include_dashboard=False)
    corpus = ray.data.read_parquet(source)

    counts = corpus.map_batches(count_words, batch_format="pyarrow", batch_size=None)
    words = sum(pickle.loads(row["words"]) for row in counts.iter_rows())
    tokenizer = ctok.train("bpe", words, vocab_size=int(vocab_size))
    tokenizer.save(output / "tokenizer.json")

    encoded = corpus.map_batches(ctok.BatchEncoder(tokenizer), batch_format="pyarrow")
    encoded.write_parquet(str(output / "ids"))


if __name__ == "__main__":
    main(*sys.argv[1:])
