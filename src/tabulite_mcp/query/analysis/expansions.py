"""Remembering what the caller wrote, where a construct was spelled out as plain SELECTs for the checks."""

from collections.abc import Iterable, Iterator

from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.writing import Edit, written_as

_WRITTEN = "written"


def remember(node: Node, sql: str) -> None:
    """Record that the caller wrote `sql` for this node. Copies of the node keep the record."""
    node.meta[_WRITTEN] = sql


def written(node: Node) -> str | None:
    return node.meta.get(_WRITTEN)


def restorations(tree: Node, edits: Iterable[Edit]) -> Iterator[Edit]:
    """Edits that put back what the caller wrote, wherever `edits` change nothing within it."""
    changed = set()
    for edit in edits:
        holder: Node | None = edit.node
        while holder is not None:
            changed.add(id(holder))
            holder = holder.parent
    for node in tree.walk():
        if id(node) not in changed and (sql := written(node)):
            yield written_as(node, sql)
