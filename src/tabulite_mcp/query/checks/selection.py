"""Probes of a SELECT's groups, and of what a mend would change."""

from collections.abc import Iterable, Sequence

from sqlglot import exp

from tabulite_mcp.common.results import json_value
from tabulite_mcp.database.sqlite.functions import fold
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Select
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.writing import Edit
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.probes import lineage


def holders(node: Node) -> list[Node]:
    """The nodes around `node` within its own SELECT, innermost first."""
    found = []
    for holder in lineage(node.parent):
        if isinstance(holder, exp.Select):
            break
        found.append(holder)
    return found


def is_in_aggregate(node: Node) -> bool:
    return any(isinstance(holder, exp.Filter) or syntax.is_aggregate(holder) for holder in holders(node))


def is_same(query: Context, one: Node, other: Node) -> bool:
    """Whether two expressions of one SELECT are the same, as `city` and `t.city` are."""
    one, other = query.analysis.resolved(one), query.analysis.resolved(other)
    target = query.analysis.target(one)
    return target == query.analysis.target(other) if target else one == other


def can_probe(query: Context, select: Select, *nodes: Node) -> bool:
    """Whether `selected` can give these expressions apart from any query around their SELECT."""
    args = select.node.args
    if not isinstance(select.node, exp.Select) or not select.sources:
        return False
    if (group := args.get("group")) and group.find(exp.Rollup, exp.Cube, exp.GroupingSets):
        return False
    parts = [*nodes, *select.groups, args.get("from_"), *(args.get("joins") or []), args.get("having")]
    return not any(part and query.probes.is_correlated(part, select) for part in parts)


def selected(query: Context, select: Select, items: Iterable[str], clauses: Sequence[str] = ("having",)) -> str:
    """A SELECT of `items` with a row for each row or group of `select`, filtered by those of its `clauses` named."""
    probes, args = query.probes, select.node.args
    parts = [f"SELECT {', '.join(items)}", probes.rows(select), probes.groups(select)]
    if "having" in clauses and args.get("having"):
        parts.append(probes.sql(args["having"]))
    if windows := args.get("windows"):
        # Apart from its clause, `w AS (…)` is written as `w OVER (…)`.
        parts.append("WINDOW " + ", ".join(probes.sql(window).replace(" OVER (", " AS (", 1) for window in windows))
    if "qualify" in clauses and args.get("qualify"):
        parts.append(probes.sql(args["qualify"]))
    if "limit" in clauses and args.get("limit") and select.orders and not probes.is_correlated(select.node, select):
        terms = (probes.sql(key) + " DESC" * bool(term.args.get("desc")) for term, key in select.orders)
        parts += [
            f"ORDER BY {', '.join(terms)}",
            *(probes.sql(args[key]) for key in ("limit", "offset") if args.get(key)),
        ]
    return " ".join(filter(None, parts))


def changes_result(query: Context, edits: Sequence[Edit]) -> bool:
    """False if the mended query is seen to give the same rows. This runs it, so ask only once a fault is found."""
    root = query.analysis.root
    if query.shown is None or not root or not edits or not query.mend.can_make(edits):
        return True
    if not (mended := query.mend.mended(edits)):
        return True
    rows = query.probes.ask(root.branches[0], f"SELECT * FROM ({mended}) AS r LIMIT {len(query.shown) + 1}")
    return _content(map(json_value, row) for row in rows) != _content(query.shown)


def _content(rows: Iterable[Iterable[object]]) -> list[str]:
    """Rows apart from their order, and from their spelling, which a mend with FOLD changes."""
    return sorted(repr([fold(cell) if isinstance(cell, str) else cell for cell in row]) for row in rows)
