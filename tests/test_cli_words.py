import json
import sys

import pytest
from click.testing import CliRunner

from ctok.cli.inputs import printable
from ctok.cli.words import sentences, words


def run(command, *arguments, stdin=None):
    return CliRunner().invoke(command, list(map(str, arguments)), input=stdin)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], "I ca n't ( “ go ” ) .\nAsk Hptm .\nRoth now\n"),
        (["-a", "Hptm"], "I ca n't ( “ go ” ) .\nAsk Hptm. Roth now\n"),
        (["--preserve-line"], "I ca n't ( “ go ” ) . Ask Hptm. Roth\nnow\n"),
        (
            ["--classic", "--convert-parentheses"],
            "I ca n't -LRB- “go” -RRB- .\nAsk Hptm .\nRoth now\n",
        ),
    ],
)
def test_words(options, expected):
    assert run(words, *options, "I can't (“go”). Ask Hptm. Roth\nnow").output == expected


def test_preserved_lines_stay_aligned():
    assert run(words, "--preserve-line", stdin="a.\n\nb.\n").output == "a .\n\nb .\n"


def test_sentences_are_printed_one_a_line():
    assert run(sentences, stdin="Mr. Ito\n  left. Why?\n").output == "Mr. Ito left.\nWhy?\n"


def test_sentences_as_json():
    lines = run(sentences, "--json", "One\ntwo. Three.").output.splitlines()
    assert list(map(json.loads, lines)) == [
        {"start": 0, "end": 8, "text": "One\ntwo."},
        {"start": 9, "end": 15, "text": "Three."},
    ]


@pytest.mark.parametrize("arguments", [[sentences], [words], [words, "--preserve-line"]])
def test_empty_input_prints_nothing(arguments):
    result = run(*arguments, stdin="")
    assert (result.exit_code, result.output) == (0, "")


def test_files_as_windows_saves_them(tmp_path):
    path = tmp_path / "a.txt"
    path.write_bytes("\ufeffTitle\r\n\r\nIt's\r\nhere".encode())
    assert run(words, "-f", path, "-f", path).output == "Title\nIt 's here\n" * 2


def test_a_bad_byte_is_located(tmp_path):
    path = tmp_path / "a.txt"
    path.write_bytes(b"\xef\xbb\xbfone\ncaf\xe9\n")
    result = run(sentences, "-f", path)
    assert result.exit_code == 1
    assert f"{path}, line 2: byte 0xE9 is not valid UTF-8" in result.output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["text", "-f", __file__], "not both"),
        (["-f", "missing.txt"], "does not exist"),
        (["text", "-a", "op. cit."], "must be one word"),
    ],
)
def test_usage_errors(arguments, message):
    result = run(sentences, *arguments)
    assert result.exit_code == 2
    assert message in result.output


def test_piped_output_is_exact():
    assert run(sentences, "a\x1b[31mb").output == "a\x1b[31mb\n"


def test_a_terminal_gets_control_characters_escaped(monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert printable("a\x1b[31m\u202e\té\n") == "a\\x1b[31m\\u202e\té\n"
