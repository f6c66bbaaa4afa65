"""Offsets, words and look-ups, against tokenizers and sentencepiece."""

import gc
import pickle
import re
from functools import cache

import msgspec
import pytest
import sentencepiece
import tokenizers
from tokenizers import normalizers, pre_tokenizers, processors

import ctok
from support import (
    BERT,
    GPT2,
    HUB_MODELS,
    PROSE,
    ROBERTA,
    SMOLLM,
    T5,
    XLMR,
    hub_file,
    load,
    random_texts,
    real_texts,
    reference,
)

COLUMNS = ["ids", "offsets", "word_ids", "type_ids", "attention_mask", "special_tokens_mask"]
# What Precompiled deletes or SmolLM2 lacks a byte for. tokenizers misplaces the offsets after it.
DROPPED = re.compile("[\0-\x08\x0b\x0e-\x1f\x7f\x8f\x9f\U00040000-\U000bffff]")


def columns(encoding):
    return {name: getattr(encoding, name) for name in COLUMNS}


@cache
def texts():
    return ["", *(text[:9000] for text in real_texts()[::3]), *random_texts(250)]


def copy_of(model):
    return tokenizers.Tokenizer.from_file(hub_file(model))


def through_file(tokenizer, folder):
    tokenizer.save(str(folder / "tokenizer.json"))
    return ctok.load(folder / "tokenizer.json")


@pytest.mark.parametrize("model", HUB_MODELS)
def test_texts_and_pairs_align_as_in_tokenizers(model):
    tok, expected = load(model), reference(model)
    drops = model == SMOLLM or isinstance(tok.spec.model, ctok.models.Unigram)
    chosen = [DROPPED.sub("", text) if drops else text for text in texts()]
    for text, row in zip(chosen, tok.align_batch(chosen), strict=True):
        assert columns(row) == columns(expected.encode(text)), ascii(text)
    for pair in zip(chosen[-40:], chosen[-41:], strict=False):
        found, wanted = tok.align(*pair), expected.encode(*pair)
        assert columns(found) == columns(wanted), ascii(pair)
        assert found.sequence_ids == wanted.sequence_ids


PIPELINES = [
    (normalizers.NFKC(), pre_tokenizers.Whitespace()),
    (normalizers.NFD(), None),
    (normalizers.Strip(), pre_tokenizers.Metaspace(split=False, prepend_scheme="first")),
    (normalizers.Prepend("▁"), pre_tokenizers.Digits(individual_digits=True)),
    (normalizers.Replace("  ", "_"), pre_tokenizers.Split(" ", "merged_with_previous")),
    (normalizers.Lowercase(), pre_tokenizers.Punctuation("contiguous")),
    (normalizers.StripAccents(), pre_tokenizers.FixedLength(3)),
    (None, pre_tokenizers.Split(tokenizers.Regex(r"\w+(?=\s)"), "removed", invert=True)),
]


@pytest.mark.parametrize("parts", PIPELINES, ids=str)
@pytest.mark.parametrize("kind", ["BPE", "Unigram", "WordLevel"])
def test_other_pipelines_align_as_in_tokenizers(parts, kind, tmp_path):
    pieces = ["?", *"▁ abthesing01", "th", "the", "▁the", "in", "ing"]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    merges = [("t", "h"), ("th", "e"), ("▁", "the"), ("i", "n"), ("in", "g")]
    models = {
        "BPE": tokenizers.models.BPE(vocabulary, merges, unk_token="?", fuse_unk=True),
        "Unigram": tokenizers.models.Unigram([(piece, -2.0) for piece in pieces], 0),
        "WordLevel": tokenizers.models.WordLevel(vocabulary, "?"),
    }
    expected = tokenizers.Tokenizer(models[kind])
    expected.normalizer, expected.pre_tokenizer = parts
    expected.add_special_tokens(["<s>", tokenizers.AddedToken("<mask>", lstrip=True)])
    tok = through_file(expected, tmp_path)
    for text in [real_texts()[-1][:9000], *texts()[-120:]]:
        assert columns(tok.align(text)) == columns(expected.encode(text)), ascii(text)


@pytest.mark.parametrize("file", [(T5, "spiece.model"), (XLMR, "sentencepiece.bpe.model")])
def test_sentencepiece_offsets_are_contiguous(file):
    tok = ctok.load(hub_file(*file))
    expected = sentencepiece.SentencePieceProcessor(model_file=hub_file(*file))
    for text in texts():
        wanted = expected.encode(text, return_type="offset_mapping")
        offsets = [tuple(span) for span in wanted["offsets"]]
        found = tok.align(text, add_special_tokens=False)
        assert (found.ids, found.offsets) == (wanted["ids"], offsets), ascii(text)
        assert tok.align(text, add_special_tokens=False, max_length=3).offsets == offsets[:3]


