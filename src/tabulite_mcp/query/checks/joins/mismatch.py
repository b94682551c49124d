"""join_mismatch: keys that fail to join only because of case, spaces or leading zeros."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from sqlglot import exp

from tabulite_mcp.common.notices import counted, examples
from tabulite_mcp.common.sqltext import duckdb_ascii_case
from tabulite_mcp.database.sqlite.functions import duckdb_fold
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.analysis.writing import Edit
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.facts import values_of
from tabulite_mcp.query.checks.findings import Finding, Outcome
from tabulite_mcp.query.checks.joins.links import Pair, can_probe, links_of
from tabulite_mcp.query.checks.joins.rewrites import using_as_on
from tabulite_mcp.query.checks.joins.sides import has_unmatched, key_sql, rows_of, selection, stored_spread

_LOWER_TRIM = duckdb_ascii_case("lower", "trim({}, ' ')")
# Ways to clean a key, as the caller writes them and as we test them. The last covers the others.
_CLEANINGS = {
    "LOWER(TRIM({}))": _LOWER_TRIM,
    "LTRIM(TRIM({}), '0')": "ltrim(trim({}, ' '), '0')",
    "FOLD({})": duckdb_fold("{}"),
    "LTRIM(FOLD({}), '0')": f"ltrim({duckdb_fold('{}')}, '0')",
}


class _NearMisses(NamedTuple):
    cleaning: str  # The least that makes them match.
    rows: int
    example: str
    match: str


def _key_pairs(query: Context) -> Iterator[Pair]:
    analysis = query.analysis
    for select in analysis.selects:
        for (first, second), pairs in links_of(query, select).keys.items() if len(select.sources) > 1 else ():
            if select.sources.index(first) < select.sources.index(second):
                yield from pairs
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
            if ours.key[:2] == theirs.key[:2]:
                continue
            if finding := _dropped(query, (left, right), ours, theirs) or _dropped(query, (right, left), theirs, ours):
                query.is_new("mismatch", frozenset(_source(query, side) for side in (left, right)))
                yield finding


def _dropped(query: Context, nodes: Pair, ours: Text, theirs: Text) -> Finding | None:
    """The selected rows of the first side that match nothing, but would after cleaning."""
    near = _in_table(query, ours, theirs)
    near = near and _in_selection(query, nodes, near)
    if not near:
        return None
    left, right = map(query.show, nodes)
    message = (
        f"{counted(near.rows, 'row')} of {ours.table.name} {'finds' if near.rows == 1 else 'find'} no match by "
        f"{left} = {right}, though the keys differ only in case, spaces or leading zeros: {examples([near.example])} "
        f"and {examples([near.match])}. Use {near.cleaning.format(left)} = {near.cleaning.format(right)}."
    )
    mend = [] if _merges_keys(query, near.cleaning, ours, theirs) else _cleaned(query, nodes, near.cleaning)
    return Finding("join_mismatch", message, mend, ("mismatch", frozenset((ours.key, theirs.key))))


def _in_table(query: Context, ours: Text, theirs: Text) -> _NearMisses | None:
    if not has_unmatched(query, [ours], [theirs]):
        return None
    cleanings = list(_CLEANINGS.values())
    unmatched = f"SELECT v, count(*) AS n FROM {values_of(ours)} ANTI JOIN {values_of(theirs)} USING (v) GROUP BY v"
    recovered = ", ".join(
        f"sum(a.n) FILTER ({cleaning.format('a.v')} = {cleaning.format('b.v')})" for cleaning in cleanings
    )
    loose = cleanings[-1].format
    others = f"SELECT min(v) AS v, {loose('v')} AS k FROM (SELECT DISTINCT v FROM {values_of(theirs)}) GROUP BY k"
    example, match, *counts = query.facts.ask(
        [ours.table, theirs.table],
        f"SELECT min(a.v), arg_min(b.v, a.v), {recovered} FROM ({unmatched}) a JOIN ({others}) b "
        f"ON {loose('a.v')} = b.k WHERE trim(a.v) <> '' AND trim(b.v) <> ''",
    )[0]
    return _NearMisses(list(_CLEANINGS)[counts.index(counts[-1])], counts[-1], example, match) if counts[-1] else None


def _source(query: Context, key: Node) -> Source | None:
    """The one source whose rows give the key its values, if a probe can read it alone."""
    sources = {ref.source for ref in query.analysis.refs(key)}
    if len(sources) != 1 or any(isinstance(node, exp.Window) or syntax.is_aggregate(node) for node in key.walk()):
        return None
    source = sources.pop()
    return source if can_probe(query, source.owner) else None


def _in_selection(query: Context, nodes: Pair, near: _NearMisses) -> _NearMisses | None:
    ours, theirs = (_source(query, node) for node in nodes)
    if not ours or not theirs:
        return near
    our_tests = selection(query, links_of(query, ours.owner), ours, {theirs}, nodes[0])
    their_tests = selection(query, links_of(query, theirs.owner), theirs, {ours}, nodes[1])
    if ours.table and theirs.table and not our_tests and not their_tests:
        return near
    our_key, their_key = (key_sql(query, node) for node in nodes)
    clean = near.cleaning.format
    counts = f"SELECT {our_key} AS k, count(*) AS n {rows_of(query, ours, our_tests)} GROUP BY {our_key}"
    wanted = f"SELECT min({their_key}) AS k {rows_of(query, theirs, their_tests)} GROUP BY {clean(their_key)}"
    known = f"SELECT {their_key} {rows_of(query, theirs, [f'{their_key} IS NOT NULL'])}"
    innermost = max(ours.owner, theirs.owner, key=lambda select: select.node.depth)  # It sees the CTEs of both.
    found = query.probes.ask(
        innermost,
        f"SELECT sum(n) OVER (), a.k, b.k FROM ({counts}) AS a JOIN ({wanted}) AS b ON {clean('a.k')} = {clean('b.k')} "
        f"WHERE trim(a.k) <> '' AND trim(b.k) <> '' AND a.k NOT IN ({known}) ORDER BY a.k LIMIT 1",
    )
    return _NearMisses(near.cleaning, int(found[0][0]), *found[0][1:]) if found else None


def _merges_keys(query: Context, cleaning: str, *texts: Text) -> bool:
    """Whether cleaning would make one key of two on the side that is looked up, so that the join repeated rows."""
    lookup = min(texts, key=lambda text: (stored_spread(query, [text]).rows_per_key, text.column.values))
    cleaned = _CLEANINGS[cleaning].format("v")
    sql = f"SELECT count(DISTINCT v) > count(DISTINCT {cleaned}) FROM (SELECT DISTINCT v FROM {values_of(lookup)})"
    return bool(query.facts.ask([lookup.table], sql)[0][0])


def _cleaned(query: Context, nodes: Pair, cleaning: str) -> list[Edit]:
    for source in filter(None, (_source(query, node) for node in nodes)):
        if len(source.using) == 1 and any(node is source.using[0][1] for node in nodes):
            return using_as_on(source, " = ".join(cleaning.format(query.probes.sql(side)) for side in source.using[0]))
    return [query.mend.wrap(node, cleaning.format) for node in nodes]
