"""Converts DuckDB's result rows to what SQLite would return.

The engines print reals differently. So where a result column just formats values, as in `printf('%.2f', SUM(x))` or
`ROUND(AVG(x), 1) || '%'`, DuckDB computes the values and SQLite then formats them.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from tabulite_mcp.database.sqlite.guarded import Row
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.offload import oracle
from tabulite_mcp.query.offload.values import Value


@dataclass(frozen=True)
class Formatting:
    template: str  # SQLite SQL, with a `?` for each operand.
    operands: list[Node]


def formatting(node: Node) -> Formatting:
    """Split a result column into the formatting for SQLite to do, and the operands for DuckDB to compute."""
    node = syntax.unwrap(node)
    name = syntax.called(node)
    if name in ("printf", "format") and node.expressions and syntax.string_value(node.expressions[0]) is not None:
        return Formatting(f"{name}({', '.join('?' * len(node.expressions))})", node.expressions)
    if isinstance(node, exp.DPipe):
        parts = list(node.flatten())
        # An unrounded real would show its last digits, in which the engines may differ.
        if {syntax.called(part) for part in parts if syntax.string_value(part) is None} == {"round"}:
            return Formatting(" || ".join("?" * len(parts)), parts)
    return Formatting("?", [node])


def as_sqlite_values(rows: Iterator[Row], values: list[Value]) -> Iterator[Row]:
    """Turn dates into text, and the integers of `mixed` columns back into ints.

    Each input row ends with one extra flag per `mixed` column, which says whether its value is an integer.
    """
    moments = [index for index, value in enumerate(values) if value.type in ("date", "datetime")]
    mixed = [index for index, value in enumerate(values) if value.type == "mixed"]
    width = len(values)

    def convert(row: Row) -> Row:
        cells = list(row[:width])
        for index in moments:
            cells[index] = cells[index] and str(cells[index])
        for index, is_int in zip(mixed, row[width:], strict=True):
            if is_int and cells[index] is not None:
                cells[index] = int(cells[index])
        return cells

    return map(convert, rows) if moments or mixed else rows


def formatted(rows: Iterator[Row], templates: list[str]) -> Iterator[Row]:
    if all(template == "?" for template in templates):
        return rows
    return (oracle.evaluate_row(", ".join(templates), row) for row in rows)
