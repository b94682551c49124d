"""Thread counts follow a container's CPU quota and the process's affinity."""

import os
import subprocess
import sys

import pytest

from tabulite_mcp.common.cores import usable_cores

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Control groups and affinity are Linux's.")
V1 = "5:memory:/other\n4:cpu,cpuacct:/docker/1f3c\n3:cpuset:/\n0::/\n"


def v1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": f"{quota}\n", f"{folder}/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/\n", {"cpu.max": "200000 100000\n"}, 2),
        ("0::/\n", {"cpu.max": "250000 100000\n"}, 3),
        ("0::/\n", {"cpu.max": "10000 100000\n"}, 1),
        ("0::/\n", {"cpu.max": "max 100000\n"}, 48),
        ("0::/\n", {"cpu.max": "9900000 100000\n"}, 48),
        ("0::/\n", {"cpu.max": ""}, 48),
        ("0::/pod/app\n", {"pod/app/cpu.max": "800000 100000\n", "pod/cpu.max": "200000 50000\n"}, 4),
        ("0::/pod/app\n", {"pod/app/cpu.max": "300000 100000\n", "pod/other/cpu.max": "100000 100000\n"}, 3),
        (V1, v1("cpu,cpuacct", 200000), 2),
        (V1, v1("cpu", 150000), 2),
        (V1, v1("cpu,cpuacct", -1) | v1("cpu,cpuacct/docker/1f3c", 500000), 5),
        (V1, v1("cpu,cpuacct", -1), 48),
        (None, {}, 48),
    ],
)
def test_the_tightest_limit_counts(tmp_path, monkeypatch, groups, files, cores):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(48)))
    tree = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (tree | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    assert usable_cores(tmp_path) == cores


PINNED = """
import os, pathlib, sys
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
from tabulite_mcp.database.duckdb.columnar import threads_for
from tabulite_mcp.importer.columnar import building
with building(pathlib.Path(sys.argv[1])) as builder:
    print(threads_for(8 << 30), *builder.one("SELECT current_setting('threads')"))
"""


def test_queries_and_imports_pinned_to_one_core_use_one_thread(tmp_path):
    assert subprocess.check_output([sys.executable, "-c", PINNED, tmp_path], text=True).split() == ["1", "1"]
