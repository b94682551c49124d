"""Following a table's rows out through a query's subqueries and CTEs, and probing the rows that arrive."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from sqlglot import exp

from tabulite_mcp.common.sqltext import fold_name, identifier
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Select, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.specs.records import Column, Table

_MOST_PATHS = 24
ADDING = {"sum", "total", "fsum"}


@dataclass(frozen=True, eq=False)
class Path:
    """The way from a table to a SELECT that works on its rows."""

    table: Table
    sources: tuple[Source, ...]  # The table's own, and then each subquery that hands its rows on.

    @property
    def start(self) -> Source:
        return self.sources[0]

    @property
    def select(self) -> Select:
        return self.sources[-1].owner

    @property
    def is_merged(self) -> bool:
        """Whether a subquery on the way has grouped the rows."""
        return any(source.owner.is_grouped for source in self.sources[:-1])

    def stored(self, column: Column | str) -> str:
        """SQL for a column, in the table's own SELECT."""
        index = column.index if isinstance(column, Column) else named(self.table, column).index
        return f"{identifier(self.start.node.alias_or_name)}.{identifier(self.start.names[index])}"

    def carry(self, query: Context, sql: str) -> str:
        """`sql` is about a stored row. Returns SQL for it in the last SELECT: of grouped rows, for the greatest."""
        for source in self.sources[1:]:
            assert isinstance(source.query, Select)
            sql = query.probes.carry(source, f"max({sql})" if source.query.is_grouped else sql)
        return sql

    def flag(self, query: Context, condition: str) -> str:
        """SQL, in the last SELECT, that is 1 for a row that comes of a stored row that meets `condition`."""
        sql = flag(condition)
        for source in self.sources[1:]:
            assert isinstance(source.query, Select)
            sql = query.probes.carry(source, as_output(query, source.query, sql))
        return sql


def named(table: Table, name: str) -> Column:
    return next(column for column in table.columns if fold_name(column.name) == fold_name(name))


def flag(condition: str) -> str:
    return f"CASE WHEN {condition} THEN 1 ELSE 0 END"


def table_paths(query: Context) -> Iterator[Path]:
    """For each mention of an imported table, the path that ends in that same SELECT."""
    for select in query.analysis.selects:
        yield from (Path(source.table, (source,)) for source in select.sources if source.table)


def next_paths(query: Context, path: Path) -> list[Path]:
    """The paths that go one SELECT further. There are none if a probe cannot follow the rows to all their readers."""
    readers = [source for select in query.analysis.selects for source in select.sources if source.query is path.select]
    if not all(map(query.probes.can_carry, readers)):
        return []
    return [Path(path.table, (*path.sources, source)) for source in readers]


def all_paths(query: Context) -> Iterator[Path]:
    def onward(path: Path) -> Iterator[Path]:
        yield path
        for longer in next_paths(query, path):
            yield from onward(longer)

    for first in table_paths(query):
        yield from islice(onward(first), _MOST_PATHS)


def counts_faults(select: Select) -> bool:
    """Whether the SELECT seeks the rows that break a rule, as validate_table does. Any row counts there."""
    tests = syntax.conjuncts(select.node.args.get("where"))
    return len(tests) == 1 and isinstance(tests[0], exp.Is) and tests[0].expression == exp.false()


def takes_part(query: Context, call: Node) -> str:
    """A condition for the rows that an aggregate takes in: those that its FILTER, or a CASE inside it, lets through."""
    probes, tests = query.probes, []
    if isinstance(call.parent, exp.Filter) and call.arg_key == "this":
        tests.append(f"({probes.sql(call.parent.expression.this)})")
    for argument in syntax.arguments(call)[:1]:
        if not argument.is_star:
            is_guarded = syntax.called(call) in ADDING and _may_give_zero(query, argument)
            tests.append(f"({probes.sql(argument)}) {'<> 0' if is_guarded else 'IS NOT NULL'}")
    return " AND ".join(tests) or "1 = 1"


def _may_give_zero(query: Context, node: Node) -> bool:
    """Whether a sum is kept from rows by a zero, as in `CASE … ELSE 0 END` and `SUM(kind = 'a')`."""
    node = query.tracer.definition(node)
    if isinstance(node, exp.Predicate | exp.Connector | exp.Not):
        return query.is_sqlite
    if isinstance(node, exp.Mul):
        return any(_may_give_zero(query, side) for side in (node.this, node.expression))
    return any(syntax.number_value(option) == 0 for option in query.tracer.alternatives(node))


def as_output(query: Context, select: Select, row_flag: str) -> str:
    """From a flag of a SELECT's rows, the flag of its result's rows: of a group, whether a flagged row took part."""
    if not select.is_grouped:
        return row_flag
    calls = [call for call in select.aggregates if not syntax.window_of(call)]
    keys = [ref for key in select.groups for ref in query.analysis.refs(key)]
    inside = {id(node) for call in calls for node in syntax.with_filter(call).walk()}
    columns = (node for output in select.outputs for node in syntax.own_nodes(output.node) if id(node) not in inside)
    is_used_otherwise = any(
        ref not in keys for node in columns if isinstance(node, exp.Column) for ref in query.analysis.refs(node)
    )
    tests = list(dict.fromkeys(takes_part(query, call) for call in calls))
    if is_used_otherwise or not tests or "1 = 1" in tests:
        return f"max({row_flag})"
    return f"max(CASE WHEN {' OR '.join(f'({test})' for test in tests)} THEN {row_flag} ELSE 0 END)"


def is_among_rows(query: Context, select: Select, row_flag: str) -> bool:
    """Whether a flagged row passes the joins and the WHERE."""
    return bool(query.probes.ask(select, f"SELECT max({row_flag}) {query.probes.rows(select)}")[0][0])


def is_in_result(query: Context, select: Select, row_flag: str) -> bool:
    """Whether a flagged row also gets past any HAVING, QUALIFY and LIMIT."""
    probes = query.probes
    if not is_among_rows(query, select, row_flag):
        return False
    is_cut = any(map(select.node.args.get, ("having", "qualify", "limit", "offset")))
    if not (is_cut or select.is_grouped) or not can_widen(query, select):
        return True
    name = probes.add_column(select, as_output(query, select, row_flag))
    return bool(probes.ask(select, f"SELECT max({name}) FROM ({probes.whole(select)})")[0][0])


def can_widen(query: Context, select: Select) -> bool:
    """Whether the SELECT can be run by itself, and with a column more."""
    node = select.node
    return (
        isinstance(node, exp.Select) and not node.args.get("distinct") and not query.probes.is_correlated(node, select)
    )