@pytest.mark.parametrize("model", [GPT2, BERT, T5])
@pytest.mark.parametrize("limit", [1, 7, 300])
def test_stopping_early_gives_the_start_of_the_whole(model, limit):
    tok = load(model)
    chosen = [*texts(), " " * 9000 + "late words", "x" * 9000]
    whole = tok.align_batch(chosen, add_special_tokens=False)
    cut = tok.align_batch(chosen, add_special_tokens=False, max_length=limit)
    ids = tok(chosen, add_special_tokens=False, max_length=limit)["input_ids"]
    for full, start, row in zip(whole, cut, ids, strict=True):
        assert start.ids == row.tolist() == full.ids[:limit]
        assert (start.offsets, start.word_ids) == (full.offsets[:limit], full.word_ids[:limit])


@pytest.mark.parametrize("spares_space", [False, True])
def test_trimming_of_added_tokens_and_windows(spares_space, tmp_path):
    expected = copy_of(GPT2)
    expected.post_processor = processors.ByteLevel(add_prefix_space=spares_space, trim_offsets=True)
    expected.add_tokens([tokenizers.AddedToken("<s>", lstrip=True, rstrip=True), "\t ", " the "])
    tok = through_file(expected, tmp_path)
    expected.enable_truncation(5, stride=1)
    for text in random_texts(150, seed=1):
        found = tok.align(text, max_length=5, stride=1, return_overflowing_tokens=True)
        wanted = expected.encode(text)
        assert [row.offsets for row in (found, *found.overflowing)] == [
            row.offsets for row in (wanted, *wanted.overflowing)
        ], ascii(text)


@pytest.mark.parametrize("model", [BERT, ROBERTA, XLMR])
def test_words_that_are_already_split(model, tmp_path):
    expected = copy_of(model)
    if model == ROBERTA:
        expected.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
        expected.post_processor.add_prefix_space = True
    tok = through_file(expected, tmp_path)
    firsts = [[], ["", " ", "two words", " a"], *(text.split() for text in PROSE)]
    seconds = firsts[::-1]
    rows = tok.align_batch(firsts, seconds, is_split_into_words=True)
    for first, second, row in zip(firsts, seconds, rows, strict=True):
        assert columns(row) == columns(expected.encode(first, second, is_pretokenized=True))
        alone = tok.align(first, is_split_into_words=True)
        assert columns(alone) == columns(expected.encode(first, is_pretokenized=True))


@pytest.mark.parametrize("model", [BERT, ROBERTA, T5])
def test_look_ups_equal_tokenizers(model):
    pair = PROSE[1], PROSE[5]
    found, wanted = load(model).align(*pair), reference(model).encode(*pair)
    assert found.n_sequences == wanted.n_sequences == 2
    for index in range(len(wanted) + 60):
        for name in ["token_to_chars", "token_to_word", "token_to_sequence"]:
            assert getattr(found, name)(index) == getattr(wanted, name)(index), (name, index)
        for name in ["char_to_token", "char_to_word", "word_to_tokens", "word_to_chars"]:
            for sequence in (0, 1):
                assert getattr(found, name)(index, sequence) == getattr(wanted, name)(
                    index, sequence
                )


def test_spans_cover_their_tokens_where_tokenizers_misses_them():
    assert load(T5).align("\x01\x02red fox").offsets[0] == (2, 5)
    assert load(SMOLLM).align("\x04red").offsets == [(1, 4)]
    prefixed = msgspec.structs.replace(
        load(ROBERTA).spec, pre_tokenizer=ctok.pre_tokenizers.ByteLevel(add_prefix_space=True)
    )
    assert ctok.Tokenizer.from_spec(prefixed).align("green tea").offsets[1:3] == [(0, 5), (6, 9)]


def test_offsets_index_a_str_that_has_surrogates():
    text = "a \ud83d\ude00 b \ud800 c"
    start, end = load(GPT2).align(text).offsets[-1]
    assert text[start:end] == " c"


def test_offsets_far_into_a_text():
    text = "word " * 70_000
    assert load(GPT2).align(text).offsets[-2:] == [(349_994, 349_999), (349_999, 350_000)]
    assert gc.isenabled()


def test_a_batch_has_flat_arrays():
    rows = load(BERT).align_batch(["unaffable", "", "a b"], threads=2)
    assert rows.starts.tolist() == [0, 5, 7, 11]
    assert rows.ids.tolist() == [token for row in rows for token in row.ids]
    assert rows.offsets.tolist() == [list(span) for row in rows for span in row.offsets]
    assert rows.word_ids.tolist() == [-1, 0, 0, 0, -1, -1, -1, -1, 0, 1, -1]
    assert rows.sequence_ids.tolist() == [-1, 0, 0, 0, -1, -1, -1, -1, 0, 0, -1]
    assert rows.samples.tolist() == [0, 1, 2]
    assert rows[-1].tokens == rows[1:][1].tokens == ["[CLS]", "a", "b", "[SEP]"]
    with pytest.raises(IndexError):
        rows[3]
    with pytest.raises(TypeError, match="align_batch"):
        load(BERT).align(["a", "b"])


def test_encodings_pickle_without_their_tokenizer():
    rows = load(BERT).align_batch(PROSE, max_length=40, truncation=True, padding="max_length")
    saved = pickle.dumps(rows)
    assert len(saved) < 10_000
    for before, after in zip(rows, pickle.loads(saved), strict=True):
        assert (columns(after), after.tokens) == (columns(before), before.tokens)
    assert pickle.loads(pickle.dumps(rows[2])).offsets == rows[2].offsets
