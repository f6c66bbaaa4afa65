"""ctok.train and `ctok train`: defaults, options, errors and saved files."""

import _thread
import itertools
import json
import threading

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer

import ctok
from ctok.cli import main
from ctok.spec.normalizers import NFKC
from support import BERT, GPT2, ROBERTA, T5, hub_file, load
from training_cases import CORPUS, HARD_TEXTS, make_corpus, tokens_of, train_all

KINDS = {
    "bpe": ("bpe", {}),
    "classic": ("bpe", {"style": "classic"}),
    "textbook": ("bpe", {"end_of_word_symbol": "_"}),
    "pieces": ("bpe", {"style": "sentencepiece"}),
    "pieces-spanning": ("bpe", {"style": "sentencepiece", "span_spaces": True}),
    "unigram": ("unigram", {}),
    "unigram-marked": ("unigram", {"style": "sentencepiece"}),
    "unigram-spanning": ("unigram", {"span_spaces": True}),
    "unigram-unknowns": ("unigram", {"byte_fallback": False, "character_coverage": 0.99}),
    "wordpiece": ("wordpiece", {}),
    "word": ("word", {}),
    "char": ("char", {"vocab_size": 40}),
}
SENTENCEPIECE_KINDS = [kind for kind in KINDS if kind.startswith(("pieces", "unigram"))]
LOSSLESS_KINDS = ["bpe", *(kind for kind in SENTENCEPIECE_KINDS if "unknowns" not in kind)]
SAMPLES = [*HARD_TEXTS, "a▁b ▁", *make_corpus(60, seed=1), "".join(CORPUS[:600])]


def train_kind(kind, texts=CORPUS + HARD_TEXTS * 5, **more):
    algorithm, options = KINDS[kind]
    return ctok.train(algorithm, texts, **{"vocab_size": 700, **options, **more})


@pytest.fixture(scope="module")
def trained():
    return {kind: train_kind(kind) for kind in KINDS}


@pytest.mark.parametrize("kind", KINDS)
def test_size_is_exact_and_tokenizers_gives_the_same_ids(kind, trained, tmp_path):
    tok = trained[kind]
    assert len(set(tokens_of(tok))) == tok.vocab_size == KINDS[kind][1].get("vocab_size", 700)
    tok.save(tmp_path / "tokenizer.json")
    reference = Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    for text in SAMPLES:
        assert tok.encode(text) == reference.encode(text).ids


@pytest.mark.parametrize("kind", SENTENCEPIECE_KINDS)
def test_sentencepiece_gives_the_same_ids_and_text(kind, trained, tmp_path):
    tok = trained[kind]
    tok.save(tmp_path / "a.model")
    reference = SentencePieceProcessor(model_file=str(tmp_path / "a.model"))
    for text in SAMPLES:
        ids = tok.encode(text)
        assert (ids, tok.decode(ids)) == (reference.encode(text), reference.decode(ids))


@pytest.mark.parametrize("kind", LOSSLESS_KINDS)
@settings(max_examples=60)
@given(st.lists(st.one_of(st.text(), st.sampled_from([*HARD_TEXTS, "▁", "<s>", "<unk>"]))))
def test_defaults_are_lossless(kind, trained, parts):
    text, tok = "".join(parts), trained[kind]
    keeps_marks = KINDS[kind][1].get("style") != "sentencepiece"
    assert tok.decode(tok.encode(text)) == (text if keeps_marks else text.replace("▁", " "))


@pytest.mark.parametrize("kind", ["bpe", "classic", "pieces", "unigram", "wordpiece", "word"])
def test_threads_and_order_do_not_change_a_byte(kind, tmp_path):
    train_kind(kind, CORPUS, threads=1).save(tmp_path / "a.json")
    train_kind(kind, CORPUS[::-1], threads=3).save(tmp_path / "b.json")
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()


@pytest.mark.parametrize("kind", ["pieces", "unigram-marked"])
def test_pieces_span_spaces_only_when_asked(kind):
    texts = [f"{a} South Africa {b}" for a, b in itertools.product("klm", "nop")]
    algorithm, options = KINDS[kind]
    apart, joined = (
        train_all(algorithm, texts, vocab_size=400, span_spaces=span, **options).vocab
        for span in (False, True)
    )
    assert not any("h▁A" in token for token in apart)
    assert any("South▁Africa" in token for token in joined)


def test_unigram_finds_words_in_text_without_spaces():
    words = ["姚明", "进入", "总决赛", "东京", "大学"]
    texts = ["".join(order) for order in itertools.permutations(words)]
    tok = ctok.train("unigram", texts, vocab_size=3 + 11 + 5, byte_fallback=False)
    assert tok.tokenize("姚明进入总决赛") == ["姚明", "进入", "总决赛"]


def test_characters_and_words_go_by_frequency():
    chars = ctok.train("char", ["hi ho", "Hi"])
    assert tokens_of(chars) == ["<unk>", "h", "i", " ", "H", "o"]
    assert chars.encode("hi?") == [1, 2, 0]
    assert chars.decode(chars.encode("Ho hi")) == "Ho hi"
    words = train_all("word", ["b a, b c", "c b d"], min_frequency=2)
    assert tokens_of(words) == ["<unk>", "b", "c"]
    assert words.encode("c a") == [2, 0]


