"""repeated_values: a flat file repeats a parent's amount, such as an order's total, on each of its lines."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.common.notices import WarningCode, examples
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.writing import Edit
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.facts import Facts
from tabulite_mcp.query.checks.findings import Finding, Outcome
from tabulite_mcp.query.checks.rows import paths, roles
from tabulite_mcp.query.checks.rows.inputs import column_of, passed_on
from tabulite_mcp.query.checks.rows.paths import Path
from tabulite_mcp.query.checks.rows.remedies import read_instead
from tabulite_mcp.reading.names import sql_name
from tabulite_mcp.specs.records import Column, Table

_MOST_KEYS = 10
_SLICE = 5000
_COMPARED_COLUMNS = 30
# What a sale repeats rightly, since each row is one more of the thing.
_SOLD = {"product", "item", "sku", "article", "part", "plan", "track", "service", "line", "type", "category"}
_OF_A_WHOLE = {"total", "shipping", "freight", "postage", "population", "pop", "budget", "salary", "area", "capacity"}


def repeated_amounts(query: Context) -> Iterator[Outcome]:
    for path in paths.all_paths(query):
        select = path.select
        for call in select.aggregates if isinstance(select.node, exp.Select) and not path.is_merged else ():
            if syntax.called(call) not in (*paths.ADDING, "avg", "mean") or syntax.is_distinct(call):
                continue
            if syntax.window_of(call) and select.is_grouped:
                continue
            refs = passed_on(query, call.expressions[0])
            if len(refs) == 1 and refs[0].source is path.start:
                yield from _judge(query, path, call, column_of(refs[0]))


def _judge(query: Context, path: Path, call: Node, amount: Column) -> Iterator[Outcome]:
    if (
        not roles.is_amount(amount)
        or roles.is_per_unit(amount)
        or not (key := _parent(query.facts, path.table, amount))
    ):
        return
    probes, select = query.probes, path.select
    if not _is_named_for(amount, key) and syntax.called(call) not in paths.ADDING:
        return
    value, window = path.carry(query, path.stored(key)), syntax.window_of(call)
    groups = (window.args.get("partition_by") or []) if window else select.groups
    keys = [value, *(probes.sql(group) for group in groups if query.analysis.refs(group))]
    if syntax.called(call) not in paths.ADDING and any(
        column_of(ref) is key for group in groups for ref in passed_on(query, group)
    ):
        return  # The average of one parent's copies is its amount.
    tests = [*map(probes.sql, probes.conditions(select)), paths.takes_part(query, call), f"{value} IS NOT NULL"]
    each = f"SELECT {value} AS parent, count(*) AS copies {probes.rows(select, tests)} GROUP BY {', '.join(keys)}"
    sql = f"SELECT count(DISTINCT parent), min(parent) FROM ({each}) WHERE copies > 1"
    count, example = probes.ask(select, sql)[0]
    if not count:
        return
    message = (
        f"{amount.sql_name} is the same on every row of one {key.sql_name}, so this query takes it in "
        f"repeatedly for {count} of them, such as {examples([str(example)])}. If it is meant once for each, first take "
        f"SELECT DISTINCT {key.sql_name}, {amount.sql_name}."
    )
    code: WarningCode | None = "repeated_values" if _is_named_for(amount, key) else None
    yield Finding(code, message, _one_row_each(query, path, key), ("parent", path.table.name, amount.index))


def _stem(key: Column) -> str:
    return next(iter(roles.words(key)), "")


def _is_named_for(amount: Column, key: Column) -> bool:
    named = roles.words(amount)
    return (len(named) > 1 and named[0] == _stem(key)) or not _OF_A_WHOLE.isdisjoint(named)


def _parent(facts: Facts, table: Table, amount: Column) -> Column | None:
    """The key within which the amount never varies, if chance and a price list are unlikely to be the reason."""
    keys = [
        key
        for key in roles.leading_columns(table)
        if key is not amount and not key.nulls and not roles.is_period(key) and _SOLD.isdisjoint(roles.words(key))
        if roles.is_id(key) or (not key.casts and _is_named_for(amount, key))
    ]
    keys.sort(key=lambda key: (_stem(key) not in roles.words(amount), not roles.is_id(key)))
    sources = [f"(SELECT * FROM {relation(table)} LIMIT {_SLICE})"] * (table.entry.row_count > _SLICE)
    for key in keys[:_MOST_KEYS]:
        if all(_is_parent(facts, table, key, amount, rows) for rows in [*sources, relation(table)]):
            return key
    return None


def _is_parent(facts: Facts, table: Table, key: Column, amount: Column, rows: str) -> bool:
    field = amount.text_field
    others = ", ".join(column.text_field for column in roles.own_columns(table)[:_COMPARED_COLUMNS])
    each = (
        f"SELECT min({field}) AS low, max({field}) AS high, "
        f"min(hash({others})) <> max(hash({others})) AS has_lines FROM {rows} WHERE {field} IS NOT NULL "
        f"GROUP BY {key.text_field}"
    )
    varying, repeated, parents, with_lines = facts.ask(
        [table],
        "SELECT count(*) FILTER (low <> high), count(DISTINCT low) FILTER (has_lines), count(*), "
        f"count(*) FILTER (has_lines) FROM ({each})",
    )[0]
    if not roles.is_id(key) and with_lines < parents / 5:
        return False  # A name that seldom recurs is that of namesakes.
    # Rows that are wholly alike are duplicates, and few distinct amounts may be a tariff.
    is_own = roles.words(amount)[:1] == [_stem(key)]
    return not varying and parents > 1 and repeated >= (1 if is_own else 2 if _is_named_for(amount, key) else 8)


def _one_row_each(query: Context, path: Path, key: Column) -> list[Edit]:
    """Mechanical only if the query reads nothing but the parent's columns, and does not count the lines."""
    table, analysis = path.table, query.analysis
    roots = [analysis.tree, *(output.node for output in path.start.owner.outputs)]
    used = sorted(
        {key.index, *(ref.index for root in roots for ref in analysis.refs(root) if ref.source is path.start)}
    )
    counts_lines = any(not syntax.is_distinct(call) for call in query.calls("count", "count_if"))
    if counts_lines or any(len(source.owner.sources) > 1 for source in path.sources):
        return []
    fields = ", ".join(table.columns[index].text_field for index in used)
    sql = f"SELECT count(DISTINCT hash({fields})) = count(DISTINCT {key.text_field}) FROM {relation(table)}"
    if not query.facts.ask([table], sql)[0][0]:
        return []
    names = ", ".join(table.columns[index].sql_name for index in used)
    return read_instead(query, path, f"SELECT DISTINCT {names} FROM {sql_name(table.name)}")
