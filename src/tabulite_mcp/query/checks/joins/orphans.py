"""Rows that an inner join loses because their key is not in the table that it looks them up in.

A join may be meant as a filter, so this is a note and no warning.
"""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.common.notices import examples
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.facts import values_of
from tabulite_mcp.query.checks.findings import Outcome, note
from tabulite_mcp.query.checks.joins.links import links_of


def orphans(query: Context) -> Iterator[Outcome]:
    for select in query.analysis.selects:
        joins = [source.join for source in select.sources if source.join]
        if not joins or any(join.side or join.kind == "ANTI" for join in joins):  # Those keep such rows.
            continue
        for sources, pairs in links_of(query.analysis, select).keys.items():
            is_collated = any(key.find(exp.Collate) for key in pairs[0])
            if len(pairs) == 1 and not is_collated and all(source.table for source in sources):
                ours, theirs = map(query.tracer.texts, pairs[0])
                if len(ours) == len(theirs) == 1 and ours[0].table.name != theirs[0].table.name:
                    yield from _lost(query, ours[0], theirs[0])


def _lost(query: Context, ours: Text, theirs: Text) -> Iterator[Outcome]:
    if not query.is_new("orphans", ours.key, theirs.key):
        return
    unmatched = f"{values_of(ours)} ANTI JOIN {values_of(theirs)} USING (v)"
    sql = f"SELECT sum(n), arg_min(left(v, 100), (-n, v), 3) FROM (SELECT v, count(*) AS n FROM {unmatched} GROUP BY v)"
    count, shown = query.facts.ask([ours.table, theirs.table], sql)[0]
    if not count or count > ours.column.values / 2:  # When most have no partner, the join is surely a filter.
        return
    if query.facts.ask([theirs.table], f"SELECT count(*) = count(DISTINCT v) FROM {values_of(theirs)}")[0][0]:
        yield note(
            f"In the whole of {ours.table.name}, {count} of {ours.table.entry.row_count} rows have a "
            f"{ours.column.name} that {theirs.table.name} lacks ({examples(shown)}), and the join leaves such rows "
            "out. Tell the user, or keep them with LEFT JOIN."
        )