@pytest.mark.parametrize("kind", ["classic", "pieces", "unigram", "wordpiece", "char"])
def test_character_coverage_drops_the_rarest(kind):
    algorithm, options = KINDS[kind]
    tok = train_all(algorithm, {"abc": 500, "aжb": 2}, character_coverage=0.99, **options)
    assert "c" in tok.vocab
    assert not any("ж" in token for token in tok.vocab)


def test_special_tokens_come_first_and_are_matched():
    tok = train_kind("wordpiece", special_tokens=["<pad>", "[SEP]"], unk_token="<?>")
    assert tokens_of(tok)[:4] == ["<pad>", "[SEP]", "<?>", "[CLS]"]
    assert tok.encode("<pad> ☃") == [3, 0, 2, 1]
    tok = train_kind("unigram", special_tokens=["<pad>"])
    assert tokens_of(tok)[:3] == ["<pad>", "<unk>", "<0x00>"]
    assert tok.encode("<pad>") == [0]


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_normalization_is_opt_in(kind):
    tok = train_kind(kind, normalizer=NFKC())
    assert tok.decode(tok.encode("ﬁ Ａ")) == "fi A"


@pytest.mark.parametrize(
    ("name", "algorithm", "first", "template"),
    [
        (GPT2, "bpe", ["<|endoftext|>"], []),
        (GPT2, "unigram", ["<|endoftext|>", "<unk>"], []),
        (GPT2, "wordpiece", ["<|endoftext|>", "<unk>"], []),
        (ROBERTA, "bpe", ["<s>", "<pad>", "</s>"], ["<s>", "</s>"]),
        (BERT, "wordpiece", ["[PAD]", "[UNK]"], ["[CLS]", "[SEP]"]),
        (BERT, "bpe", ["[PAD]", "[UNK]"], ["[CLS]", "[SEP]"]),
        (T5, "unigram", ["<pad>", "</s>", "<unk>"], ["</s>"]),
        (T5, "bpe", ["<pad>", "</s>", "<unk>"], ["</s>"]),
    ],
)
def test_like_keeps_pipeline_special_tokens_and_template(
    name, algorithm, first, template, tmp_path
):
    old = load(name)
    tok = ctok.train(algorithm, CORPUS, vocab_size=900, like=old)
    assert (tok.vocab_size, tokens_of(tok)[: len(first)]) == (900, first)
    assert [tok.id_to_token(token_id) for token_id in tok.encode("")] == template
    assert tok.decode(tok.encode("Thka  reningto")) == old.decode(old.encode("Thka  reningto"))
    tok.save(tmp_path / "a.json")
    reference = Tokenizer.from_file(str(tmp_path / "a.json"))
    for text in [*SAMPLES[:30], f"a {first[0]}b"]:
        assert tok.encode(text, "to") == reference.encode(text, "to").ids


@pytest.mark.parametrize("algorithm", ["bpe", "unigram"])
def test_like_a_sentencepiece_model(algorithm, tmp_path):
    old = ctok.load(hub_file(T5, "spiece.model"))
    tok = ctok.train(algorithm, CORPUS, vocab_size=600, like=old)
    tok.save(tmp_path / "a.model")
    reference = SentencePieceProcessor(model_file=str(tmp_path / "a.model"))
    assert (reference.pad_id(), reference.eos_id(), reference.unk_id()) == (0, 1, 2)
    assert [tok.encode(text) for text in SAMPLES] == reference.encode(SAMPLES)


@pytest.mark.parametrize("algorithm", ["bpe", "wordpiece", "unigram", "char", "word"])
def test_small_and_empty_corpora(algorithm):
    with pytest.warns(ctok.SmallVocabularyWarning, match="of the 5,000 tokens asked for"):
        assert ctok.train(algorithm, ["a tiny corpus"], vocab_size=5000).vocab_size < 400
    for empty in [], [""], {}, {"a": 0}:
        with pytest.raises(ValueError, match="corpus is empty"):
            ctok.train(algorithm, empty)


@pytest.mark.parametrize("kind", ["bpe", "classic", "pieces", "unigram", "wordpiece"])
def test_a_size_below_the_alphabet_names_the_least(kind):
    with pytest.raises(ValueError, match="vocab_size is 10, but the alphabet") as error:
        train_kind(kind, vocab_size=10)
    least = int(str(error.value).split("at least ")[1].split(",")[0])
    assert train_kind(kind, vocab_size=least).vocab_size == least


