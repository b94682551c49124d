"""Seeded fuzzing of dialect detection, the readers, the casts and the SQL gates.

Each target checks one case, which follows from its seed alone, and raises if a promise is broken.
"""

import signal
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from itertools import takewhile
from math import inf
from pathlib import Path
from random import Random

import psutil

from tabulite_mcp import TabuliteError
from tests.support.fuzz.cases import BUGS
from tests.support.fuzz.casting import cast_with_texts, casts
from tests.support.fuzz.formats import files, readers
from tests.support.fuzz.sql import gates
from tests.support.fuzz.text import imports, layouts, tables

__all__ = ["TARGETS", "cast_with_texts", "run", "time_cap"]

TARGETS = {target.__name__: target for target in (tables, layouts, imports, readers, files, casts, gates)}
_TICK_SECONDS = 0.25


class TooSlow(BaseException):
    """Not an `Exception`, which a reader might report as damage."""


@contextmanager
def time_cap(seconds: float) -> Iterator[None]:
    """Of the CPU time of this process and its workers, so that a busy machine fails no case.

    The count begins at the first tick, since finding the workers takes longer than most cases.
    """
    first: dict[psutil.Process, float] = {}

    def tick(*_: object) -> None:
        used = 0.0
        for process in (own := psutil.Process(), *own.children(recursive=True)):
            with suppress(psutil.Error):  # It ended meanwhile.
                now = sum(process.cpu_times()[:2])
                used += now - first.setdefault(process, now)
        if used > seconds:
            raise TooSlow(f"took over {seconds} s")
        signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS)

    before = signal.signal(signal.SIGALRM, tick)
    signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS)
    try:
        yield
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)  # Or a last tick could set the timer again.
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def run(
    target: str, cases: int, seed: int, cap: Callable[[], AbstractContextManager] = nullcontext, seconds: float = inf
) -> tuple[Counter[str], list[str]]:
    """The tally of outcomes, and a line for each failure that starts with the seed which repeats it.

    Each case runs within `cap`, and none starts after `seconds`.
    """
    tally, failures, end = Counter(), [], time.monotonic() + seconds
    with tempfile.TemporaryDirectory() as folder, TARGETS[target](Path(folder)) as check:
        for case in takewhile(lambda _: time.monotonic() < end, range(seed, seed + cases)):
            try:
                with cap():
                    outcome = check(Random(case))
            except (Exception, TooSlow) as error:
                if not isinstance(error, TabuliteError) or error.code in BUGS:
                    failures.append(f"{case}: {_described(error)}")
                    continue
                outcome = error.code
            tally[outcome] += 1
    return tally, failures


def _described(error: BaseException) -> str:
    frames = [f"{Path(frame.filename).name}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
    return f"{type(error).__name__}: {ascii(str(error))[:700]} at {frames[-4:]}"
