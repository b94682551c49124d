"""Running SQLite's SQL on DuckDB, with SQLite's answers.

This is a typed translation over an allow-list, not a transpiler: whatever is not proven to mean the same
raises `Unsupported`. Where equality depends on the data, the SQL carries a guard that fails the query,
and SQLite runs it instead.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tabulite_mcp.common.sqltext import fold_name, tokens
from tabulite_mcp.database.sqlite.guarded import Row
from tabulite_mcp.query.analysis.binding import Analysis, Select
from tabulite_mcp.query.offload import finishing, oracle
from tabulite_mcp.query.offload.relations import order_by
from tabulite_mcp.query.offload.translator import Translator
from tabulite_mcp.query.offload.values import GIVE_UP, Unsupported, Value
from tabulite_mcp.specs.records import Table

__all__ = ["Plan", "Unsupported", "plan", "why_it_failed"]

_CAST_TYPES = {"integer", "int", "bigint", "real", "float", "double", "text", "varchar"}


@dataclass(frozen=True)
class Plan:
    sql: str
    columns: list[str]
    tables: list[Table]
    values: list[Value]
    templates: list[str]
    is_bare_scan: bool  # Whether it only filters and projects one table, and so holds no rows.

    def finish(self, rows: Iterator[Row]) -> Iterator[Row]:
        """DuckDB's rows as SQLite would give them."""
        return finishing.formatted(finishing.as_sqlite_values(rows, self.values), self.templates)


def plan(analysis: Analysis, tables: list[Table], most: int | None) -> Plan:
    """For a query that SQLite has accepted, and that names `tables`. Raises `Unsupported`."""
    if analysis.root is None:
        raise Unsupported("this kind of statement")
    _require_plain_spelling(analysis.sql)
    translator = Translator(analysis)
    root, templates = analysis.root, ["?"] * len(analysis.root.outputs)
    if isinstance(root, Select) and not root.node.args.get("distinct"):
        formats = [finishing.formatting(output.node) for output in root.outputs]
        templates = [item.template for item in formats]
        relation = translator.select(root, None, [node for item in formats for node in item.operands])
    else:
        relation = translator.relation(root, None)
    values = relation.values_as("r")
    items = [value.sql for value in values] + [value.is_int for value in values if value.type == "mixed"]
    limit = "" if most is None else f"LIMIT {most}"
    select = f"SELECT {', '.join(items)} FROM {relation.sql} r {order_by(relation.order_as('r'))} {limit}"
    read = {table.name: table for table in tables} | translator.tables
    columns = oracle.column_names(analysis.sql, analysis.parameters, list(read.values()))
    if len(columns) != len(templates):
        raise Unsupported("this use of *")
    is_bare_scan = isinstance(root, Select) and translator.is_bare_scan(root)
    return Plan(
        translator.statement(select), columns, list(translator.tables.values()), values, templates, is_bare_scan
    )


def _require_plain_spelling(sql: str) -> None:
    """sqlglot reads these alike with other spellings that mean something else to SQLite."""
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
    """Words for a guard that tripped, or for whatever else DuckDB would not do."""
    line = str(error).partition("\n")[0]
    if guard := re.search(f"{GIVE_UP}([^']*)", line):
        return guard[1]
    return "a value that DuckDB handles differently" if re.match("Conversion|Out of Range", line) else line[:100]
