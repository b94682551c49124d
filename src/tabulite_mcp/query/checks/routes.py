"""The ways that a value takes through a query: from a stored column, out through subqueries, to where it is used."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from sqlglot import exp

from tabulite_mcp.common.sqltext import identifier
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Analysis, Ref, Select, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text, Tracer
from tabulite_mcp.query.checks.probes import Probes, lineage
from tabulite_mcp.specs.records import Column

_MOST_ROUTES = 8


@dataclass(frozen=True, eq=False)
class Stop:
    """One place on a route: `node`, in `select`."""

    select: Select
    node: Node
    via: Source | None = None  # The subquery through which the value came from the stop before.


@dataclass(frozen=True, eq=False)
class Origin:
    """A stored column that an expression's values come from."""

    text: Text
    source: Source  # The table that has the column.
    stops: tuple[Stop, ...]  # From the table's SELECT outward, as far as a probe can follow.
    is_complete: bool  # Whether they reach the expression's own SELECT. A UNION or a DISTINCT cuts them short.

    def column(self, column: Column | None = None) -> str:
        """SQL, in the first stop's SELECT, for a column of the same row. By default it is the stored column itself."""
        name = self.source.names[(column or self.text.column).index]
        return f"{identifier(self.source.node.alias_or_name)}.{identifier(name)}"


class Routes:
    def __init__(self, analysis: Analysis, tracer: Tracer, probes: Probes) -> None:
        self._analysis, self._tracer, self._probes = analysis, tracer, probes

    def origins(self, node: Node, text: Text) -> list[Origin]:
        """Each reference to the stored column of `text` that `node` takes values from."""
        return [self._origin(node, text, trail) for trail in islice(self._tracer.trails(node, text), _MOST_ROUTES)]

    def _origin(self, node: Node, text: Text, trail: tuple[Node, ...]) -> Origin:
        stored = self._analysis.target(trail[0])
        assert isinstance(stored, Ref)
        stops = [Stop(stored.source.owner, trail[0])]
        for column in trail[1:]:
            ref = self._analysis.target(column)
            if not (isinstance(ref, Ref) and self._probes.can_carry(ref.source)):
                return Origin(text, stored.source, tuple(stops), is_complete=False)
            stops.append(Stop(ref.source.owner, column, ref.source))
        if not any(holder is node for holder in lineage(trail[-1])):  # `node` is an alias or a position.
            stops[-1] = Stop(stops[-1].select, node, stops[-1].via)
        return Origin(text, stored.source, tuple(stops), is_complete=True)

    def beside(self, origin: Origin, column: Column) -> str | None:
        """SQL, in the SELECT where a route arrives, for another column of the stored row that the value came from.

        It works even if the subqueries between do not select that column. None if one of them merges rows.
        """
        if not origin.is_complete or any(stop.select.is_grouped for stop in origin.stops[:-1]):
            return None
        sql = origin.column(column)
        for stop in origin.stops[1:]:
            assert stop.via
            sql = self._probes.carry(stop.via, sql)
        return sql

    def onward(self, stops: tuple[Stop, ...]) -> list[tuple[Stop, ...]]:
        """Each way on from the last stop to a use of the value. There is none if no outer query uses it."""
        found = list(islice(self._onward(stops), _MOST_ROUTES + 1))
        return found if len(found) <= _MOST_ROUTES else [stops]

    def _onward(self, stops: tuple[Stop, ...]) -> Iterator[tuple[Stop, ...]]:
        last = stops[-1]
        index = self.passed_on(last)
        readers = [
            source for select in self._analysis.selects for source in select.sources if source.query is last.select
        ]
        if index is None or not readers or not all(map(self._probes.can_carry, readers)):
            yield stops
            return
        for source in readers:
            for use in self._uses.get(Ref(source, index), []):
                yield from self._onward((*stops, Stop(source.owner, use, source)))

    def passed_on(self, stop: Stop) -> int | None:
        """The output that the value goes into, if it plays no other part in its SELECT."""
        select, holders = stop.select, list(lineage(stop.node))
        for index, output in enumerate(select.outputs):
            depth = next((depth for depth, holder in enumerate(holders) if holder is output.node), None)
            if depth is None:
                continue
            if select.node.args.get("distinct") or any(
                isinstance(holder, exp.Window) for holder in holders[: depth + 1]
            ):
                return None
            reused = [*select.groups, *(target for _, target in select.orders)]
            reused += [meaning for node in syntax.own_nodes(select.node) if (meaning := self._alias_of(node))]
            return None if any(node is output.node for node in reused) else index
        return None

    def _alias_of(self, node: Node) -> Node | None:
        meaning = self._analysis.target(node)
        return meaning if isinstance(meaning, Node) else None

    @cached_property
    def _uses(self) -> dict[Ref, list[Node]]:
        analysis = self._analysis
        nodes: list[Node] = list(analysis.tree.find_all(exp.Column))
        for select in analysis.selects:  # Those that `*` and USING imply are not in the tree.
            nodes += [output.node for output in select.outputs if not output.node.parent]
            nodes += [side for source in select.sources for pair in source.using for side in pair]
        uses: dict[Ref, list[Node]] = {}
        for node in nodes:
            if isinstance(ref := analysis.target(node), Ref):
                uses.setdefault(ref, []).append(node)
        return uses
