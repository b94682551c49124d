"""null_logic: rows with no value that an ordering ranks as if they had one.

SQLite sorts NULL before every value, so it wins an ascending order. On PostgreSQL it wins a descending one.
DuckDB and Trino sort it last in both directions.
"""

import re
from collections.abc import Iterator, Sequence

from tabulite_mcp.common.notices import counted
from tabulite_mcp.common.sqltext import fold_name
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Compound, Select
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.writing import Edit
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome
from tabulite_mcp.query.checks.mending import nulls_last
from tabulite_mcp.query.checks.nulls.nullable import may_be_null
from tabulite_mcp.query.checks.selection import can_probe, changes_result, is_same, selected

_RANKS = ("rank", "dense_rank", "row_number", "first_value", "nth_value")
SHARES = ("ntile", "percent_rank", "cume_dist")  # Every row counts in these, at whichever end it is.
_ASKED_FOR = re.compile(r"\bnulls\s+first\b", re.IGNORECASE)


def under_limit(query: Context) -> Iterator[Outcome]:
    for select in query.analysis.selects:
        if not (select.orders and select.node.args.get("limit")) or (select.is_grouped and not select.groups):
            continue
        term, key = select.orders[0]
        if not (_puts_null_first(query, term) and _is_measure(query, key) and can_probe(query, select, key)):
            continue
        if _first_row_has_value(query, select, key):
            continue
        parts = [] if select.is_grouped else query.probes.correlated_keys(select)  # It is ordered once for each.
        missing = _missing(query, select, key, parts, ("having", "qualify"))
        if missing and changes_result(query, [Edit(term, nulls_last)]):
            yield _sorted_first(query, term, key, missing, "LIMIT")
    root = query.analysis.root
    if isinstance(root, Compound) and root.orders and root.node.args.get("limit") and query.shown:
        term, index = root.orders[0]
        if index is not None and _puts_null_first(query, term) and _is_measure(query, root.outputs[index].node, True):
            values = [row[index] for row in query.shown]
            if values[0] is None and changes_result(query, [Edit(term, nulls_last)]):
                yield _sorted_first(query, term, term.this, values.count(None), "LIMIT")


def under_distinct_on(query: Context) -> Iterator[Outcome]:
    """DISTINCT ON keeps each key's first row, by the terms that follow the keys in the ORDER BY."""
    for select in query.analysis.selects:
        distinct = select.node.args.get("distinct")
        count = len(distinct.args["on"].expressions) if distinct and distinct.args.get("on") else 0
        if not 0 < count < len(select.orders):
            continue
        (term, key), parts = select.orders[count], [part for _, part in select.orders[:count]]
        is_suspect = _puts_null_first(query, term) and _is_measure(query, key) and can_probe(query, select, key, *parts)
        if is_suspect and (missing := _missing(query, select, key, parts)):
            yield _sorted_first(query, term, key, missing, "DISTINCT ON")


def under_rank(query: Context) -> Iterator[Outcome]:
    for call in query.calls(*_RANKS, *SHARES):
        over, select, name = syntax.window_of(call), query.probes.select_of(call), call.name.upper()
        if not over or not select or not (order := (window := _definition(over, select)).args.get("order")):
            continue
        term, keys = order.expressions[0], window.args.get("partition_by") or []
        is_share = syntax.called(call) in SHARES
        if not (is_share or _puts_null_first(query, term)) or not _is_measure(query, term.this):
            continue
        if not can_probe(query, select, term.this, *keys) or not (missing := _missing(query, select, term.this, keys)):
            continue
        if is_share:
            written = query.show(term.this)
            yield Finding(
                "null_logic",
                f"{name} also ranks {counted(missing, 'row')} where {written} is NULL, which shifts the others. "
                f"First keep only the rows where {written} IS NOT NULL.",
            )
        elif changes_result(query, [Edit(term, nulls_last)]):
            yield _sorted_first(query, term, term.this, missing, name)


def _definition(window: Node, select: Select) -> Node:
    """The window that `OVER w` names."""
    if window.args.get("order") or window.args.get("partition_by") or not window.args.get("alias"):
        return window
    named = select.node.args.get("windows") or []
    return next((other for other in named if fold_name(other.name) == fold_name(window.alias)), window)


def _puts_null_first(query: Context, term: Node) -> bool:
    """Whether it does so by default, and not because the caller asked."""
    return bool(term.args.get("nulls_first")) and not _ASKED_FOR.search(query.analysis.sql)


def _is_measure(query: Context, key: Node, is_null: bool = False) -> bool:
    """Whether it is a number or a date that may be NULL. An order of names only lists them, and seeks no lowest."""
    texts = query.tracer.texts(key)
    is_name = bool(texts) and not any(text.is_date or (text.is_number and not text.column.is_code) for text in texts)
    return not is_name and (is_null or (bool(query.analysis.refs(key)) and may_be_null(query, key)))


def _first_row_has_value(query: Context, select: Select, key: Node) -> bool:
    if select is not query.analysis.root or query.shown is None or select.node.args.get("offset"):
        return False
    if any(not source.names for source in select.sources):  # Then the outputs' positions are not known.
        return False
    places = [index for index, output in enumerate(select.outputs) if is_same(query, output.node, key)]
    return not query.shown or any(query.shown[0][index] is not None for index in places)


def _missing(query: Context, select: Select, key: Node, parts: list[Node], clauses: Sequence[str] = ("having",)) -> int:
    """How many rows have no `key`, in those partitions where other rows have one."""
    sql = query.probes.sql
    names = [f"p{number}" for number in range(len(parts))]
    items = [f"{sql(key)} AS v", *(f"{sql(part)} AS {name}" for part, name in zip(parts, names, strict=True))]
    counts = f"SELECT count(*) AS n, count(v) AS present FROM ({selected(query, select, items, clauses)}) AS r"
    counts += f" GROUP BY {', '.join(names)}" if names else ""
    return int(query.probes.ask(select, f"SELECT sum(n - present) FROM ({counts}) AS c WHERE present > 0")[0][0] or 0)


def _sorted_first(query: Context, term: Node, key: Node, missing: int, user: str) -> Finding:
    written, end = query.show(key), "highest" if term.args.get("desc") else "lowest"
    return Finding(
        "null_logic",
        f"{written} is NULL in {counted(missing, 'row')}. NULL sorts first, so {user} takes it for the {end} value. "
        "Add NULLS LAST to the ORDER BY, or filter with IS NOT NULL.",
        mend=[Edit(term, nulls_last)],
        topic=("null first", written),
    )
