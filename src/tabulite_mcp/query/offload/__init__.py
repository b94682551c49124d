"""Translates a query in SQLite's dialect to DuckDB, which is faster, so that it gives the same answer.

Only constructs known to mean the same on both engines are translated. Anything else raises `Unsupported`, and the
query runs on SQLite. Where the engines agree for some values only, the generated SQL includes a guard (see
`values.unless`) that fails the query on any other value, and again SQLite runs it instead.

SQLite may also do a small share of the work: a subquery (`parts`), an expression over few distinct values (`lookups`),
or the last step of a result column (`finishing`).

Start at `plan`. `translator` handles whole queries, `expressions` what is inside them, and `values` the types.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tabulite_mcp.common.sqltext import fold_name, tokens
from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite.guarded import Row
from tabulite_mcp.query.analysis.binding import Analysis, Select
from tabulite_mcp.query.offload import finishing, handover, oracle
from tabulite_mcp.query.offload.expressions import Scope
from tabulite_mcp.query.offload.relations import order_by
from tabulite_mcp.query.offload.runner import FEW_ROWS, Runner
from tabulite_mcp.query.offload.translator import Translator
from tabulite_mcp.query.offload.values import DUCKDB_TYPES, GIVE_UP, Unsupported, Value
from tabulite_mcp.specs.records import Table

__all__ = ["FEW_ROWS", "Plan", "Unsupported", "plan", "why_it_failed"]

_CAST_TYPES = {"integer", "int", "bigint", "real", "float", "double", "text", "varchar"}


@dataclass(frozen=True)
class Plan:
    """A translated query: the SQL for DuckDB, and how to turn its rows into SQLite's."""

    sql: str
    columns: list[str]
    tables: list[Table]
    values: list[Value]
    templates: list[str]  # For each column, the formatting left to SQLite; "?" if none. See `finishing`.
    is_bare_scan: bool  # Whether it only filters and projects one table, so DuckDB need not buffer rows.

    @property
    def final_types(self) -> list[str] | None:
        """DuckDB's types of the columns, unless `finish` has more to do than write dates as text."""
        if set(self.templates) != {"?"} or any(value.type == "mixed" for value in self.values):
            return None
        return [DUCKDB_TYPES.get(value.type, "BIGINT") for value in self.values]

    def finish(self, rows: Iterator[Row]) -> Iterator[Row]:
        """DuckDB's rows as SQLite would give them."""
        return finishing.formatted(handover.as_sqlite_values(rows, self.values), self.templates)


def plan(analysis: Analysis, tables: list[Table], most: int | None, session: Session) -> Plan:
    """Translate a query that SQLite has accepted and that reads `tables`, to give at most `most` rows.

    Raises `Unsupported` if SQLite must run it. Small parts of the query may be run meanwhile, on either engine.
    """
    if analysis.root is None:
        raise Unsupported("this kind of statement")
    _require_plain_spelling(analysis.sql)
    translator = Translator(analysis, Runner(session))
    root, templates = analysis.root, ["?"] * len(analysis.root.outputs)

    def operands(scope: Scope) -> list[Value]:
        split = [finishing.template(scope, output.node) for output in root.outputs]
        templates[:] = [item.sql for item in split]
        return [value for item in split for value in item.operands]

    if isinstance(root, Select) and not root.node.args.get("distinct"):
        relation = translator.select(root, None, operands)
    else:
        relation = translator.relation(root, None)
    values = relation.values_as("r")
    limit = "" if most is None else f"LIMIT {most}"
    select = f"SELECT {handover.select_list(values)} FROM {relation.sql} r {order_by(relation.order_as('r'))} {limit}"
    read = {table.name: table for table in tables} | translator.tables
    columns = oracle.column_names(analysis.sql, analysis.parameters, list(read.values()))
    if len(columns) != len(templates):
        raise Unsupported("this use of *")
    is_bare_scan = isinstance(root, Select) and translator.is_bare_scan(root)
    return Plan(
        translator.statement(select), columns, list(translator.tables.values()), values, templates, is_bare_scan
    )


def _require_plain_spelling(sql: str) -> None:
    """Refuse spellings that sqlglot's tree does not tell apart but SQLite does.

    For example, sqlglot reads CAST(x AS STRING) as a cast to TEXT, while to SQLite it is a cast to a number.
    """
    words, opened_by = [fold_name(token) for token in tokens(sql)], []
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if word == "(":
            opened_by.append(before)
        elif word == ")":
            opened_by.pop()
        elif word == "as" and opened_by[-1:] == ["cast"] and after not in _CAST_TYPES:
            raise Unsupported(f"CAST to {after.upper()}")
        elif word.startswith("0x"):
            raise Unsupported("a hexadecimal number")


def why_it_failed(error: Exception) -> str:
    """A short reason for a DuckDB error, to show the caller. For a guard, it is the reason that the guard carries."""
    line = str(error).partition("\n")[0]
    if guard := re.search(f"{GIVE_UP}([^']*)", line):
        return guard[1]
    return "a value that DuckDB handles differently" if re.match("Conversion|Out of Range", line) else line[:100]
