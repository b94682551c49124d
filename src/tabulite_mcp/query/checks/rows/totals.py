"""total_rows: a member that is the sum of the others is added to them, counted with them or ranked against them."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from tabulite_mcp.common.notices import examples
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.writing import Edit
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome, note
from tabulite_mcp.query.checks.rows import paths, roles
from tabulite_mcp.query.checks.rows.inputs import computed_from
from tabulite_mcp.query.checks.rows.members import Member, total_members
from tabulite_mcp.query.checks.rows.paths import Path
from tabulite_mcp.query.checks.rows.remedies import asks_for, leave_out
from tabulite_mcp.specs.records import Column

_TESTED_AMOUNTS = 3
_RANKS = ("rank", "dense_rank", "row_number", "percent_rank", "cume_dist", "ntile")
_PICKS = ("arg_max", "argmax", "max_by")


@dataclass(frozen=True)
class _Use:
    """A place where rows meet: an aggregate, a ranking function, or the SELECT itself for its ORDER BY."""

    node: Node
    verb: str
    columns: list[Column]


def totals_with_parts(query: Context) -> Iterator[Outcome]:
    for path in paths.all_paths(query):
        uses = [] if paths.counts_faults(path.select) else list(_uses(query, path))
        for member in _members(query, path, uses) if uses else ():
            if use := next((use for use in uses if _mixes(query, path, member, use)), None):
                yield _finding(query, path, member, use)


def _members(query: Context, path: Path, uses: list[_Use]) -> list[Member]:
    """A total is tested on a few amounts, since the query's own may be a rate, or there may be none."""
    used = [column for use in uses for column in use.columns]
    amounts = {
        column.index: column for column in [*used[:1], *roles.leading_columns(path.table)] if roles.is_amount(column)
    }
    found: dict[tuple[int, str | None], Member] = {}
    for amount in list(amounts.values())[:_TESTED_AMOUNTS]:
        members = total_members(query.facts, path.table, amount)
        found = {(member.column.index, member.label): member for member in members} or found
        if any(member.is_sum for member in members):
            break
    return list(found.values())


def _uses(query: Context, path: Path) -> Iterator[_Use]:
    def amounts(node: Node) -> list[Column]:
        return list(filter(roles.is_amount, computed_from(query, node, path.start)))

    select = path.select
    if not isinstance(select.node, exp.Select):
        return
    for call in syntax.own_nodes(select.node):
        name, window = syntax.called(call), syntax.window_of(call)
        if name in syntax.SUMS and amounts(call):
            yield _Use(call, "added to" if name in paths.ADDING else "averaged with", amounts(call))
        elif name == "count" and syntax.is_distinct(call):
            yield _Use(call, "counted with", computed_from(query, call, path.start))
        elif name in ("count", "count_if") or (name in paths.ADDING and _only_counts(query, call)):
            yield _Use(call, "counted with", [])
        elif name == "max" and syntax.is_aggregate(call) and amounts(call):
            yield _Use(call, "ranked against", amounts(call))
        elif name in _PICKS and len(call.expressions) > 1 and amounts(call.expressions[1]):
            yield _Use(call, "ranked against", amounts(call.expressions[1]))
        elif name in _RANKS and window and (order := window.args.get("order")) and amounts(order.expressions[0]):
            yield _Use(call, "ranked against", amounts(order.expressions[0]))
    if select.orders and (ordered := amounts(select.orders[0][1])):
        yield _Use(select.node, "ranked against", ordered)


def _only_counts(query: Context, call: Node) -> bool:
    """Whether a sum adds no stored values, as in SUM(CASE WHEN … THEN 1 END)."""
    return not any(computed_from(query, call, path.start) for path in paths.table_paths(query))


def _mixes(query: Context, path: Path, member: Member, use: _Use) -> bool:
    probes, select, call = query.probes, path.select, use.node
    if use.verb == "ranked against" and asks_for(query, member.rows):
        return False
    if syntax.called(call) == "count" and syntax.is_distinct(call) and not _names_members(use, member):
        return False
    is_total = member.rows.matching(path.stored)
    total, part = path.flag(query, is_total), path.flag(query, f"NOT ({is_total})")
    if call is select.node:
        return paths.is_in_result(query, select, total) and paths.is_among_rows(query, select, part)
    window = syntax.window_of(call)
    keys = (
        _partition(query, path, window)
        if window
        else [probes.sql(key) for key in select.groups if query.analysis.refs(key)]
    )
    guard = "1 = 1" if syntax.called(call) in _RANKS else paths.takes_part(query, call)
    if window and select.is_grouped:
        if not paths.can_widen(query, select):
            return False
        flags = (f"CASE WHEN {guard} THEN max({row_flag}) END" for row_flag in (total, part))
        total, part, *keys = (probes.add_column(select, sql) for sql in (*flags, *keys))
        rows = f"FROM ({probes.whole(select, [Edit(select.node, _uncut)])})"
    else:
        if probes.is_correlated(select.node, select):
            keys += map(probes.sql, probes.correlated_keys(select))
        rows = probes.rows(select, [*map(probes.sql, probes.conditions(select)), guard])
    grouped = f" GROUP BY {', '.join(keys)}" if keys else ""
    each = f"SELECT max({total}) AS has_total, max({part}) AS has_part {rows}{grouped}"
    return bool(probes.ask(select, f"SELECT count(*) FROM ({each}) WHERE has_total = 1 AND has_part = 1")[0][0])


def _names_members(use: _Use, member: Member) -> bool:
    """A total is one more distinct country, but no more distinct years."""
    return any(column is member.column for column in use.columns)


def _partition(query: Context, path: Path, window: exp.Window) -> list[str]:
    named = [
        other for other in path.select.node.args.get("windows") or [] if other.name.lower() == window.alias.lower()
    ]
    keys = [key for holder in (window, *named) for key in holder.args.get("partition_by") or []]
    return [query.probes.sql(key) for key in keys if query.analysis.refs(key)]


def _uncut(node: Node) -> Node:
    for clause in ("qualify", "order", "limit", "offset"):
        node.set(clause, None)
    return node


def _finding(query: Context, path: Path, member: Member, use: _Use) -> Finding:
    name, amount = member.column.sql_name, member.amount.sql_name
    subject = f"{name} {examples([member.label])}" if member.label else f"the row with no {name}"
    remedy = member.rows.excluding(lambda _: name)
    topic = ("total", path.table.name, member.column.index)
    if not member.is_sum:
        return note(
            f"In {path.table.name}, {subject} has the largest {amount} and looks like a total, but it is {use.verb} "
            f"the other rows here. Check {name} for more such aggregates, and leave them out.",
            topic,
        )
    message = (
        f"In {path.table.name}, {subject} is the sum of the other rows' {amount}, and here it is {use.verb} its own "
        f"parts. Leave it out with WHERE {remedy}, or select it alone."
    )
    return Finding("total_rows", message, leave_out(query, path, member.rows), topic)
