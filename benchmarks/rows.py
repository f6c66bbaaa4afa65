"""Measures and prints one row of a report: ctok beside its peers on one workload."""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from harness import REFERENCES, python_with
from workloads import Job

REFERENCE_CHARACTERS = 2e6  # the slow libraries, which gain little from a long run, read less
# The workloads shown as the time of one call, and how many of their unit make a second.
TIME_UNITS = {"load": 1e3, "unpickle": 1e3, "command": 1e3, "empty": 1e9, "tiny": 1e9}


class Result(NamedTuple):
    speed: float
    memory: float
    checks: list[int]


def run_once(job: Job) -> Result | None:
    """Return None where a peer cannot do the job."""
    if job.library in REFERENCES:
        job = job._replace(characters=min(job.characters, REFERENCE_CHARACTERS))
    environment = {**os.environ, "TIKTOKEN_CACHE_DIR": ""}
    if job.simd:
        environment["CTOK_SIMD"] = job.simd
    script = str(Path(__file__).with_name("workloads.py"))
    command = [python_with(job.library), script, json.dumps(job)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    if done.returncode == 0:
        return Result(**json.loads(done.stdout.splitlines()[-1]))
    if job.library == "ctok":
        print(done.stderr, file=sys.stderr)
    return None


def measure(jobs: dict[str, Job], repeats: int) -> dict[str, Result]:
    """Run every job once, then ctok's and the two fastest peers' again in turn.

    Each keeps its best speed, since noise on a shared machine only slows a run.
    """
    best = {name: result for name, job in jobs.items() if (result := run_once(job))}
    own = [name for name in best if jobs[name].library == "ctok"]
    leaders = sorted(best.keys() - own, key=lambda name: -best[name].speed)[:2]
    for name in [*leaders, *own] * (repeats - 1):
        if (again := run_once(jobs[name])) and again.speed > best[name].speed:
            best[name] = best[name]._replace(speed=again.speed)
    return best


def print_row(label: str, jobs: dict[str, Job], repeats: int) -> float:
    """Return the ratio of the job "ctok" to the fastest peer, or 0 if it failed or is inexact.

    The ids of the first job are taken to be the right ones.
    """
    results, first, work = measure(jobs, repeats), next(iter(jobs)), jobs["ctok"].work
    if first not in results:
        sys.exit(f"{label}: {first} cannot do this, so ctok's ids cannot be checked")
    exact = {
        name: name in REFERENCES or result.checks == results[first].checks
        for name, result in results.items()
    }
    fastest = max(result.speed for name, result in results.items() if jobs[name].library != "ctok")
    ratio = results["ctok"].speed / fastest if exact.get("ctok") else 0.0
    figures = []
    for name, (speed, memory, _) in sorted(results.items(), key=lambda item: -item[1].speed):
        value = TIME_UNITS[work] / speed if work in TIME_UNITS else speed
        added = f" ({memory:.0f} MiB)" if work == "batch" else ""
        figures.append(f"{name}{'' if exact[name] else '*'} {value:.1f}{added}")
    print(f"{label:30} {ratio:5.2f}x  {', '.join(figures)}", flush=True)
    return ratio


def geometric_mean(ratios: list[float]) -> float:
    """A row that scored 0 makes the mean 0."""
    return statistics.geometric_mean(ratios) if all(ratios) else 0.0
