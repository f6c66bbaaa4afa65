"""The normalizers against tokenizers and sentencepiece: text, offsets and the text's origin."""

import io
import random
import struct
from itertools import product

import msgspec
import pytest
import sentencepiece
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import normalizers, pre_tokenizers

import ctok
from ctok.compile.normalizers import compile_normalizer, visible_normalizer
from ctok.spec import normalizers as spec
from ctok.spec.part import Regex
from ctok.spec.pre_tokenizers import FixedLength, Metaspace, Sequence
from normalizer_cases import (
    ALPHABET,
    BERTS,
    FORMS,
    MODELS,
    TABLES,
    chain,
    charsmap,
    model,
    proto,
    random_texts,
)

OTHERS = [
    *(spec.Strip(*sides) for sides in product([True, False], repeat=2)),
    spec.Prepend("▁é"),
    spec.Replace(" ", "▁"),
    spec.Replace("e", ""),
    spec.Replace("😀", "a long stretch of words"),
    spec.Replace("ae", "Æ"),
    spec.Replace(Regex(" {2,}"), " "),
    spec.BertNormalizer(),
    spec.BertNormalizer(lowercase=False),
]
# Splitting into characters shows every span, and the marks show what counts as the origin.
PROBE = Sequence([FixedLength(1), Metaspace("¶", "first")])
REFERENCE_PROBE = pre_tokenizers.Sequence(
    [pre_tokenizers.FixedLength(1), pre_tokenizers.Metaspace("¶", "first")]
)
# The planes in between have no characters.
CODE_POINTS = "".join(
    map(chr, [*range(0xD800), *range(0xE000, 0x33500), *range(0xE0000, 0xE1000), 0x10FFFD])
)
seeded = settings(derandomize=True, deadline=None, database=None)


def reference(part):
    if isinstance(part, spec.Sequence):
        return normalizers.Sequence([reference(inner) for inner in part.normalizers])
    fields = [
        tokenizers.Regex(field.pattern) if isinstance(field, Regex) else field
        for field in msgspec.structs.astuple(part)
    ]
    return getattr(normalizers, type(part).__name__)(*fields)


def expected_characters(normalizer, text):
    string = tokenizers.PreTokenizedString(text)
    string.normalize(normalizer.normalize)
    # A tokenizer slices its text after normalizing, which is what moves the origin.
    string.split(lambda _, whole: [whole[:]] if whole.normalized else [])
    REFERENCE_PROBE.pre_tokenize(string)
    return [(piece, *span) for piece, span, _ in string.get_splits()]


def characters(stages, text):
    return [piece[:3] for piece in stages.pieces(text)]


def assert_same(part, texts, spans=True):
    plain, probed, normalizer = chain(part), chain(part, PROBE), reference(part)
    for text in texts:
        expected = expected_characters(normalizer, text)
        assert plain.rewrite(text) == normalizer.normalize_str(text), ascii(text)
        assert probed.rewrite(text) == "".join(piece for piece, _, _ in expected), ascii(text)
        if spans:
            assert characters(probed, text) == expected, ascii(text)


@pytest.mark.parametrize("part", [*FORMS, *BERTS, *TABLES, *OTHERS], ids=repr)
def test_text_offsets_and_origin(part):
    assert_same(part, random_texts(600))


@pytest.mark.parametrize(
    "part", [*FORMS, *TABLES[:3], BERTS[0], BERTS[2], BERTS[13], "t5", "nmt_nfkc_cf"], ids=repr
)
def test_every_code_point(part):
    part = spec.Precompiled(charsmap(part)) if isinstance(part, str) else part
    stages, normalizer = chain(part), reference(part)
    for start in range(0, len(CODE_POINTS), 256):
        block = CODE_POINTS[start : start + 256]
        assert stages.rewrite(block) == normalizer.normalize_str(block), ascii(block[0])


@pytest.mark.parametrize("part", [spec.NFC(), spec.NFKD(), spec.BertNormalizer()], ids=repr)
def test_every_code_point_between_marks(part):
    text = "".join(f"a\u302e{char}\u1b44" for char in CODE_POINTS[:0x1F800] + CODE_POINTS[0x2F000:])
    assert chain(part).rewrite(text).split("a") == reference(part).normalize_str(text).split("a")


