"""values_skipped, wrong_format and ambiguous_format: what a strict cast leaves out."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.casting import FUNCTIONS, Cast
from tabulite_mcp.catalog.describe import ambiguity, mixed_units
from tabulite_mcp.common.notices import Notice, examples
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context, cast_of
from tabulite_mcp.specs.records import Column


def strict_casts(query: Context) -> Iterator[Notice]:
    for call in query.calls(*FUNCTIONS):
        for text in query.tracer.texts(call.expressions[0]) if cast_of(call) else ():
            casts = [
                cast
                for option in tried_together(call)
                if (cast := cast_of(option)) and query.tracer.may_yield(option.expressions[0], text)
            ]
            if query.is_new("cast", text.key, tuple(casts), is_null_test(call)):
                yield from _judge(query, call, text, casts)


def tried_together(call: Node) -> list[Node]:
    """COALESCE(TRY_DATE(x, …), TRY_DATE(x, …)) reads a column that has two formats."""
    parent = call.parent
    return parent.expressions if parent and syntax.called(parent) in ("coalesce", "ifnull") else [call]


def is_null_test(call: Node) -> bool:
    """The very purpose of `TRY_…(x) IS NULL` is to find what the cast leaves out."""
    return isinstance(call.parent, exp.Is) and not isinstance(call.parent.parent, exp.Not)


def share(column: Column, count: int, shown: list[str]) -> str:
    return f"{count} of the {column.values} values in {column.sql_name} ({examples(shown)})"


def wrong_format(call: str, left_out: str, remedy: str) -> Notice:
    message = f"{call} is not this column's type or format: it gives NULL for {left_out}. Use {remedy}."
    return Notice(code="wrong_format", message=message)


def values_skipped(call: str, left_out: str, operand: str) -> Notice:
    message = (
        f"{call} leaves out {left_out}; sums, averages and filters ignore them. Mention this with the answer. "
        f"To see them: WHERE {operand} IS NOT NULL AND {call} IS NULL."
    )
    return Notice(code="values_skipped", message=message)


def _judge(query: Context, call: Node, text: Text, casts: list[Cast]) -> Iterator[Notice]:
    column, operand = text.column, call.expressions[0]
    written = query.show(operand)
    is_stored = text.keeps_meaning and not any(name == "replace" for name, _ in text.steps)
    if column.is_ambiguous and is_stored and not any(cast.format for cast in casts):
        yield ambiguity(column, written)
        return
    if column.units and text.keeps_meaning and not _separates_units(query, text):
        yield mixed_units(column, written)
    count, shown = query.facts.unread(text, casts)
    if not count:
        return
    left_out = share(column, count, shown)
    if column.casts and (text.keeps_meaning or (text.is_number and not column.is_code)) and count > column.unread:
        remedy = query.remedy(text, operand, column.casts[0])
        if {cast.type for cast in casts} == {"DATE"} and column.casts[0].type == "DATETIME":
            remedy += ", inside date() for the day"
        yield wrong_format(query.show(call), left_out, remedy)
    elif not is_null_test(call):
        yield values_skipped(query.show(call), left_out, written)


def _separates_units(query: Context, text: Text) -> bool:
    """Whether the query looks at the column's text as well, as it must to tell the currencies apart."""
    lookers = [*query.find(exp.Like, exp.Glob), *query.calls("instr", "substr", "substring", "contains", "left")]
    operands = (node.expressions[0] if isinstance(node, exp.Anonymous) else node.this for node in lookers)
    return any(other.column is text.column for operand in operands for other in query.tracer.texts(operand))
