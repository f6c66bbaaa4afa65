"""Saving and converting: the format's own library gives the same ids, or the change is named."""

import json
import sys

import pytest
import tokenizers
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from ctok import formats
from ctok.atomic import atomic_write
from ctok.cli import main
from ctok.formats import rank_file, sentencepiece_model, tokenizer_json
from ctok.formats.conversion import dialects, to_ranks
from ctok.formats.openai import ENCODINGS, R50K_PATTERN
from ctok.spec import AddedToken, Spec, models, normalizers, pre_tokenizers
from ctok.spec.part import BYTE_ALPHABET, Regex
from formats_cases import (
    encoding,
    gpt2_ranks,
    hub_bytes,
    processor,
    proto_of,
    ranks_in,
    reference_ids,
    texts,
    trained_model,
)
from support import BERT, GPT2, T5, hub_file

TEXTS = texts()
BYTES = {bytes([byte]): byte for byte in range(256)}
WORDS = st.text("abc", min_size=2, max_size=5)

quick = settings(max_examples=60)


@pytest.mark.parametrize(
    "pattern",
    [
        ENCODINGS["cl100k_base"].pattern,
        ENCODINGS["o200k_base"].pattern,
        r"(?i:ss|n)|(?s:^.)|[a-z]{2}+|(?:\w\w){1,2}+|\s+$",
    ],
)
def test_ranks_to_tokenizer_json_and_back(pattern, tmp_path):
    ranks, specials = gpt2_ranks(3000), {"<x>": 3007}
    reference = encoding(ranks, pattern, specials)
    expected = [reference.encode(text, allowed_special="all") for text in TEXTS]
    formats.write(rank_file.from_ranks(ranks, pattern, specials), tmp_path / "a.json")
    assert reference_ids(tmp_path / "a.json", TEXTS) == expected

    spec = formats.read(tmp_path / "a.json")
    formats.write(spec, tmp_path / "a.tiktoken")
    assert ranks_in(tmp_path / "a.tiktoken") == ranks
    reference = encoding(ranks, to_ranks.pattern_of(spec)[0], to_ranks.special_tokens_of(spec))
    assert [reference.encode(text, allowed_special="all") for text in TEXTS] == expected


@quick
@given(st.lists(WORDS, unique=True, max_size=25), st.lists(st.text("abc"), min_size=5))
def test_any_ranks_become_merges_with_the_same_ids(tokens, samples):
    ranks = BYTES | {token.encode(): rank for rank, token in enumerate(tokens, 256)}
    saved = tokenizers.Tokenizer.from_buffer(tokenizer_json.dump(rank_file.from_ranks(ranks, ".+")))
    for text in samples + tokens:
        assert saved.encode(text).ids == encoding(ranks, ".+").encode(text)


@settings(quick, max_examples=150)
@given(st.data(), st.booleans())
def test_merges_become_ranks_only_where_the_ids_stay(data, ignore_merges):
    tokens, merges = ["a", "b"], []
    for _ in range(data.draw(st.integers(1, 6))):
        merges.append(data.draw(st.tuples(*[st.sampled_from(tuple(tokens))] * 2)))
        tokens.append("".join(merges[-1]))
    if data.draw(st.booleans()):
        merges = data.draw(st.permutations(merges))
    vocab = list(dict.fromkeys([*BYTE_ALPHABET, *tokens]))
    model = models.BPE(vocab, merges, ignore_merges=ignore_merges)
    spec = Spec(model, pre_tokenizer=pre_tokenizers.ByteLevel())
    ranked, changes = to_ranks.convert(spec)
    ranks = {t.encode(): i for t, i in ranked.model.vocab.items() if t.isascii()}
    original = tokenizers.Tokenizer.from_buffer(tokenizer_json.dump(spec))
    samples = [left + right for left in ["", *tokens] for right in tokens]
    converted = encoding(ranks, R50K_PATTERN)
    assert changes or all(original.encode(text).ids == converted.encode(text) for text in samples)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (ENCODINGS["o200k_base"].pattern, True),
        (r"a?+[\s\S]|a", True),
        (r"a?+[\s\S]", False),
        (r"\S+|\s+(?!\S)", False),
        (r"[\s\S]*", False),
        (r".+", False),
    ],
)
def test_which_patterns_leave_no_gaps(pattern, expected):
    assert dialects.leaves_no_gaps(Regex(pattern)) is expected


def test_gpt2_becomes_openais_own_file_and_back(tmp_path):
    original = formats.read(hub_file(GPT2))
    formats.write(original, tmp_path / "a.tiktoken")
    formats.write(formats.read(tmp_path / "a.tiktoken"), tmp_path / "vocab.json")
    assert (tmp_path / "merges.txt").read_bytes() == hub_bytes(GPT2, "merges.txt")
    assert formats.read(tmp_path / "vocab.json").added_tokens[0].id == 50256


