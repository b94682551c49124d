"""Leaving the last step of a result column to SQLite, where it has no translation.

In `printf('%,.2f', SUM(x))` or `ROUND(AVG(x), 1) || '%'`, DuckDB computes the number and SQLite then formats it.
"""

from collections.abc import Iterator
from contextlib import suppress

from tabulite_mcp.database.sqlite.guarded import Row
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.offload import oracle
from tabulite_mcp.query.offload.expressions import Scope
from tabulite_mcp.query.offload.templates import Splitter, Template
from tabulite_mcp.query.offload.values import Unsupported


def template(scope: Scope, node: Node) -> Template:
    """A result has few rows more often than its operands have few values, so a lookup is the last resort."""
    analysis = scope.translator.analysis
    with suppress(Unsupported):
        return Template("?", [scope.without_lookups(node)])
    for translate in (scope.without_lookups, scope.value):
        with suppress(Unsupported):
            return Splitter(analysis, translate).split(analysis.resolved(node))
    return Template("?", [scope.value(node)])


def formatted(rows: Iterator[Row], templates: list[str]) -> Iterator[Row]:
    if all(template == "?" for template in templates):
        return rows
    return (oracle.evaluate_row(", ".join(templates), row) for row in rows)
