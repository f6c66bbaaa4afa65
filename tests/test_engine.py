"""The calls that encode, on every instruction set, kind of str and thread count."""

import copy
import itertools
import pickle
import random
import re

import numpy as np
import pytest
import tokenizers

import ctok
from ctok import models, normalizers, pre_tokenizers
from ctok.formats.openai import ENCODINGS
from ctok_core.engine import cutter
from ctok_core.engine.cpus import cpu_quotas
from ctok_core.engine.pool import thread_count
from ctok_core.engine.window import WINDOW_LENGTH, chunks_of
from support import BERT, GPT2, ROBERTA, T5, load, random_texts, real_texts, reference

some_models = pytest.mark.parametrize("model", [ROBERTA, BERT, T5])
WORDS = ctok.Tokenizer(
    models.WordLevel(["<unk>", "a", "b"]), pre_tokenizer=pre_tokenizers.WhitespaceSplit()
)


def cold(model):
    return ctok.Tokenizer.from_spec(load(model).spec)


def expected(model, texts):
    return [encoding.ids for encoding in reference(model).encode_batch_fast(texts)]


def assert_rows(rows, wanted):
    assert [i for i, (row, ids) in enumerate(zip(rows, wanted, strict=True)) if row != ids] == []


@pytest.fixture(params=cutter.instruction_sets())
def each_instruction_set(request):
    usual = cutter.instruction_set()
    cutter.use_instruction_set(request.param)
    yield
    cutter.use_instruction_set(usual)


@some_models
def test_instruction_sets(model, each_instruction_set):
    texts = [*random_texts(300), *real_texts()[:10]]
    assert_rows(cold(model).encode_batch(texts).tolist(), expected(model, texts))


@some_models
def test_ordinary_text_is_cut_into_words(model, each_instruction_set):
    assert chunks_of("one two три 4", load(model)._driver.cutter) == ["one", " two", " три", " 4"]


def test_a_cut_before_the_last_byte_does_not_rely_on_the_next_text(each_instruction_set):
    tok, texts = cold(GPT2), ["one.", "two  ", "three", "\n\n", "four"]
    assert chunks_of(texts[0], tok._driver.cutter) == ["one", "."]
    assert chunks_of(texts[1], tok._driver.cutter) == ["two", "  "]
    assert tok.encode_batch(texts).tolist() == expected(GPT2, texts)


def splitting_by(pattern):
    split = pre_tokenizers.Split(ctok.Regex(pattern), "Isolated")
    spelling = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    return ctok.Tokenizer(load(GPT2).spec.model, None, pre_tokenizers.Sequence([split, spelling]))


@pytest.mark.parametrize(
    ("pattern", "chunks"),
    [
        (ENCODINGS["cl100k_base"].pattern, ["f", '("', "x", '",', " (", "y", ".z"]),
        (ENCODINGS["o200k_base"].pattern, ["f", '("', "x", '",', " (", "y", ".z"]),
        (r"(?<=\w)[.'(]\w+| ?\w+| ?[^\s\w]+|\s+", ['f("', "x", '",', " (y.z"]),
    ],
)
def test_cuts_that_depend_on_the_characters_before(pattern, chunks, each_instruction_set, tmp_path):
    tok = splitting_by(pattern)
    assert chunks_of("".join(chunks), tok._driver.cutter) == chunks
    tok.save(tmp_path / "tokenizer.json")
    wanted = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    # Together in one batch, each text also follows every other character.
    texts = ["".join(chars) for chars in itertools.product(" \n'/.s1é«", repeat=5)]
    assert_rows(tok.encode_batch(texts).tolist(), [e.ids for e in wanted.encode_batch_fast(texts)])


def test_added_tokens_limit_cuts_only_in_text_that_may_hold_one():
    token = "<|a_b.c|>"
    tok = load(GPT2).with_tokens([token])
    assert chunks_of("a_b < 1, and so on", tok._driver.cutter)[:3] == ["a", "_", "b"]
    for size in range(WINDOW_LENGTH - 16, WINDOW_LENGTH + 4):  # the token spans a window's end
        before, after = ("a_b " * size)[:size], "a_b"
        ids = [*tok.encode(before), tok.token_to_id(token), *tok.encode(after)]
        assert tok.encode_batch([before + token + after], threads=1).tolist() == [ids]


def test_an_instruction_set_that_the_cpu_lacks_is_refused():
    with pytest.raises(ValueError, match="CTOK_SIMD is 'mmx', but this CPU runs only"):
        cutter.use_instruction_set("mmx")