@pytest.mark.parametrize(
    ("algorithm", "options", "error", "message"),
    [
        ("BPE", {}, ValueError, "algorithm must be one of 'bpe'"),
        ("bpe", {"texts": "corpus.txt"}, TypeError, "use files="),
        ("bpe", {"texts": None}, TypeError, "either texts or files"),
        ("bpe", {"files": [__file__]}, TypeError, "not both"),
        ("bpe", {"texts": None, "files": ["missing.txt"]}, FileNotFoundError, "missing.txt"),
        ("bpe", {"texts": ["a", None]}, TypeError, "one is NoneType"),
        ("bpe", {"texts": {"a": -1}}, ValueError, "count of 'a' is -1"),
        ("bpe", {"texts": {"a": 0.5}}, ValueError, "count of 'a' is 0.5"),
        ("bpe", {"texts": {1: 1}}, TypeError, "int, not str"),
        ("bpe", {"vocab_size": 3e4}, TypeError, "vocab_size must be an integer"),
        ("bpe", {"vocab_size": 2**40}, ValueError, "vocab_size must be from 1"),
        ("bpe", {"threads": 0}, ValueError, "threads"),
        ("bpe", {"max_token_length": 0}, ValueError, "max_token_length"),
        ("bpe", {"character_coverage": 99.9}, ValueError, "character_coverage"),
        ("bpe", {"special_tokens": "<s>"}, TypeError, "takes a list"),
        ("bpe", {"special_tokens": [""]}, ValueError, "empty"),
        ("bpe", {"like": "gpt2"}, TypeError, "ctok.load"),
        ("bpe", {"normalizer": "nfc"}, TypeError, "NFKC"),
        ("bpe", {"trace": True}, TypeError, "function"),
        ("bpe", {"span_spaces": True}, ValueError, "style='sentencepiece'"),
        ("bpe", {"byte_fallback": True}, ValueError, "byte_fallback"),
        ("bpe", {"end_of_word_symbol": "</w>"}, ValueError, "one visible character"),
        ("unigram", {"style": "classic"}, ValueError, "is for bpe"),
        ("unigram", {"min_frequency": 2}, ValueError, "no meaning for unigram"),
        ("wordpiece", {"score": "best"}, ValueError, "score must be one of"),
        ("word", {"vocab_size": 1}, ValueError, "special tokens take 1"),
    ],
)
def test_bad_options_are_named(algorithm, options, error, message):
    with pytest.raises(error, match=message):
        ctok.train(algorithm, **{"texts": ["a b"], **options})


@pytest.mark.parametrize(
    ("algorithm", "model", "options", "message"),
    [
        ("char", GPT2, {}, "byte-level"),
        ("unigram", BERT, {}, "marks the parts of a word with '##'"),
        ("bpe", GPT2, {"style": "classic"}, "brings its own pipeline"),
    ],
)
def test_pipelines_that_cannot_serve_are_refused(algorithm, model, options, message):
    with pytest.raises(ValueError, match=message):
        ctok.train(algorithm, ["a b"], like=load(model), **options)


def test_ctrl_c_stops_counting_and_leaves_training_usable():
    threading.Timer(0.05, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        ctok.train("bpe", itertools.repeat("".join(CORPUS)))
    assert train_kind("bpe").vocab_size == 700


def test_progress_is_shown_only_on_a_terminal_or_when_asked(capsys):
    train_kind("bpe")
    assert capsys.readouterr() == ("", "")
    train_kind("bpe", progress=True)
    shown = capsys.readouterr().err
    assert "Counting" in shown
    assert "Training" in shown


@pytest.fixture
def run(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path_factory.mktemp("spare")))
    (tmp_path / "corpus.txt").write_bytes("".join(CORPUS).encode())
    return lambda line: CliRunner().invoke(main, ["train", *line.split()])


def test_command_trains_traces_and_saves(run):
    result = run("bpe corpus.txt -n 300 -o a.json --special-token <s> --normalize nfkc --trace")
    steps = []
    options = {"special_tokens": ["<s>"], "normalizer": NFKC(), "trace": steps.append}
    assert ctok.load("a.json").vocab == ctok.train("bpe", CORPUS, vocab_size=300, **options).vocab
    assert result.stdout.splitlines() == list(map(str, steps))

    result = run("unigram corpus.txt -n 90000 -o a.model")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "Warning: the corpus gives only" in result.stderr
    assert run("bpe corpus.txt -n 500 --like a.model -o folder/").exit_code == 0
    assert ctok.load("folder").vocab_size == 500

    settings = json.loads(run("bpe corpus.txt -n 300 -o a.tiktoken").stdout)
    assert ctok.load("a.tiktoken", **settings).vocab_size == 300


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("bpe corpus.txt -n 5 -o a.json", "at least 256"),
        ("bpe corpus.txt -o a.bin", "end the name in .json"),
        ("bpe corpus.txt -o a.model", "cannot hold a byte-level"),
        ("bpe missing.txt -o a.json", "does not exist"),
    ],
)
def test_command_reports_errors_without_a_traceback(run, line, message, tmp_path):
    result = run(line)
    assert isinstance(result.exception, SystemExit)
    assert message in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["corpus.txt"]


@pytest.mark.parametrize("output", ["a.model", "corpus.txt/a.json"])
def test_command_keeps_a_result_that_it_cannot_save(run, output):
    result = run(f"bpe corpus.txt -n 300 -o {output}")
    assert result.exit_code == 1
    spare = result.stderr.splitlines()[0].removeprefix("The trained tokenizer is kept in ")
    assert ctok.load(spare).vocab == ctok.train("bpe", CORPUS, vocab_size=300).vocab
