"""Trains a tokenizer on a Parquet corpus and encodes the corpus with it, on Spark.

Usage: spark-submit examples/spark_encode.py INPUT OUTPUT_FOLDER [VOCAB_SIZE]

Run with python, it starts a local Spark.
"""

import sys
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql.types import ArrayType, IntegerType, StructField, StructType

import ctok


def count_words(rows):
    yield ctok.count_words((row.text for row in rows), threads=1, progress=False)


def main(source, folder, vocab_size="32000"):
    output = Path(folder).resolve()
    output.mkdir(parents=True, exist_ok=True)
    with SparkSession.builder.appName("ctok").getOrCreate() as spark:
        corpus = spark.read.parquet(source)

        counts = corpus.select("text").dropna().rdd.mapPartitions(count_words)
        words = counts.treeReduce(lambda left, right: left + right)
        tokenizer = ctok.train("bpe", words, vocab_size=int(vocab_size))
        tokenizer.save(output / "tokenizer.json")

        schema = StructType([*corpus.schema, StructField("input_ids", ArrayType(IntegerType()))])
        encoded = corpus.mapInArrow(ctok.BatchEncoder(tokenizer), schema)
        encoded.write.parquet(str(output / "ids"))


if __name__ == "__main__":
    main(*sys.argv[1:])
