"""mixed_units: a cast that reads the amounts of several currencies from one column, as if they were one."""

from collections.abc import Iterator
from functools import partial

from sqlglot import exp

from tabulite_mcp.catalog.describe import mixed_units
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion
from tabulite_mcp.query.checks.probes import lineage


def units_together(query: Context, call: Node, text: Text) -> Iterator[Outcome]:
    """One suspicion for each unit. The second that the selected rows bear out gives the warning."""
    if _separates_units(query, text) or _one_unit_per_group(query, call, text):
        return
    seen: list[Hits] = []

    def verdict(hits: Hits) -> Finding | None:
        seen.append(hits)
        return Finding.of(mixed_units(text.column, query.show(call.expressions[0]))) if len(seen) > 1 else None

    def has_unit(unit: str, value: str) -> str:
        return f"{_unit_of(text, value)} = {literal(unit)}"

    for unit in text.column.units:
        yield Suspicion(call.expressions[0], text, partial(has_unit, unit), verdict, topic=("units", text.key))


def _unit_of(text: Text, value: str) -> str:
    """SQL for which of the column's units a value has. `US$` is looked for before `$`."""
    units = sorted((unit for unit in text.column.units if unit != "none"), key=len, reverse=True)
    tests = " ".join(f"WHEN instr({value}, {literal(unit)}) > 0 THEN {literal(unit)}" for unit in units)
    bare = f" WHEN {value} IS NOT NULL THEN 'none'" if "none" in text.column.units else ""
    return f"CASE {tests}{bare} END"


def _one_unit_per_group(query: Context, call: Node, text: Text) -> bool:
    probes, operand = query.probes, call.expressions[0]
    select = probes.select_of(call)
    is_aggregated = any(syntax.is_aggregate(node) and not syntax.window_of(node) for node in lineage(call))
    if not (select and select.groups and is_aggregated) or select.node.parent:  # An outer query may add the groups up.
        return False
    mixes = f"count(DISTINCT {_unit_of(text, probes.sql(operand))}) > 1"
    return not probes.ask(
        select, f"SELECT count(*) {probes.rows(select)} {probes.groups(select)} HAVING {mixes} LIMIT 1"
    )


def _separates_units(query: Context, text: Text) -> bool:
    """Whether the query looks at the column's text as well, as it must to convert each currency at its own rate."""
    lookers = [*query.find(exp.Like, exp.Glob), *query.calls("instr", "substr", "substring", "contains", "left")]
    operands = (node.expressions[0] if isinstance(node, exp.Anonymous) else node.this for node in lookers)
    return any(other.column is text.column for operand in operands for other in query.tracer.texts(operand))
