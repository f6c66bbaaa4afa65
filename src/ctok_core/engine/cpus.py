"""How many CPUs this process may really use."""

import math
import os
from collections.abc import Iterator

_CGROUPS = "/sys/fs/cgroup"


def usable_cpus() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([allowed or 1, *cpu_quotas(_read("/proc/self/cgroup"), _CGROUPS)])


def cpu_quotas(memberships: str, root: str) -> Iterator[int]:
    """Yield the quota, in whole CPUs, of each control group and its ancestors that has one."""
    for line in memberships.splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        names = path.rstrip("/").split("/")
        for depth in range(len(names)):
            folder = os.path.join(root, controllers, *names[: depth + 1])
            files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            match " ".join(_read(os.path.join(folder, name)) for name in files).split():
                case [quota, period] if quota.isdecimal():
                    yield max(1, math.ceil(int(quota) / int(period)))


def _read(path: str) -> str:
    try:
        with open(path, errors="replace") as file:
            return file.read()
    except OSError:
        return ""
