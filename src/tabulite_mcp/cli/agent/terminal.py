"""A run for a person at a terminal: each call as it happens, then the answer."""

from pathlib import Path

from rich.console import RenderableType
from rich.padding import Padding

from tabulite_mcp.cli import display
from tabulite_mcp.cli.agent import wording
from tabulite_mcp.cli.agent.planner import Outcome, Step, Summary, Watch
from tabulite_mcp.cli.display import text
from tabulite_mcp.pages.wording import note_for_reader

_ROWS_SHOWN = 10


class Terminal(Watch):
    def __init__(self) -> None:
        self._console = display.output()

    def asked(self, question: str) -> None:
        self._line(text(f"Question: {question}\n", "bold"))

    def calling(self, step: Step) -> None:
        self._line(text(f"→ {wording.call_line(step)}", "cyan"))

    def returned(self, outcome: Outcome) -> None:
        self._line(text(f"  {wording.gist(outcome)}", "red" if outcome.failed else "dim"))
        document = outcome.document
        if "sql" in outcome.step.arguments and wording.has_rows(document) and document["rows"]:
            table = display.table(document["columns"], document["rows"][:_ROWS_SHOWN])
            table.show_edge = False
            self._console.print(Padding.indent(table, 2))
            if len(document["rows"]) > _ROWS_SHOWN:
                self._line(text(f"  … and {len(document['rows']) - _ROWS_SHOWN} more", "dim"))

    def answered(self, summary: Summary) -> None:
        label = text("\nAnswer: ", "bold green") if summary.is_answer else text("\nNo answer: ", "bold red")
        self._line(text("") + label + text(summary.text))
        for outcome in summary.basis:
            label = text("\nSQL: " if "sql" in outcome.step.arguments else "\nFrom: ", "bold")
            self._line(text("") + label + text(wording.statement(outcome.step)))
            for warning in wording.cautions(outcome):
                fact = note_for_reader(warning["message"])
                self._line(display.warning_line({"code": warning["code"], "message": fact}))
        if summary.suggestions:
            self._line(text("\nTry asking:", "bold"))
        for question in summary.suggestions:
            self._line(text(f"  {question}"))

    def saved(self, page: Path) -> None:
        self._line(text(f"\nSaved {page}", "dim"))

    def _line(self, line: RenderableType) -> None:
        self._console.print(line, soft_wrap=True)  # No line breaks are added, so that SQL can be copied.
