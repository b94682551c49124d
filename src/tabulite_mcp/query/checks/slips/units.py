"""mixed_units: an aggregate over amounts whose unit, in another column or stripped from the text, is not the same."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from sqlglot import exp

from tabulite_mcp.casting import FUNCTIONS
from tabulite_mcp.common.notices import examples
from tabulite_mcp.common.sqltext import identifier, literal
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import ROWID, Ref, Select, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome
from tabulite_mcp.query.checks.selection import can_probe, selected
from tabulite_mcp.query.checks.slips import unit_names
from tabulite_mcp.specs.records import Column, Table

_COMBINING = (*syntax.SUMS - {"corr", "regr_r2"}, "min", "max")
_STRIPPING = {
    "replace",
    "trim",
    "rtrim",
    "ltrim",
    "substr",
    "substring",
    "split_part",
    "left",
    "regexp_extract",
    "regexp_replace",
}
_KEEPING = {*FUNCTIONS, *_COMBINING, "round", "abs", "coalesce", "ifnull", "nullif", "lower", "upper"}
_AROUND_A_UNIT = literal("0123456789.,+-~<> $€£¥")
_MOST_UNITS = 200


class _Amount(NamedTuple):
    """A stored column whose numbers get into a value unconverted."""

    source: Source
    table: Table
    column: Column
    via: tuple[Source, ...] = ()  # The subqueries that it comes through, innermost first.
    is_stripped: bool = False


class _Unit(NamedTuple):
    column: Column
    read: Callable[[str], str]  # From the column's SQL to the unit's, in either dialect.
    is_side: bool = False  # Whether it tells debits from credits.


def mixed_amounts(query: Context) -> Iterator[Outcome]:
    for select in query.analysis.selects:
        for call in select.aggregates:
            if syntax.called(call) not in _COMBINING or not (arguments := syntax.arguments(call)):
                continue
            for amount in _amounts(query, arguments[0]):
                for unit in _units(query, amount, is_sum=syntax.called(call) in ("sum", "total")):
                    if not query.has_said("units", id(amount.column)) and (
                        found := _mixed(query, select, call, amount, unit)
                    ):
                        query.is_new("units", id(amount.column))
                        yield Finding("mixed_units", _message(call, amount, unit, found))


def _amounts(query: Context, node: Node) -> list[_Amount]:
    """None if the value is scaled by another column or case by case, which is how one converts."""
    node = query.analysis.resolved(node)
    name = syntax.called(node)
    if isinstance(ref := query.analysis.target(node), Ref):
        if table := ref.source.table:
            return [] if ref.index == ROWID else [_Amount(ref.source, table, table.columns[ref.index])]
        behind = query.tracer.behind(node) if query.probes.can_carry(ref.source) else []
        return [item._replace(via=(*item.via, ref.source)) for inner in behind for item in _amounts(query, inner)]
    if name in _STRIPPING or name in _KEEPING:
        found = [item for first in syntax.arguments(node)[:1] for item in _amounts(query, first)]
        return [item._replace(is_stripped=True) for item in found] if name in _STRIPPING else found
    if isinstance(node, exp.Cast | exp.Neg):
        return _amounts(query, node.this)
    if isinstance(node, exp.Add | exp.Sub):
        return _amounts(query, node.this) + _amounts(query, node.expression)
    if isinstance(node, exp.Mul | exp.Div):
        for side, factor in [(node.this, node.expression), (node.expression, node.this)][
            : 1 + isinstance(node, exp.Mul)
        ]:
            counts = [unit_names.is_count(item.column) for item in _amounts(query, factor)]
            if syntax.number_value(factor) is not None or (counts and all(counts)):
                return _amounts(query, side)
    if isinstance(node, exp.Case | exp.If) or name in ("iif", "if"):
        results = [result for result in query.tracer.alternatives(node) if query.analysis.refs(result)]
        return _amounts(query, results[0]) if len(results) == 1 else []
    return []


def _units(query: Context, amount: _Amount, is_sum: bool) -> Iterator[_Unit]:
    """The places that give the amount's unit, if the whole table has more than one unit there."""
    options = []
    if amount.column.casts:
        options = [_Unit(column, _tidied) for column in unit_names.unit_columns(amount.table, amount.column)]
    if amount.is_stripped and (not amount.column.casts or amount.column.unread) and not amount.column.units:
        options.append(_Unit(amount.column, _suffix))
    if is_sum:
        options += [_Unit(column, _tidied, True) for column in unit_names.side_columns(amount.table, amount.column)]
    for unit in options:
        distinct = f"SELECT DISTINCT {unit.column.text_field} AS v FROM {relation(amount.table)}"
        sql = f"SELECT DISTINCT left({unit.read('v')}, 60) AS u FROM ({distinct}) WHERE u <> '' LIMIT {_MOST_UNITS + 1}"
        values = [value for (value,) in query.facts.ask([amount.table], sql)]
        is_named = unit.column is not amount.column and unit_names.is_currency(unit.column)
        fits = unit_names.are_sides(values) if unit.is_side else is_named or unit_names.are_units(values)
        if 1 < len(values) <= _MOST_UNITS and fits:
            yield unit


