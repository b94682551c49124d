"""Notes: a small LIMIT, or a filter on row_number(), that keeps some of several tied rows and drops the rest."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from sqlglot import exp

from tabulite_mcp.common.notices import counted, examples, shorten
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Ref, Select
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.writing import Edit, verbatim
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Outcome, note
from tabulite_mcp.query.checks.order.uses import limit_of, output_index

_SMALL_LIMIT = 10
_LOOK_AHEAD = 50  # Rows past the cut.
_LARGE = 20_000  # Rows, from which a second run of the query is felt.
_MANY_DIGITS = 5
_MOST_COMPARED = 20  # Columns.


def _is_ranking(query: Context, select: Select, terms: Sequence[Node], keys: Sequence[Node]) -> bool:
    """Not if the order is alphabetical, random, already warned of, or cannot have ties."""
    texts = query.tracer.texts(keys[0])
    if (texts and not any(text.column.casts for text in texts)) or query.has_said("misordered", id(terms[0])):
        return False
    if not all(query.analysis.refs(key) or query.analysis.resolved(key).find(exp.Star) for key in keys):
        return False
    is_by_row = any(ref.index < 0 for key in keys for ref in query.analysis.refs(key))
    return not (is_by_row or query.probes.is_correlated(select.node, select))


def _is_large(query: Context) -> bool:
    tables = (source.table for select in query.analysis.selects for source in select.sources)
    return any(table and table.columns[0].values + table.columns[0].nulls > _LARGE for table in tables)


def _is_sum_of_reals(query: Context, key: Node) -> bool:
    calls = (part for part in query.tracer.definition(key).walk() if syntax.called(part) in ("sum", "total", "avg"))
    return any(query.kinds.of(call) == "real" for call in calls)


def _is_tie_unlikely(query: Context, select: Select, keys: Sequence[Node]) -> bool:
    """Whether the last value kept has so many digits that no other is likely to equal it."""
    index = output_index(query, select, keys[0])
    if select is not query.analysis.root or not query.shown or index is None or index >= len(query.shown[-1]):
        return _is_sum_of_reals(query, keys[0])
    values = [row[index] for row in query.shown]
    last = values[-1]
    if values.count(last) > 1 or not isinstance(last, int | float):
        return False
    # One stored value may be a price or a cap that many rows share. Distinct ones above it show that they are not.
    is_varied = select.is_grouped or len(set(map(str, values))) > 2
    return is_varied and len(re.sub("[^0-9]", "", f"{last:.12g}").strip("0")) >= _MANY_DIGITS


def ties_at_limit(query: Context) -> Iterator[Outcome]:
    for select in query.analysis.selects:
        limit = limit_of(select) if select.orders else None
        if not limit or limit > _SMALL_LIMIT:
            continue
        if select is query.analysis.root and query.shown is not None and len(query.shown) < limit:
            continue
        terms, keys = zip(*select.orders, strict=True)
        meanings = list(map(query.analysis.resolved, keys))
        orders_every_group = select.groups and all(query.analysis.resolved(key) in meanings for key in select.groups)
        distinct = select.node.args.get("distinct")
        hides_keys = any(output_index(query, select, key) is None for key in keys)
        if orders_every_group or (distinct and (hides_keys or distinct.args.get("on"))):
            continue
        if _is_ranking(query, select, terms, keys) and not (_is_large(query) and _is_tie_unlikely(query, select, keys)):
            yield from _tie_at_limit(query, select, keys, limit)


def _tie_at_limit(query: Context, select: Select, keys: Sequence[Node], limit: int) -> Iterator[Outcome]:
    added = [verbatim(f"{query.probes.sql(key)} AS _key{index}") for index, key in enumerate(keys)]

    def look_further(node: Node) -> Node:
        node.set("expressions", [*node.expressions, *added])
        node.set("limit", exp.Limit(expression=exp.Literal.number(limit + _LOOK_AHEAD)))
        node.set("with_", None)  # The probe is given it.
        return node

    rows = query.probes.ask(select, query.probes.whole(select, [Edit(select.node, look_further)]))
    if len(rows) <= limit:
        return
    value = rows[limit][-len(keys) :]
    tied = [row[: -len(keys)] for row in rows if row[-len(keys) :] == value]
    if value[0] is None or rows[limit - 1][-len(keys) :] != value or all(row == tied[0] for row in tied):
        return
    count = f"{'at least ' * (len(rows) == limit + _LOOK_AHEAD and rows[-1][-len(keys) :] == value)}{len(tied)}"
    yield note(
        f"LIMIT {limit} cuts a tie: {count} rows ({examples(_names(tied), length=30)}) have {shorten(str(value[0]))} "
        f"for {shorten(query.show(keys[0]))}, and which are kept is arbitrary. Raise the limit to see them all."
    )


def _names(rows: list[Sequence[Any]]) -> list[str]:
    """The values of the first column that tells the rows apart."""
    columns = (list(dict.fromkeys(map(str, column))) for column in zip(*rows, strict=True))
    return next((values for values in columns if len(values) > 1), [])


def ties_at_row_number(query: Context) -> Iterator[Outcome]:
    for test in query.find(exp.EQ, exp.LTE, exp.LT) if any(query.calls("row_number")) else ():
        call, bound = query.tracer.definition(test.this), syntax.number_value(test.expression)
        window = syntax.window_of(call) if syntax.called(call) == "row_number" else None
        if not (window and window.args.get("order") and isinstance(bound, int)) or window.alias:
            continue
        last, select = bound - isinstance(test, exp.LT), query.probes.select_of(window)
        terms = window.args["order"].expressions
        keys = [term.this for term in terms]
        if not (select and 0 < last <= _SMALL_LIMIT and _is_ranking(query, select, terms, keys)):
            continue
        if not select.node.args.get("distinct") and not (_is_large(query) and _is_sum_of_reals(query, keys[0])):
            yield from _tie_at_row(query, select, window, test, last)


def _kept_columns(query: Context, select: Select) -> list[Node]:
    """The SELECT's outputs that the query goes on to use. Rows that agree in them all are as good as each other."""
    outputs = [output.node for output in select.outputs]
    if select is not query.analysis.root:
        nodes = [output.node for other in query.analysis.selects for output in other.outputs]
        refs = (ref for node in [query.analysis.tree, *nodes] for ref in query.analysis.refs(node))
        outputs = [outputs[index] for index in sorted({ref.index for ref in refs if ref.source.query is select})]
    return [node for node in outputs if not node.find(exp.Window)][:_MOST_COMPARED]


