"""text_comparison, for a literal of another type or spelling than what it is compared with."""

import re
from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.notices import examples
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.analysis.writing import Edit
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome

_RANGES = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between)
_ISO_START = re.compile("[0-9]{4}-[0-9]{2}")
_OTHER_DATE = re.compile("(?![0-9]{4}-[0-9]{2}-[0-9]{2})(?:[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}|[0-9]{8}$)")
_YEAR_FIRST = re.compile("([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})|([0-9]{4})([0-9]{2})([0-9]{2})")
_CLEANERS = ("trim", "ltrim", "rtrim", "lower", "upper", "fold", "replace", "substr", "substring")
_NUMBERS = (Cast("INTEGER"), Cast("REAL"), Cast("BOOLEAN"))

_Fault = tuple[str, list[Edit]]  # A message, and the mend if there is one.


def _comparisons(query: Context) -> Iterator[tuple[Node, Node, Node]]:
    for node in query.find(*_RANGES, exp.EQ, exp.NEQ, exp.In):
        for side in [node.args[key] for key in ("expression", "low", "high") if node.args.get(key)] + node.expressions:
            yield from ((node, node.this, syntax.unwrap(side)), (node, side, syntax.unwrap(node.this)))
    for case in query.find(exp.Case):
        yield from ((case, case.this, syntax.unwrap(branch.this)) for branch in case.args["ifs"] if case.this)


def mismatched_literals(query: Context) -> Iterator[Outcome]:
    for node, subject, other in _comparisons(query):
        fault = None
        if isinstance(other, exp.Literal):
            fault = _fault(query, node, subject, other)
        elif isinstance(other, exp.Sub) and re.fullmatch("[0-9]{4} - [0-9]{1,2} - [0-9]{1,2}", other.sql()):
            date = _as_iso(other.sql().replace(" ", ""))
            message = f"{other.sql()} is a subtraction. Write the date in quotes: {date}."
            fault = message, [query.mend.replace(other, date)] if date else []
        if fault:
            yield Finding("text_comparison", *fault, topic=("literal", id(subject)))


def _as_iso(value: str) -> str | None:
    """A date as an ISO literal, if it starts with its year and so has only one reading."""
    match = _YEAR_FIRST.fullmatch(value)
    return "'{}-{:0>2}-{:0>2}'".format(*filter(None, match.groups())) if match else None


def _fault(query: Context, node: Node, subject: Node, literal: Node) -> _Fault | None:
    kind, value = query.kinds.of(subject), literal.name
    dates = [text for text in query.tracer.texts(subject) if text.is_date and text.keeps_meaning]
    for text in dates:
        own = text.column.casts[0]
        is_iso = (own.format or "").startswith("%Y-") and "|" not in (own.format or "")
        if not own.format:
            kind = "date" if own.type == "DATE" else "datetime"
        elif _ISO_START.match(value) and not is_iso and not isinstance(node, _RANGES):
            message = (
                f"{query.show(subject)} holds dates written like {examples([text.column.example or ''])}, so "
                f"'{value}' matches none of them. Use {query.remedy(text, subject, own)}."
            )
            is_mechanical = len(dates) == len(text.column.casts) == 1 and own.type == "DATE" and len(value) == 10
            return message, [query.mend.wrap(subject, own.sql)] if is_mechanical else []
    if kind in ("date", "datetime"):
        if _OTHER_DATE.match(value) or not (literal.is_string or dates):
            message = (
                f"{query.show(subject)} is a date as 'YYYY-MM-DD' text, and {literal.sql()} is not. Write it in that "
                "form, in quotes."
            )
            date = _as_iso(value) if kind == "date" else None
            is_read = date and not (query.is_sqlite or dates)  # DuckDB reads '2024/1/5' beside a date.
            return None if is_read else (message, [query.mend.replace(literal, date)] if date else [])
        return _separator_fault(query, subject, literal, dates) if kind == "datetime" else None
    is_cleaned = syntax.called(query.tracer.definition(subject)) in _CLEANERS and query.tracer.texts(subject)
    if query.is_sqlite and is_cleaned and not (kind or literal.is_string or isinstance(node, _RANGES)):
        message = f"{query.show(subject)} gives text, which never equals the number {value}. Write '{value}' in quotes."
        return message, [query.mend.replace(literal, f"'{value}'")]
    # DuckDB converts the literal, and so does SQLite beside a CAST.
    if kind is None or not query.is_sqlite or isinstance(query.tracer.definition(subject), exp.Cast | exp.Literal):
        return None
    return _digits_fault(query, subject, literal) if kind == "digits" else _number_fault(query, subject, literal)


def _digits_fault(query: Context, subject: Node, literal: Node) -> _Fault | None:
    written, value = query.show(subject), literal.name
    if not literal.is_string:
        message = (
            f"{written} gives text, which never equals the number {value} and sorts after it. "
            f"Use CAST({written} AS INTEGER)."
        )
        return message, [query.mend.wrap(subject, lambda sql: f"CAST({sql} AS INTEGER)")]
    made = query.tracer.definition(subject)
    codes = syntax.string_value(made.expressions[0]) if made.expressions else None
    if value.isdigit() and len(value) == 1 and codes in ("%m", "%d", "%H", "%M", "%S", "%W"):
        return f"{written} always has two digits. Write '0{value}'.", [query.mend.replace(literal, f"'0{value}'")]
    return None


def _number_fault(query: Context, subject: Node, literal: Node) -> _Fault | None:
    value = literal.name
    if not (literal.is_string and value):
        return None
    number = next((read for cast in _NUMBERS if (read := cast.read(value)) is not None), None)
    message = (
        f"{query.show(subject)} is a number and '{value}' is text, so they are never equal and every number "
        f"is smaller. Write {'a number' if number is None else number} without quotes."
    )
    return message, [] if number is None else [query.mend.replace(literal, str(number))]


def _separator_fault(query: Context, subject: Node, literal: Node, stored: list[Text]) -> _Fault | None:
    value, written = literal.name, query.show(subject)
    separators = {(text.column.example or "")[10:11] for text in stored} or {" " * query.is_sqlite}
    if value[10:11] not in ("T", " ") or not separators - {value[10:11], ""}:
        return None
    moment = Cast("DATETIME").read(value)
    message = (
        f"{written} and '{value}' differ in the 'T' before the time, and are compared as text. "
        f"Compare {f'TRY_DATETIME({written})' if stored else written} with '{moment}'."
    )
    mend = [query.mend.wrap(subject, Cast("DATETIME").sql)] if stored else []
    is_only_bound = isinstance(literal.parent, exp.Binary)
    return message, [*mend, query.mend.replace(literal, f"'{moment}'")] if moment and is_only_bound else []
