"""The time that a piece of work may take."""

import time

from tabulite_mcp.errors import TabuliteError


def timeout_error(seconds: float) -> TabuliteError:
    return TabuliteError(
        "timeout",
        f"The work passed its limit of {seconds:.3g} s and was stopped. Filter or aggregate earlier, and "
        "check that every join has a condition. export_query has a longer limit than query_sql.",
    )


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