def _tie_at_row(query: Context, select: Select, window: exp.Window, test: Node, last: int) -> Iterator[Outcome]:
    probes = query.probes
    if not (kept := _kept_columns(query, select)):
        return
    numbered = probes.sql(window)
    over = numbered[numbered.index(")") + 1 :]
    keys = [probes.sql(term.this) for term in window.args["order"].expressions]
    same = [f"lead({key}){over} = ({key})" for key in keys]
    other = [f"lead({sql}){over} IS DISTINCT FROM ({sql})" for sql in map(probes.sql, kept)]
    tie = f"CASE WHEN {numbered} = {last} AND {' AND '.join(same)} AND ({' OR '.join(other)}) THEN {keys[0]} END"
    ref = query.analysis.target(syntax.unwrap(test.this))
    if isinstance(ref, Ref) and ref.source.query is select and probes.can_carry(ref.source):
        value, reader = probes.carry(ref.source, tie), ref.source.owner  # So that the outer filters count too.
        rows = probes.rows(reader)
    else:
        value, reader = probes.add_column(select, tie), select
        rows = f"FROM ({probes.whole(select)}) AS a"
    count, example = probes.ask(reader, f"SELECT count({value}), min({value}) {rows}")[0]
    if count:
        where = f" in {counted(count, 'group')}" if window.args.get("partition_by") else ""
        yield note(
            f"row_number() cuts a tie{where}: rows that differ share {shorten(str(example))} for "
            f"{shorten(query.show(window.args['order'].expressions[0].this))}, and which is kept is arbitrary. "
            "rank() keeps them all; another ORDER BY key chooses one."
        )
