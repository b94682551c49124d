"""Lets the planner call tools like functions.

A call that has not been made yet raises `Pending`, for the client to make.
"""

from typing import Any

from tabulite_mcp.cli.agent.planner import Outcome, Run, Step


class Declined(Exception):
    """There will be no answer. The message tells the user why."""


class Pending(Exception):
    """The work cannot go on until this call has been made."""

    def __init__(self, step: Step) -> None:
        super().__init__(step)
        self.step = step


class Calls:
    """Replays the run's outcomes in order. The planner is deterministic, so it asks for the same calls each time."""

    def __init__(self, run: Run) -> None:
        self._outcomes = iter(run.outcomes)

    def attempt(self, tool: str, **arguments: Any) -> Outcome:
        outcome = next(self._outcomes, None)
        if outcome is None:
            raise Pending(Step(tool, arguments))
        return outcome

    def make(self, tool: str, **arguments: Any) -> Outcome:
        outcome = self.attempt(tool, **arguments)
        if outcome.failed:
            raise Declined(f"{tool} failed: {outcome.document['error']['message']}")
        return outcome

    def pages(self, tool: str, **arguments: Any) -> list[dict[str, Any]]:
        found = [self.make(tool, **arguments).document]
        while "next_offset" in found[-1]:
            found.append(self.make(tool, **arguments, offset=found[-1]["next_offset"]).document)
        return found
