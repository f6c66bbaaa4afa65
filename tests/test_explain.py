"""Explanations, their two views, and the commands `explain` and `compare`."""

import json
import math
import re
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from click.testing import CliRunner

import ctok
from ctok import models
from ctok.cli import main
from ctok.explain.decisions import Lattice, Match, Matching, Merging
from formats_cases import gpt2_ranks, rank_file, trained_model
from support import BERT, GPT2, PROSE, ROBERTA, T5, hub_file, load, random_texts, reference

TEXTS = ["", *PROSE, *random_texts(60)]
HOSTILE = "<script>alert(1)</script> </style><img src=x onerror='a'> &amp; \x1b[2J\x07\x9b\u202e\r"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.texts.append(data)


def run(*arguments, stdin=None):
    return CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)


def check_words_add_up(tokenizer, text):
    explanation = tokenizer.explain(text)
    words = explanation.words
    assert [i for word in words for i in word.ids] == tokenizer.encode(
        text, add_special_tokens=False
    )
    assert explanation.to_text().startswith("Before the model")
    assert explanation.to_html().count("<section>") == len(words) + 2
    for word in words:
        if isinstance(lattice := word.decisions, Lattice):
            assert "".join(word.text[e.start : e.end] for e in lattice.best_edges) == word.text
            score = sum(edge.log_prob for edge in lattice.best_edges)
            assert lattice.paths[0].log_prob == pytest.approx(score)
    return explanation


@pytest.mark.parametrize("model", [GPT2, ROBERTA, BERT, T5])
def test_explanations_agree_with_tokenizers(model):
    theirs = reference(model)
    for text in TEXTS:
        explanation, expected = check_words_add_up(load(model), text), theirs.encode(text)
        assert (explanation.ids, explanation.tokens) == (expected.ids, expected.tokens)
    for text in PROSE:
        normalized = theirs.normalizer.normalize_str(text) if theirs.normalizer else text
        pre_tokens = [word for word, _ in theirs.pre_tokenizer.pre_tokenize_str(normalized)]
        explanation = load(model).explain(text)
        assert (explanation.normalized, explanation.pre_tokens) == (normalized, pre_tokens)


@pytest.mark.parametrize("byte_fallback", [False, True])
@pytest.mark.parametrize("kind", ["unigram", "bpe", "char", "word"])
def test_sentencepiece_models_are_explained(kind, byte_fallback, tmp_path):
    (path := tmp_path / "small.model").write_bytes(trained_model(kind, byte_fallback=byte_fallback))
    tokenizer = ctok.load(path)
    for text in [*TEXTS[:30], "a\ud800b\ud83d\ude42"]:
        assert check_words_add_up(tokenizer, text).algorithm == f"SentencePiece {kind}"


def test_merges_are_those_of_the_file_in_the_order_of_plain_bpe():
    listed = json.loads(Path(hub_file(GPT2)).read_bytes())["model"]["merges"]
    ranks = {tuple(merge.split(" ")): rank for rank, merge in enumerate(listed)}
    for word in load(GPT2).explain(" ".join(PROSE)).words:
        symbols, expected = list(word.text), []
        assert word.decisions.symbols == symbols
        while found := [
            (ranks[pair], at)
            for at in range(len(symbols))
            if (pair := tuple(symbols[at : at + 2])) in ranks
        ]:
            rank, at = min(found)
            left, right = symbols[at : at + 2]
            expected.append((rank, left, right, left + right, len("".join(symbols[:at]))))
            symbols[at : at + 2] = [left + right]
        assert (word.decisions.merges, word.tokens) == (expected, symbols)


def test_a_rank_file_looks_whole_words_up(tmp_path):
    (path := tmp_path / "small.tiktoken").write_bytes(rank_file(gpt2_ranks(2000)))
    whole, merged = ctok.load(path, pattern=r" ?\S+|\s+").explain(" the theq").words
    assert "found whole" in whole.decisions
    assert isinstance(merged.decisions, Merging)
    assert merged.decisions.merges[-1][:4] == (262, "Ġt", "he", "Ġthe")


def test_wordpiece_says_where_a_word_failed():
    failed, known, long, added = load(BERT).explain(f"Ébé☃x tokenizer {'a' * 101} [MASK]").words
    assert (failed.text, failed.start, failed.end, failed.tokens) == ("ebe☃x", 0, 5, ["[UNK]"])
    assert failed.decisions == Matching([Match("e", 0), Match("##be", 1)], 3)
    assert known.decisions == Matching([Match("token", 0), Match("##izer", 5)], None)
    assert long.decisions == "longer than 100 characters, so unknown"
    assert added.decisions == "an added token"
    assert "failed at 3" in str(load(BERT).explain("Ébé☃x"))


