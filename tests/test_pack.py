import gzip
import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import ctok
from ctok.cli import main
from ctok_core.corpus.packer import Packer
from support import BERT, GPT2, PROSE, T5, XLMR, hub_file, load, real_texts, reference

EOS = "<|endoftext|>"
POSIX_ONLY = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")
COMPRESSORS = {
    "": bytes,
    ".gz": gzip.compress,
    ".zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


def as_text(texts):
    return "".join(f"{text}\n" for text in texts).encode()


def as_jsonl(texts, field="text", **options):
    records = ({"meta": {field: 1}, field: text, "n": n} for n, text in enumerate(texts))
    return as_text(json.dumps(record, **options) for record in records)


def as_parquet(texts, field="text"):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({"n": range(len(texts)), field: texts}), sink, row_group_size=4)
    return sink.getvalue().to_pybytes()


WRITERS = {".txt": as_text, ".jsonl": as_jsonl, ".parquet": as_parquet}


def documents_in(packed):
    ids, starts = np.fromfile(packed.output, packed.dtype), np.load(packed.starts)
    assert (starts[0], starts[-1], len(starts)) == (0, packed.tokens, packed.documents + 1)
    assert len(ids) == packed.tokens
    return [row.tolist() for row in np.split(ids, starts[1:])[:-1]]


def expected(texts, model=GPT2, after=()):
    return [[*encoding.ids, *after] for encoding in reference(model).encode_batch(texts)]


def run(*arguments, stdin=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input=stdin)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, data):
    with open(name, "wb") as file:
        file.write(data)
    return name


def pack(name, data, model=GPT2, **options):
    return ctok.pack(load(model), write(name, data), "out.bin", **options)


@pytest.mark.parametrize("compression", COMPRESSORS)
@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format(suffix, compression):
    data = COMPRESSORS[compression](WRITERS[suffix](PROSE))
    packed = pack(f"in{suffix}{compression}", data, eos=EOS)
    assert documents_in(packed) == expected(PROSE, after=[50256])
    assert (packed.dtype, packed.input_bytes) == (np.uint16, len(data))


@pytest.mark.parametrize("model", [GPT2, BERT, XLMR])
def test_many_blocks_and_files_stay_in_order(model):
    texts = [*real_texts(), ""]
    files = [write("a.jsonl", as_jsonl(texts * 8)), write("b.parquet", as_parquet(texts[::-1]))]
    packed = ctok.pack(load(model), files, "out.bin", threads=40)
    wanted = expected(texts, model)
    assert documents_in(packed) == wanted * 8 + wanted[::-1]


@pytest.mark.parametrize("suffix", [".txt", ".jsonl"])
@pytest.mark.parametrize(
    "resave",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\n" + data.replace(b"\n", b"\n\n \t\r\n"),
        lambda data: data.rstrip(),
    ],
    ids=["bom", "crlf", "blank lines", "no last newline"],
)
def test_files_as_people_save_them(suffix, resave):
    clean = write(f"clean{suffix}", WRITERS[suffix](PROSE))
    assert documents_in(pack(f"in{suffix}", resave(WRITERS[suffix](PROSE)))) == expected(PROSE)
    # Training sees the line ends of plain text, so there their number has to be the same.
    if suffix != ".txt" or resave(b"a\n").count(b"\n") == 1:
        assert ctok.count_words(files=f"in{suffix}") == ctok.count_words(files=clean)


def fast_and_plain_ids(corpus, block_size):
    packer = Packer(load(GPT2), False, None, 0, 2)
    fast = b"".join(block.apply(packer.pack)[0] for block in corpus.blocks(block_size))
    plain = [token for text in corpus for token in [*load(GPT2).encode(text), 0]]
    return np.frombuffer(fast, np.uint16).tolist(), plain


@given(st.text("ab é日 \t\r\n\n\x0c\u2028", max_size=60), st.integers(1, 30))
def test_lines_do_not_depend_on_the_blocks(text, block_size):
    corpus = ctok.Corpus(write("in.txt", f"\n{text}".encode()))
    lines = [line.removesuffix("\r") for line in text.split("\n")]
    assert list(corpus) == [line for line in lines if line.strip(" \t")]
    fast, plain = fast_and_plain_ids(corpus, block_size)
    assert fast == plain


@given(
    st.lists(st.text(st.sampled_from('\\"/un\n\t\b') | st.characters(codec="utf-8"))), st.booleans()
)
def test_json_escapes(texts, ensure_ascii):
    data = as_jsonl(texts, "bo dy", ensure_ascii=ensure_ascii).replace(b"/", b"\\/")
    corpus = ctok.Corpus(write("in.jsonl", data), field="bo dy")
    assert list(corpus) == texts
    fast, plain = fast_and_plain_ids(corpus, 200)
    assert fast == plain


