"""wrong_format and values_skipped, for DuckDB's own ways to turn a failed conversion into NULL."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from tabulite_mcp.common.notices import counted, examples
from tabulite_mcp.common.sqltext import duckdb_list
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.casts.strict import is_null_test, share, tried_together, values_skipped, wrong_format
from tabulite_mcp.query.checks.context import Context, cast_of
from tabulite_mcp.query.checks.facts import values_of
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome

_PLAIN_TYPE = re.compile(r"[A-Z][A-Z0-9_]*(?:\([0-9]+(?:, [0-9]+)?\))?")


class _Conversion(NamedTuple):
    operand: Node
    sql: str  # The same conversion of `v`.
    is_strptime: bool


def _conversion(node: Node) -> _Conversion | None:
    is_tried = isinstance(node, exp.Try) or syntax.called(node) == "try"
    inner = syntax.unwrap(next(node.iter_expressions(), node)) if is_tried else node
    if isinstance(inner, exp.Cast if is_tried else exp.TryCast):
        kind = inner.args["to"].sql("duckdb")
        return _Conversion(inner.this, f"TRY_CAST(v AS {kind})", False) if _PLAIN_TYPE.fullmatch(kind) else None
    if syntax.called(inner) == ("strptime" if is_tried else "try_strptime") and len(inner.expressions) == 2:
        operand, given = inner.expressions
        listed = given.expressions if isinstance(given, exp.Array) else [given]
        formats = [form for form in map(syntax.string_value, listed) if form is not None]
        if formats and len(formats) == len(listed):
            return _Conversion(operand, f"try_strptime(v, [{duckdb_list(formats)}])", True)
    return None


def _conversions_of(query: Context, node: Node, text: Text) -> Iterator[str]:
    """Each conversion of `text` that is tried together with `node`, our own casts included."""
    for option in tried_together(node):
        cast = cast_of(option)
        conversion = _Conversion(option.expressions[0], cast.duckdb("v"), False) if cast else _conversion(option)
        if conversion and query.tracer.may_yield(conversion.operand, text):
            yield conversion.sql


def native_casts(query: Context) -> Iterator[Outcome]:
    for node in () if query.is_sqlite else query.find(exp.TryCast, exp.Try, exp.Anonymous):
        conversion = _conversion(node)
        if not conversion:
            continue
        for text in query.tracer.texts(conversion.operand):
            tried = list(_conversions_of(query, node, text))
            is_said_by_lax_cast = not conversion.is_strptime and query.has_said("lax", text.key)
            if query.is_new("native", text.key, *tried) and not is_said_by_lax_cast:
                yield from _judge(query, node, text, conversion, tried)


def _judge(query: Context, node: Node, text: Text, conversion: _Conversion, tried: list[str]) -> Iterator[Outcome]:
    column, call = text.column, query.show(node)
    count, shown = query.facts.failing(text, " AND ".join(f"{sql} IS NULL" for sql in tried))
    left_out = share(column, Hits(count, column.values, shown))
    own = column.casts[0] if column.casts and text.keeps_meaning else None
    if own and count > column.unread:
        yield Finding("wrong_format", wrong_format(call, left_out, query.remedy(text, conversion.operand, own)))
    elif own and own.is_date and conversion.is_strptime and (misread := _other_days(query, text, conversion.sql)):
        message = f"{call} reads {misread}. Use {query.remedy(text, conversion.operand, own)}."
        yield Finding(code="wrong_format", message=message)
    elif count and not is_null_test(node):
        yield Finding("values_skipped", values_skipped(call, left_out, query.show(conversion.operand)))


def _other_days(query: Context, text: Text, sql: str) -> str | None:
    """A wrong format may also give dates: `%Y` takes 25 for the year 25."""
    day = f"CAST({sql} AS DATE)"
    differs = " AND ".join(f"{day} <> CAST({cast.duckdb('v')} AS DATE)" for cast in text.column.casts)
    counts = f"(SELECT v, count(*) AS n FROM {values_of(text)} GROUP BY v)"
    count, example, read = query.facts.ask(
        [text.table], f"SELECT sum(n), min(v), CAST(arg_min({day}, v) AS VARCHAR) FROM {counts} WHERE {differs}"
    )[0]
    return f"{counted(count, 'value')} as other days, such as {examples([example])} as {read}" if count else None
