"""Settling suspicions: counting the selected rows that bear each one out, in one scan for each SELECT."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from sqlglot import exp

from tabulite_mcp.casting import FUNCTIONS
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Select, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Hits, Suspicion
from tabulite_mcp.query.checks.probes import lineage
from tabulite_mcp.query.checks.routes import Stop

_LATE_FILTERS = ("having", "qualify", "limit", "offset")
_MANY_ROWS = 100_000  # From here on, a scan of the hits alone is much quicker than one that counts the rest too.
_MOST_TALLIES = 100  # In one scan. SQLite allows 2,000 columns.


class _Scan(NamedTuple):
    """What a probe reads: by default, the rows of a SELECT before grouping."""

    select: Select
    only: Source | None = None  # Just this source, for a value in a join's ON.
    is_output: bool = False  # The SELECT's result, for a value that a LIMIT or a HAVING may drop.


class _Cells(NamedTuple):
    """SQL for what one row adds to a suspicion's hits. A row that is a subquery's group stands for many values."""

    hit: str  # How many suspect values,
    present: str  # how many that are not NULL,
    example: str  # and one suspect value.

    def where(self, conditions: Iterable[str]) -> "_Cells":
        test = " AND ".join(f"({condition})" for condition in conditions)
        return self.each(lambda sql: f"CASE WHEN {test} THEN {sql} END") if test else self

    def each(self, change: Callable[[str], str]) -> "_Cells":
        return _Cells(change(self.hit), change(self.present), change(self.example))

    def totals(self) -> "_Cells":
        return _Cells(f"sum({self.hit})", f"sum({self.present})", f"min({self.example})")


class _Tally(NamedTuple):
    """One route of one suspicion, as SQL over the rows of a scan."""

    scan: _Scan
    cells: _Cells
    conditions: tuple[str, ...] = ()
    only_if: str | None = None  # True of every hit, where the other rows need not be scanned.


class Settler:
    def __init__(self, query: Context) -> None:
        self._query, self._probes = query, query.probes
        self._tallies: dict[int, list[_Tally]] = {}  # By the identity of a suspicion.
        self._hits: dict[_Tally, Hits | None] = {}  # None until its scan has run.
        self._known: dict[int, Hits] = {}

    def add(self, suspicion: Suspicion) -> None:
        tallies = self._tallies[id(suspicion)] = []
        if suspicion.in_table and not suspicion.in_table.count:
            return
        routes = list(self._routes(suspicion))
        if suspicion.in_table and any(self._keeps_every_row(stops, suspicion) for _, stops in routes):
            self._known[id(suspicion)] = suspicion.in_table
            return
        tallies += [self._tally(suspicion, value, stops) for value, stops in routes]
        self._hits |= dict.fromkeys(tallies)

    def hits(self, suspicion: Suspicion) -> Hits | None:
        """Of a suspicion that was added, on the route where it has most. None if it has none."""
        if id(suspicion) in self._known:
            return self._known[id(suspicion)]
        try:
            found = [self._hits[tally] or self._run(tally) for tally in self._tallies[id(suspicion)]]
        except TabuliteError as error:
            # The engine may refuse a probe, as when a strict CAST meets rows that the query's filter kept from it.
            if error.code == "timeout" or not suspicion.in_table:
                raise
            return suspicion.in_table
        return max((hits for hits in found if hits.count), key=lambda hits: hits.count, default=None)

    def _run(self, wanted: _Tally) -> Hits:
        """Settle `wanted`, and in the same scan the others that wait for it."""
        scan, probes = wanted.scan, self._probes
        waiting = [tally for tally, hits in self._hits.items() if tally.scan == scan and not hits and tally != wanted]
        tallies = [wanted, *waiting[: _MOST_TALLIES - 1]]
        shared = [test for test in wanted.conditions if all(test in tally.conditions for tally in tallies)]
        items = []
        for tally in tallies:
            cells = tally.cells.where(test for test in tally.conditions if test not in shared)
            items += [*cells.totals(), f"max({cells.example})"]
        if are_hits_alone := all(tally.only_if for tally in tallies):
            shared.append(" OR ".join(dict.fromkeys(f"({tally.only_if})" for tally in tallies)))
        rows = (
            f"FROM ({probes.whole(scan.select)}) AS r"
            if scan.is_output
            else probes.rows(scan.select, shared, scan.only)
        )
        row = probes.ask(scan.select, f"SELECT {', '.join(items)} {rows}")[0]
        found = []
        for start in range(0, len(row), 4):
            count, among, *ends = row[start : start + 4]
            shown = dict.fromkeys(shorten(str(end)) for end in ends if end is not None)
            found.append(Hits(int(count or 0), None if are_hits_alone else int(among or 0), list(shown), are_ends=True))
        self._hits.update(zip(tallies, found, strict=True))
        return found[0]

    def _routes(self, suspicion: Suspicion) -> Iterator[tuple[str, tuple[Stop, ...]]]:
        """Each way from the suspect value to a use of it, with the value's SQL at the first stop."""
        routes, node = self._query.routes, suspicion.node
        if suspicion.text:
            for origin in routes.origins(node, suspicion.text):
                value = suspicion.text.sql(origin.column())
                yield from ((value, stops) for stops in routes.onward(origin.stops))
            return
        # In a correlated subquery, the node may be about the rows of the query around it.
        owners = [ref.source.owner for ref in self._query.analysis.refs(node)]
        own = self._probes.select_of(node)
        if select := own if own in owners or not owners or node.find(exp.Query) else owners[0]:
            yield from ((f"({self._probes.sql(node)})", stops) for stops in routes.onward((Stop(select, node),)))

    def _keeps_every_row(self, stops: tuple[Stop, ...], suspicion: Suspicion) -> bool:
        for stop in stops:
            is_cut = self._is_cut_later(stop) or any(source.node.args.get("sample") for source in stop.select.sources)
            if is_cut or self._conditions(stop, suspicion) or (len(stop.select.sources) > 1 and not self._joined(stop)):
                return False
        return suspicion.text is not None

    def _is_cut_later(self, stop: Stop) -> bool:
        """Whether the value only goes into an output, of which a LIMIT or a HAVING then drops rows."""
        select = stop.select
        return any(map(select.node.args.get, _LATE_FILTERS)) and self._query.routes.passed_on(stop) is not None

    def _tally(self, suspicion: Suspicion, value: str, stops: tuple[Stop, ...]) -> _Tally:
        test, probes = suspicion.condition(value), self._probes
        example = f"substr({value}, 1, 100)" if suspicion.text else probes.as_example(value)
        cells = _Cells("1", "1", example).where([test])._replace(present=f"CASE WHEN {value} IS NOT NULL THEN 1 END")
        for inner, outer in pairwise(stops):
            assert outer.via
            cells = self._as_outputs(cells, inner, suspicion).each(partial(probes.carry, outer.via))
        last = stops[-1]
        if self._is_cut_later(last) and not probes.is_correlated(last.select.node, last.select):
            names = self._as_outputs(cells, last, suspicion).each(partial(probes.add_column, last.select))
            return _Tally(_Scan(last.select, is_output=True), names)
        is_large = any(source.table and source.table.entry.row_count >= _MANY_ROWS for source in last.select.sources)
        only_if = test if is_large and len(stops) == 1 and not suspicion.needs_among else None
        return _Tally(_Scan(last.select, self._joined(last)), cells, tuple(self._conditions(last, suspicion)), only_if)

    def _as_outputs(self, cells: _Cells, stop: Stop, suspicion: Suspicion) -> _Cells:
        guarded = cells.where(self._guards(stop, suspicion))
        return guarded.totals() if stop.select.is_grouped else guarded

    def _joined(self, stop: Stop) -> Source | None:
        """The source that the value belongs to, if it is used in a join's condition."""
        is_using = any(side is stop.node for source in stop.select.sources for pair in source.using for side in pair)
        if not (is_using or any(isinstance(holder, exp.Join) for holder in _within(stop))):
            return None
        sources = self._sources(stop.node, stop.select)
        return sources.pop() if len(sources) == 1 else None

    def _sources(self, node: Node, select: Select) -> set[Source]:
        return {ref.source for ref in self._query.analysis.refs(node) if ref.source.owner is select}

    def _conditions(self, stop: Stop, suspicion: Suspicion) -> list[str]:
        """What must hold of a row for the value to matter in it."""
        holders, only = _within(stop), self._joined(stop)
        others = [
            condition
            for condition in self._probes.conditions(stop.select)
            if not suspicion.ignoring(condition) and not any(holder is condition for holder in holders)
            if not only or self._sources(condition, stop.select) <= {only}
        ]
        is_in_where = any(holder is stop.select.node.args.get("where") for holder in holders)
        written = map(self._may_hold if is_in_where else self._probes.sql, others)
        return list(dict.fromkeys([*written, *self._guards(stop, suspicion)]))

    def _may_hold(self, condition: Node) -> str:
        """A fellow condition that is unknown for a value that a cast skips must not hide that row from us."""
        analysis, sql = self._query.analysis, self._probes.sql(condition)
        columns = [node for node in syntax.own_nodes(condition) if analysis.target(node)]
        stored = list(filter(self._is_stored, columns))
        if len(stored) == len(columns) and not any(syntax.called(node) in FUNCTIONS for node in condition.walk()):
            return sql
        present = " AND ".join(dict.fromkeys(f"{self._probes.sql(node)} IS NOT NULL" for node in stored))
        return f"coalesce({sql}, {present or '1 = 1'})"

    def _is_stored(self, column: Node) -> bool:
        tracer = self._query.tracer
        is_typed = self._query.rules.is_server and isinstance(tracer.definition(column), exp.Column)
        return is_typed or bool(tracer.texts(column))

    def _guards(self, stop: Stop, suspicion: Suspicion) -> Iterator[str]:
        """The tests of each CASE, FILTER, AND and OR around the value that decide whether it is looked at."""
        holders, only, probes = _within(stop), self._joined(stop), self._probes
        # Within a correlated subquery, the tests are about that subquery's rows.
        start = max((depth for depth, holder in enumerate(holders) if isinstance(holder, exp.Query)), default=0)
        for child, parent in zip(holders[start:], holders[start + 1 :], strict=False):
            for test, outcome in _tests_before(child, parent):
                if probes.is_over_groups(test) or probes.is_correlated(test, stop.select) or suspicion.ignoring(test):
                    continue
                if only and not self._sources(test, stop.select) <= {only}:
                    continue
                sql = self._may_hold(test) if isinstance(parent, exp.And) else self._probes.sql(test)
                if isinstance(test.parent, exp.If) and isinstance(case := test.parent.parent, exp.Case) and case.this:
                    sql = f"({self._probes.sql(case.this)}) = ({sql})"  # As in CASE kind WHEN 'a' THEN.
                yield {"true": sql, "not true": f"CASE WHEN {sql} THEN 0 ELSE 1 END = 1", "null": f"({sql}) IS NULL"}[
                    outcome
                ]
            is_filtered = isinstance(parent.parent, exp.Filter) and parent.arg_key == "this"
            if isinstance(parent, exp.Filter | exp.Window) or (syntax.is_aggregate(parent) and not is_filtered):
                return  # Anything further out is about groups.