def test_what_pythons_json_writes_is_read():
    data = as_text([json.dumps({"score": float("nan"), "text": "a\ud83d b"})])
    assert documents_in(pack("in.jsonl", data)) == expected(["a\ufffd b"])


def test_whole_files_as_documents():
    packed = pack("in.txt", b"\xef\xbb\xbfOne\r\n\r\ntwo\r\n", format="whole")
    assert documents_in(packed) == expected(["One\n\ntwo\n"])


@pytest.mark.parametrize("suffix", WRITERS)
def test_no_documents(suffix):
    assert documents_in(pack(f"in{suffix}", WRITERS[suffix](pa.array([], pa.string())))) == []


def test_parquet_output():
    packed = ctok.pack(load(GPT2), write("in.txt", as_text(PROSE)), "out.parquet", eos=50256)
    column = pq.read_table("out.parquet")["input_ids"]
    assert column.to_pylist() == expected(PROSE, after=[50256])
    assert (column.type.value_type, packed.starts) == (pa.uint16(), None)


def test_a_template_that_ends_with_eos_gets_no_second():
    assert documents_in(pack("in.txt", b"Hi", T5, eos="</s>")) == [[2018, 1]]
    assert documents_in(pack("in.txt", b"Hi", T5, eos="</s>", add_special_tokens=False)) == [
        [2018, 1]
    ]
    assert documents_in(pack("in.txt", b"Hi", T5, eos="<pad>")) == [[2018, 1, 0]]


@pytest.mark.parametrize(
    ("size", "asked", "dtype"),
    [
        (256, None, "uint8"),
        (257, None, "uint16"),
        (65536, None, "uint16"),
        (65537, None, "uint32"),
        (65537, "int64", "int64"),
    ],
)
def test_the_highest_id_never_wraps(size, asked, dtype):
    tokenizer = ctok.Tokenizer(ctok.models.WordLevel({str(n): n for n in range(size)}))
    packed = ctok.pack(tokenizer, write("in.txt", as_text([size - 1])), "out.bin", dtype=asked)
    assert (packed.dtype, documents_in(packed)) == (dtype, [[size - 1]])


MANY = 30_000  # lines, which fill several blocks
GOOD = b'{"text": "some words of text"}\r\n' * MANY + b"\n"
LINE = f"line {MANY + 2}"
LONG = "x " * (1 << 19) + "x"
BAD_INPUTS = [
    ("in.txt", GOOD + b"caf\xe9\n", {}, f"in.txt, {LINE}: byte 0xE9 is not valid UTF-8"),
    ("in.txt", "text".encode("utf-16"), {}, "in.txt, line 1: byte 0xFF is not valid UTF-8"),
    ("in.jsonl", GOOD + b'{"text": "\xe9"}', {}, f"in.jsonl, {LINE}: byte 0xE9 is not valid"),
    ("in.jsonl", GOOD + b'{"text": "cut', {}, f"in.jsonl, {LINE}: not valid JSON"),
    ("in.jsonl", GOOD + b'{"a": ' + b"[" * 100_000, {}, f"in.jsonl, {LINE}: not valid JSON"),
    ("in.jsonl", GOOD + b'{"body": "a"}', {}, f"{LINE}: there is no field 'text', only ['body']"),
    ("in.jsonl", GOOD + b'{"text": null}', {}, f"{LINE}: 'text' is null, not a string"),
    ("in.json", b'[{"text": "a"}]', {}, "in.json, line 1: expected one JSON object a line"),
    ("in.txt", GOOD + EOS.encode(), {"special": "error"}, f"{LINE}: found the special token"),
    (
        "in.txt",
        GOOD + LONG.encode(),
        {"max_document_mib": 1},
        f"{LINE}: the document is over 1 MiB",
    ),
    ("in.txt", LONG.encode(), {"max_document_mib": 1, "format": "whole"}, "in.txt: the document"),
    ("in.parquet", as_parquet(["a", LONG]), {"max_document_mib": 1}, "row 2: the document is over"),
    ("in.parquet", as_parquet([*PROSE, None]), {}, f"row {len(PROSE) + 1}: 'text' is null"),
    ("in.parquet", as_parquet(["a"], "body"), {}, "no field 'text', only ['n', 'body']"),
    ("in.parquet", as_parquet([1]), {}, "'text' holds int64, not strings"),
    ("in.parquet", as_parquet(PROSE)[:-9], {}, "in.parquet: not a sound Parquet file"),
    ("in.txt.gz", gzip.compress(GOOD)[:-9], {}, "in.txt.gz: the file is damaged or cut short"),
    ("in.txt.zst", COMPRESSORS[".zst"](GOOD)[:-9], {}, "in.txt.zst: the file is damaged"),
    ("in.txt", GOOD, {"field": "body"}, "in.txt is read as plain text"),
    ("in.txt", b"one\rtwo\r", {}, "in.txt: its lines end in CR alone"),
    ("in.csv", b"id,text\n1,a\n", {}, "in.csv is a table"),
    ("in.txt", b"a", {"eos": "</s>"}, f"its special tokens include {EOS}"),
    ("in.txt", b"a", {"eos": 50257}, "not in the vocabulary"),
    ("in.txt", b"a", {"dtype": "int16"}, "int16 cannot hold ids up to 50,256; use uint16"),
]