def test_every_composite_is_put_together_again():
    text = normalizers.NFD().normalize_str(CODE_POINTS)
    assert chain(spec.NFC()).rewrite(text).split() == normalizers.NFC().normalize_str(text).split()


@pytest.mark.parametrize("part", [*FORMS, spec.BertNormalizer()], ids=repr)
def test_a_long_run_of_marks(part):
    text = "a" + "".join(random.Random(0).choices("\u0301\u0316\u0323\u0344\u302e\u1b44", k=50_000))
    assert list(chain(part).rewrite(text)) == list(reference(part).normalize_str(text))
    assert_same(part, [text[:400]])


@settings(seeded, max_examples=150)
@given(
    st.lists(st.sampled_from([*FORMS, *TABLES, *OTHERS, "t5"]), max_size=4),
    st.lists(st.text(ALPHABET, max_size=12) | st.text(max_size=6), min_size=3, max_size=6),
)
def test_sequences(parts, texts):
    sequence = spec.Sequence([spec.Precompiled(charsmap(p)) if p == "t5" else p for p in parts])
    assert_same(sequence, texts, spans="t5" not in parts)


@pytest.mark.parametrize("name", ["t5", "nmt_nfkc_cf", "odd"])
def test_precompiled_text_and_origin(name):
    assert_same(spec.Precompiled(charsmap(name)), random_texts(4000, 6), spans=False)


def test_precompiled_clusters_that_depend_on_what_precedes():
    befores = ["", "\u0600", "\r", "\u1100", "가", "각", "😀🏽\u200d", "a\u200d", "न\u093c\u094d"]
    texts = map("".join, product(befores, ALPHABET, ["", "\u0301", "\u200d©", "\u0302\u0301"]))
    assert_same(spec.Precompiled(charsmap("odd")), texts, spans=False)


@pytest.mark.parametrize(
    "template", ["©{}", "{}©\u0302", "©{}\u200d©\u0302", "{0}\u094d{0}क\u0301"]
)
def test_every_code_point_in_a_cluster(template):
    part = spec.Precompiled(charsmap("odd"))
    text = "\n".join(map(template.format, CODE_POINTS[:0x20000] + CODE_POINTS[-0x1001:]))
    assert chain(part).rewrite(text).split("\n") == reference(part).normalize_str(text).split("\n")


def test_precompiled_offsets_are_right_around_deletions():
    part = spec.Precompiled(charsmap("t5"))
    stages, normalizer = chain(part, FixedLength(1)), reference(part)
    deleted = {ord(char): "\0" for char in ALPHABET if not normalizer.normalize_str(char)}
    assert deleted
    for text in random_texts(3000):
        # NUL is kept, so tokenizers aligns this text rightly.
        text = text.replace("\0", "")
        expected = expected_characters(normalizer, text.translate(deleted))
        spans = [(start, end) for piece, start, end in expected if piece[-1] != "\0"]
        assert [(start, end) for _, start, end in characters(stages, text)] == spans, ascii(text)


@pytest.mark.parametrize("text", ["\x01\x01hello", "™\x1eg", "\x01¨\x01\x01a", "\x01"])
def test_deletions_move_the_origin_as_in_tokenizers(text):
    precompiled = spec.Precompiled(charsmap("t5"))
    assert_same(precompiled, [text], spans=False)
    assert_same(spec.Sequence([spec.Prepend("\x01™"), precompiled]), [text], spans=False)


def assert_same_as_sentencepiece(description, texts):
    rules = description.normalizer_spec
    part = spec.SentencePiece(
        rules.precompiled_charsmap,
        rules.add_dummy_prefix,
        rules.remove_extra_whitespaces,
        rules.escape_whitespaces,
        description.trainer_spec.treat_whitespace_as_suffix,
        [piece.piece for piece in description.pieces if piece.type == piece.USER_DEFINED],
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=description.SerializeToString())
    plain, split = chain(part), chain(part, FixedLength(1))
    for text in texts:
        expected, places = processor.normalize(text, with_offsets=True)
        assert plain.rewrite(text) == expected, ascii(text)
        if expected:
            found = characters(split, text)
            assert [start for _, start, _ in found] + [found[-1][2]] == places, ascii(text)


@pytest.mark.parametrize("name", MODELS)
def test_sentencepiece_models(name):
    blocks = [CODE_POINTS[start : start + 256] for start in range(0, 0x20000, 256)]
    assert_same_as_sentencepiece(model(name), [*random_texts(3000), *blocks])


