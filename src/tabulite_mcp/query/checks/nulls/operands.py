"""null_logic: one NULL operand makes `a + b` or `a || b` NULL, and an aggregate then skips the whole row."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.common.notices import counted
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion, note
from tabulite_mcp.query.checks.nulls.nullable import has_blanks


def _operands(node: Node, *operators: type[Node]) -> list[Node]:
    node = syntax.unwrap(node)
    if not isinstance(node, operators):
        return [node]
    return [*_operands(node.this, *operators), *_operands(node.expression, *operators)]


def _parts(query: Context, node: Node, *operators: type[Node]) -> list[Node]:
    """The operands that come from the data, if there are several, they are of single rows, and one may be blank."""
    if not isinstance(node, operators) or not has_blanks(query, node):
        return []
    meanings = (part for own in node.walk() for part in query.analysis.resolved(own).walk())
    if any(isinstance(part, exp.Window | exp.Query) or syntax.is_aggregate(part) for part in meanings):
        return []
    parts = [part for part in _operands(node, *operators) if query.analysis.refs(part)]
    return parts if len(parts) > 1 else []


def lost_sums(query: Context) -> Iterator[Outcome]:
    """An average rightly skips an incomplete row. A total loses the amounts that the row does have."""
    for call in query.calls("sum", "total", "fsum"):
        for node in map(query.tracer.definition, syntax.arguments(call)):
            if not (parts := _parts(query, node, exp.Add, exp.Sub)):
                continue
            if _operands(node, exp.Add) == _operands(node, exp.Add, exp.Sub):
                yield _lost(query, node, parts, "0", f"{call.name.upper()} skips")
            elif not any(query.kinds.of(part) in ("date", "datetime") or _is_moment(part) for part in parts):
                yield _lost_difference(query, node, parts[0])


def lost_concatenations(query: Context) -> Iterator[Outcome]:
    calls = query.calls("count", "group_concat", "string_agg")
    uses = [(value, f"{call.name.upper()} skips") for call in calls for value in syntax.arguments(call)[:1]]
    uses += [(key, "GROUP BY lumps together") for select in query.analysis.selects for key in select.groups]
    for value, effect in uses:
        node = query.tracer.definition(value)
        if parts := _parts(query, node, exp.DPipe):
            yield _lost(query, node, parts, "''", effect)


def _is_moment(node: Node) -> bool:
    return syntax.called(node) in ("julianday", "unixepoch", "strftime", "epoch")


def _lost(query: Context, node: Node, parts: list[Node], neutral: str, effect: str) -> Suspicion:
    present = " OR ".join(f"({query.probes.sql(part)}) IS NOT NULL" for part in parts)
    blank = [part for part in parts if has_blanks(query, part)]

    def verdict(hits: Hits) -> Finding:
        return Finding(
            "null_logic",
            f"{query.show(node)} is NULL if any part is, so {effect} {counted(hits.count, 'row')} where the other "
            f"parts have values. Wrap each that may be missing, as in coalesce({query.show(blank[0])}, {neutral}).",
        )

    # A GROUP BY repeats the expression in the select list, and the two must stay alike.
    select = query.probes.select_of(node)
    twins = [twin for twin in syntax.own_nodes(select.node) if twin == node] if select else [node]
    targets = [part for twin in twins for part in _operands(twin, type(node)) if part in blank]
    mend = [query.mend.wrap(part, lambda old: f"coalesce({old}, {neutral})") for part in targets]
    return Suspicion(node, None, lambda value: f"{value} IS NULL AND ({present})", verdict, mend=mend)


def _lost_difference(query: Context, node: Node, first: Node) -> Suspicion:
    """A blank discount means none, but a blank cost means that the profit is unknown."""

    def verdict(hits: Hits) -> Finding:
        return note(
            f"{query.show(node)} is NULL if any part is, so the sum skips {counted(hits.count, 'row')} where "
            f"{query.show(first)} has a value. If a blank means 0, use coalesce(…, 0)."
        )

    return Suspicion(node, None, lambda value: f"{value} IS NULL AND ({query.probes.sql(first)}) IS NOT NULL", verdict)
