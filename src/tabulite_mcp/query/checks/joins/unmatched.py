"""unmatched_rows: rows that a join loses because their key is not in the table that it looks them up in.

A join may be meant as a filter, so this is a note unless most rows are lost and the other side has unused keys too.
"""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from tabulite_mcp.common.notices import examples
from tabulite_mcp.query.analysis.binding import Ref, Select, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.writing import written_as
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome, note
from tabulite_mcp.query.checks.joins.links import Links, joining_selects, links_of, sources_in
from tabulite_mcp.query.checks.joins.outer import null_tests
from tabulite_mcp.query.checks.joins.sides import (
    Spread,
    column_names,
    has_unmatched,
    key_sql,
    name_of,
    rows_of,
    selection,
    spread,
    stored,
    stored_spread,
)
from tabulite_mcp.query.checks.nulls.nullable import may_be_null


class _Loss(NamedTuple):
    rows: int
    absent: int  # Of those rows, how many have a key that the other side lacks,
    blank: int  # and how many have none.
    examples: list[str]


def unmatched_rows(query: Context) -> Iterator[Outcome]:
    for select in joining_selects(query):
        links = links_of(query, select)
        for ours, theirs in links.keys:
            if _may_lose(query, links, ours, theirs) and (finding := _judge(query, links, ours, theirs)):
                yield finding


def _keys(links: Links, source: Source, other: Source) -> list[Node]:
    return [key for key, _ in links.keys[source, other]]


def _may_lose(query: Context, links: Links, ours: Source, theirs: Source) -> bool:
    joins = [source.join for source in (ours, theirs) if source.join]
    if ours in links.optional or any(join.kind in ("SEMI", "ANTI") or join.method == "ASOF" for join in joins):
        return False
    if not _is_whole(theirs) or not _tables(ours) or _tables(ours) & _tables(theirs):
        return False
    if query.has_said("mismatch", frozenset((ours, theirs))):
        return False
    if _refers(query, links, theirs, ours):  # A parent with no children is no lost row.
        return False
    if _refers(query, links, ours, theirs):
        return any(may_be_null(query, key) for key in _keys(links, ours, theirs))
    our_texts, their_texts = stored(query, _keys(links, ours, theirs)), stored(query, _keys(links, theirs, ours))
    if not our_texts or not their_texts:
        return True
    return any(text.column.nulls for text in our_texts) or has_unmatched(query, our_texts, their_texts)


def _refers(query: Context, links: Links, child: Source, parent: Source) -> bool:
    """Whether the two are joined by a declared foreign key."""
    names = (column_names(query, sides[0], _keys(links, *sides)) for sides in ((child, parent), (parent, child)))
    pairs = list(zip(*names, strict=True))
    return bool(child.table and parent.table and query.facts.refers(child.table, parent.table, pairs))


def _is_whole(source: Source) -> bool:
    """Whether it has every key of its table. A join to a subquery that picks some is a filter."""
    inner = source.query
    if not isinstance(inner, Select):
        return source.table is not None
    is_cut = any(map(inner.node.args.get, ("where", "having", "qualify", "limit")))
    return not is_cut and len(inner.sources) == 1 and _is_whole(inner.sources[0])


def _tables(source: Source) -> set[str]:
    branches = source.query.branches if source.query else []
    inner = {name for branch in branches for other in branch.sources for name in _tables(other)}
    return {source.table.name} if source.table else inner


def _spread(query: Context, source: Source, keys: list[Node]) -> Spread:
    """In the stored table where possible: sales are no lookup, even once a subquery has grouped them by the key."""
    texts = stored(query, keys)
    return stored_spread(query, texts) if texts else spread(query, source, keys)


def _judge(query: Context, links: Links, ours: Source, theirs: Source) -> Finding | None:
    our_keys, their_keys = _keys(links, ours, theirs), _keys(links, theirs, ours)
    our_spread, their_spread = _spread(query, ours, our_keys), _spread(query, theirs, their_keys)
    is_even = our_spread.rows_per_key == their_spread.rows_per_key
    is_subject = _is_subject(query, ours, theirs) if is_even else our_spread.rows_per_key > their_spread.rows_per_key
    if not (is_subject or theirs in links.optional) or _picks_rows(query, links, theirs):
        return None
    loss = _loss(query, links, ours, theirs, _selected(query, links, ours, theirs))
    if not loss.absent and not loss.blank:
        return None
    unused = _loss(query, links, theirs, ours, [])
    topic, join = ("unmatched", frozenset((ours, theirs))), " AND ".join(_equalities(query, links, ours, theirs))
    if loss.absent and unused.absent and unused.absent + unused.blank == unused.rows:
        if null_tests(query, links.select.node, theirs):  # The query is looking for rows with no match.
            return None
        message = (
            f"No row of {name_of(ours)} has a match in {name_of(theirs)} by {join}: the keys are like "
            f"{examples(loss.examples, 2)} against {examples(unused.examples, 2)}. Join on other columns, or bring "
            "both to one form."
        )
        return Finding("unmatched_rows", message, topic=topic)
    if theirs in links.optional or not their_spread.is_nearly_unique:
        return None
    is_read, is_most = _is_read(query, theirs, their_keys), loss.absent * 2 >= loss.rows
    is_mostly_used = unused.absent * 2 <= unused.rows
    if not is_read and ((is_most and is_mostly_used) or not unused.absent or len(theirs.names) == len(their_keys)):
        return None  # A list of the keys to keep.
    if (is_even and is_most and not unused.absent) or (not loss.absent and loss.blank * 2 >= loss.rows):
        return None  # Details that only some rows have, such as returns or coupons.
    keys = ", ".join(map(query.show, our_keys))
    reasons = [f"is not in {name_of(theirs)} ({examples(loss.examples)})"] * bool(loss.absent)
    reasons += ["is NULL"] * bool(loss.blank)
    fact = (
        f"The join drops {loss.absent + loss.blank} of the {loss.rows} selected rows of {name_of(ours)}, whose {keys} "
        f"{' or '.join(reasons)}."
    )
    if is_most and unused.absent:
        remedy = f"Unused there: {examples(unused.examples)}. Map the keys to each other, or use LEFT JOIN."
        return Finding("unmatched_rows", f"{fact} {remedy}", topic=topic)
    return note(f"{fact} Tell the user, or keep them with LEFT JOIN.", topic)


