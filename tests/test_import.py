import subprocess
import sys

import pytest

import ctok

HEAVY = {
    *["click", "dataclasses", "google", "huggingface_hub", "json", "pyarrow", "regex", "socket"],
    *["hashlib", "torch", "tqdm", "transformers", "unicodedata"],
    *["nltk", "sentencepiece", "tiktoken", "tokenizers"],
}


def printed_by(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_import_loads_no_heavy_library():
    loaded = printed_by(
        "import sys, numpy, msgspec; before = set(sys.modules)\n"
        "import ctok; print(*set(sys.modules) - before)"
    )
    assert "ctok_core" in loaded
    assert not HEAVY & {name.partition(".")[0] for name in loaded}


def test_import_starts_no_thread_or_process_and_opens_no_socket():
    events = printed_by(
        "import sys, threading, numpy\n"
        "sys.addaudithook(lambda event, arguments: print(event))\n"
        "import ctok; print(threading.active_count())"
    )
    assert "import" in events
    assert not [event for event in events if event.startswith(("socket", "_thread", "subprocess"))]
    assert events[-1] == "1"


def test_the_core_never_imports_the_facade():
    loaded = printed_by(
        "import importlib, pkgutil, sys, ctok_core\n"
        "for module in pkgutil.walk_packages(ctok_core.__path__, 'ctok_core.'):\n"
        "    importlib.import_module(module.name)\n"
        "print(*sys.modules)"
    )
    assert "ctok_core.engine.driver" in loaded
    assert "ctok" not in loaded


def test_every_public_name_exists():
    assert [name for name in ctok.__all__ if not hasattr(ctok, name)] == []
    assert set(ctok.__all__) <= set(dir(ctok))
    with pytest.raises(AttributeError, match="nothing"):
        _ = ctok.nothing
