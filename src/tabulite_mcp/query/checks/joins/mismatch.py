"""join_mismatch: keys that fail to join only because of case, spaces or leading zeros."""

from collections.abc import Iterator
from itertools import product

from sqlglot import exp

from tabulite_mcp.common.notices import counted, examples
from tabulite_mcp.common.sqltext import duckdb_ascii_case
from tabulite_mcp.database.sqlite.functions import duckdb_fold
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.facts import values_of
from tabulite_mcp.query.checks.findings import Finding, Outcome
from tabulite_mcp.query.checks.joins.links import links_of

_LOWER_TRIM = duckdb_ascii_case("lower", "trim({}, ' ')")
# Ways to clean a key, as the caller writes them and as we test them. The last covers the others.
_CLEANINGS = {
    "LOWER(TRIM({}))": _LOWER_TRIM,
    "LTRIM(TRIM({}), '0')": "ltrim(trim({}, ' '), '0')",
    "FOLD({})": duckdb_fold("{}"),
    "LTRIM(FOLD({}), '0')": f"ltrim({duckdb_fold('{}')}, '0')",
}


def _key_pairs(query: Context) -> Iterator[tuple[Node, Node]]:
    analysis = query.analysis
    for select in analysis.selects:
        if len(select.sources) > 1:
            yield from (pair for pairs in links_of(analysis, select).keys.values() for pair in pairs)
    for member in query.find(exp.In):
        if (nested := member.args.get("query")) and (inner := analysis.query(nested)) and len(inner.outputs) == 1:
            yield member.this, inner.outputs[0].node
    for equal in query.find(exp.EQ):  # The condition of a correlated subquery.
        owners = [{ref.source.owner for ref in analysis.refs(side)} for side in equal.iter_expressions()]
        if all(len(owner) == 1 for owner in owners) and owners[0] != owners[1] and not equal.find(exp.Query):
            yield equal.this, equal.expression


def join_mismatch(query: Context) -> Iterator[Outcome]:
    if sum(len(select.sources) for select in query.analysis.selects) < 2:
        return
    for left, right in _key_pairs(query):
        if any(side.find(exp.Collate) for side in (left, right)):
            continue
        for ours, theirs in product(query.tracer.texts(left), query.tracer.texts(right)):
            if ours.key[:2] == theirs.key[:2] or not query.is_new("mismatch", frozenset((ours.key, theirs.key))):
                continue
            for nodes, texts in (((left, right), (ours, theirs)), ((right, left), (theirs, ours))):
                if notice := _dropped(query, nodes, texts):
                    yield notice
                    break


def _dropped(query: Context, nodes: tuple[Node, Node], texts: tuple[Text, Text]) -> Finding | None:
    """The rows of the first side that match nothing, but would after cleaning."""
    ours, theirs = texts
    tables, cleanings = [ours.table, theirs.table], list(_CLEANINGS.values())
    unmatched = f"SELECT v, count(*) AS n FROM {values_of(ours)} ANTI JOIN {values_of(theirs)} USING (v) GROUP BY v"
    if not query.facts.ask(tables, f"SELECT 1 FROM ({unmatched}) LIMIT 1"):
        return None
    recovered = ", ".join(
        f"sum(a.n) FILTER ({cleaning.format('a.v')} = {cleaning.format('b.v')})" for cleaning in cleanings
    )
    loose = cleanings[-1].format
    others = f"SELECT min(v) AS v, {loose('v')} AS k FROM (SELECT DISTINCT v FROM {values_of(theirs)}) GROUP BY k"
    example, match, *counts = query.facts.ask(
        tables,
        f"SELECT min(a.v), arg_min(b.v, a.v), {recovered} FROM ({unmatched}) a JOIN ({others}) b "
        f"ON {loose('a.v')} = b.k WHERE trim(a.v) <> '' AND trim(b.v) <> ''",
    )[0]
    if not counts[-1]:
        return None
    cleaning = list(_CLEANINGS)[counts.index(counts[-1])]
    left, right = map(query.show, nodes)
    return Finding(
        code="join_mismatch",
        message=f"{counted(counts[-1], 'row')} of {ours.table.name} find no match by {left} = {right}, though the keys "
        f"differ only in case, spaces or leading zeros: {examples([example])} and {examples([match])}. Use "
        f"{cleaning.format(left)} = {cleaning.format(right)}.",
    )
