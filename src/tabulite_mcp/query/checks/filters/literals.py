"""text_comparison, for a literal of another type or spelling than what it is compared with."""

import re
from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.notices import examples
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome
from tabulite_mcp.query.checks.order.text_order import RANGES

_ISO_START = re.compile("[0-9]{4}-(?:[0-9]{2}|%)")
_OTHER_DATE = re.compile("(?![0-9]{4}-[0-9]{2}-[0-9]{2})(?:[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}|[0-9]{8}$)")
_NUMBERS = (Cast("INTEGER"), Cast("REAL"), Cast("BOOLEAN"))


def _comparisons(query: Context) -> Iterator[tuple[Node, Node, Node]]:
    for node in query.find(*RANGES, exp.EQ, exp.NEQ, exp.Like, exp.Between, exp.In):
        for side in [node.args[key] for key in ("expression", "low", "high") if node.args.get(key)] + node.expressions:
            yield from ((node, node.this, syntax.unwrap(side)), (node, side, syntax.unwrap(node.this)))
    for case in query.find(exp.Case):
        yield from ((case, case.this, syntax.unwrap(branch.this)) for branch in case.args["ifs"] if case.this)


def mismatched_literals(query: Context) -> Iterator[Outcome]:
    for node, subject, other in _comparisons(query):
        message = None
        if isinstance(other, exp.Literal):
            message = _fault(query, node, subject, other)
        elif isinstance(other, exp.Sub) and re.fullmatch("[0-9]{4} - [0-9]{1,2} - [0-9]{1,2}", other.sql()):
            message = f"{other.sql()} is a subtraction. Write the date in quotes: '{other.sql().replace(' ', '')}'."
        if message and query.is_new("literal", id(subject)):
            yield Finding(code="text_comparison", message=message)


def _fault(query: Context, node: Node, subject: Node, literal: Node) -> str | None:
    kind, value = query.kinds.of(subject), literal.name
    dates = [text for text in query.tracer.texts(subject) if text.is_date and text.keeps_meaning]
    for text in dates:
        own = text.column.casts[0]
        if not own.format:
            kind = "date" if own.type == "DATE" else "datetime"
        elif (
            _ISO_START.match(value)
            and not own.format.startswith("%Y-")
            and not isinstance(node, (*RANGES, exp.Between))
        ):
            return (
                f"{query.show(subject)} holds dates written like {examples([text.column.example or ''])}, so "
                f"'{value}' matches none of them. Use {query.remedy(text, subject, own)}."
            )
    if isinstance(node, exp.Like) or kind is None:
        return None
    if kind in ("date", "datetime"):
        if _OTHER_DATE.match(value) or not (literal.is_string or dates):
            return (
                f"{query.show(subject)} is a date as 'YYYY-MM-DD' text, and {literal.sql()} is not. Write it in that "
                "form, in quotes."
            )
        return _time_fault(query, node, subject, literal, dates) if kind == "datetime" else None
    # DuckDB converts the literal, and so does SQLite beside a CAST.
    if not query.is_sqlite or isinstance(query.tracer.definition(subject), exp.Cast | exp.Literal):
        return None
    if kind == "digits" and literal.is_string and value.isdigit() and len(value) == 1:
        codes = syntax.string_value(query.tracer.definition(subject).expressions[0])
        if codes in ("%m", "%d", "%H", "%M", "%S", "%W"):
            return f"{query.show(subject)} always has two digits. Write '0{value}'."
    if kind == "digits" and not literal.is_string:
        return (
            f"{query.show(subject)} gives text, which never equals the number {value} and sorts after it. "
            f"Use CAST({query.show(subject)} AS INTEGER)."
        )
    if kind != "digits" and literal.is_string and value:
        number = next((read for cast in _NUMBERS if (read := cast.read(value)) is not None), "a number")
        return (
            f"{query.show(subject)} is a number and '{value}' is text, so they are never equal and every number "
            f"is smaller. Write {number} without quotes."
        )
    return None


def _time_fault(query: Context, node: Node, subject: Node, literal: Node, stored: list[Text]) -> str | None:
    value = literal.name
    moment = f"TRY_DATETIME({query.show(subject)})" if stored else query.show(subject)
    is_last = syntax.unwrap(node.args.get("high") or node.args.get("expression") or node) is literal
    is_upper_end = isinstance(node, exp.LTE | exp.Between) if is_last else isinstance(node, exp.GTE)
    ends_there = is_upper_end or isinstance(node, exp.EQ | exp.In)
    if ends_there and Cast("DATE").read(value):
        return (
            f"{query.show(subject)} has a time of day, so the rows of {value} itself are left out. Use date({moment})."
        )
    separators = {(text.column.example or "")[10:11] for text in stored} or {" " * query.is_sqlite}
    if value[10:11] in ("T", " ") and separators - {value[10:11], ""}:
        return (
            f"{query.show(subject)} and '{value}' differ in the 'T' before the time, and are compared as text. "
            f"Compare {moment} with '{Cast('DATETIME').read(value)}'."
        )
    return None
