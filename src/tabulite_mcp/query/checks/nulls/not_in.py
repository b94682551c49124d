"""null_logic: NOT IN over a subquery that gives a NULL, which is never true."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.common.notices import counted
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Select
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome
from tabulite_mcp.query.checks.nulls.nullable import is_optional, may_be_null
from tabulite_mcp.query.checks.selection import can_probe, changes_result, selected


def _excluded(query: Context) -> Iterator[Select]:
    """The SELECTs whose values a NOT IN or a `<> ALL` rules out."""
    negated = [syntax.unwrap(node.this) for node in query.find(exp.Not)]
    lists: list[Node] = [node.args["query"] for node in negated if isinstance(node, exp.In) and node.args.get("query")]
    lists += [node.this for node in query.find(exp.All) if isinstance(node.parent, exp.NEQ)]
    for node in lists:
        inner = query.analysis.query(node)
        if inner and len(inner.outputs) == 1 and not inner.node.find(exp.Except, exp.Intersect):
            yield from inner.branches


def null_in_subquery(query: Context) -> Iterator[Outcome]:
    for select in _excluded(query):
        value = select.outputs[0].node
        is_possible = may_be_null(query, value) or any(is_optional(ref.source) for ref in query.analysis.refs(value))
        if not is_possible or not can_probe(query, select, value):
            continue
        sql, written = query.probes.sql(value), query.show(value)
        rows = selected(query, select, [f"{sql} AS v"], ("having", "qualify", "limit"))
        missing = query.probes.ask(select, f"SELECT count(*) - count(v) FROM ({rows}) AS r")[0][0]
        is_of_rows = not any(isinstance(part, exp.Window) or syntax.is_aggregate(part) for part in value.walk())
        mend = [query.mend.require(select, f"{sql} IS NOT NULL")] if is_of_rows else []
        # The probe of a correlated subquery sees more rows than any one run of it.
        if missing and (not query.probes.is_correlated(select.node, select) or changes_result(query, mend)):
            yield Finding(
                "null_logic",
                f"NOT IN is never true here, because its subquery gives {counted(missing, 'NULL')} for {written}. "
                f"Add {written} IS NOT NULL to the subquery, or use NOT EXISTS.",
                mend,
            )
