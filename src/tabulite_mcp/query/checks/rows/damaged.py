"""damaged_ids: long identifiers that a spreadsheet has rounded, as to 1.23457E+15."""

from collections.abc import Iterator
from functools import partial

from sqlglot import exp

from tabulite_mcp.casting.names import may_be_long_id
from tabulite_mcp.casting.numbers import ROUNDED_ID
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion
from tabulite_mcp.query.checks.rows.inputs import column_of, key_uses, passed_on
from tabulite_mcp.specs.records import Column, Table

_LEAST_DIGITS = 11  # A spreadsheet shows shorter numbers in full.


def damaged_ids(query: Context) -> Iterator[Outcome]:
    root = query.analysis.root
    shown = [output.node for select in (root.branches if root else []) for output in select.outputs]
    for how, node in [*key_uses(query), *(("shown", node) for node in shown if node.parent)]:
        for ref in passed_on(query, node):
            table, column = ref.source.table, column_of(ref)
            assert table
            is_named = may_be_long_id(column.name)
            if not (is_named or how != "shown") or (how == "filter" and not _seeks_long_id(node)):
                continue
            if not _is_damaged(query, table, column, is_named):
                continue
            verdict, topic = partial(_finding, column), ("damaged", table.name, column.index)
            texts = [text for text in query.tracer.texts(node) if text.column is column]
            if texts:
                yield Suspicion(node, Text(table, column, (), texts[0].dialect), _has_exponent, verdict, topic=topic)
            elif not query.probes.is_over_groups(node) and column.casts and column.casts[0].is_number:
                count, values = query.facts.failing(Text(table, column), f"regexp_full_match(v, '{ROUNDED_ID}')")
                yield Finding("damaged_ids", _finding(column, Hits(count, column.values, values)).message, topic=topic)


def _has_exponent(value: str) -> str:
    return f"instr({value}, 'E+') > 0"


def _seeks_long_id(node: Node) -> bool:
    written = (item.name for item in (node.parent or node).find_all(exp.Literal))
    return any("E+" in text or sum(map(str.isdigit, text)) >= _LEAST_DIGITS for text in written)


def _is_damaged(query: Context, table: Table, column: Column, is_named: bool) -> bool:
    """Without an id's name, a column must look like ids: its rounded values collide, and all have about one length."""
    is_number = bool(column.casts) and column.casts[0].is_number
    is_small = is_number and not column.unread and column.high is not None and column.high < 10.0**10
    if is_small or not (is_named or (is_number and (column.low or 0) >= 10.0**10 and (column.high or 0) < 10.0**20)):
        return False
    field = column.text_field
    rounded = f"contains({field}, 'E+') AND regexp_full_match({field}, '{ROUNDED_ID}')"
    sql = f"SELECT count(*), count(DISTINCT {field}) FROM {relation(table)} WHERE {rounded}"
    count, distinct = query.facts.ask([table], sql)[0]
    return bool(count) and (is_named or (distinct < count and (column.high or 0) < 10 * (column.low or 0)))


def _finding(column: Column, hits: Hits) -> Finding:
    message = (
        f"{hits.share()} of {column.sql_name} look like long ids that a spreadsheet has rounded "
        f"({hits.quoted(2)}). Their last digits are lost, so different ids look alike and cannot be "
        "matched. No query can mend that: export the file again with this column as text."
    )
    return Finding("damaged_ids", message)
