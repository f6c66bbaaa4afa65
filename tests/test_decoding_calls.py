"""Decoding one id at a time, and the kinds of ids that the calls take or refuse."""

import array

import numpy as np
import pytest

from ctok.spec import decoders
from decoding_cases import (
    BYTE_LEVEL,
    FALLBACK,
    decoder_of,
    streamed,
)

# Streams


def test_stream_holds_only_an_unfinished_character():
    pieces = ["a", "", "", "", "😀", "", "", "\ufffd", ""]
    assert streamed(BYTE_LEVEL, "a😀\ufffd".encode()) == pieces
    assert streamed(BYTE_LEVEL, b"\x80\xff\xe0\x80\xe2") == [
        *("\ufffd", "\ufffd", "", "\ufffd\ufffd", "", "\ufffd")
    ]


def test_prompt_gives_context_but_no_text():
    assert streamed(FALLBACK, [256]) == ["a", ""]
    assert streamed(FALLBACK, [256], prompt=iter([257])) == [" a", ""]
    assert streamed(FALLBACK, [0xA9], prompt=np.array([257, 0xC3])) == ["é", ""]
    assert streamed(FALLBACK, [], prompt=[257, 0xC3]) == [""]


@pytest.mark.parametrize(
    "parts",
    [
        [decoders.BPEDecoder()],
        [decoders.ByteLevel(), decoders.Replace("</w>", " "), decoders.Strip(" ", 1, 1)],
    ],
)
def test_stream_gives_a_word_before_its_space(parts):
    decoder = decoder_of(decoders.Sequence(parts), ["a</w>", "b"])
    assert streamed(decoder, [0, 1, 0]) == ["a", " b", "a", ""]


def test_stream_goes_on_after_a_refused_id():
    stream = BYTE_LEVEL.stream([0xC3])
    with pytest.raises(ValueError, match="id 256 at position 1"):
        stream.step(256)
    assert stream.step(np.uint8(0xA9)) == "é"


# Ids


class Tensor:
    """The part of a PyTorch tensor that decoding uses."""

    def __init__(self, values, on_cpu=False):
        self.values, self.on_cpu = values, on_cpu

    def detach(self):
        return self

    def cpu(self):
        return Tensor(self.values, True)

    def __array__(self, dtype=None, copy=None):
        assert self.on_cpu
        return np.array(self.values)


@pytest.mark.parametrize(
    "convert",
    [
        tuple,
        iter,
        Tensor,
        lambda ids: array.array("H", ids),
        lambda ids: list(np.array(ids)),
        lambda ids: np.array(ids[::-1]).repeat(2)[::-2],
        *(
            lambda ids, dtype=dtype: np.array(ids, dtype)
            for dtype in ("i1", "u2", ">i4", "u4", "i8", "u8", object)
        ),
    ],
)
def test_kinds_of_sequence(convert):
    assert BYTE_LEVEL.decode(convert([0, 104, 105])) == "\0hi"
    assert BYTE_LEVEL.decode(convert([])) == ""


@pytest.mark.parametrize("convert", [list, iter, np.array, Tensor, lambda rows: map(iter, rows)])
def test_kinds_of_batch(convert):
    assert BYTE_LEVEL.decode_batch(convert([[104, 105], [111, 107]])) == ["hi", "ok"]


@pytest.mark.parametrize("part", [None, decoders.BPEDecoder(), decoders.CTC()])
@pytest.mark.parametrize("token", [1, 3, -1, -100, 10**6, 2**32, 2**63, 10**30])
def test_id_without_a_token_is_refused(part, token):
    decoder = decoder_of(part, ["a", None, "b"])
    message = f"the id {token} at position 2 is not in the vocabulary"
    for call in (decoder.decode, decoder.decode_bytes, decoder.stream):
        for ids in ([0, 2, token], [0, 2, token, 0]):
            with pytest.raises(ValueError, match=message):
                call(ids)
    with pytest.raises(ValueError, match="row 1: " + message):
        decoder.decode_batch([[0], np.array([0, 2, token], "u8" if token == 2**63 else None)])


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ([1, 2.0], "position 1 must be an integer, not float"),
        ([True], "position 0 must be an integer, not bool"),
        (["a"], "position 0 must be an integer, not str"),
        ([[1]], "not list; decode several rows with decode_batch"),
        ("ab", "sequence of integers, not str"),
        (5, "sequence of integers, not int"),
        (None, "sequence of integers, not NoneType"),
        (np.array([1.0]), "integers, not float64"),
        (np.array([True]), "integers, not bool"),
        (np.array(1), r"one dimension, not the shape \(\)"),
        (Tensor([[1]]), r"shape \(1, 1\); decode several rows with decode_batch"),
    ],
)
def test_wrong_types_are_refused(ids, message):
    with pytest.raises(TypeError, match=message):
        BYTE_LEVEL.decode(ids)


def test_batch_needs_rows():
    with pytest.raises(TypeError, match="row 0: ids must be a sequence of integers, not int"):
        BYTE_LEVEL.decode_batch([1, 2])
    with pytest.raises(TypeError, match="rows must be a sequence"):
        BYTE_LEVEL.decode_batch(1)
