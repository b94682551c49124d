"""How many cores this process may use. In a container that is often far fewer than the machine has."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath


def usable_cores(root: Path = Path("/")) -> int:
    """The least of the machine's cores, the process's affinity and its CPU quotas. `root` holds `proc` and `sys`."""
    counts = [os.cpu_count() or 1, *_quotas(root)]
    if sys.platform == "linux":
        counts.append(len(os.sched_getaffinity(0)))
    return min(counts)


def _quotas(root: Path) -> Iterator[int]:
    """The quota of each control group that limits this process, rounded up to whole cores."""
    for files in _quota_files(root):
        with suppress(OSError, ValueError):  # Without a limit the file is absent, or the quota is "max" or -1.
            quota, period = map(int, b" ".join(file.read_bytes() for file in files).split())
            if quota > 0 and period > 0:
                yield math.ceil(quota / period)


def _quota_files(root: Path) -> Iterator[list[Path]]:
    """For our control group and each one above it, the files that hold its quota and its period.

    A container may be told its group's path on the host, while it sees that group at the top of the mount.
    """
    try:
        lines = os.fsdecode((root / "proc/self/cgroup").read_bytes()).splitlines()
    except OSError:
        return
    mounts = root / "sys/fs/cgroup"
    for line in lines:  # "0::/app.slice" in cgroup v2, and "4:cpu,cpuacct:/docker/1f3c" in v1.
        controllers, _, path = line.partition(":")[2].partition(":")
        group = PurePosixPath(path.lstrip("/"))
        for folder in (group, *group.parents):
            if not controllers:
                yield [mounts / folder / "cpu.max"]
            elif "cpu" in controllers.split(","):
                for mount in {controllers, "cpu"}:
                    yield [mounts / mount / folder / name for name in ("cpu.cfs_quota_us", "cpu.cfs_period_us")]
