"""near_value, for GROUP BY, DISTINCT and PARTITION BY: one value taken for several, because of case or spaces."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Select
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.analysis.writing import Edit
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Outcome
from tabulite_mcp.query.checks.selection import (
    can_probe,
    changes_result,
    holders,
    is_in_aggregate,
    is_same,
    selected,
)
from tabulite_mcp.query.checks.slips import lookalikes, spellings
from tabulite_mcp.query.checks.slips.keys import (
    MOST_KEYS,
    compared,
    folded,
    is_used_outside,
    other_keys,
    split_finding,
    texts_of,
)
from tabulite_mcp.query.checks.slips.spellings import Split


class _Grouping(NamedTuple):
    select: Select
    clause: str
    keys: list[Node]
    call: Node | None = None  # The aggregate, for COUNT(DISTINCT x).

    @property
    def is_before_groups(self) -> bool:
        return self.clause == "GROUP BY" or self.call is not None


def _groupings(query: Context) -> Iterator[_Grouping]:
    for select in query.analysis.selects:
        yield _Grouping(select, "GROUP BY", select.groups)
        if (distinct := select.node.args.get("distinct")) and not select.node.find_ancestor(exp.In, exp.Exists):
            on = distinct.args.get("on")
            yield _Grouping(select, "DISTINCT", on.expressions if on else [output.node for output in select.outputs])
        for call in filter(syntax.is_distinct, select.aggregates):
            yield _Grouping(select, "DISTINCT", syntax.arguments(call), call)
    for window in query.find(exp.Window):
        if (keys := window.args.get("partition_by")) and (owner := query.probes.select_of(window)):
            yield _Grouping(owner, "PARTITION BY", keys)


def _is_pinned(query: Context, text: Text) -> bool:
    """Whether a WHERE lists the values to keep. The check of filters speaks for those."""
    tests = (test for where in query.find(exp.Where) for test in syntax.conjuncts(where))
    return any(
        query.tracer.may_yield(test.this, text)
        for test in tests
        if (isinstance(test, exp.In) and test.expressions)
        or (isinstance(test, exp.EQ) and isinstance(test.expression, exp.Literal))
    )


def split_groups(query: Context) -> Iterator[Outcome]:
    for grouping in _groupings(query):
        for key in grouping.keys if len(grouping.keys) <= MOST_KEYS else ():
            texts = [text for text in texts_of(query, key) if not _is_pinned(query, text)]
            if len(texts) == 1:
                yield from _lookalikes(query, grouping, key, texts[0])
            if not texts or not (found := _split(query, grouping, key, texts)):
                continue
            mend = _folding(query, grouping, key)
            may_drop_them = any(query.find(exp.Limit, exp.Having, exp.Qualify))
            if not may_drop_them or changes_result(query, mend):
                yield split_finding(query, grouping.clause, key, found, mend, texts[0])


def _lookalikes(query: Context, grouping: _Grouping, key: Node, text: Text) -> Iterator[Outcome]:
    if grouping.is_before_groups or len(grouping.keys) == 1:
        yield from lookalikes.misspellings(query, key, text)
    if grouping.is_before_groups and not (grouping.call and isinstance(grouping.call.parent, exp.Filter)):
        yield from lookalikes.namesakes(query, grouping.select, key, text, _keys_beside(query, grouping, key))


def _keys_beside(query: Context, grouping: _Grouping, key: Node) -> list[Node]:
    keys = [*grouping.keys, *(grouping.select.groups if grouping.call else [])]
    return [other for other in keys if other is not key and query.analysis.refs(other)]


def _split(query: Context, grouping: _Grouping, key: Node, texts: list[Text]) -> Split | None:
    if not (found := spellings.in_columns(query, texts, [])):
        return None
    select, probes = grouping.select, query.probes
    # Another key may tell the rows apart anyway, as an id does beside a name.
    others = _keys_beside(query, grouping, key)
    is_filtered = bool(grouping.call and isinstance(grouping.call.parent, exp.Filter))
    if _reads_whole_table(select) and not is_filtered and all(_is_stored(query, node) for node in [key, *others]):
        beside = [text for other in others for text in query.tracer.texts(other)]
        return spellings.in_columns(query, texts, beside) if beside else found
    if not can_probe(query, select, key, *others):
        return found
    value = compared(query, key)
    if grouping.call and is_filtered:
        assert grouping.call.parent
        value = f"CASE WHEN {probes.sql(grouping.call.parent.expression.this)} THEN {value} END"
    items = [f"{value} AS v", *other_keys(query, others)]
    rows = (
        f"SELECT {', '.join(items)} {probes.rows(select)}"
        if grouping.is_before_groups
        else selected(query, select, items)
    )
    return spellings.in_selection(query, select, rows, len(others))


def _reads_whole_table(select: Select) -> bool:
    return len(select.sources) == 1 and bool(select.sources[0].table) and not select.node.args.get("where")


def _is_stored(query: Context, key: Node) -> bool:
    """Whether the key is one stored text in every row, and not a choice among values."""
    return len(query.tracer.texts(key)) == 1 and not query.analysis.resolved(key).find(exp.Case, exp.If, exp.Window)


def _folding(query: Context, grouping: _Grouping, key: Node) -> list[Edit]:
    """FOLD around the key, and wherever its SELECT repeats it. Nothing, if an outer query may rely on its spelling."""
    select = grouping.select
    if grouping.call or grouping.clause == "PARTITION BY":
        return [folded(query, key)]
    places = [index for index, output in enumerate(select.outputs) if is_same(query, output.node, key)]
    if any(is_used_outside(query, select, index) for index in places) or any(
        not out.node.parent for out in select.outputs
    ):
        return []
    meaning = query.analysis.resolved(key)
    repeats = [
        node
        for node in syntax.own_nodes(select.node)
        if type(node) is type(meaning) and query.analysis.resolved(node) is node and is_same(query, node, meaning)
        if not is_in_aggregate(node) and not any(isinstance(n, exp.Where | exp.Join | exp.From) for n in holders(node))
    ]
    is_compared = any(
        isinstance(holder, exp.Predicate) for node in repeats if node is not meaning for holder in holders(node)
    )
    return [] if is_compared else [folded(query, node) for node in repeats]
