"""The text that each decoder makes of its tokens."""

import itertools
import json
import random
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sentencepiece
import tokenizers
from huggingface_hub import hf_hub_download
from hypothesis import given, settings
from hypothesis import strategies as st
from sentencepiece import sentencepiece_model_pb2

from ctok import formats
from ctok.compile.decoder import compile_decoder
from ctok.formats.tokenizer_json.parts import parse_part
from ctok.spec import AddedToken, Spec, decoders, models, normalizers
from ctok.spec.part import BYTE_ALPHABET, Regex
from decoding_cases import (
    BYTE_LEVEL,
    BYTE_TOKENS,
    FALLBACK,
    assert_decodes,
    compiled,
    decoder_of,
    streamed,
)

quick = settings(max_examples=300, deadline=None, derandomize=True, database=None)


@pytest.mark.parametrize(
    "name",
    [
        "openai-community/gpt2",
        "answerdotai/ModernBERT-base",
        "google-bert/bert-base-uncased",
        "google-t5/t5-small",
    ],
)
def test_hub_models_equal_tokenizers(name):
    path = hf_hub_download(name, "tokenizer.json")
    reference, decoder = tokenizers.Tokenizer.from_file(path), compiled(formats.read(path))
    every_id = list(range(reference.get_vocab_size()))
    added = list(reference.get_added_tokens_decoder())
    draw = random.Random(0)
    rows = [every_id, *([token] for token in every_id)]
    rows += [draw.choices(draw.sample(every_id, 6) + draw.choices(added), k=8) for _ in range(500)]
    for skip in (False, True):
        assert decoder.decode_batch(rows, skip) == reference.decode_batch(rows, skip)
        assert_decodes(decoder, every_id, reference.decode(every_id, skip), skip)


# Any chain of decoders

CLEANUP = {" .": ".", " ?": "?", " !": "!", " ,": ",", " ' ": "'", " n't": "n't", " 'm": "'m"}
CLEANUP |= {" do not": " don't", " 's": "'s", " 've": "'ve", " 're": "'re"}


def cleaned(token):
    for old, new in CLEANUP.items():
        token = token.replace(old, new)
    return token


def plain_byte_fallback(tokens, keep_valid):
    result = []
    is_byte = re.compile(r"<0x[0-9a-fA-F+][0-9a-fA-F]>").fullmatch
    for are_bytes, run in itertools.groupby(tokens, lambda token: bool(is_byte(token))):
        if not are_bytes:
            result += run
            continue
        raw = bytes(int(token[3:5], 16) for token in run)
        parts = re.split("([\udc80-\udcff])", raw.decode(errors="surrogateescape"))
        if len(parts) > 1 and not keep_valid:
            result += "\ufffd" * len(raw)
        else:
            result += ["\ufffd" if i % 2 else part for i, part in enumerate(parts) if part]
    return result


def plain_decode(part, tokens, keep_valid):
    """tokenizers' decoders. With `keep_valid`, an invalid byte spoils no other."""
    match part:
        case decoders.Sequence():
            for inner in part.decoders:
                tokens = plain_decode(inner, tokens, keep_valid)
            return tokens
        case decoders.ByteLevel():
            raw = [
                bytes(map(BYTE_ALPHABET.index, t)) if set(t) <= set(BYTE_ALPHABET) else t.encode()
                for t in tokens
            ]
            return [b"".join(raw).decode(errors="replace")]
        case decoders.ByteFallback():
            return plain_byte_fallback(tokens, keep_valid)
        case decoders.Fuse():
            return ["".join(tokens)]
        case decoders.Metaspace(mark, scheme):
            return [
                t.replace(mark, " " * (i > 0 or scheme == "never")) for i, t in enumerate(tokens)
            ]
        case decoders.WordPiece(prefix, cleanup):
            rest = [t.removeprefix(prefix) if t.startswith(prefix) else " " + t for t in tokens[1:]]
            return [cleaned(t) if cleanup else t for t in tokens[:1] + rest]
        case decoders.BPEDecoder(suffix):
            return [t.replace(suffix, " " * (i < len(tokens))) for i, t in enumerate(tokens, 1)]
        case decoders.CTC(pad, delimiter, cleanup):
            tokens = [t.replace(pad, "") for t, _ in itertools.groupby(tokens)]
            tokens = [cleaned(t).replace(delimiter, " ") if cleanup else t for t in tokens]
            return list(filter(None, tokens))
        case decoders.Strip(content, start, stop):
            tokens = [t[:start].lstrip(content) + t[start:] for t in tokens]
            return [t[:-stop] + t[-stop:].rstrip(content) if stop else t for t in tokens]
        case decoders.Replace(pattern, content):
            pattern = pattern.pattern if isinstance(pattern, Regex) else re.escape(pattern)
            return [t and re.sub(pattern, content, t) for t in tokens]


