import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import sentencepiece as original

from ctok.compat import sentencepiece
from formats_cases import trained_model
from support import PROSE, T5, hub_file, random_texts

TEXTS = [*PROSE, *random_texts(150), "", " ", "the theory of the word"]
MODELS = {
    "t5": lambda: Path(hub_file(T5, "spiece.model")).read_bytes(),
    "unigram": lambda: trained_model("unigram", user_defined_symbols="<x>", pad_id=3),
    "bpe": lambda: trained_model("bpe"),
    "bytes": lambda: trained_model("bpe", byte_fallback=True),
    "char": lambda: trained_model("char"),
    "word": lambda: trained_model("word"),
}
every_model = pytest.mark.parametrize("name", MODELS)


@cache
def both(name):
    proto = MODELS[name]()
    return [side.SentencePieceProcessor(model_proto=proto) for side in (sentencepiece, original)]


@every_model
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"out_type": str},
        {"return_type": bytes, "add_eos": True, "reverse": True},
        {"out_type": str, "emit_unk_piece": True, "num_threads": 1},
    ],
)
def test_encoding(name, options):
    ours, theirs = both(name)
    expected = theirs.encode(TEXTS, **options)
    assert ours.encode(TEXTS, **options) == expected
    assert [ours.Encode(text.encode(), **options) for text in TEXTS] == expected


@every_model
def test_decoding_and_normalizing(name):
    ours, theirs = both(name)
    rows, pieces = theirs.encode(TEXTS, add_eos=True), theirs.encode_as_pieces(TEXTS)
    pieces += [["▁strange", "▁the", "<unk>", "</s>"], ["<0xE2>", "strange", "▁the"]]
    assert ours.decode(rows) == theirs.decode(rows)
    assert ours.DecodePieces(pieces) == theirs.DecodePieces(pieces)
    for given in (rows[0], pieces[0], np.array(rows[0]), np.array([[5, 6]]), 5, "▁the", [], None):
        assert ours.decode(given) == theirs.decode(given)
    assert ours.decode(rows[0], out_type=bytes) == theirs.decode(rows[0], out_type=bytes)
    assert ours.normalize(TEXTS) == theirs.normalize(TEXTS)


@every_model
def test_the_vocabulary(name):
    ours, theirs = both(name)
    ids = list(range(min(len(theirs), 400)))
    for method in ("id_to_piece", "GetScore", "is_unknown", "IsControl", "is_unused", "is_byte"):
        assert getattr(ours, method)(ids) == getattr(theirs, method)(ids)
        assert getattr(ours, method)(np.int64(2)) == getattr(theirs, method)(2)
    for method in ("unk_id", "bos_id", "eos_id", "pad_id", "vocab_size", "GetPieceSize", "__len__"):
        assert getattr(ours, method)() == getattr(theirs, method)()
    pieces = ["▁the", "</s>", "no such piece"]
    assert ours.PieceToId(pieces) == [ours[piece] for piece in pieces] == theirs.PieceToId(pieces)


def test_nbest():
    ours, theirs = both("t5")
    for text in ("unbelievable results", "hello 日本"):
        assert ours.NBestEncodeAsPieces(text, 4) == theirs.NBestEncodeAsPieces(text, 4)
        assert ours.nbest_encode([text], nbest_size=3) == theirs.nbest_encode([text], nbest_size=3)


@pytest.mark.parametrize(("name", "nbest_size"), [("t5", -1), ("t5", 3), ("bpe", -1)])
def test_samples_vary_spell_the_text_and_follow_the_seed(name, nbest_size):
    ours, theirs = both(name)
    text = "the token and the word"

    def samples():
        sentencepiece.set_random_generator_seed(7)
        return [tuple(ours.sample_encode_as_pieces(text, nbest_size, 0.2)) for _ in range(60)]

    drawn = samples()
    assert drawn == samples()
    assert len(set(drawn)) > 1
    assert set(theirs.decode(list(map(list, drawn)))) == {text}
    if nbest_size > 0:
        assert set(drawn) == set(map(tuple, theirs.nbest_encode_as_pieces(text, nbest_size)))


def test_defaults_come_from_the_constructor_and_survive_pickling(tmp_path):
    path = tmp_path / "bpe.model"
    path.write_bytes(MODELS["bpe"]())
    options = {"out_type": str, "add_bos": True}
    ours = pickle.loads(pickle.dumps(sentencepiece.SentencePieceProcessor(path, **options)))
    theirs = original.SentencePieceProcessor(str(path), **options)
    assert ours.encode(PROSE) == theirs.encode(PROSE)
    assert ours.encode(PROSE, add_bos=False) == theirs.encode(PROSE, add_bos=False)
    array = ours.encode_as_numpy("the word")
    np.testing.assert_array_equal(array, theirs.encode_as_numpy("the word"), strict=True)
    assert ours.serialized_model_proto() == path.read_bytes()


def test_errors(tmp_path):
    ours, _ = both("t5")
    for wrong in (-1, 32000):
        with pytest.raises(IndexError, match=str(wrong)):
            ours.id_to_piece(wrong)
        with pytest.raises(IndexError, match=str(wrong)):
            ours.decode([5, wrong])
    with pytest.raises(ValueError, match="no BOS piece"):
        ours.encode("a", add_bos=True)
    with pytest.raises(ValueError, match="out_type is 'proto'"):
        ours.encode("a", out_type="proto")
    with pytest.raises(TypeError, match="thread_pool= is not supported"):
        ours.encode("a", thread_pool=object())
    with pytest.raises(RuntimeError, match="no model is loaded"):
        sentencepiece.SentencePieceProcessor().encode("a")
    with pytest.raises(FileNotFoundError):
        sentencepiece.SentencePieceProcessor().Load(str(tmp_path / "missing.model"))
