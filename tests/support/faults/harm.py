"""Stopping processes at a moment of their work, killing them, and filling a disk."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil


@contextmanager
def paused(processes: Iterable[psutil.Process]) -> Iterator[None]:
    """Finding workers or filling a disk takes longer than a short write, which would otherwise always escape."""

    def send(signal_to):
        with suppress(psutil.NoSuchProcess):
            signal_to()

    with ExitStack() as stack:
        for process in processes:
            send(process.suspend)
            stack.callback(send, process.resume)
        yield


def kill_parent(parent: psutil.Process) -> list[psutil.Process]:
    """Returns its workers, which must end by themselves. Pause it first, so that it starts none that we miss."""
    workers = parent.children()
    parent.kill()
    return workers


def kill_workers(parent: psutil.Process, roles: str) -> list[psutil.Process]:
    workers = [worker for worker in parent.children() if _role(worker) in roles.split()]
    for worker in workers:
        worker.kill()
    return workers


def require_gone(processes: list[psutil.Process]) -> None:
    end = time.monotonic() + 60
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            while process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1:
                assert time.monotonic() < end, f"{process} outlived its server."
                time.sleep(0.01)


def fill_disk(ballast: Path) -> None:
    with ballast.open("ab", buffering=0) as stream:
        for size in (1 << 20, 1):
            with suppress(OSError):
                while stream.write(bytes(size)):
                    pass


def _role(worker: psutil.Process) -> str | None:
    with suppress(psutil.Error, IndexError):
        return worker.cmdline()[-1]
    return None
