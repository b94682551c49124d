"""What an aggregate adds up, followed into the subqueries that it reads."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Ref, Select, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.writing import written_as
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.joins.links import can_probe, sources_in

Path = tuple[tuple[Source, Select], ...]  # Subqueries, from the outside in, each with the branch that was entered.


@dataclass(frozen=True)
class Measure:
    """One term of an aggregate, as seen in `select`."""

    select: Select
    values: list[Node]
    groups: list[Node]
    # The tests that decide whether a row counts: a format for SQL, its operand, and the way from there to `select`.
    tests: tuple[tuple[str, Node, Path], ...] = ()

    def refs(self, query: Context) -> list[Ref]:
        return [ref for node in self.values for ref in _measured(query, node) if ref.source.owner is self.select]

    def tests_sql(self, query: Context) -> list[str]:
        return [form.format(_within(query, node, path)) for form, node, path in self.tests]

    def inside(self, query: Context, source: Source) -> Iterator["Measure"]:
        """The same within a subquery, which passes on the repeats of its own joins unless it merges rows."""
        select = self.select
        tests = [*self.tests, *(("{}", test, ()) for test in query.probes.conditions(select))]
        tests = [test for test in tests if _reads_only(query, test[1], test[2], source)]
        keys = [ref for node in self.groups for ref in query.analysis.refs(node)]
        for inner in source.query.branches if source.query else ():
            if passes_rows_on(query, inner) and len(inner.outputs) == len(source.names):
                values, groups = (
                    [inner.outputs[ref.index].node for ref in refs if ref.source is source]
                    for refs in (self.refs(query), keys)
                )
                deeper = tuple((form, node, (*path, (source, inner))) for form, node, path in tests)
                yield Measure(inner, values, groups, deeper)


def passes_rows_on(query: Context, select: Select) -> bool:
    if select.is_grouped or any(map(select.node.args.get, ("distinct", "qualify", "limit"))):
        return False
    is_ranked = any(output.node.find(exp.Window) for output in select.outputs)  # Perhaps to keep one row a key.
    return bool(select.sources) and not is_ranked and can_probe(query, select)


def groups_of(select: Select, call: Node) -> list[Node]:
    window = syntax.window_of(call)
    return list(window.args.get("partition_by") or []) if window else select.groups


def measures_of(query: Context, select: Select, call: Node) -> Iterator[Measure]:
    arguments, is_sum = syntax.arguments(call), syntax.called(call) in ("sum", "total")
    for values in _terms(query, arguments[0]) if is_sum else [arguments]:
        tests = [("{}", call.parent.expression.this)] if isinstance(call.parent, exp.Filter) else []
        for value in values:
            if any(map(_is_choice, value.walk())):
                tests.append(("({}) <> 0" if is_sum else "({}) IS NOT NULL", value))
        own = tuple((form, node, ()) for form, node in tests if not query.probes.is_correlated(node, select))
        if not any(_is_shared_out(query, value) for value in values):
            yield Measure(select, values, groups_of(select, call), own)


def _terms(query: Context, node: Node) -> list[list[Node]]:
    """SUM(a - b) is SUM(a) - SUM(b), and either may be the one that is repeated."""
    node = query.analysis.resolved(node)
    if isinstance(node, exp.Add | exp.Sub):
        return [term for side in node.iter_expressions() if query.analysis.refs(side) for term in _terms(query, side)]
    return [[node]]


def _is_choice(node: Node) -> bool:
    return isinstance(node, exp.Case) or syntax.called(node) in ("iif", "if")


def _is_shared_out(query: Context, node: Node) -> bool:
    """`shipping / lines`, where `lines` is a count, spreads a value over the rows that repeat it."""
    divisors = (division.expression for division in node.find_all(exp.Div))
    return any(syntax.called(query.tracer.definition(part)) == "count" for item in divisors for part in item.walk())


def _measured(query: Context, node: Node) -> Iterator[Ref]:
    """The columns whose values go into `node`. Those that only decide a condition do not."""
    node = query.analysis.resolved(node)
    if isinstance(target := query.analysis.target(node), Ref):
        yield target
    elif not isinstance(node, exp.Predicate | exp.Query):
        for part in query.tracer.alternatives(node) if _is_choice(node) else node.iter_expressions():
            yield from _measured(query, part)


def _columns(query: Context, node: Node, source: Source) -> list[tuple[Node, int]]:
    """Each use in `node` of a column of `source`, with that column's position."""
    targets = [(column, query.analysis.target(column)) for column in node.find_all(exp.Column)]
    return [(column, ref.index) for column, ref in targets if isinstance(ref, Ref) and ref.source is source]


def _reads_only(query: Context, node: Node, path: Path, source: Source) -> bool:
    if path:
        outer, inner = path[0]
        columns = _columns(query, node, outer)
        return all(_reads_only(query, inner.outputs[index].node, path[1:], source) for _, index in columns)
    has_alias = any(isinstance(query.analysis.target(column), Node) for column in node.find_all(exp.Column))
    return not has_alias and sources_in(query, source.owner, node) == [source]


def _within(query: Context, node: Node, path: Path) -> str:
    """SQL for `node` inside the last subquery of `path`."""
    if not path:
        return query.probes.sql(node)
    source, inner = path[0]
    edits = [
        written_as(column, f"({_within(query, inner.outputs[index].node, path[1:])})")
        for column, index in _columns(query, node, source)
    ]
    return query.probes.sql(node, edits)
