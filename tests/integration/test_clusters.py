"""Runs the examples on a local Ray and a local Spark, which talk over loopback only."""

import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ctok
from support import real_texts

pytestmark = pytest.mark.cluster

EXAMPLES = Path(__file__).parents[2] / "examples"
VOCAB_SIZE = 1000


def local_ray(home):
    # Without this file Ray asks the clouds' metadata addresses where it runs, even when usage
    # reporting and the dashboard are off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    return {
        "HOME": str(home),
        "RAY_ADDRESS": "local",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this means loopback
    }


def local_spark(home):
    options = "--master local[2] --conf spark.ui.enabled=false --conf spark.driver.host=127.0.0.1"
    (home / "hosts").write_text(f"127.0.0.1 localhost {os.uname().nodename}\n")
    return {
        "JAVA_TOOL_OPTIONS": f"-Djdk.net.hosts.file={home / 'hosts'}",  # no DNS
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "PYSPARK_PYTHON": sys.executable,
        "PYSPARK_SUBMIT_ARGS": f"{options} pyspark-shell",
    }


@pytest.mark.parametrize(
    ("example", "settings"), [("ray_encode.py", local_ray), ("spark_encode.py", local_spark)]
)
def test_a_cluster_gives_the_result_of_one_process(example, settings, tmp_path):
    texts = [*real_texts(), "", None]
    table = pa.table({"number": range(len(texts)), "text": texts})
    (tmp_path / "in").mkdir()
    for part, batch in enumerate(table.to_batches(8)):
        pq.write_table(pa.table(batch), tmp_path / "in" / f"{part}.parquet")

    command = [sys.executable, EXAMPLES / example, tmp_path / "in", "out", str(VOCAB_SIZE)]
    environment = {**os.environ, **settings(tmp_path)}
    subprocess.run(command, check=True, cwd=tmp_path, env=environment, timeout=300)

    tokenizer = ctok.train("bpe", texts[:-1], vocab_size=VOCAB_SIZE)
    assert ctok.load(tmp_path / "out" / "tokenizer.json").vocab == tokenizer.vocab
    ids = pq.read_table(tmp_path / "out" / "ids").sort_by("number")["input_ids"]
    assert ids.to_pylist() == [*map(tokenizer.encode, texts[:-1]), None]
