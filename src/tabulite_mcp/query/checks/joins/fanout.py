"""join_fanout: a join that repeats the rows which are then summed, averaged or counted."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from tabulite_mcp.common.notices import counted, examples
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Ref, Select, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome
from tabulite_mcp.query.checks.joins.links import Links, links_of
from tabulite_mcp.query.checks.joins.repeats import Repeat, probe
from tabulite_mcp.query.offload import Unsupported


def join_fanout(query: Context) -> Iterator[Outcome]:
    if not any(len(select.sources) > 1 for select in query.analysis.selects):
        return
    for select in query.analysis.selects:
        for call in select.aggregates:
            name, window = syntax.called(call), syntax.window_of(call)
            if (name in syntax.SUMS or name == "count") and not syntax.is_distinct(call):
                if window and select.is_grouped:  # It works on the groups, whose own aggregates are judged.
                    continue
                groups = (window.args.get("partition_by") or []) if window else select.groups
                arguments = syntax.arguments(call)
                for measures in _terms(query, arguments[0]) if name in ("sum", "total") else [arguments]:
                    repeat = _repeats(query, select, measures, groups)
                    if repeat and query.is_new("fanout", repeat.repeated, repeat.by):
                        yield _notice(query, call, repeat)


def _terms(query: Context, node: Node) -> list[list[Node]]:
    """SUM(a - b) is SUM(a) - SUM(b), and either may be the one that is repeated."""
    node = query.analysis.resolved(node)
    if isinstance(node, exp.Add | exp.Sub):
        return [term for side in node.iter_expressions() if query.analysis.refs(side) for term in _terms(query, side)]
    return [[node]]


def _measured(query: Context, node: Node) -> Iterator[Ref]:
    """The columns whose values go into `node`. Those that only decide a condition do not."""
    node = query.analysis.resolved(node)
    if isinstance(target := query.analysis.target(node), Ref):
        yield target
    elif not isinstance(node, exp.Predicate | exp.Query):
        is_choice = isinstance(node, exp.Case) or syntax.called(node) in ("iif", "if")
        for part in query.tracer.alternatives(node) if is_choice else node.iter_expressions():
            yield from _measured(query, part)


def _repeats(query: Context, select: Select, measures: list[Node], groups: list[Node]) -> Repeat | None:
    """Rows are counted once if, from some source of the measure, every join leads to at most one row."""
    refs = [ref for node in measures for ref in _measured(query, node) if ref.source.owner is select]
    roots = list(dict.fromkeys(ref.source for ref in refs)) or select.sources
    links = links_of(query.analysis, select)
    outcomes: list[Repeat | Unsupported] = []
    for root in roots:
        try:
            repeat = _from_root(query, select, links, root, groups) or _inside(query, root, refs, groups)
        except Unsupported as doubt:
            outcomes.append(doubt)
            continue
        if repeat is None:
            return None
        outcomes.append(repeat)
    for outcome in outcomes:
        if isinstance(outcome, Unsupported):
            raise outcome
    # The join to blame is the one that stops the root from which most others lead to one row.
    return max((item for item in outcomes if isinstance(item, Repeat)), key=lambda item: item.depth, default=None)


def _inside(query: Context, source: Source, refs: list[Ref], groups: list[Node]) -> Repeat | None:
    """A subquery passes on the repeats of its own joins, unless it groups them away."""
    for inner in source.query.branches if source.query else ():
        if inner.is_grouped or inner.node.args.get("distinct") or inner.node.args.get("qualify"):
            continue
        if any(out.node.find(exp.Window) for out in inner.outputs):  # Perhaps filtered to one row a key.
            continue

        def outputs(wanted: list[Ref], inner: Select = inner) -> list[Node]:
            return [
                inner.outputs[ref.index].node
                for ref in wanted
                if ref.source is source and ref.index < len(inner.outputs)
            ]

        keys = [ref for node in groups for ref in query.analysis.refs(node)]
        if inner.sources and (repeat := _repeats(query, inner, outputs(refs), outputs(keys))):
            return repeat
    return None


def _from_root(query: Context, select: Select, links: Links, root: Source, groups: list[Node]) -> Repeat | None:
    reached, waiting = [root], [source for source in select.sources if source is not root]
    while waiting:
        linked = [source for source in waiting if any((near, source) in links.keys for near in reached)]
        first = None
        for source in linked or waiting:
            repeat = probe(query, select, links, reached, source, groups)
            if repeat is None:
                reached.append(source)
                waiting.remove(source)
                break
            first = first or repeat
        else:
            return first and replace(first, depth=len(reached))
    return None


def _notice(query: Context, call: Node, repeat: Repeat) -> Finding:
    repeated, by = (_name(source) for source in (repeat.repeated, repeat.by))
    if not repeat.keys:
        message = (
            f"The join matches a row of {repeated} with up to {repeat.most} rows of {by}, so {query.show(call)} counts "
            "it repeatedly. Give the join an ON condition that leaves one match, or filter with EXISTS instead."
        )
        return Finding(code="join_fanout", message=message)
    ours, theirs = (", ".join(query.show(pair[side]) for pair in repeat.keys) for side in (0, 1))
    table = repeat.by.node.sql(query.analysis.dialect) if isinstance(repeat.by.node, exp.Table) else "…"
    message = (
        f"{theirs} is not unique: {by} has several rows for {counted(repeat.count, 'joined key')} "
        f"({repeat.most} for {examples([repeat.example])}), so {query.show(call)} counts rows of {repeated} "
        f"repeatedly. To filter, replace the join by WHERE ({ours}) IN (SELECT {theirs} FROM {table} WHERE …). To "
        f"use its columns, join a subquery with one row per key (SELECT DISTINCT, or GROUP BY {theirs})."
    )
    return Finding(code="join_fanout", message=message)


def _name(source: Source) -> str:
    return (source.node.name if isinstance(source.node, exp.Table) else source.node.alias) or "the subquery"