def typed(kind, **fields):
    return st.fixed_dictionaries(
        {"type": st.just(kind)} | {name: st.sampled_from(v) for name, v in fields.items()}
    )


BOTH = [False, True]
PATTERNS = [{"String": text} for text in ("▁", "ab", "aa", "é", " ", "</w>", "")]
PATTERNS += [{"Regex": text} for text in (" +", "a.", "[^a]b")]
single_decoders = st.one_of(
    typed("ByteLevel", add_prefix_space=[True], trim_offsets=[True]),
    typed("ByteFallback"),
    typed("Fuse"),
    typed("Metaspace", replacement="▁a", prepend_scheme=["always", "first", "never"], split=BOTH),
    typed("WordPiece", prefix=["##", "▁", ""], cleanup=BOTH),
    typed("BPEDecoder", suffix=["</w>", "a", ""]),
    typed("CTC", pad_token=["<s>", "a", ""], word_delimiter_token=["|", "▁", ""], cleanup=BOTH),
    typed("Strip", content=" aé", start=[0, 1, 3], stop=[0, 0, 1, 2]),
    typed("Replace", pattern=PATTERNS, content=["", " ", "ab", "é▁"]),
)
chains = st.recursive(
    single_decoders,
    lambda inner: st.lists(inner, max_size=4).map(lambda x: {"type": "Sequence", "decoders": x}),
    max_leaves=5,
)
TOKENS = [
    *("<s>", "", " ", "  ", "a", "aa", "b", "ab", "é", "éé", "😀", "|", ".", "'", "' ", "n't"),
    *("do not", "do", "'s ,", "##", "##b", "## .", "▁", "▁▁a", "▁a▁b", "a</w>", "</w>", "é</w>b"),
    *("Ġa", "Ã", "©", "âĤ", "¬", "Ġ中", "<0x20>", "<0x61>", "<0xC3>", "<0xa9>", "<0xE2>", "<0x+A>"),
    *("<0xZZ>", "▁a_token_of_over_16_bytes</w>"),
]


def tokenizers_decoder(chain):
    vocab = {token: id for id, token in enumerate(TOKENS)}
    model = {"type": "WordLevel", "vocab": vocab, "unk_token": "<s>"}
    reference = tokenizers.Tokenizer.from_str(json.dumps({"model": model, "decoder": chain}))
    reference.add_special_tokens(["<s>"])
    return reference