def _within(stop: Stop) -> list[Node]:
    """The stop's node and the nodes around it, up to its SELECT."""
    holders = []
    for holder in lineage(stop.node):
        if holder is stop.select.node:
            break
        holders.append(holder)
    return holders


def _tests_before(child: Node, parent: Node) -> Iterator[tuple[Node, str]]:
    """The tests that `parent` makes before `child` counts, each with the outcome that lets it count."""
    name = syntax.called(parent)
    if isinstance(parent, exp.And | exp.Or):
        other = parent.expression if child is parent.this else parent.this
        is_negated = any(isinstance(holder, exp.Not) for holder in lineage(parent))
        if not is_negated:
            yield other, "true" if isinstance(parent, exp.And) else "not true"
    elif isinstance(parent, exp.Case) and child is not parent.this:
        for branch in parent.args["ifs"]:
            if branch is child:
                break
            yield branch.this, "not true"
    elif isinstance(parent, exp.If) and child is not parent.this:
        yield parent.this, "true" if child.arg_key == "true" else "not true"
    elif name in ("iif", "if") and child.index:
        yield parent.expressions[0], "true" if child.index == 1 else "not true"
    elif name in ("coalesce", "ifnull"):
        yield from ((earlier, "null") for earlier in parent.expressions[: child.index])
    elif isinstance(parent, exp.Filter) and child is parent.this:
        yield parent.expression.this, "true"
