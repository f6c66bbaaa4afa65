import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from ctok import __version__
from ctok.cli import main
from support import BERT, GPT2, PROSE, hub_file, reference


def run(command, model, *arguments, stdin=None):
    arguments = [command, hub_file(model), *map(str, arguments)]
    return CliRunner().invoke(main, arguments, input=stdin, catch_exceptions=False)


def line_of_ids(model, text, **options):
    return " ".join(map(str, reference(model).encode(text, **options).ids)) + "\n"


@pytest.mark.parametrize("model", [GPT2, BERT])
def test_an_argument_a_file_and_standard_input_give_the_same(model, tmp_path):
    text, path = "\n".join(PROSE), tmp_path / "saved on Windows.txt"
    path.write_text(text, "utf-8-sig", newline="\r\n")
    expected = line_of_ids(model, text)
    for arguments, stdin in [([text], None), (["-f", path], None), ([], text.encode())]:
        assert run("encode", model, *arguments, stdin=stdin).output == expected
        assert int(run("count", model, *arguments, stdin=stdin).output) == len(expected.split())
    assert run("encode", model, "-f", path, "-f", path).output == 2 * expected


@pytest.mark.parametrize("text", ["", "no newline", "\n".join(PROSE) + "\n\n", "\x1b[31mred"])
def test_encode_piped_to_decode_gives_the_text_back(text):
    ids = run("encode", GPT2, stdin=text.encode()).output
    assert run("decode", GPT2, stdin=ids).stdout_bytes == text.encode()


def test_lines_are_texts_of_their_own():
    lines = ["one two", "", "three"]
    text = "\n".join(lines) + "\n"
    ids = run("encode", GPT2, "--lines", stdin=text).output
    assert ids == "".join(line_of_ids(GPT2, line) for line in lines)
    assert run("count", GPT2, "--lines", stdin=text).output == "2\n0\n1\n"
    assert run("decode", GPT2, "--lines", stdin=ids).output == text


@pytest.mark.parametrize("ids", [["15496", "995"], ["15496 995"], ["[15496,", "995]"]])
def test_ids_may_be_written_in_several_ways(ids):
    assert run("decode", GPT2, *ids).output == "Hello world"


def test_special_tokens():
    assert json.loads(run("encode", BERT, "--tokens", "Hi").output) == ["[CLS]", "hi", "[SEP]"]
    bare = line_of_ids(BERT, "Hi", add_special_tokens=False)
    assert run("encode", BERT, "--no-add-special-tokens", "Hi").output == bare
    assert run("decode", BERT, "--skip-special-tokens", line_of_ids(BERT, "Hi")).output == "hi"
    assert run("count", GPT2, "<|endoftext|>").output == "1\n"
    assert run("count", GPT2, "<|endoftext|>", "--special", "text").output == "7\n"


@pytest.mark.parametrize("command", ["encode", "count", "decode"])
def test_the_name_of_a_file_is_not_taken_for_text(command, tmp_path):
    (tmp_path / "notes.txt").write_text("15496")
    result = run(command, GPT2, tmp_path / "notes.txt")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "--file" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        (["decode", GPT2, "1 x"], None, "'x' at position 1"),
        (["decode", GPT2], "1 -1", "'-1' at position 1"),
        (["decode", GPT2, "1 99999"], None, "99999"),
        (["decode", GPT2, "9" * 30], None, "9" * 30),
        (["encode", GPT2], b"a\n\xff", "line 2"),
        (["encode", GPT2, "--special", "error", "<|endoftext|>"], None, "<|endoftext|>"),
    ],
)
def test_an_error_is_one_line_that_names_the_cause(arguments, stdin, cause):
    result = run(*arguments, stdin=stdin)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert cause in result.stderr


def test_an_error_cannot_drive_the_terminal(tmp_path):
    result = CliRunner().invoke(main, ["count", str(tmp_path / "a\x1b]0;b\x07\n.json"), "text"])
    assert result.exit_code == 1
    assert "a\\x1b]0;b\\x07" in result.stderr
    assert result.stderr.removesuffix("\n").isprintable()


def test_a_closed_pipe_ends_the_command_quietly():
    command = [sys.executable, "-m", "ctok", "encode", hub_file(GPT2), "--lines"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as process:
        process.stdout.close()
        process.stdin.write(b"some text\n" * 100)
        process.stdin.close()
        assert process.stderr.read() == b""
    assert process.returncode == 1


def test_every_command_is_listed_and_has_help():
    listing = CliRunner().invoke(main, ["--help"]).output
    for name in main.list_commands(None):
        assert f"\n  {name} " in listing
        assert CliRunner().invoke(main, [name, "-h"]).exit_code == 0
    assert "No such command" in CliRunner().invoke(main, ["nothing"]).stderr


def test_version():
    assert __version__ in CliRunner().invoke(main, ["--version"]).output
