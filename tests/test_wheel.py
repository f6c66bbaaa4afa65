"""What every wheel must pass. It needs no network, no reference library and no other file."""

import pickle
import random
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import ctok
import ctok_core
from ctok_core.engine.cutter import instruction_set, instruction_sets, use_instruction_set

WORDS = [
    "the",
    "newer",
    "road",
    "isn't",
    "WIDER",
    ",",
    ".",
    "1984",
    "(",
    "x_y",
    ")",
    "naïve",
    "é",
    "Ｆ",
    "жёлтый",
    "姚明",
    "🙂",
]
_generator = random.Random(0)
TEXTS = [
    "".join(_generator.choice(WORDS) + _generator.choice(["", " ", " ", "\n"]) for _ in range(size))
    for size in range(300)
]


@pytest.fixture(scope="module", params=["bpe", "wordpiece", "unigram"])
def tokenizer(request):
    vocab_size = 90 if request.param == "wordpiece" else 320
    return ctok.train(request.param, TEXTS, vocab_size=vocab_size)


def test_known_ids():
    vocabulary = ["[UNK]", "un", "##aff", "##able", "cafe", "!", "姚"]
    tokenizer = ctok.Tokenizer(
        ctok.models.WordPiece(vocabulary),
        ctok.normalizers.BertNormalizer(),
        ctok.pre_tokenizers.BertPreTokenizer(),
    )
    assert tokenizer.encode("UnAffable Café!姚明 " * 50) == [1, 2, 3, 4, 5, 6, 0] * 50


@pytest.mark.parametrize("algorithm", ["bpe", "unigram"])
def test_text_comes_back(algorithm):
    tokenizer = ctok.train(algorithm, TEXTS, vocab_size=320)
    assert tokenizer.decode_batch(tokenizer.encode_batch(TEXTS)) == TEXTS


def test_instruction_sets_and_threads_agree(tokenizer):
    chosen, texts = instruction_set(), [*TEXTS, "".join(TEXTS) * 4]
    try:
        use_instruction_set("scalar")
        expected = list(map(tokenizer.encode, texts))
        for name in instruction_sets():
            use_instruction_set(name)
            fresh = pickle.loads(pickle.dumps(tokenizer))
            assert fresh.encode_batch(texts, threads=3).tolist() == expected
    finally:
        use_instruction_set(chosen)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(pickle.loads(pickle.dumps(tokenizer)).encode, texts)) == expected


def test_the_command_reads_a_saved_model(tokenizer, tmp_path):
    tokenizer.save(tmp_path / "tokenizer.json")
    command = [sys.executable, "-m", "ctok", "encode", tmp_path / "tokenizer.json"]
    printed = subprocess.check_output(command, input=TEXTS[-1].encode())
    assert list(map(int, printed.split())) == tokenizer.encode(TEXTS[-1])


def test_sentencepiece_files(tmp_path):
    tokenizer = ctok.train("unigram", TEXTS, vocab_size=320)
    tokenizer.save(tmp_path / "spiece.model")
    assert ctok.load(tmp_path / "spiece.model").encode(TEXTS[-1]) == tokenizer.encode(TEXTS[-1])


def test_words_and_sentences():
    assert ctok.treebank.tokenize("I can't.") == ["I", "ca", "n't", "."]
    assert ctok.sentences("Dr. Who left. He ran.") == ["Dr. Who left.", "He ran."]


def test_declarations_are_installed():
    assert Path(ctok.get_include(), "ctok_api.h").is_file()
    assert Path(ctok.get_include(), "ctok_api.pxd").is_file()
    for package in [ctok, ctok_core]:
        assert Path(package.__file__).with_name("py.typed").is_file()


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs free threading")
def test_the_gil_stays_off(tokenizer):
    tokenizer.encode_batch(TEXTS)
    assert not sys._is_gil_enabled()