@given(st.none() | chains, st.randoms(use_true_random=True))
@settings(quick, max_examples=1000)
def test_any_chain_equals_tokenizers(chain, draw):
    part = chain and parse_part("decoder", chain)
    decoder = decoder_of(part, TOKENS, [AddedToken("<s>", special=True)])
    reference = tokenizers_decoder(chain)
    for size, skip in itertools.product(range(12), BOTH):
        ids = draw.choices([0, *draw.sample(range(len(TOKENS)), 6)], k=size)
        tokens = [TOKENS[id] for id in ids if id or not skip]
        ours, theirs = (
            "".join(plain_decode(part, tokens, keep_valid)) if part else " ".join(tokens)
            for keep_valid in (True, False)
        )
        assert_decodes(decoder, ids, ours, skip)
        if not re.search('"stop": [12]', json.dumps(chain)):  # which can crash tokenizers
            assert reference.decode(ids, skip) == theirs
        prompt = decoder.decode(ids[: size // 2], skip)
        if size > 1 and ours.startswith(prompt):
            assert (
                prompt + "".join(streamed(decoder, ids[size // 2 :], ids[: size // 2], skip))
                == ours
            )


def test_strip_takes_characters_off_both_ends():
    chain = {"type": "Strip", "content": "a", "start": 1, "stop": 2}
    ids = [TOKENS.index(token) for token in ("ab", "▁▁a", "Ġa", "▁a▁b")]
    decoder = decoder_of(parse_part("decoder", chain), TOKENS)
    assert decoder.decode(ids) == tokenizers_decoder(chain).decode(ids) == "b▁▁Ġ▁a▁b"
    assert decoder.decode([TOKENS.index(token) for token in ("", "a", "aa", "b")]) == "b"


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (decoders.Strip("ab", 1), "one character, not 'ab'"),
        (decoders.Strip(" ", -1), "negative count"),
        (decoders.Metaspace(""), "one character, not ''"),
        (decoders.Sequence([decoders.Fuse(), decoders.SentencePiece()]), "must be the first"),
        (decoders.Sequence([decoders.Replace("a", "a" * 1000)] * 4), "lengthen"),
    ],
)
def test_impossible_decoders_are_refused(part, message):
    with pytest.raises(ValueError, match=message):
        decoder_of(part, ["a"])


# SentencePiece

Piece = sentencepiece_model_pb2.ModelProto.SentencePiece
PIECES = [("<unk>", Piece.UNKNOWN), ("<s>", Piece.CONTROL), ("▁<u>", Piece.USER_DEFINED)]
PIECES += [(text, Piece.NORMAL) for text in ("▁", "▁▁", "▁a", "b▁", "ﬁ", "<0x0a>")]
PIECES += [("▁c", Piece.UNUSED), *((text, Piece.BYTE) for text in BYTE_TOKENS)]


def assert_equals_sentencepiece(proto, part):
    for text, kind in PIECES:
        proto.pieces.add(piece=text, type=kind)
    proto.trainer_spec.byte_fallback = True
    reference = sentencepiece.SentencePieceProcessor(model_proto=proto.SerializeToString())
    texts, kinds = zip(*PIECES, strict=True)
    model = models.SentencePiece(texts, [0.0] * len(texts), bytes(kinds), byte_fallback=True)
    decoder = compiled(Spec(model, decoder=part))
    common = [*range(10), *(10 + byte for byte in " ▁".encode())]
    for ids in itertools.chain(*(itertools.product(common, repeat=n) for n in range(4))):
        assert_decodes(decoder, ids, reference.decode(list(ids)))
    ids = [10 + 0xE2, 1, 10 + 0x96, 10 + 0x81]  # A control piece ends a run of bytes.
    assert_decodes(decoder, ids, reference.decode(ids))
    return decoder


@pytest.mark.parametrize("unknown", [" ⁇ ", "▁?", ""])
@pytest.mark.parametrize("extra", BOTH)
@pytest.mark.parametrize("dummy", BOTH)
def test_sentencepiece_options(dummy, extra, unknown):
    proto = sentencepiece_model_pb2.ModelProto()
    proto.normalizer_spec.add_dummy_prefix = dummy
    proto.normalizer_spec.remove_extra_whitespaces = extra
    proto.trainer_spec.unk_surface = unknown
    decoder = assert_equals_sentencepiece(proto, decoders.SentencePiece(dummy, extra, unknown))
    assert decoder.decode_bytes([10 + 0xE2, 1, 10 + 0x96]) == b"\xe2\x96"


def test_hub_model_equals_sentencepiece():
    path = hf_hub_download("google-t5/t5-small", "spiece.model")
    reference, decoder = sentencepiece.SentencePieceProcessor(path), compiled(formats.read(path))
    every_id = list(range(reference.vocab_size()))
    rows = [every_id, *([token, token] for token in every_id)]
    assert decoder.decode_batch(rows) == reference.decode(rows)


def test_sentencepiece_denormalizer():
    with open(hf_hub_download("google-t5/t5-small", "spiece.model"), "rb") as file:
        charsmap = sentencepiece_model_pb2.ModelProto.FromString(file.read()).normalizer_spec
    options = {
        "precompiled_charsmap": charsmap.precompiled_charsmap,
        "add_dummy_prefix": False,
        "remove_extra_whitespaces": False,
        "escape_whitespaces": False,
    }
    proto = sentencepiece_model_pb2.ModelProto(denormalizer_spec=options)
    part = decoders.SentencePiece(denormalizer=normalizers.SentencePiece(**options))
    assert assert_equals_sentencepiece(proto, part).decode([5, 7]) == "afi"


# Bytes to text

EDGE_BYTES = bytes.fromhex("00 41 7f 80 8f 90 9f a0 bf c0 c1 c2 c3 c4 df e0 e1 ed ef f0 f4 f5 ff")


def assert_repairs(raw):
    assert BYTE_LEVEL.decode_bytes(list(raw)) == raw
    assert BYTE_LEVEL.decode(list(raw)) == raw.decode(errors="replace")
    each_byte = re.sub("[\udc80-\udcff]", "\ufffd", raw.decode(errors="surrogateescape"))
    assert FALLBACK.decode(list(raw)) == each_byte.removeprefix(" ")


def test_every_character_survives():
    for limit in (0x80, 0x100, 0x800, 0x10000, 0x110000):
        text = "".join(chr(code) for code in range(limit) if not 0xD800 <= code < 0xE000)
        assert BYTE_LEVEL.decode(np.frombuffer(text.encode(), np.uint8)) == text


def test_short_byte_sequences_decode_as_in_python():
    for raw in map(bytes, itertools.product(EDGE_BYTES, repeat=3)):
        assert_repairs(raw)
        assert_repairs(raw + b"\x80")
        assert "".join(streamed(BYTE_LEVEL, raw)) == raw.decode(errors="replace")


@pytest.mark.parametrize("filler", ["a", "é", "я", "中", "😀"])
def test_bytes_decode_alike_at_every_position(filler):
    middles = [b"", b"\x80", b"\xc3", b"\xe2\x82", b"\xed\xa0\x80", "é€😀".encode(), b"a" * 70]
    for before, after, middle in itertools.product(range(260), (0, 45), middles):
        head = b"a" * (before % 4) + (filler * (before // 4)).encode()
        assert_repairs(head + middle + (filler * after).encode())
        assert_repairs(filler.encode() + b"a" * before + middle + b"a" * after)


def test_byte_fallback_keeps_valid_characters():
    assert_decodes(FALLBACK, [0xC3, 0xA9, 0xE2, 257], "é\ufffdx")


def test_added_tokens_are_not_unspelled():
    added = [AddedToken("Göteborg"), AddedToken("čas"), AddedToken("Ã")]
    for part in (
        decoders.ByteLevel(),
        decoders.Sequence([decoders.Replace(Regex("x+"), ""), decoders.ByteLevel()]),
    ):
        decoder = decoder_of(part, list(BYTE_ALPHABET), added)
        assert_decodes(decoder, [256, 0x20, 257], "Göteborg čas")
        assert_decodes(decoder, [0xC3, 0xA9], "é")  # The model's own byte token stays a byte.


def test_added_token_that_the_normalizer_spelled_is_unspelled():
    added = (AddedToken("é", 256, normalized=True),)
    model = models.WordLevel(list(BYTE_ALPHABET))
    normalizer = normalizers.Sequence([normalizers.ByteLevel()])
    spec = Spec(model, normalizer, decoder=decoders.ByteLevel(), added_tokens=added)
    assert compile_decoder(spec, model.vocabulary.extended({256: "Ã©"})).decode([256]) == "é"


def test_special_token_is_skipped_in_its_normalized_form():
    model = models.WordLevel(["a"])
    spec = Spec(model, added_tokens=(AddedToken("[X]", special=True, normalized=True),))
    decoder = compile_decoder(spec, model.vocabulary.extended({1: "[x]"}))
    assert decoder.decode([1, 0, 1]) == "[x] a [x]"
    assert decoder.decode([1, 0, 1], skip_special_tokens=True) == "a"


def test_long_tokens_and_long_texts():
    decoder = decoder_of(decoders.Metaspace(), ["▁" * 1300, "b" * 15, "c" * 16])
    assert decoder.decode([0, 1, 2] * 3) == (" " * 1300 + "b" * 15 + "c" * 16).join([""] * 4)[1300:]
    with ThreadPoolExecutor(4) as pool:
        texts = pool.map(decoder.decode, [[1] * 100_000, [2] * 100_000] * 4)
    assert list(texts) == ["b" * 1_500_000, "c" * 1_600_000] * 4
