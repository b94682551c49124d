"""How long work tells its caller where it is."""

from collections.abc import Callable

# Called with the work done, the total if it is known, and a few words on the current step.
Report = Callable[[float, float | None, str], None]


def silent(done: float, total: float | None, message: str) -> None:
    """The report of work that nobody watches."""
