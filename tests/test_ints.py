"""Ids come back as ordinary ints, although most are immortal objects that ctok lays out itself."""

import gc
import marshal
import pickle
import subprocess
import sys
from array import array
from concurrent.futures import ThreadPoolExecutor

from ctok_core.engine.rows import Rows

VALUES = [*range(300_000), 2**30 - 1, 2**30, 2**32 - 1]


def listed(values):
    return Rows.of(array("I", values).tobytes(), array("q", [0, len(values)]).tobytes()).lists()[0]


def test_they_behave_as_ints():
    listed(VALUES)
    ints = listed(VALUES)
    assert ints == VALUES and {type(number) for number in ints} == {int}
    assert [(hash(n), str(n), n + 1, -n, bool(n)) for n in ints] == [
        (hash(n), str(n), n + 1, -n, bool(n)) for n in VALUES
    ]
    assert pickle.loads(pickle.dumps(ints)) == marshal.loads(marshal.dumps(ints)) == VALUES


def test_the_smallest_are_the_interpreters_own():
    assert list(map(id, listed(range(257)))) == list(map(id, range(257)))


def test_they_outlive_any_number_of_lists():
    listed(VALUES)
    held = listed([7, 70_000])
    for _ in range(20):
        listed([7, 70_000] * 100_000)
    gc.collect()
    assert held == [7, 70_000] and held[1] is listed([70_000])[0]


def test_ints_that_are_not_kept_are_freed():
    ints = listed([2**30, 2**30])
    others = [int(str(number)) for number in ints]
    assert list(map(sys.getrefcount, ints)) == list(map(sys.getrefcount, others))


def fill_from_threads():
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda step: listed(VALUES[::-step]) == VALUES[::-step], range(1, 40)))


def test_threads_may_fill_the_array_together():
    subprocess.run([sys.executable, __file__], check=True)  # in this process it is full already


if __name__ == "__main__":
    fill_from_threads()