def test_bert_becomes_a_vocab_txt_with_its_settings(tmp_path):
    (tmp_path / "tokenizer_config.json").write_text('{"chat_template": "x", "strip_accents": true}')
    spec = formats.read(BERT)
    spec = replace(
        spec,
        normalizer=normalizers.BertNormalizer(lowercase=False),
        added_tokens=(*spec.added_tokens, AddedToken("<x>", lstrip=True)),
    )
    formats.write(spec, tmp_path / "vocab.txt")
    assert (tmp_path / "vocab.txt").read_bytes() == hub_bytes(BERT, "vocab.txt")
    assert json.loads((tmp_path / "tokenizer_config.json").read_text())["chat_template"] == "x"
    reloaded = formats.read(tmp_path)
    assert replace(reloaded, post_processor=spec.post_processor) == spec


def test_roberta_becomes_vocab_and_merges(tmp_path):
    original = hub_file("FacebookAI/roberta-base")
    formats.write(formats.read(original), tmp_path / "vocab.json")
    expected = reference_ids(original, TEXTS, add_special_tokens=False)
    opened = tokenizers.ByteLevelBPETokenizer(f"{tmp_path}/vocab.json", f"{tmp_path}/merges.txt")
    assert [opened.encode(text).ids for text in TEXTS] == expected
    formats.write(formats.read(tmp_path), tmp_path / "again.json")
    samples = [*TEXTS, "a <mask> b"]
    assert reference_ids(tmp_path / "again.json", samples) == reference_ids(original, samples)


def test_a_sentencepiece_model_loses_nothing():
    data = hub_bytes(T5, "spiece.model")
    before, after = map(proto_of, (data, sentencepiece_model.dump(sentencepiece_model.parse(data))))
    assert [(p.piece, p.score, p.type) for p in after.pieces] == [
        (p.piece, p.score, p.type) for p in before.pieces
    ]
    for settings_name in "trainer_spec", "normalizer_spec":
        old, new = getattr(before, settings_name), getattr(after, settings_name)
        for name in old.DESCRIPTOR.fields_by_name:
            assert getattr(new, name) == getattr(old, name)


@pytest.mark.parametrize("model_type", ["bpe", "char"])
@pytest.mark.parametrize(
    "options",
    [{}, {"byte_fallback": True, "remove_extra_whitespaces": False}, {"add_dummy_prefix": False}],
)
def test_sentencepiece_to_tokenizer_json_and_back(model_type, options, tmp_path):
    data = trained_model(model_type, **options)
    expected = processor(data).encode(TEXTS)
    formats.write(sentencepiece_model.parse(data), tmp_path / "a.json")
    assert reference_ids(tmp_path / "a.json", TEXTS) == expected
    formats.write(formats.read(tmp_path / "a.json"), tmp_path / "a.model")
    assert processor((tmp_path / "a.model").read_bytes()).encode(TEXTS) == expected


@pytest.mark.parametrize("byte_fallback", [False, True])
def test_unigram_scores_that_add_exactly_convert_both_ways(byte_fallback, tmp_path):
    proto = proto_of(trained_model("unigram", byte_fallback=byte_fallback))
    for letter in sorted(set("<>x0123456789ABCDEF") - {piece.piece for piece in proto.pieces}):
        proto.pieces.add(piece=letter, score=-9)
    for piece in proto.pieces:
        piece.score = -200 if piece.type == piece.BYTE else round(piece.score * 128) / 128
    samples = [*TEXTS, "a<0x41>", "".join(TEXTS) * 10]
    expected = processor(proto.SerializeToString()).encode(samples)
    formats.write(sentencepiece_model.parse(proto.SerializeToString()), tmp_path / "a.json")
    assert reference_ids(tmp_path / "a.json", samples) == expected
    saved = sentencepiece_model.dump(formats.read(tmp_path / "a.json"))
    assert processor(saved).encode(samples) == expected


@pytest.mark.parametrize("name", ["spiece.model", "tokenizer.json"])
def test_t5_converts_only_when_changes_are_allowed(name, tmp_path):
    spec = formats.read(hub_file(T5, name))
    target = tmp_path / ("a.json" if name == "spiece.model" else "a.model")
    with pytest.raises(ValueError, match=r"(?s)grapheme.*64 bits.*allow_changes=True"):
        formats.write(spec, target)
    assert not target.exists()
    assert formats.write(spec, target, allow_changes=True)
    text = "  The quick brown fox,  naïve as ever. "
    if name == "spiece.model":
        (ids,) = reference_ids(target, [text])
    else:
        ids = processor(target.read_bytes()).encode(text)
    assert ids == processor(hub_bytes(T5, "spiece.model")).encode(text)


def byte_level(*merges, tokens=(), **parts):
    parts.setdefault("pre_tokenizer", pre_tokenizers.ByteLevel())
    return Spec(models.BPE([*BYTE_ALPHABET, *tokens], merges), **parts)


def pieces(model_type, **options):
    return lambda: sentencepiece_model.parse(trained_model(model_type, **options))


