"""Short descriptions of calls and their results, shared by the terminal and the HTML page."""

import re

from tabulite_mcp.cli.agent.planner import Outcome, Step
from tabulite_mcp.common.notices import counted, shorten
from tabulite_mcp.common.results import Document, dumps
from tabulite_mcp.pages.wording import lacks_rows

_LISTINGS = {"tables": ("table", "name"), "sources": ("file", "path"), "columns": ("column", "name")}
_ALIGNED_LABEL = 40  # A longer label stands out of its column, and does not push the other figures away.
_LISTED_FIGURE = re.compile(r"  (.*?)  +(\S.*)")


def call_line(step: Step) -> str:
    return " ".join([step.tool, *(f"{name}={_written(name, value)}" for name, value in step.arguments.items())])


def _written(name: str, value: object) -> str:
    return value if name == "sql" and isinstance(value, str) else dumps(value)


def statement(step: Step) -> str:
    """The step's SQL. If it has none, as with a saved query, the call itself."""
    return str(step.arguments.get("sql") or call_line(step))


def figure_list(figures: list[tuple[str, str]]) -> str:
    """Labels and their figures as indented lines, in two columns. No label may hold two spaces in a row."""
    left = max((len(label) for label, _ in figures if len(label) <= _ALIGNED_LABEL), default=0)
    right = max(len(figure) for _, figure in figures)
    return "\n".join(f"  {label:<{left}}  {figure:>{right}}" for label, figure in figures)


def listed_figure(line: str) -> tuple[str, str] | None:
    """The label and the figure, if this is a line of a `figure_list`."""
    return (match[1], match[2]) if (match := _LISTED_FIGURE.fullmatch(line)) else None


def has_rows(document: Document) -> bool:
    return isinstance(document.get("rows"), list) and isinstance(document.get("columns"), list)


def gist(outcome: Outcome) -> str:
    """What came back, in one line."""
    document = outcome.document
    if outcome.failed:
        return f"Error ({document['error']['code']}): {document['error']['message']}"
    if document.get("status") == "running":
        return "still running"
    codes = dict.fromkeys(warning["code"] for warning in document.get("warnings", []))
    return _contents(outcome) + (f" (warns of {', '.join(codes)})" if codes else "")


def _contents(outcome: Outcome) -> str:
    document = outcome.document
    if outcome.png:
        return f"a chart, saved as {document['relative_path']}" if "relative_path" in document else "a chart"
    if has_rows(document):
        return counted(len(document["rows"]), "row") + (", truncated" if lacks_rows(document) else "")
    if "status" in document and "row_count" in document:
        name = document.get("relative_path") or document.get("table", "")
        return f"{document['status']} {name}: {counted(document['row_count'], 'row')}"
    for key, (noun, field) in _LISTINGS.items():
        if isinstance(items := document.get(key), list) and all(isinstance(item, dict) for item in items):
            names = ", ".join(str(item.get(field)) for item in items)
            return shorten(f"{counted(len(items), noun)}: {names}".removesuffix(": "), 100)
    facts = (f"{key}={dumps(value)}" for key, value in document.items() if not isinstance(value, list | dict))
    return shorten(" ".join(facts), 100)


def cautions(outcome: Outcome) -> list[Document]:
    """A result's warnings, plus one if rows were left out, which a reader of only the answer would otherwise miss."""
    document = outcome.document
    cut = {"code": "truncated", "message": document.get("note", "Part of the result was left out.")}
    return [*document.get("warnings", []), *([cut] if lacks_rows(document) else [])]
