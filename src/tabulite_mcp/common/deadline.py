"""Time limits (`Deadline`) and progress reports (`Report`)."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tabulite_mcp.common.errors import TabuliteError

_FOR_QUERIES = (
    "Filter or aggregate earlier, and check that every join has a condition. export_query has a longer limit than "
    "query_sql."
)
_FOR_PREVIEWS = "Use import_source, which has no such limit and needs no preview."


def timeout_error(seconds: float, is_preview: bool = False) -> TabuliteError:
    remedy = _FOR_PREVIEWS if is_preview else _FOR_QUERIES
    return TabuliteError("timeout", f"The work passed its limit of {seconds:.3g} s and was stopped. {remedy}")


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds

    @property
    def remaining(self) -> float:
        return max(self._end - time.monotonic(), 0.0)

    def check(self) -> None:
        if not self.remaining:
            raise timeout_error(self.seconds)

    @contextmanager
    def alarm(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """For work that cannot `check`: another thread calls `interrupt` if the time runs out within the block."""
        timer = threading.Timer(self.remaining, interrupt)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


# Called with the work done, the total if it is known, and a few words on the current step.
Report = Callable[[float, float | None, str], None]


def silent(done: float, total: float | None, message: str) -> None:
    """A `Report` that discards the progress."""


def stage_of(report: Report, start: float, end: float) -> Report:
    """A `Report` for one step of a job, which maps the step's progress onto `start` to `end` percent of the job."""
    return lambda done, total, message: report(start + (end - start) * done / (total or done or 1), 100, message)
