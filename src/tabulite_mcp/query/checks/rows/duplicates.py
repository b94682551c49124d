"""duplicate_rows: whole rows occur twice in a table whose key would otherwise be unique."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sqlglot import exp

from tabulite_mcp.common.notices import counted, examples
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.facts import Facts
from tabulite_mcp.query.checks.findings import Finding, Outcome
from tabulite_mcp.query.checks.rows import paths, roles
from tabulite_mcp.query.checks.rows.inputs import computed_from, key_uses
from tabulite_mcp.query.checks.rows.paths import Path
from tabulite_mcp.query.checks.rows.remedies import read_instead
from tabulite_mcp.reading.names import sql_name
from tabulite_mcp.specs.records import Column, Table

_MOST_KEYS = 3
_SLICE = 20_000
_LISTED = 200
_ENOUGH_ROWS = 20  # To take a column for a key because its values differ, whatever its name.


class _Twins(NamedTuple):
    key: list[Column]
    values: list[str]  # The keys of the repeated rows. One more than `_LISTED` means that there are more still.


def duplicated_rows(query: Context) -> Iterator[Outcome]:
    for path in paths.all_paths(query):
        calls = [] if path.is_merged else [call for call in path.select.aggregates if _feels_repeats(path, call)]
        if not calls or paths.counts_faults(path.select) or not (twins := _find_twins(query.facts, path.table)):
            continue
        if _looks_for_repeats(query, path, twins.key):
            calls = [call for call in calls if syntax.called(call) != "count"]
        count, example = _selected(query, path, twins, calls) if calls else (0, "")
        if count:
            name, distinct = " with ".join(column.sql_name for column in twins.key), _distinct_rows(path.table)
            remedy = f"({distinct})" if len(distinct) < 120 else "one row for each key"
            message = (
                f"{path.table.name} has exact copies of rows, although {name} is otherwise unique. This query takes in "
                f"{counted(count, 'such row')} more than once, as for {examples([example])}. Unless the repeats "
                f"are real, read {remedy} instead."
            )
            yield Finding("duplicate_rows", message, read_instead(query, path, distinct), ("twins", path.table.name))


def _feels_repeats(path: Path, call: Node) -> bool:
    name, is_over_groups = syntax.called(call), syntax.window_of(call) and path.select.is_grouped
    if syntax.is_distinct(call) or is_over_groups or not isinstance(path.select.node, exp.Select):
        return False
    return name in ("count", "count_if") or name in syntax.SUMS


def _looks_for_repeats(query: Context, path: Path, key: list[Column]) -> bool:
    """As `GROUP BY id HAVING COUNT(*) > 1` does, or `COUNT(*) - COUNT(DISTINCT id)`."""
    keys = (node for how, node in key_uses(query) if how in ("group", "distinct"))
    used = {column.index for node in keys for column in computed_from(query, node, path.start)}
    return all(column.index in used for column in key)


def _possible_keys(table: Table) -> list[list[Column]]:
    """The columns that are named as ids. Failing those the first column, or the first two if one is a period."""
    columns = roles.own_columns(table)
    if ids := [[column] for column in columns if roles.is_id(column) and not column.nulls]:
        return ids[:_MOST_KEYS] if len(columns) > 1 else []
    leading = [columns[:1], *([columns[:2]] if any(map(roles.is_period, columns[:2])) else [])]
    return [
        key
        for key in (leading if table.entry.row_count >= _ENOUGH_ROWS else [])
        if len(key) < len(columns) and not any(column.nulls or roles.is_amount(column) for column in key)
    ]


def _find_twins(facts: Facts, table: Table) -> _Twins | None:
    columns, rows, whole = roles.own_columns(table), table.entry.row_count, relation(table)
    for key in _possible_keys(table):
        first = key[0]
        if rows > _SLICE and first.logical_type == "INTEGER" and (first.high or 0) - (first.low or 0) + 1 == rows:
            return None  # A running number, with no room for a repeat.
        # A file that was loaded twice over has half as many keys as rows. Few columns need more, to rule out chance.
        least = (0.5 if len(columns) > 2 else 0.8) if roles.is_id(first) else 0.9
        if rows > _SLICE and _count_distinct(facts, table, key, f"(FROM {whole} LIMIT {_SLICE})") < least * _SLICE:
            continue
        keys = _count_distinct(facts, table, key, whole)
        if keys == rows:
            return None
        if keys < least * rows or keys != _count_distinct(facts, table, columns, whole):
            continue
        if len(key) > 1 and _count_distinct(facts, table, columns[2:], whole) < keys / 2:
            continue  # The same item may well be sold twice on one day, at its usual price.
        value = _joined(column.text_field for column in key)
        sql = f"SELECT {value} FROM {whole} GROUP BY 1 HAVING count(*) > 1 ORDER BY 1 LIMIT {_LISTED + 1}"
        return _Twins(key, [value for (value,) in facts.ask([table], sql)])
    return None


def _joined(parts: Iterable[str]) -> str:
    return " || ', ' || ".join(parts)


def _count_distinct(facts: Facts, table: Table, columns: list[Column], rows: str) -> int:
    fields = ", ".join(column.text_field for column in columns)
    return int(facts.ask([table], f"SELECT count(DISTINCT hash({fields})) FROM {rows}")[0][0])


def _selected(query: Context, path: Path, twins: _Twins, calls: list[Node]) -> tuple[int, str]:
    """How many of the repeated rows these aggregates take in more than once, and the key of one."""
    probes, select, key = query.probes, path.select, path.carry(query, _joined(map(path.stored, twins.key)))
    taken = dict.fromkeys(paths.takes_part(query, call) for call in calls)
    tests = [*map(probes.sql, probes.conditions(select)), " OR ".join(f"({test})" for test in taken) or "1 = 1"]
    if len(twins.values) <= _LISTED and not any("\0" in value for value in twins.values):  # A join repeats others too.
        tests.append(f"{key} IN ({', '.join(map(literal, twins.values))})")
    each = f"SELECT {key} AS twin {probes.rows(select, tests)} GROUP BY {key} HAVING count(*) > 1"
    count, example = probes.ask(select, f"SELECT count(*), min(twin) FROM ({each})")[0]
    return count, example


def _distinct_rows(table: Table) -> str:
    name = sql_name(table.name)
    if not table.is_glob:
        return f"SELECT DISTINCT * FROM {name}"
    own, file = ", ".join(column.sql_name for column in roles.own_columns(table)), table.columns[-1].sql_name
    return f"SELECT {own}, min({file}) AS {file} FROM {name} GROUP BY {own}"
