"""A server on a fresh workspace, the peak memory of each of its processes, and verdicts on figures."""

import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from benchmarks.data import WORK
from tests.support import servers

MEGABYTE = 1_000_000


@contextmanager
def serve(source: Path, workspace: Path | None = None, **options: Any) -> Iterator[servers.Server]:
    """`servers.serve`, with its default workspace on the checkout's disk: the temporary folder may be in memory."""
    WORK.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory(prefix="workspace-", dir=WORK) as fresh,
        servers.serve(source, workspace or Path(fresh), **options) as server,
    ):
        yield server


@contextmanager
def sampling(measure: Callable[[], Any], interval: float = 0.25) -> Iterator[list[Any]]:
    """Yields a list that fills with what `measure` gives, every so many seconds."""
    samples, done = [], threading.Event()

    def watch() -> None:
        while not done.wait(interval):
            samples.append(measure())

    with ThreadPoolExecutor(1) as pool:
        watcher = pool.submit(watch)
        try:
            yield samples
        finally:
            done.set()
            watcher.result()


@contextmanager
def peak_memory(server: psutil.Process, interval: float = 0.2) -> Iterator[dict[str, float]]:
    """Yields a dict that fills with the peak resident megabytes of the server and of its readers and writers."""
    peaks: dict[str, float] = {}

    def sample() -> None:
        for process in (server, *server.children(recursive=True)):
            with suppress(psutil.Error, OSError, IndexError):  # It ended meanwhile.
                role = "server" if process == server else process.cmdline()[-1]
                if role in ("server", "reader", "writer"):
                    peaks[role] = max(peaks.get(role, 0), _resident_peak(process) / MEGABYTE)

    with sampling(sample, interval):
        yield peaks
    sample()


def _resident_peak(process: psutil.Process) -> int:
    """Linux keeps the peak since the process began, so no spike between samples is missed there."""
    if sys.platform != "linux":
        return process.memory_info().rss
    status = Path(f"/proc/{process.pid}/status").read_text(encoding="utf-8")
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def describe_peaks(peaks: Mapping[str, float]) -> str:
    return ", ".join(f"{role} {size:.0f} MB" for role, size in sorted(peaks.items()))


def verdict(what: str, value: float, most: float) -> bool:
    """Print a figure beside its target, and return whether it meets it."""
    print(f"{'met   ' if value <= most else 'MISSED'} {what}: {value:.2f} (at most {most:g})")
    return value <= most
