"""Forks, signals, exits, and a cap on memory. Each case has an interpreter of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from hostile_models import HOSTILE

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /proc")
SANITIZED = "asan" in os.environ.get("LD_PRELOAD", "")
capped = pytest.mark.skipif(SANITIZED, reason="the sanitizer needs endless address space")

PRELUDE = """
import os, resource, signal, threading, time
import ctok
from ctok import models, normalizers, pre_tokenizers

MODEL = models.BPE([*"0123456789 a", "aa", "12"], ["a a", "1 2"])
tok = ctok.Tokenizer(MODEL, pre_tokenizer=pre_tokenizers.Split(" "))
TEXTS = [f"{n} aaa {n * n}" for n in range(30_000)]
DOCUMENT = " ".join(TEXTS)

def keep_calling(call):
    def loop():
        while True:
            call()
    threading.Thread(target=loop, daemon=True).start()

def mebibytes(field):
    with open("/proc/self/statm") as file:
        return int(file.read().split()[field]) * resource.getpagesize() / 2**20

def allow_only(more):
    cap = int((mebibytes(0) + more) * 2**20) if more else resource.RLIM_INFINITY
    resource.setrlimit(resource.RLIMIT_AS, (cap, resource.RLIM_INFINITY))
"""


def run(code):
    command = [sys.executable, "-X", "faulthandler", "-c", PRELUDE + textwrap.dedent(code)]
    environment = os.environ | {"CTOK_THREADS": "4"}
    # The time limit only turns a hang into a failure.
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        timeout=300,
        env=environment,
        cwd=Path(__file__).parent,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize("others", [0, 2])
def test_a_forked_child_encodes_even_if_other_threads_were_encoding(others):
    if others and SANITIZED:
        pytest.skip("a child inherits the lock of the sanitizer's own malloc, and hangs on it")
    statuses = run(f"""
        ctok.set_cache_budget(1 << 20)
        expected = tok.encode_batch(TEXTS).ids.tobytes()
        for _ in range({others}):
            keep_calling(lambda: tok.encode_batch(TEXTS))
        for _ in range(6):
            if not os.fork():
                same = tok.encode_batch(TEXTS).ids.tobytes() == expected
                os._exit(0 if same and threading.active_count() > 1 else 1)
            print(os.wait()[1])
    """)
    assert statuses == ["0"] * 6


@pytest.mark.parametrize(
    "call",
    [
        "tok.encode_batch([DOCUMENT] * 300, threads=1)",
        "tok.encode_batch([DOCUMENT] * 300)",
        "tok.count(word)",
    ],
)
def test_ctrl_c_stops_a_call_and_leaves_the_tokenizer_usable(call):
    # A handler that is not called until the end would be called only once.
    printed = run(f"""
        expected, word, signals = tok.encode(DOCUMENT), "a" * 20_000_000, []
        def interrupt(*_):
            signals.append(tok.encode("aa"))
            if len(signals) == 3:
                raise KeyboardInterrupt
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.01)
        signal.signal(signal.SIGVTALRM, interrupt)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.01)
        try:
            {call}
        except KeyboardInterrupt:
            print("stopped", tok.encode(DOCUMENT) == expected)
    """)
    assert printed == ["stopped", "True"]


@pytest.mark.parametrize("call", ["tok.count(text)", "tok.encode_batch([text] * 3)"])
def test_the_interpreter_may_exit_during_a_call(call):
    printed = run(f"""
        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.5)  # so that the threads meet an interpreter that is shutting down
        os.slow, text = Slow(), DOCUMENT * 100
        keep_calling(lambda: {call})
        while threading.active_count() < 5:
            time.sleep(0.001)
        print("leaving")
    """)
    assert printed == ["leaving"]


@capped
def test_a_failed_allocation_is_a_memory_error_and_spoils_nothing():
    outcomes = run("""
        unigram = models.Unigram([*"0123456789 a", "aa"], [-1] * 13)
        word, expected = "a" * 300_000, tok.encode(DOCUMENT)
        calls = [
            lambda: tok.encode(word),
            lambda: tok.encode_batch([word, DOCUMENT] * 2).tolist(),
            lambda: tok.align(word).offsets,
            lambda: tok.decode(expected * 3),
            lambda: ctok.Tokenizer(unigram, normalizers.NFKC()).encode(word),
            lambda: ctok.Tokenizer(models.WordPiece(TEXTS)),
        ]
        for room in (0.1, 1, 3, 6, 12, 24):
            for call in calls:
                try:
                    allow_only(room)
                    call()
                except MemoryError:
                    allow_only(None)
                    print("refused")
                allow_only(None)
            assert tok.encode(DOCUMENT) == expected
    """)
    assert len(outcomes) >= 3


@capped
def test_endless_distinct_words_stay_within_the_cache_budget():
    printed = run("""
        ctok.set_cache_budget(4 << 20)
        tok.count("a")
        allow_only(32)
        os.environ["CTOK_THREADS"] = "1"
        for number in range(25):  # over a million words, which would take 100 MiB to keep
            tok.count(DOCUMENT.replace(" ", f" {number:02}"))
        print("done")
    """)
    assert printed == ["done"]


@capped
def test_the_cache_makes_do_with_less_than_its_budget():
    printed = run("""
        ctok.set_cache_budget(1 << 30)
        os.environ["CTOK_THREADS"] = "1"
        allow_only(64)
        print(tok.count(DOCUMENT) > 0)
    """)
    assert printed == ["True"]


@capped
def test_hostile_models_are_refused_or_harmless():
    outcomes = run("""
        from hostile_models import HOSTILE, outcome_of
        allow_only(1024)
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
        for name, make in HOSTILE.items():
            print(name, outcome_of(make))
    """)
    assert outcomes[::2] == list(HOSTILE)
    assert set(outcomes[1::2]) == {"refused", "harmless"}