def _equalities(query: Context, links: Links, ours: Source, theirs: Source) -> list[str]:
    return [f"{query.show(left)} = {query.show(right)}" for left, right in links.keys[ours, theirs]]


def _is_subject(query: Context, ours: Source, theirs: Source) -> bool:
    """Of two sources that match one to one, the query is about the one that it aggregates, or else the first."""
    select = ours.owner
    measured = {source for call in select.aggregates for source in sources_in(query, select, call)} & {ours, theirs}
    return ours in measured if len(measured) == 1 else select.sources.index(ours) < select.sources.index(theirs)


def _picks_rows(query: Context, links: Links, source: Source) -> bool:
    """Whether a filter names the rows that it wants, as `c.name = 'Ann'` does. No lost row could be among them."""
    named = [test.this for test in links.filters.get(source, []) if isinstance(test, exp.EQ | exp.In | exp.Like)]
    if query.rules.is_server:
        return any(spread(query, source, [node]).is_nearly_unique for node in named)
    texts = filter(None, (stored(query, [node]) for node in named))
    return any(stored_spread(query, text).is_nearly_unique for text in texts)


def _is_read(query: Context, source: Source, keys: list[Node]) -> bool:
    """Whether the query uses any column of `source` besides its keys."""
    select = source.owner
    nodes = [select.node, *(output.node for output in select.outputs)]  # Those that `*` implies are not in the tree.
    refs = [ref for node in nodes for ref in query.analysis.refs(node)]
    own = {ref for key in keys for ref in query.analysis.refs(key)}
    return any(ref.source is source and ref not in own for ref in refs)


def _selected(query: Context, links: Links, ours: Source, theirs: Source) -> list[str]:
    """The tests of our rows. A filter on the other side's key is one on ours too."""
    pairs = links.keys[ours, theirs]
    tests = selection(query, links, ours, {theirs}, pairs[0][0])
    twins = {ref: key for key, other in pairs if isinstance(ref := query.analysis.target(other), Ref)}
    for test in links.filters.get(theirs, []):
        columns = list(test.find_all(exp.Column))
        edits = [
            written_as(column, f"({key_sql(query, twins[ref])})")
            for column in columns
            if isinstance(ref := query.analysis.target(column), Ref) and ref in twins
        ]
        if len(edits) == len(columns):
            tests.append(query.probes.sql(test, edits))
    return tests


def _loss(query: Context, links: Links, ours: Source, theirs: Source, tests: list[str]) -> _Loss:
    our_keys, their_keys = (
        [key_sql(query, key) for key in _keys(links, *sides)] for sides in ((ours, theirs), (theirs, ours))
    )
    names = [f"k{number}" for number in range(len(our_keys))]
    ours_named, theirs_named = (
        ", ".join(f"{key} AS {name}" for key, name in zip(keys, names, strict=True)) for keys in (our_keys, their_keys)
    )
    counts = f"SELECT {ours_named}, count(*) AS n {rows_of(query, ours, tests)} GROUP BY {', '.join(our_keys)}"
    known = f"SELECT DISTINCT {theirs_named} {rows_of(query, theirs)}"
    is_blank = " OR ".join(f"a.{name} IS NULL" for name in names)
    state = f"CASE WHEN {is_blank} THEN 1 WHEN b.k0 IS NULL THEN 2 ELSE 0 END"
    totals = ", ".join(f"sum(CASE WHEN {state} = {number} THEN n ELSE 0 END) OVER ()" for number in (2, 1))
    found = query.probes.ask(
        links.select,
        f"SELECT sum(n) OVER (), {totals}, {state} AS state, {', '.join(f'a.{name}' for name in names)} "
        f"FROM ({counts}) AS a LEFT JOIN ({known}) AS b ON {' AND '.join(f'a.{name} = b.{name}' for name in names)} "
        "ORDER BY state DESC, n DESC, a.k0 LIMIT 4",
    )
    rows, absent, blank = map(int, found[0][:3]) if found else (0, 0, 0)
    return _Loss(rows, absent, blank, [", ".join(map(str, row[4:])) for row in found if row[3] == 2])
