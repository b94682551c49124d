"""Edits that change how a SELECT joins its sources."""

from sqlglot import exp

from tabulite_mcp.common.sqltext import fold_name
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.writing import Edit, verbatim


def is_flat(source: Source) -> bool:
    """Whether its SELECT has no joins in parentheses, which these edits cannot handle."""
    return len(source.owner.sources) == 1 + len(source.owner.node.args.get("joins") or [])


def made_left(join: exp.Join) -> Edit:
    def change(old: Node) -> Node:
        old.set("side", "LEFT")
        old.set("kind", None)
        return old

    return Edit(join, change)


def moved_to_on(source: Source, conditions: list[Node]) -> Edit:
    """Move conditions from the WHERE to the ON that joins `source`."""
    select = source.owner

    def change(old: Node) -> Node:
        join = old.args["joins"][select.sources.index(source) - 1]
        join.set("on", exp.and_(join.args["on"], *_take(old, "where", select.node, conditions)))
        return old

    return Edit(select.node, change)


def filtered_first(source: Source, conditions: list[Node], distinct: list[str] | None = None) -> Edit:
    """Replace `source` by a subquery, and move conditions there from the WHERE and from its ON.

    With `distinct`, the subquery gives each combination of those columns once.
    """
    select, position = source.owner, source.owner.sources.index(source)

    def change(old: Node) -> Node:
        holder = old.args["joins"][position - 1] if position else old.args["from_"]
        tests = _take(holder, "on", source.join, conditions) if source.join else []
        tests += _take(old, "where", select.node, conditions)
        columns = [exp.column(name, quoted=True) for name in distinct or []]
        inner = exp.select(*columns).distinct() if distinct else exp.select("*")
        inner = inner.from_(holder.this).where(*tests)
        holder.set("this", inner.subquery(exp.to_identifier(source.node.alias_or_name or None)))
        return old

    return Edit(select.node, change)


def using_as_on(source: Source, condition: str) -> list[Edit]:
    """Write a join's USING as ON, unless the query relies on USING to merge the columns."""
    select, names = source.owner.node, {fold_name(right.name) for _, right in source.using}
    is_bare = any(not node.table and fold_name(node.name) in names for node in select.find_all(exp.Column))
    if not source.join or is_bare or any(item.is_star for item in select.expressions):
        return []

    def change(old: Node) -> Node:
        old.set("using", None)
        old.set("method", None)
        old.set("on", verbatim(condition))
        return old

    return [Edit(source.join, change)]


def _take(copy: Node, clause: str, original: Node, wanted: list[Node]) -> list[Node]:
    """Remove the `wanted` conditions of `original` from a clause of its copy, which other mends may have altered."""
    before, now = (syntax.conjuncts(node.args.get(clause)) for node in (original, copy))
    twins = before if len(before) == len(now) else now
    taken = [part for part, twin in zip(now, twins, strict=True) if twin in wanted]
    kept = [part for part, twin in zip(now, twins, strict=True) if twin not in wanted]
    if taken:
        rest = exp.and_(*kept) if kept else None
        copy.set(clause, exp.Where(this=rest) if rest and clause == "where" else rest)
    return taken
