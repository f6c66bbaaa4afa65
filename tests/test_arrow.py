import gc
import pickle
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ctok
from ctok.corpus import cluster
from support import BERT, GPT2, PROSE, T5, load, real_texts, reference, tricky_text

TYPES = [pa.string(), pa.large_string(), pa.string_view()]
TEXTS = ["Hello", None, "", "twelve bytes", "thirteen byte", None, *PROSE]


def expected(model, texts):
    return [None if text is None else reference(model).encode(text).ids for text in texts]


@pytest.mark.parametrize("kind", TYPES, ids=str)
@given(st.lists(st.none() | tricky_text, max_size=20), st.integers(0, 12), st.integers(0, 12))
def test_sliced_and_chunked_arrays(kind, texts, start, cut):
    array = pa.array(texts, kind)[start:]
    chunked = pa.chunked_array([array[:cut], array[:0], array[cut:]])
    for source in (array, chunked):
        batch = load(BERT).encode_batch(source)
        exported = pa.array(batch)
        exported.validate(full=True)
        assert batch.tolist() == exported.to_pylist() == expected(BERT, texts[start:])


@pytest.mark.parametrize("model", [GPT2, BERT, T5])
def test_long_texts_on_several_threads(model):
    texts = [*real_texts(), " ".join(PROSE * 400)]
    batch = load(model).encode_batch(pa.array(texts), threads=3)
    assert batch.tolist() == expected(model, texts)


@pytest.mark.parametrize("index", [pa.int8(), pa.uint16(), pa.int32(), pa.int64()], ids=str)
def test_dictionary_arrays(index):
    array = pa.array(TEXTS * 2, pa.dictionary(index, pa.string()))[1:]
    assert load(GPT2).encode_batch(array).tolist() == expected(GPT2, array.to_pylist())


def test_arrays_without_texts():
    assert load(BERT).encode_batch(pa.nulls(2)).tolist() == [None, None]
    assert pa.array(load(BERT).encode_batch(pa.chunked_array([], pa.string()))).to_pylist() == []


def test_a_null_row_has_no_ids_and_survives_pickling():
    batch = pickle.loads(pickle.dumps(load(BERT).encode_batch(pa.array(["a", None, ""]))))
    assert batch.nulls.tolist() == [False, True, False]
    assert batch.lengths.tolist() == [3, 0, 2]
    assert batch[-1].tolist() == [101, 102]
    assert pa.array(batch).null_count == 1


def test_the_result_is_lent_not_copied():
    batch = load(GPT2).encode_batch(PROSE)
    array = pa.array(batch)
    assert array.type == pa.large_list(pa.uint32())
    assert array.buffers()[1].address == batch.starts.ctypes.data
    assert array.buffers()[3].address == batch.ids.ctypes.data
    del batch
    gc.collect()
    load(GPT2).encode_batch(PROSE[::-1])
    assert array.to_pylist() == expected(GPT2, PROSE)


def test_everything_borrowed_or_lent_is_released():
    gc.collect()
    before = pa.total_allocated_bytes()
    batch = load(GPT2).encode_batch(pa.chunked_array([PROSE, PROSE]))
    assert pa.total_allocated_bytes() == before
    rows = batch._rows
    references = sys.getrefcount(rows)
    loans = [pa.array(batch), batch.__arrow_c_array__()]
    assert sys.getrefcount(rows) == references + 2
    loans.clear()
    assert sys.getrefcount(rows) == references


def test_arrow_needs_no_pyarrow():
    code = (
        "import ctok, sys; ctok.Tokenizer(ctok.models.WordLevel({'a': 0})).encode_batch(['a'])"
        ".__arrow_c_array__(); print('pyarrow' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pa.array([1]), "cast it to string"),
        (pa.chunked_array([[b"a"]]), "cast it to string"),
        (pa.table({"text": ["a"]}), "pass one of its columns"),
    ],
)
def test_other_types_are_refused(source, message):
    with pytest.raises(TypeError, match=message):
        load(GPT2).encode_batch(source)


def test_a_forbidden_special_token_is_located():
    with pytest.raises(ValueError, match="at character 1 of text 2"):
        load(GPT2).encode_batch(pa.array(["a", None, "é<|endoftext|>"]), special="error")


EDGES = [
    0x7F,
    0x80,
    0x8F,
    0x90,
    0x9F,
    0xA0,
    0xBF,
    0xC0,
    0xC2,
    0xDF,
    0xE0,
    0xED,
    0xEF,
    0xF0,
    0xF4,
    0xF5,
]


@given(st.integers(0, 70), st.sampled_from("aé日😀"), st.lists(st.sampled_from(EDGES), max_size=4))
def test_utf8_is_validated_as_python_does(count, character, edge):
    for data in ((character * count).encode() + bytes(edge) + tail for tail in (b"", b"z" * 40)):
        array = pa.array([b"before", data, b"after"]).view(pa.string())
        try:
            text = data.decode()
        except UnicodeDecodeError as error:
            with pytest.raises(ValueError, match=f"not valid UTF-8 at byte {error.start};"):
                load(GPT2).encode_batch(array)
        else:
            assert load(GPT2).encode_batch(array)[1].tolist() == load(GPT2).encode(text)


def test_the_batch_function_takes_each_engines_batches():
    encode = ctok.BatchEncoder(load(BERT), field="body")
    table = pa.table({"number": range(len(TEXTS)), "body": TEXTS})
    wanted = expected(BERT, TEXTS)

    result = encode(table)
    assert result.schema.field("input_ids").type == pa.list_(pa.int32())
    assert result.to_pydict() == {**table.to_pydict(), "input_ids": wanted}
    assert encode(result) == result
    assert pa.Table.from_batches(encode(iter(table.to_batches(5)))) == result
    rows = encode({"body": np.array(TEXTS, object)})["input_ids"]
    assert [None if row is None else row.tolist() for row in rows] == wanted
    with pytest.raises(ValueError, match=r"no column 'body', only \['text'\]"):
        encode(pa.table({"text": ["a"]}))


def test_the_batch_function_builds_its_tokenizer_once_a_process():
    pickled = pickle.dumps(ctok.BatchEncoder(load(GPT2)))
    cluster._built.cache_clear()
    for _ in range(3):
        assert pickle.loads(pickled)({"text": ["Hello"]})["input_ids"][0].tolist() == [15496]
    assert cluster._built.cache_info().misses == 1