def _tidied(sql: str) -> str:
    return f"lower(trim({sql}))"


def _suffix(sql: str) -> str:
    return f"nullif(lower(trim({sql}, {_AROUND_A_UNIT})), '')"


def _mixed(query: Context, select: Select, call: Node, amount: _Amount, unit: _Unit) -> list[str] | None:
    """Two units that the aggregate takes into one result."""
    probes, value, window = query.probes, syntax.arguments(call)[0], syntax.window_of(call)
    if (amount.via[-1] if amount.via else amount.source).owner is not select or not can_probe(query, select, call):
        return None
    if probes.is_correlated(select.node, select) or (window and window.args.get("alias")):
        return None  # Which rows go together is then more than a GROUP BY can say.
    column = identifier(amount.source.names[unit.column.index])
    sql = unit.read(f"{identifier(amount.source.node.alias_or_name)}.{column}")
    for source in amount.via:
        assert isinstance(source.query, Select)
        sql = probes.carry(source, f"min({sql})" if source.query.is_grouped else sql)
    if window and select.is_grouped:
        sql = f"min({sql})"
    tests = [
        f"CAST({probes.sql(value)} AS TEXT) NOT IN ('0', '0.0')"
        if query.tracer.texts(value)
        else f"({probes.sql(value)}) <> 0"
    ]
    if isinstance(call.parent, exp.Filter):
        tests.append(f"({probes.sql(call.parent.expression.this)})")
    sql = f"CASE WHEN {' AND '.join(tests)} THEN {sql} END"
    if window:
        keys = [f"{probes.sql(key)} AS k{n}" for n, key in enumerate(window.args.get("partition_by") or [])]
        groups = f"SELECT min(u) AS low, max(u) AS high FROM ({selected(query, select, [f'{sql} AS u', *keys])})"
        groups += f" GROUP BY {', '.join(f'k{n}' for n in range(len(keys)))}" if keys else ""
    else:
        groups = selected(query, select, [f"min({sql}) AS low", f"max({sql}) AS high"], ())
    rows = probes.ask(select, f"SELECT DISTINCT low, high FROM ({groups}) WHERE low <> high ORDER BY 1, 2 LIMIT 20")
    return next((list(row) for row in rows if len({unit_names.singular(end.lower()) for end in row}) > 1), None)


def _message(call: Node, amount: _Amount, unit: _Unit, found: list[str]) -> str:
    name, own, other = call.name.upper(), amount.column.sql_name, unit.column.sql_name
    if unit.is_side:
        return (
            f"{name} adds debits to credits: {own} has no sign, and {other} tells them apart ({examples(found)}). For "
            f"the net, negate one side with CASE; or group by {other}."
        )
    if unit.column is amount.column:
        return (
            f"{own} has several units ({examples(found)}). With those stripped, {name} takes the numbers as if they "
            "had the same one. Convert each with CASE, or filter on one."
        )
    return (
        f"{name} takes {own} across rows whose {other} differs ({examples(found)}), without converting. Group by "
        f"{other}, filter on one, or convert first."
    )