@some_models
@pytest.mark.parametrize("widest", ["z", "é", "中", "😀"])
def test_each_kind_of_str_across_the_edge_of_a_window(model, widest):
    class Subclass(str):
        pass

    start = "ab " * (WINDOW_LENGTH // 3 - 3)
    texts = [Subclass(f"{start}{'x' * shift}{widest}  {widest}'s\n") for shift in range(12)]
    rows = [load(model).encode_batch([text], threads=1).tolist()[0] for text in texts]
    assert_rows(rows, expected(model, texts))


@some_models
def test_surrogates_pair_up_or_are_replaced(model, monkeypatch):
    monkeypatch.setenv("CTOK_THREADS", "3")
    chance = random.Random(0)
    pieces = ["\ud83d", "\ude00", "\ud83d\ude00", "a", " "]
    texts = ["".join(chance.choices(pieces, k=size)) for size in [*range(40), 9000, 90_000]]
    texts += ["ab\udc9fcd", *(text + "😀" for text in texts[:-1])]
    mended = [t.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for t in texts]
    wanted, tok = expected(model, mended), load(model)
    assert_rows(map(tok.encode, texts), wanted)
    assert_rows(tok.encode_batch(texts).tolist(), wanted)


@pytest.mark.parametrize(("model", "token"), [(T5, "</s>"), (BERT, "[SEP]"), (ROBERTA, "<mask>")])
def test_special_tokens_are_matched_spelled_or_refused(model, token):
    tok, text = cold(model), f"a{token}b"
    token_id = tok.token_to_id(token)
    for _ in range(2):  # the cache must keep the three apart
        assert token_id in tok.encode(text, add_special_tokens=False)
        assert token_id not in tok.encode(text, add_special_tokens=False, special="text")
        with pytest.raises(ValueError, match=re.escape(f"{token!r} at character 1 of text 0")):
            tok.encode(text, special="error")
    texts = ["some plain words"] * 20_000
    with pytest.raises(ValueError, match="of text 20000"):
        tok.encode_batch([*texts, text], special="error", threads=3)
    assert len(tok.encode_batch(texts, special="error", threads=3)) == len(texts)


@pytest.mark.parametrize(
    "model",
    [
        models.BPE(["?", "<", "s", ">", "<s", "<s>"], ["< s", "<s >"], ignore_merges=True),
        models.Unigram(["?", "<", "s", ">", "<s", "<s>"], [-1] * 6, unk_id=0),
        models.WordPiece(["?", "<", "s", "##>", "<s", "<s>"], "?"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_no_model_forms_a_special_token_out_of_text(model):
    tok = ctok.Tokenizer(model, added_tokens=[ctok.AddedToken("<s>", special=True)], special="text")
    assert tok.encode("<s>") == [4, 3]
    assert tok.encode("<s>", special="match") == [5]


@some_models
def test_any_number_of_threads_gives_the_same(model, monkeypatch):
    texts = ["", *real_texts(), "", *random_texts(2000), ""]
    rows = cold(model).encode_batch(texts, threads=1).tolist()
    for threads in (2, 7, 10**9):
        assert_rows(cold(model).encode_batch(texts, threads=threads).tolist(), rows)
    document, counts = "".join(texts), set()
    for setting in "14":
        monkeypatch.setenv("CTOK_THREADS", setting)
        counts |= {load(model).count(document), len(load(model).encode(document))}
    assert len(counts) == 1


@some_models
def test_a_loop_of_middling_calls_gives_the_same_with_a_second_thread(model, monkeypatch):
    monkeypatch.setenv("CTOK_THREADS", "2")
    document, tok = "".join(random_texts(8000)), cold(model)
    texts = [document[at : at + 3000] for at in range(0, len(document), 500)]
    rows = cold(model).encode_batch(texts, threads=1).tolist()
    assert_rows(list(map(tok.encode, texts)), rows)
    pairs = [tok.encode_batch(texts[at : at + 2]).tolist() for at in range(0, len(texts), 2)]
    assert_rows([row for pair in pairs for row in pair], rows)


def test_the_thread_count_comes_from_the_call_and_then_the_environment(monkeypatch):
    monkeypatch.setenv("CTOK_THREADS", "5")
    assert (thread_count(None), thread_count(3)) == (5, 3)
    monkeypatch.setenv("CTOK_THREADS", "many")
    with pytest.raises(ValueError, match="CTOK_THREADS is 'many'"):
        WORDS.encode_batch(["a b"] * 50_000)
    with pytest.raises(ValueError, match="CTOK_THREADS is 'many'"):
        cold(BERT)


@pytest.mark.parametrize(
    ("memberships", "files", "quotas"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, [2]),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "max 100000"}, [3]),
        ("0::/gone", {}, []),
        (
            "3:cpuset:/\n2:cpu,cpuacct:/",
            {"cpu,cpuacct/cpu.cfs_quota_us": "5000\n", "cpu,cpuacct/cpu.cfs_period_us": "100000\n"},
            [1],
        ),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, []),
    ],
)
def test_cpu_quotas_of_containers(memberships, files, quotas, tmp_path):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert list(cpu_quotas(memberships, str(tmp_path))) == quotas


