"""How long work tells its caller where it is."""

from collections.abc import Callable

# Called with the work done, the total if it is known, and a few words on the current step.
Report = Callable[[float, float | None, str], None]


def silent(done: float, total: float | None, message: str) -> None:
    """The report of work that nobody watches."""


def stage_of(report: Report, start: float, end: float) -> Report:
    """A report for the step that takes a job from `start` to `end` percent."""
    return lambda done, total, message: report(start + (end - start) * done / (total or done or 1), 100, message)
