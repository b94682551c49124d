"""Values that change type unnoticed on their way into an operator: dates, flags and hand-cleaned numbers."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.notices import counted, examples
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context, cast_of
from tabulite_mcp.query.checks.findings import Finding, Outcome

_MOMENT, _REAL = Cast("DATETIME"), Cast("REAL")


def dates_as_numbers(query: Context) -> Iterator[Outcome]:
    """SQLite has no date type. As a number, '2025-01-31' is 2025."""
    if not query.is_sqlite:
        return
    for cast in query.find(exp.Cast):
        if cast.to.is_type(*exp.DataType.TEMPORAL_TYPES):
            remedies = [query.remedy(text, cast.this, _MOMENT) for text in query.tracer.texts(cast.this)]
            written = query.show(cast.this)
            yield Finding(
                code="lax_cast",
                message=f"SQLite has no date type, so a CAST of {written} to one keeps only the first number: "
                f"'2025-01-31' becomes 2025. Use {next(iter(remedies), f'date({written})')}.",
            )
    operands = [side for node in query.find(exp.Add, exp.Sub) for side in node.iter_expressions()]
    for operand in [*operands, *(item for call in query.calls(*syntax.SUMS) for item in syntax.arguments(call))]:
        if query.kinds.of(operand) in ("date", "datetime") and query.is_new("date as number", id(operand.parent)):
            written = query.show(operand)
            yield Finding(
                code="lax_cast",
                message=f"{written} is a date as text, and arithmetic reads only its year. Use julianday({written}) "
                f"for days between dates, or date({written}, '-30 days') to shift one.",
            )


def cast_of_a_cast(query: Context) -> Iterator[Outcome]:
    for call in query.calls("try_date"):
        if cast_of(call) == Cast("DATE") and query.kinds.of(operand := call.expressions[0]) == "datetime":
            message = f"TRY_DATE gives NULL for every value with a time of day. Use date({query.show(operand)})."
            yield Finding(code="wrong_format", message=message)


def _tested_for_truth(query: Context) -> Iterator[Node]:
    yield from (node.this for node in query.find(exp.Where, exp.Having, exp.Not))
    yield from (node.this for node in query.find(exp.If) if not (node.parent and node.parent.args.get("this")))
    yield from (side for node in query.find(exp.And, exp.Or) for side in node.iter_expressions())
    yield from (call.expressions[0] for call in query.calls("iif"))
    for node in query.find(exp.EQ, exp.NEQ, exp.Is):
        for side, other in ((node.this, node.expression), (node.expression, node.this)):
            if isinstance(other, exp.Boolean) or syntax.number_value(other) in (0, 1):
                yield side


def words_as_flags(query: Context) -> Iterator[Outcome]:
    for node in _tested_for_truth(query) if query.is_sqlite else ():
        for text in query.tracer.texts(node):
            cast = text.column.recommended
            if cast and cast.type == "BOOLEAN" and query.is_new("flag", text.key):
                yield Finding(
                    code="lax_cast",
                    message=f"{query.show(node)} holds {text.column.values} words like "
                    f"{examples([text.column.example or ''])}, and SQLite takes every word for false and none for "
                    f"1 or 0. Use {cast.sql(query.show(node))}.",
                )


def cleaning_by_hand(query: Context) -> Iterator[Outcome]:
    """REPLACE(x, ',', '') makes a plain number of '30,50' too: the wrong one."""
    for call in query.calls("replace"):
        if call.parent and syntax.called(call.parent) in ("replace", "trim") and call.index == 0:
            continue
        for text in query.tracer.texts(call):
            cast, field = text.column.recommended, text.column.text_field
            if not (cast and cast.is_number and text.keeps_meaning and query.is_new("cleaning", text.key)):
                continue
            ours, theirs = text.column.columnar_value(cast), _REAL.duckdb(text.duckdb())
            sql = (
                f"SELECT count(*), min({field}) FROM {relation(text.table)} "
                f"WHERE NOT contains({field}, '%') AND {ours} <> {theirs}"
            )
            count, example = query.facts.ask([text.table], sql)[0]
            if count:
                yield Finding(
                    code="wrong_format",
                    message=f"{query.show(call)} turns {counted(count, 'value')} into other numbers: "
                    f"{examples([example])} is {cast.read(example)}. Use {query.remedy(text, call, cast)}.",
                )
