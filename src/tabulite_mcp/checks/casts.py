"""values_skipped, wrong_format and ambiguous_format: what a strict cast leaves out."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.analysis import syntax
from tabulite_mcp.analysis.syntax import Node
from tabulite_mcp.analysis.tracing import Text
from tabulite_mcp.casting import FUNCTIONS, Cast
from tabulite_mcp.checks.context import Context, cast_of
from tabulite_mcp.notices import Notice, examples
from tabulite_mcp.profiler.describe import ambiguity, mixed_units


def strict_casts(query: Context) -> Iterator[Notice]:
    for call in query.calls(*FUNCTIONS):
        cast = cast_of(call)
        for text in query.tracer.texts(call.expressions[0]) if cast else ():
            casts = _tried_together(query, call, text)
            is_test = isinstance(call.parent, exp.Is) and not isinstance(call.parent.parent, exp.Not)
            if query.is_new("cast", text.key, tuple(casts), is_test):
                yield from _judge(query, call, text, casts, is_test)


def _tried_together(query: Context, call: Node, text: Text) -> list[Cast]:
    """COALESCE(TRY_DATE(x, …), TRY_DATE(x, …)) reads a column that has two formats."""
    parent = call.parent
    siblings = parent.expressions if parent and syntax.called(parent) in ("coalesce", "ifnull") else [call]
    return [
        cast
        for sibling in siblings
        if (cast := cast_of(sibling))
        and text.key in [other.key for other in query.tracer.texts(sibling.expressions[0])]
    ]


def _judge(query: Context, call: Node, text: Text, casts: list[Cast], is_test: bool) -> Iterator[Notice]:
    """`is_test` is for `TRY_…(x) IS NULL`, whose very purpose is to find what the cast leaves out."""
    column, operand = text.column, call.expressions[0]
    written, is_stored = (
        query.show(operand),
        text.keeps_meaning and not any(name == "replace" for name, _ in text.steps),
    )
    if column.is_ambiguous and is_stored and not any(cast.format for cast in casts):
        yield ambiguity(column, written)
        return
    if column.units and text.keeps_meaning and not _separates_units(query, text):
        yield mixed_units(column, written)
    count, shown = query.facts.unread(text, casts)
    if not count:
        return
    left_out = f"{count} of the {column.values} values in {column.sql_name} ({examples(shown)})"
    if column.casts and (text.keeps_meaning or (text.is_number and not column.is_code)) and count > column.unread:
        remedy = query.remedy(text, operand, column.casts[0])
        if {cast.type for cast in casts} == {"DATE"} and column.casts[0].type == "DATETIME":
            remedy += ", inside date() for the day"
        message = f"{query.show(call)} is not this column's type or format: it gives NULL for {left_out}. Use {remedy}."
        yield Notice(code="wrong_format", message=message)
    elif not is_test:
        message = (
            f"{query.show(call)} leaves out {left_out}; sums, averages and filters ignore them. Mention this "
            f"with the answer. To see them: WHERE {written} IS NOT NULL AND {query.show(call)} IS NULL."
        )
        yield Notice(code="values_skipped", message=message)


def _separates_units(query: Context, text: Text) -> bool:
    """Whether the query looks at the column's text as well, as it must to tell the currencies apart."""
    lookers = [*query.find(exp.Like, exp.Glob), *query.calls("instr", "substr", "substring", "contains", "left")]
    operands = (node.expressions[0] if isinstance(node, exp.Anonymous) else node.this for node in lookers)
    return any(other.column is text.column for operand in operands for other in query.tracer.texts(operand))
