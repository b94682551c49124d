"""wrong_format and values_skipped, for DuckDB's and Trino's own ways to turn a failed conversion into NULL."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from sqlglot import exp

from tabulite_mcp.common.notices import counted, examples
from tabulite_mcp.common.sqltext import duckdb_list
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.casts.strict import (
    is_null_test,
    share,
    tried_together,
    unread_by,
    unread_on_server,
    values_skipped,
    wrong_format,
)
from tabulite_mcp.query.checks.context import Context, cast_of
from tabulite_mcp.query.checks.facts import values_of
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion

_PLAIN_TYPE = re.compile(r"[A-Z][A-Z0-9_]*(?:\([0-9]+(?:, [0-9]+)?\))?")


class _Conversion(NamedTuple):
    operand: Node
    sql: Callable[[str], str]  # The same conversion of any SQL.
    is_strptime: bool


def _conversion(query: Context, node: Node) -> _Conversion | None:
    is_tried = isinstance(node, exp.Try) or syntax.called(node) == "try"
    inner = syntax.unwrap(next(node.iter_expressions(), node)) if is_tried else node
    if isinstance(inner, exp.Cast if is_tried else exp.TryCast):
        kind = inner.args["to"].sql(query.analysis.dialect)
        if _PLAIN_TYPE.fullmatch(kind):
            return _Conversion(inner.this, lambda value: f"TRY_CAST({value} AS {kind})", False)
    if syntax.called(inner) == ("strptime" if is_tried else "try_strptime") and len(inner.expressions) == 2:
        operand, given = inner.expressions
        listed = given.expressions if isinstance(given, exp.Array) else [given]
        formats = [form for form in map(syntax.string_value, listed) if form is not None]
        if formats and len(formats) == len(listed):
            return _Conversion(operand, lambda value: f"try_strptime({value}, [{duckdb_list(formats)}])", True)
    return None


def _conversions_of(query: Context, node: Node, text: Text) -> Iterator[Callable[[str], str]]:
    """Each conversion of `text` that is tried together with `node`, our own casts included."""
    for option in tried_together(node):
        cast = cast_of(option)
        own = cast and _Conversion(option.expressions[0], cast.sql if query.rules.is_server else cast.duckdb, False)
        conversion = own or _conversion(query, option)
        if conversion and query.tracer.may_yield(conversion.operand, text):
            yield conversion.sql


def native_casts(query: Context) -> Iterator[Outcome]:
    for node in () if query.is_sqlite else query.find(exp.TryCast, exp.Try, exp.Anonymous):
        conversion = _conversion(query, node)
        if not conversion:
            continue
        for text in query.tracer.texts(conversion.operand):
            if query.rules.is_server:
                tried = list(_conversions_of(query, node, text))
                yield from unread_on_server(query, node, conversion.operand, text, tried)
            else:
                yield from _judge(query, node, text, conversion)


def _judge(query: Context, node: Node, text: Text, conversion: _Conversion) -> Iterator[Outcome]:
    column, call, operand = text.column, query.show(node), conversion.operand
    tried = list(_conversions_of(query, node, text))
    count, shown = query.facts.failing(text, " AND ".join(f"{convert('v')} IS NULL" for convert in tried))
    own = column.casts[0] if column.casts and text.keeps_meaning else None
    remedy = query.remedy(text, operand, own) if own else ""
    mended = own and len(tried) == 1 and query.recast(text, operand, own)
    mend = [query.mend.replace(node, mended)] if mended else []
    # A TRY_CAST is also a CAST, so `lax_casts` may have this fault too.
    topic = ("misread" if conversion.is_strptime else "lax", text.key)
    suspicion = partial(
        Suspicion, operand, text, unread_by(tried), in_table=Hits(count, column.values, shown), topic=topic
    )
    if own and count > column.unread:
        yield suspicion(
            lambda hits: Finding("wrong_format", wrong_format(call, share(column, hits), remedy)), mend=mend
        )
    elif own and own.is_date and conversion.is_strptime and (misread := _other_days(query, text, conversion.sql("v"))):
        yield Finding("wrong_format", f"{call} reads {misread}. Use {remedy}.", mend, topic)
    elif count and not is_null_test(node):
        written = query.show(operand)
        yield suspicion(lambda hits: Finding("values_skipped", values_skipped(call, share(column, hits), written)))


def _other_days(query: Context, text: Text, sql: str) -> str | None:
    """A wrong format may also give dates: `%Y` takes 25 for the year 25."""
    day = f"CAST({sql} AS DATE)"
    differs = " AND ".join(f"{day} <> CAST({cast.duckdb('v')} AS DATE)" for cast in text.column.casts)
    counts = f"(SELECT v, count(*) AS n FROM {values_of(text)} GROUP BY v)"
    count, example, read = query.facts.ask(
        [text.table], f"SELECT sum(n), min(v), CAST(arg_min({day}, v) AS VARCHAR) FROM {counts} WHERE {differs}"
    )[0]
    return f"{counted(count, 'value')} as other days, such as {examples([example])} as {read}" if count else None
