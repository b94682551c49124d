"""Letting SQLite run a small part of a query alone: a calendar, VALUES, any subquery that reads no large table.

The part is cut from the caller's own text, and its rows become a table in the translation. SQLite itself says whether
the part stands alone, and which tables it reads.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from sqlglot import exp

from tabulite_mcp.common.sqltext import fold_name, identifier, tokens, unquoted
from tabulite_mcp.database.sqlite.guarded import Row
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Analysis, Query, Select
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.offload.handover import as_relation
from tabulite_mcp.query.offload.relations import Relation
from tabulite_mcp.query.offload.runner import Runner, is_large
from tabulite_mcp.query.offload.templates import is_noisy
from tabulite_mcp.query.offload.values import Unsupported, Value

_MOST_INPUT_ROWS = 1000
_LOST_IN_ROWS = {"collate", "random", "randomblob"}  # Rows do not carry a collation, nor how often a call is made.
_MAY_GIVE_AFFINITY = {"cast", "rowid", "oid", "_rowid_", "json_each", "json_tree"}
_AFFINITY_CASTS = {"int": "INTEGER", "real": "REAL", "text": "TEXT"}

Fetch = Callable[[Query, int], tuple[list[Value], list[Row]]]  # Runs a query of at most so many rows on DuckDB.


class Part:
    """`node` is an item of a FROM clause or a nested query, and `query` is what it is bound to, if anything."""

    def __init__(self, analysis: Analysis, node: Node, query: Query | None) -> None:
        self._analysis, self._node, self._query = analysis, node, query
        self._parameters: dict[str, Any] = dict(analysis.parameters)
        self._replacements: dict[tuple[int, int], str] = {}  # By span of the caller's text.

    def run(self, runner: Runner, fetch: Fetch, width: int) -> Relation:
        if is_self_reference(self._node):
            raise Unsupported("a recursive CTE")
        selects = list(self._selects(self._query, set()))
        # A calendar often takes its ends from a large table. DuckDB works those out first.
        if any(is_self_reference(source.node) for select in selects for source in select.sources):
            for select in filter(_reads_large_table, selects):
                self._replace_with_rows(select, *fetch(select, _MOST_INPUT_ROWS))
        sql = self._standalone()
        words = {fold_name(unquoted(token)) for token in tokens(sql)}
        if words & _LOST_IN_ROWS:
            raise Unsupported("COLLATE or random() in a part")
        found, rows = runner.on_sqlite(sql, self._parameters)
        if found != width:
            raise Unsupported("this use of *")
        relation = as_relation(rows, width)
        if words & _MAY_GIVE_AFFINITY or any(word.startswith(("pragma_", "jsonb_")) for word in words):
            # No number of this affinity is compared with text, and that is where an affinity would matter.
            relation.values = [
                replace(item, affinity="numeric") if item.is_number else item for item in relation.values
            ]
        return relation

    def _selects(self, query: Query | None, seen: set[Select]) -> Iterator[Select]:
        """The SELECTs that `query` depends on, down to those that read a large table."""
        for select in query.branches if query else ():
            if select not in seen:
                seen.add(select)
                yield select
                nested = (node for node in syntax.own_nodes(select.node) if node.arg_key not in ("with_", None))
                inner = [self._analysis.query(node) for node in nested if not isinstance(node.parent, exp.CTE)]
                for other in [] if _reads_large_table(select) else [*(item.query for item in select.sources), *inner]:
                    yield from self._selects(other, seen)

    def _replace_with_rows(self, select: Select, values: list[Value], rows: list[Row]) -> None:
        # The text of a compound's last SELECT runs on into the compound's ORDER BY and LIMIT.
        is_later_branch = isinstance(select.node.parent, exp.SetOperation) and select.node.arg_key != "this"
        if is_later_branch or not rows:
            raise Unsupported("a recursive CTE over a large table")
        items = []
        for number, (value, output) in enumerate(zip(values, select.outputs, strict=True), 1):
            is_inexact = value.type in ("real", "mixed") and is_noisy(self._analysis, output.node)
            if is_inexact or value.collation or (value.affinity and value.type not in _AFFINITY_CASTS):
                raise Unsupported("a recursive CTE over a large table")
            item = f"CAST(column{number} AS {_AFFINITY_CASTS[value.type]})" if value.affinity else f"column{number}"
            items.append(f"{item} AS {identifier(output.name or f'_unnamed{number}')}")
        listed = ", ".join(f"({', '.join(map(self._bound, row))})" for row in rows)
        self._replacements[_span(select.node)] = f"SELECT {', '.join(items)} FROM (VALUES {listed})"

    def _bound(self, cell: object) -> str:
        name = f"_tabulite_{len(self._parameters)}"
        self._parameters[name] = cell
        return f":{name}"

    def _standalone(self) -> str:
        """A statement for the part's rows, inside every WITH clause that the part can see."""
        written = self._text(self._node)
        sql = written if isinstance(self._node, exp.Select | exp.SetOperation) else f"SELECT * FROM {written}"
        holder = self._node
        while holder.parent:
            holder = holder.parent
            if clause := holder.args.get("with_"):
                sql = f"{self._text(clause)} SELECT * FROM ({sql})"
        return sql

    def _text(self, node: Node) -> str:
        (position, end), text = _span(node), ""
        for (first, last), replacement in sorted(self._replacements.items()):
            if position <= first and last <= end:
                text += self._analysis.sql[position:first] + replacement
                position = last
        return text + self._analysis.sql[position:end]


def is_self_reference(node: Node) -> bool:
    """Whether `node` names the recursive CTE in which it stands."""
    holder = node.find_ancestor(exp.CTE) if isinstance(node, exp.Table) and not node.db else None
    while holder and fold_name(holder.alias) != fold_name(node.name):
        holder = holder.find_ancestor(exp.CTE)
    return holder is not None


def _reads_large_table(select: Select) -> bool:
    return any(is_large(source.table) for source in select.sources)


def _span(node: Node) -> tuple[int, int]:
    span = syntax.span(node)
    if span is None:
        raise Unsupported("a part whose text is not known")
    return span