def test_the_lattice_has_every_piece_and_the_paths_their_shares():
    chances = {"ñ": 0.2, "ño": 0.3, "d": 0.25, "od": 0.15, "ñod": 0.1}
    tokenizer = ctok.Tokenizer(models.Unigram(list(chances), list(map(math.log, chances.values()))))
    explanation = tokenizer.explain("ñod")
    lattice = explanation.words[0].decisions
    assert [edge[:2] for edge in lattice.edges] == [(0, 1), (0, 2), (0, 3), (1, 3), (2, 3)]
    assert [path.tokens for path in lattice.paths] == [["ñod"], ["ño", "d"], ["ñ", "od"]]
    shares = [chance / 0.205 for chance in (0.1, 0.075, 0.03)]
    assert [path.probability for path in lattice.paths] == pytest.approx(shares)
    assert Page(explanation._repr_html_()).tags.count("rect") == 5


def test_special_follows_the_call():
    assert load(BERT).explain("[MASK]", special="text").pre_tokens == ["[", "mask", "]"]
    with pytest.raises(ValueError, match="found the special token"):
        load(BERT).explain("[MASK]", special="error")


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="explain takes 100,000"):
        load(BERT).explain("a" * 100_001)
    with pytest.raises(TypeError, match="not str"):
        load(BERT).explain(b"a")


@pytest.mark.parametrize("kind", ["bpe", "wordpiece", "unigram", "char", "word"])
def test_text_stays_text(kind):
    """Trained on the text, the vocabulary has markup and controls as well."""
    with pytest.warns(ctok.SmallVocabularyWarning):
        tokenizer = ctok.train(kind, [HOSTILE] * 5, vocab_size=5000)
    explanation = tokenizer.with_tokens(["<img src=x"]).explain(HOSTILE)
    colored, html = explanation.to_text(color=True), explanation.to_html()
    for view in str(explanation), re.sub(r"\x1b\[[\d;]+m", "", colored), html:
        assert view.replace("\n", "").isprintable()
    page, harmless = Page(html), Page(load(T5).explain("hello").to_html())
    assert set(page.tags) <= set(harmless.tags)
    assert page.attributes <= harmless.attributes
    assert not {"src", "href"} & page.attributes
    assert HOSTILE.encode("unicode_escape").decode() in page.texts


@pytest.mark.parametrize(
    ("terminal", "no_color", "colored"), [(True, "", True), (True, "1", False), (False, "", False)]
)
def test_only_a_terminal_gets_colours(terminal, no_color, colored, capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setenv("TERM", "xterm")
    load(GPT2).explain("hi").show()
    assert ("\x1b[" in capsys.readouterr().out) == colored


def test_the_explain_command():
    model, explanation = hub_file(T5), load(T5).explain("Añejo")
    assert run("explain", model, "Añejo").output == f"{explanation}\n"
    assert run("explain", model, "--html", stdin="Añejo").output == explanation.to_html() + "\n"
    assert run("explain", model, "Añejo", "--color").output == (
        explanation.to_text(color=True) + "\n"
    )
    assert "explain takes 100,000" in run("explain", model, stdin="a " * 60_000).output


def test_the_compare_command(tmp_path):
    text = "Hello big\nworld ☃"
    (plain := tmp_path / "a.txt").write_text(text, "utf-8-sig", newline="\r\n")
    (records := tmp_path / "a.jsonl").write_text(json.dumps({"text": text}) + "\n")
    names = hub_file(GPT2), hub_file(BERT)
    table = run("compare", *names, plain).output
    _, gpt2, bert = (line.split()[-5:] for line in table.splitlines())
    count = len(reference(GPT2).encode(text))
    assert gpt2 == ["50,257", str(count), f"{19 / count:.2f}", "0%", "0%"]
    # It comes back as "hello big world [UNK]", with seven characters that the 17 did not have.
    assert bert == ["30,522", "4", "4.75", "25.00%", f"{7 / 17:.2%}"]
    assert run("compare", *names, records).output == table
    assert run("compare", *names, "-", stdin=text).output == table
    plain.write_text("")
    assert "holds no text" in run("compare", *names, plain).output
