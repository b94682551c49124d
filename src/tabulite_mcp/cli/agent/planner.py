"""The `Planner` protocol, which chooses the tool calls that answer a question, and the types that it uses."""

from dataclasses import dataclass, field
from typing import Any, Protocol


@dataclass(frozen=True)
class Step:
    """A tool call to make."""

    tool: str
    arguments: dict[str, Any] = field(default_factory=dict)
    refusal: str = ""  # If set, the call is not sent, and fails with this message.


@dataclass(frozen=True)
class Outcome:
    """A call that was made. `document` is its JSON result, or `{"error": {"code", "message"}}`."""

    step: Step
    document: dict[str, Any]
    png: bytes | None = None

    @property
    def failed(self) -> bool:
        return "error" in self.document


@dataclass
class Run:
    """One question, what the server offers, and the calls so far."""

    question: str
    tools: list[dict[str, Any]]  # As MCP lists them: `name`, `description`, `inputSchema`, `annotations`.
    instructions: str = ""
    outcomes: list[Outcome] = field(default_factory=list)


@dataclass(frozen=True)
class Summary:
    text: str
    basis: list[Outcome] = field(default_factory=list)  # The queries that it rests on, for their SQL and warnings.
    is_answer: bool = True  # False when `text` says why there is no answer.
    suggestions: list[str] = field(default_factory=list)  # Questions that can be answered instead.
    is_markdown: bool = False  # Whether a model wrote `text`. Models write Markdown even when asked not to.


class Planner(Protocol):
    def next_step(self, run: Run) -> Step | None:
        """The next call, or None when there is nothing more to learn."""

    def summarise(self, run: Run) -> Summary:
        """The plain answer, from the calls that were made."""


class Watch:
    """Receives the events of a run as they happen. This base class ignores them; `Terminal` prints them."""

    def asked(self, question: str) -> None: ...

    def calling(self, step: Step) -> None: ...

    def returned(self, outcome: Outcome) -> None: ...

    def answered(self, summary: Summary) -> None: ...
