"""Runs a fuzz target for a while. Each case has a seed, which repeats it alone.

Use a build made with CTOK_CHECKED=1, loaded as `check_sanitizers` in .ci/run does:

    python tests/fuzz/loaders.py 600
    python tests/fuzz/loaders.py --seed 123
"""

import argparse
import faulthandler
import itertools
import random
import sys
import time
import traceback
from pathlib import Path

import hypothesis

sys.path.insert(0, str(Path(__file__).parent.parent))  # targets share their cases with the tests

SECONDS_FOR_A_CASE = 120


def run(case):
    """Call `case` with one seeded generator after another. It returns how many inputs it tried."""
    parser = argparse.ArgumentParser(description=sys.modules[case.__module__].__doc__)
    parser.add_argument("seconds", type=float, nargs="?", default=0)
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 40))
    options = parser.parse_args()
    end = time.monotonic() + options.seconds
    inputs = failures = 0
    for seed in itertools.count(options.seed):
        print(f"seed {seed}", end="\r", file=sys.stderr, flush=True)  # it outlives a crash
        faulthandler.dump_traceback_later(SECONDS_FOR_A_CASE, exit=True)
        try:
            inputs += case(random.Random(seed))
        except Exception:
            failures += 1
            print(f"seed {seed} fails:\n{traceback.format_exc()}", flush=True)
        if time.monotonic() >= end:
            break
    cases, seconds = seed - options.seed + 1, time.process_time()
    print(f"{cases:,} cases, {inputs:,} inputs, {failures} failures, {seconds:.0f} s of CPU time")
    sys.exit(failures > 0)


def for_examples(strategy, check, count, chance):
    """Call `check` on examples of a Hypothesis strategy, and return how many it accepted."""
    accepted = 0

    @hypothesis.seed(chance.getrandbits(64))
    @hypothesis.settings(
        max_examples=count,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(strategy)
    def on_each(example):
        nonlocal accepted
        check(example)
        accepted += 1

    on_each()
    return accepted


def mutated(data, insertions, chance):
    """Return a str or bytes with a few stretches dropped, repeated, replaced or cut off."""
    for _ in range(chance.choice([1, 1, 2, 5])):
        start = chance.randint(0, len(data))
        end = start + chance.choice([0, 1, 1, 4, 30])
        middle = chance.choice([data[:0], data[start:end] * 2, *chance.choices(insertions, k=4)])
        data = data[:start] + middle + data[end:] if chance.random() < 0.97 else data[:start]
    return data