@pytest.mark.parametrize(
    ("name", "data", "options", "message"), BAD_INPUTS, ids=[case[3] for case in BAD_INPUTS]
)
def test_bad_input_is_located_and_spoils_nothing(name, data, options, message):
    earlier = pack(name, as_text(PROSE), format="text")
    with pytest.raises(ValueError) as caught:
        pack(name, data, **options)
    assert message in str(caught.value)
    assert documents_in(earlier) == expected(PROSE)
    assert set(os.listdir()) == {name, "out.bin", "out.starts.npy"}


def test_a_document_at_the_limit_is_taken():
    packed = pack("in.txt", b"a\n" + LONG[:-1].encode() + b"\r\nb", max_document_mib=1)
    assert packed.documents == 3


def test_an_input_is_never_overwritten():
    with pytest.raises(ValueError, match="also an input"):
        pack("out.bin", b"text")


def test_the_command():
    options = ["--format", "jsonl", "--field", "body", "--eos", EOS, "--progress"]
    data = gzip.compress(as_jsonl(["Hello world", "Hi"], "body"))
    result = run("pack", hub_file(GPT2), "-", "--output", "out.bin", *options, stdin=data)
    assert np.memmap("out.bin", np.uint16, "r").tolist() == [15496, 995, 50256, 17250, 50256]
    assert "Wrote 5 uint16 ids of 2 documents to out.bin" in result.stdout
    assert "B/s" in result.stderr


@pytest.mark.parametrize("suffix", [".jsonl.gz", ".parquet"])
def test_other_commands_read_the_same_files(suffix):
    data = as_parquet(PROSE, "b") if suffix == ".parquet" else gzip.compress(as_jsonl(PROSE, "b"))
    name = write(f"in{suffix}", data)
    counted = run("count", hub_file(BERT), "-f", name, "--field", "b")
    assert int(counted.output) == sum(map(len, expected(PROSE, BERT)))
    run("train", "bpe", name, "--field", "b", "-n", 300, "-o", "trained.json")
    assert ctok.load("trained.json").vocab == ctok.train("bpe", PROSE, vocab_size=300).vocab


def start_packing(output, **options):
    command = [sys.executable, "-m", "ctok", "pack", hub_file(GPT2), "-", "-o", output]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, **options)


@POSIX_ONLY
@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM"])
def test_a_kill_spoils_nothing(name):
    earlier = pack("in.txt", as_text(PROSE))
    with start_packing("out.bin") as process:
        process.stdin.write(GOOD)
        while len(os.listdir()) < 5 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(getattr(signal, name))
        process.communicate(timeout=60)  # Python may see the signal only when its read returns
        assert process.returncode != 0
    assert documents_in(earlier) == expected(PROSE)
    left = set(os.listdir()) - {"in.txt", "out.bin", "out.starts.npy"}
    assert [file[0] + file[-4:] for file in left] == ["..tmp"] * 2 * (name == "SIGKILL")


@POSIX_ONLY
@pytest.mark.parametrize("output", ["out.bin", "out.parquet"])
def test_a_failed_write_spoils_nothing(output):
    import resource

    write(output, b"earlier")
    limit = resource.RLIMIT_FSIZE, (1000, 1000)
    with start_packing(output, preexec_fn=lambda: resource.setrlimit(*limit)) as process:
        errors = process.communicate(as_text(real_texts()))[1].decode()
    assert (process.returncode, errors.count("\n")) == (1, 1)
    assert "File too large" in errors
    assert os.listdir() == [output]
    assert os.path.getsize(output) == len(b"earlier")