@some_models
def test_a_pickle_does_not_depend_on_earlier_calls(model):
    tok, texts = cold(model), random_texts(50)
    before = pickle.dumps(tok)
    rows = tok.encode_batch(texts).tolist()
    assert tok.tokenize("a") and tok.decode(rows[0]) and tok.normalize("a") and tok.vocab
    again = pickle.loads(before)
    assert len({before, pickle.dumps(tok), pickle.dumps(again)}) == 1
    assert again.encode_batch(texts).tolist() == rows
    assert copy.deepcopy(tok) is tok


@some_models
def test_counts_and_pairs(model):
    tok, texts = load(model), random_texts(50)
    for template in ({"add_special_tokens": True}, {"add_special_tokens": False}):
        for text, pair in zip(texts, reversed(texts), strict=True):
            theirs = reference(model).encode(text, pair, **template)
            assert tok.encode(text, pair, **template) == theirs.ids
            assert tok.count(text, **template) == len(tok.encode(text, **template))


def test_normalize():
    assert load(BERT).normalize("Café\tNOIR") == "cafe noir"
    assert load(GPT2).normalize("Café\tNOIR") == "Café\tNOIR"


def test_with_tokens_leaves_the_original_alone():
    more = WORDS.with_tokens(["xy", "b"]).with_tokens(["<e>"], special=True)
    assert more.encode("axyb<e>") == [1, 3, 2, 4]
    assert more.decode([1, 3, 4], skip_special_tokens=True) == "a xy"
    assert (more.vocab_size, more.vocab["<e>"], more.id_to_token(3)) == (5, 4, "xy")
    assert (WORDS.encode("axyb<e>"), WORDS.token_to_id("xy")) == ([0], None)


def test_whitespace_that_an_added_token_strips_is_not_another_token():
    tok = WORDS.with_tokens([ctok.AddedToken("\n", lstrip=True, rstrip=True)])
    assert tok.encode("a\n\n \nb") == [1, 3, 2]


def test_the_spelling_of_the_unknown_token_fuses_with_unknown_text():
    tok = ctok.Tokenizer(models.Unigram(["<unk>", *"<unk>"], [-1] * 6, unk_id=0))
    assert tok.encode("n?<unk><unk>n") == [3, 0, 3]


def test_a_tie_in_a_word_that_cannot_be_cut_into_fragments():
    model = models.Unigram(["?", "a", "aa"], [-1, -1, -2], unk_id=0)
    tok = ctok.Tokenizer(model, pre_tokenizer=pre_tokenizers.WhitespaceSplit())
    assert tok.encode("aa aaa") == [2, 1, 2]


def test_characters():
    tok = ctok.Tokenizer(models.Characters("ab😀 "), normalizers.Lowercase())
    assert tok.encode("A b??😀") == [1, 4, 2, 0, 0, 3]
    with pytest.raises(ValueError, match=r"'\?' \(U\+003F\) is not in the vocabulary"):
        ctok.Tokenizer(models.Characters("ab", strict=True)).encode("ab?")


def test_a_batch_is_flat_and_outlives_its_tokenizer():
    batch = ctok.Tokenizer.from_spec(WORDS.spec).encode_batch(iter(["a b", "", "c"]))
    assert (batch.ids.dtype, batch.ids.tolist()) == (np.uint32, [1, 2, 0])
    assert (batch.starts.tolist(), batch.lengths.tolist()) == ([0, 2, 2, 3], [2, 0, 1])
    assert [row.tolist() for row in batch] == batch.tolist() == [[1, 2], [], [0]]
    assert pickle.loads(pickle.dumps(batch))[-1].tolist() == [0]
    assert WORDS.encode_batch([]).tolist() == []
    with pytest.raises(IndexError, match="no row 3"):
        batch[3]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: WORDS.encode(b"a"), TypeError, "bytes, not str"),
        (lambda: WORDS.count(["a"]), TypeError, "list, not str"),
        (lambda: WORDS.encode_batch("a"), TypeError, "put it in a list"),
        (lambda: WORDS.encode_batch(["a", None]), TypeError, "text 1 is NoneType"),
        (lambda: WORDS.encode("a", special="all"), ValueError, "special is 'all'"),
        (lambda: WORDS.encode_batch(["a"], threads=0), ValueError, "threads is 0"),
        (lambda: WORDS.with_tokens("xy"), TypeError, "put it in a list"),
        (lambda: WORDS.with_tokens([""]), ValueError, "empty"),
        (lambda: WORDS.__init__(WORDS.spec.model), TypeError, "immutable"),
        (lambda: ctok.Tokenizer("gpt2"), TypeError, "use load"),
        (lambda: ctok.Tokenizer.__new__(ctok.Tokenizer).encode("a"), TypeError, "initialised"),
        (lambda: ctok.set_cache_budget(10), ValueError, "at least"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