@pytest.mark.parametrize(
    ("build", "name", "message"),
    [
        (lambda: byte_level("b c", "a b", tokens=["ab", "bc"]), "a.tiktoken", "another order"),
        (lambda: byte_level(normalizer=normalizers.NFC()), "a.tiktoken", "normalizer NFC"),
        (lambda: byte_level(pre_tokenizer=pre_tokenizers.ByteLevel(True)), "a.tiktoken", "pattern"),
        (lambda: byte_level(added_tokens=(AddedToken("xy"),)), "a.tiktoken", "added tokens 'xy'"),
        (lambda: byte_level(pre_tokenizer=pre_tokenizers.Whitespace()), "vocab.json", "Whitespace"),
        (lambda: Spec(models.WordPiece(["[UNK]"], "[UNK]", "@")), "vocab.txt", "prefix '@'"),
        (lambda: rank_file.from_ranks(BYTES, ".", {"<a>": 256, "<b>": 256}), "a.json", "'<b>'"),
        (pieces("bpe", user_defined_symbols="<x>"), "a.json", "user-defined pieces '<x>'"),
        (pieces("bpe", treat_whitespace_as_suffix=True), "a.json", "space after the text"),
        (pieces("unigram", byte_fallback=True), "a.json", "name of a byte piece"),
        (pieces("word"), "a.json", "unknown words"),
    ],
)
def test_changes_are_named_and_need_the_option(build, name, message, tmp_path):
    with pytest.raises(ValueError, match=f"(?s){name}: .*{message}.*allow_changes"):
        formats.write(build(), tmp_path / name)
    assert not list(tmp_path.iterdir())
    assert message in " ".join(formats.write(build(), tmp_path / name, allow_changes=True))
    assert (tmp_path / name).exists()


@pytest.mark.parametrize(
    ("spec", "name", "message"),
    [
        (Spec(models.BPE(["a", " ", "a "], [("a", " ")])), "merges.txt", "cannot stand on a line"),
        (Spec(models.WordPiece(["[UNK]", "a\nb"])), "vocab.txt", "cannot stand on a line"),
        (Spec(models.WordPiece({"[UNK]": 1})), "vocab.txt", "cannot skip the id 0"),
        (Spec(models.WordPiece(["[UNK]"])), "a.tiktoken", "byte-level BPE only"),
        (Spec(models.WordPiece(["[UNK]"])), "a.model", "cannot hold WordPiece"),
        (byte_level(), "tokenizer.model", r"ends in \.tiktoken"),
        (byte_level(), "vocab.txt", "WordPiece model only"),
        (byte_level(), "a.bin", "the name must say the format"),
    ],
)
def test_what_a_format_cannot_hold_is_refused_in_any_case(spec, name, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        formats.write(spec, tmp_path / name, allow_changes=True)
    assert not list(tmp_path.iterdir())


def test_a_folder_gets_a_tokenizer_json(tmp_path):
    formats.write(byte_level(), f"{tmp_path}/new/")
    assert formats.read(tmp_path / "new" / "tokenizer.json") == byte_level()


def test_the_command_converts_and_reports(tmp_path):
    def run(*arguments):
        return CliRunner().invoke(main, ["convert", *map(str, arguments)])

    source, ranks = tmp_path / "a.json", tmp_path / "a.tiktoken"
    formats.write(byte_level(normalizer=normalizers.NFC()), source)
    refused = run(source, ranks)
    assert (refused.exit_code, "--allow-changes" in refused.stderr) == (1, True)
    assert ". To save it anyway" in refused.stderr
    allowed = run(source, ranks, "--allow-changes")
    assert "normalizer NFC" in allowed.stderr
    assert json.loads(allowed.stdout) == {"pattern": R50K_PATTERN, "special_tokens": {}}

    assert run(ranks, source, "--pattern", ".", "--special-token", "<=>=300").exit_code == 0
    assert reference_ids(source, ["<=>"]) == [[300]]
    assert "TOKEN=ID" in run(ranks, source, "--special-token", "<s>").stderr
    assert "No such file" in run(tmp_path / "b.json", ranks).stderr


def test_a_failed_write_keeps_the_old_file_and_leaves_no_other(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")
    with pytest.raises(FileNotFoundError) as error, atomic_write(tmp_path / "no" / "file"):
        pass
    assert error.value.filename == str(tmp_path / "no" / "file")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions and links")
@pytest.mark.parametrize("follow_links", [True, False])
def test_permissions_and_links(follow_links, tmp_path):
    ordinary, private, link = (tmp_path / name for name in ("ordinary", "private", "link"))
    ordinary.touch()
    private.touch(0o600)
    link.symlink_to(private)
    with atomic_write(link, follow_links=follow_links) as file:
        file.write(b"new")
    assert (link.read_bytes(), private.read_bytes()) == (b"new", b"new" * follow_links)
    assert link.stat().st_mode == (private if follow_links else ordinary).stat().st_mode