@pytest.mark.parametrize("rules", ["nmt_nfkc_cf", "identity", "odd"])
@pytest.mark.parametrize("symbols", [[], ["ae", "aeo", "A\u0301", "²", "\n\n", " ,", "😀 ", "▁▁"]])
def test_sentencepiece_options(rules, symbols):
    file = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["a small text"]),
        model_writer=file,
        model_type="char",
        normalization_rule_name="identity",
        user_defined_symbols=symbols,
        minloglevel=2,
    )
    description = proto.ModelProto.FromString(file.getvalue())
    options = description.normalizer_spec
    options.precompiled_charsmap = charsmap(rules)
    for seed, flags in enumerate(product([True, False], repeat=4)):
        options.add_dummy_prefix, options.remove_extra_whitespaces = flags[:2]
        options.escape_whitespaces, description.trainer_spec.treat_whitespace_as_suffix = flags[2:]
        texts = [*random_texts(250, seed=seed), " ", "\x01", "▁", " aeo ,A\u0301😀  ▁▁"]
        assert_same_as_sentencepiece(description, texts)


def test_the_visible_normalizer_keeps_real_spaces():
    marking = [spec.Prepend("▁"), spec.Replace(" ", "▁")]
    for part, expected in [
        (None, " A  ² "),
        (spec.Sequence(marking), " A  ² "),
        (spec.Sequence([spec.Lowercase(), spec.Sequence(marking)]), " a  ² "),
        (spec.Sequence([spec.Prepend(">"), spec.Replace(" ", "_")]), ">_A__²_"),
        (spec.SentencePiece(charsmap("t5")), "A 2"),
        (spec.SentencePiece(treat_whitespace_as_suffix=True), "A ²"),
    ]:
        assert chain(visible_normalizer(part)).rewrite(" A  ² ") == expected


def test_an_empty_charsmap_does_nothing():
    assert chain(spec.Precompiled(b"")).rewrite("²\x01") == "²\x01"


def one_key_charsmap(byte, child=512, value=0, texts=b"x\0"):
    units = [256 << 10] + [0] * 767
    units[256 ^ byte] = (256 ^ byte ^ child) << 10 | 0x100 | byte
    units[256] = units[512] = 1 << 31 | value
    return struct.pack("<769I", 4 * 768, *units) + texts


@pytest.mark.parametrize("kind", [spec.Precompiled, spec.SentencePiece])
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\x04", "cannot hold a trie"),
        (one_key_charsmap(97)[:1000], "cannot hold a trie"),
        (one_key_charsmap(97, texts=b"\xc3\0"), "not UTF-8"),
        (one_key_charsmap(97, value=2), "no replacement"),
        (one_key_charsmap(97, value=1, texts="é\0".encode()), "no replacement"),
        (one_key_charsmap(97, child=1 << 20), "outside the trie"),
        (one_key_charsmap(97, child=256), "loops"),
        (one_key_charsmap(0xC3), "inside a character"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_charsmap_is_refused(kind, data, cause):
    assert chain(kind(one_key_charsmap(97))).rewrite("ab").endswith("xb")
    with pytest.raises(ValueError, match=f"precompiled_charsmap is damaged: .*{cause}"):
        compile_normalizer(kind(data))


@pytest.mark.parametrize("kind", [spec.Precompiled, spec.SentencePiece])
def test_random_damage_is_refused_or_leaves_valid_text(kind):
    chance, text = random.Random(0), "".join(random_texts(200))
    outcomes = set()
    for _ in range(400):
        data = bytearray(charsmap("odd"))
        for _ in range(chance.randint(1, 30)):
            data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
        try:
            stages = chain(kind(bytes(data)))
        except ValueError:
            outcomes.add("refused")
        else:
            stages.rewrite(text)  # which decodes strictly
            outcomes.add("harmless")
    assert outcomes == {"refused", "harmless"}


def test_text_inserted_at_the_start_reaches_later_normalizers_once():
    """Here tokenizers panics or repeats it; see docs/differences.md."""
    steps = spec.Replace(Regex(r"\b"), "X"), spec.Strip(), spec.Lowercase()
    tok = ctok.Tokenizer(ctok.models.BPE(["a"], []), normalizer=spec.Sequence(steps))
    assert tok.normalize("Ab c ") == "xabx xcx"
