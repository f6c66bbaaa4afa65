import gc
import importlib
import shutil
import subprocess
import sys
import weakref
from array import array
from pathlib import Path

import pytest

import ctok
from support import BERT, GPT2, T5, hub_file, load, random_texts, real_texts, reference

OK, BAD_INPUT, SPECIAL_TOKEN = range(3)
DEFAULT, MATCH, TEXT, ERROR = range(4)
BUILD = """
import sys, setuptools, Cython.Build
extension = setuptools.Extension(
    "embedding_client", ["embedding_client.pyx"], sys.argv[1:], extra_compile_args=["-O0"]
)
setuptools.setup(
    ext_modules=Cython.Build.cythonize([extension], include_path=sys.argv[1:]),
    script_args=["-q", "build_ext", "--inplace"],
)
"""


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    folder = tmp_path_factory.mktemp("client")
    shutil.copy(Path(__file__).with_name("embedding_client.pyx"), folder)
    subprocess.run([sys.executable, "-c", BUILD, ctok.get_include()], cwd=folder, check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return importlib.import_module("embedding_client")


@pytest.fixture(params=["python", "foreign", "python to foreign", "foreign to python"])
def connect(module, request):
    """Open a handle on one kind of thread, for use on the same kind or the other."""
    with module.Client() as client:

        def connect(tokenizer):
            client.foreign = request.param.startswith("foreign")
            assert client.open(tokenizer) == OK
            client.foreign = request.param.endswith("foreign")
            return client

        yield connect


def packed(ids):
    return array("I", ids).tobytes()


@pytest.mark.parametrize("model", [GPT2, BERT, T5])
def test_results_equal_the_reference(connect, model):
    client = connect(load(model))
    for text in ["", "=" * 5000, *real_texts(), *random_texts(30)]:
        for flag in [True, False]:
            ids = client.encode(text.encode(), flag)
            assert ids == reference(model).encode(text, add_special_tokens=flag).ids
            decoded = load(model).decode(ids, skip_special_tokens=flag)
            assert client.decode(packed(ids), flag) == decoded.encode() + b"\0"


def test_special_tokens(connect):
    client, text = connect(load(GPT2)), "<|endoftext|>"
    assert client.encode(text.encode()) == client.encode(text.encode(), special=MATCH) == [50256]
    assert client.encode(text.encode(), special=TEXT) == load(GPT2).encode(text, special="text")
    assert client.encode(text.encode(), special=ERROR) == SPECIAL_TOKEN
    assert text in client.error()


def test_failures_are_codes_and_the_handle_goes_on(connect):
    client = connect(load(GPT2))
    assert client.error() == ""
    assert client.encode(b"Hello \xe6\x97") == BAD_INPUT
    assert "UTF-8 at byte 6" in client.error()
    assert client.decode(packed([1, 2**32 - 1])) == BAD_INPUT
    assert "id 4294967295 at position 1" in client.error()
    assert client.encode(b"Hello", special=4) == BAD_INPUT
    assert client.encode(b"Hello world") == [15496, 995]
    assert client.decode(packed([15496, 995])) == b"Hello world\0"


@pytest.mark.parametrize("model", [GPT2, BERT, T5])
def test_calls_finish_while_another_thread_holds_the_gil(module, model):
    tokenizer, text = ctok.load(hub_file(model)), "\n".join(real_texts()) * 40
    with module.Client() as client:
        client.foreign = True
        client.open(tokenizer)
        client.keep_gil = True
        ids = client.encode(text.encode())
        assert ids == tokenizer.encode(text)
        assert client.decode(packed(ids)) == tokenizer.decode(ids).encode() + b"\0"


def test_a_handle_keeps_its_tokenizer_until_it_is_closed(module):
    tokenizer = ctok.load(hub_file(BERT))
    alive = weakref.ref(tokenizer)
    with module.Client() as client:
        client.open(tokenizer)
        del tokenizer
        gc.collect()
        assert client.encode(b"hello") == [101, 7592, 102]
    gc.collect()
    assert alive() is None


def test_only_a_tokenizer_can_be_opened(module):
    with module.Client() as client:
        assert client.open("gpt2") == BAD_INPUT
