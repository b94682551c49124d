"""The outer joins of a SELECT, and the blank rows that they make where nothing matches."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sqlglot import exp

from tabulite_mcp.common.notices import examples
from tabulite_mcp.query.analysis.binding import Select, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.writing import Edit, verbatim
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.joins.links import null_cause, on_conditions, sources_in
from tabulite_mcp.query.checks.joins.rewrites import is_flat
from tabulite_mcp.query.checks.joins.sides import spread


@dataclass(frozen=True)
class Outer:
    optional: Source  # Its columns are NULL where nothing matches.
    kept: Source  # The source whose rows are kept all the same.
    joined: Source  # Whichever of the two has the JOIN clause.
    marker: Node  # A column that is NULL just where nothing matches.

    @property
    def words(self) -> str:
        assert self.joined.join
        return f"{self.joined.join.side} JOIN"

    def keys(self, query: Context, source: Source) -> list[Node]:
        """The expressions over `source` that the join's equalities compare with the other side."""
        select, conditions = source.owner, on_conditions(self.joined)
        pairs = [*self.joined.using, *((test.this, test.expression) for test in conditions if isinstance(test, exp.EQ))]
        pairs = [pair for pair in pairs if all(side.find(exp.Column) for side in pair)]
        return [side for pair in pairs for side in pair if sources_in(query, select, side) == [source]]

    def is_lookup(self, query: Context) -> bool:
        """Whether the join adds details to each kept row, as against listing its children."""
        source, keys = self.optional, self.keys(query, self.optional)
        filters = [test for test in on_conditions(self.joined) if _is_about(query, test, source)]
        if not keys:
            return False
        theirs = spread(query, source, keys, filters)
        if theirs.is_unique or not theirs.is_nearly_unique or not (ours := self.keys(query, self.kept)):
            return theirs.is_unique
        return theirs.rows_per_key < spread(query, self.kept, ours).rows_per_key


def outer_joins(query: Context, select: Select) -> Iterator[Outer]:
    for position, source in enumerate(select.sources):
        if not (source.join and source.join.side and source.join.kind in ("", "OUTER") and is_flat(source)):
            continue
        sides = [side for pair in source.using for side in pair] + on_conditions(source)
        partners = [other for node in sides for other in sources_in(query, select, node) if other is not source]
        partner = partners[0] if partners else select.sources[0]
        ways = [(source, partner)] if source.join.side != "RIGHT" else []
        ways += [(partner, source)] if source.join.side != "LEFT" and position == 1 else []
        for optional, kept in ways:
            keys_first = sorted(sides, key=lambda node: node.parent is not None and _is_about(query, node, optional))
            if marker := first_null_cause(query, keys_first, optional):
                yield Outer(optional, kept, source, marker)


def first_null_cause(query: Context, conditions: Iterable[Node], source: Source) -> Node | None:
    return next(filter(None, (null_cause(query, condition, [source]) for condition in conditions)), None)


def null_tests(query: Context, node: Node | None, source: Source) -> list[Node]:
    """Each `IS NULL` or `IS NOT NULL` in `node` that tests a column of `source`."""
    tests = [test for test in node.find_all(exp.Is) if isinstance(test.expression, exp.Null)] if node else []
    return [test for test in tests if null_cause(query, test.this, [source])]


def result_rows(query: Context, select: Select, test: str, label: str, edits: Iterable[Edit] = ()) -> tuple[int, str]:
    """How many rows of the edited SELECT's result pass `test`, after any HAVING and LIMIT, and one's label."""
    added = [f"CASE WHEN {test} THEN 1 ELSE 0 END AS _hit", f"min({label})" if select.is_grouped else label]

    def widen(node: Node) -> Node:
        node.set("expressions", [*node.expressions, verbatim(f"{', '.join(added)} AS _label")])
        return node

    result = query.probes.whole(select, [*edits, Edit(select.node, widen)])
    count, example = query.probes.ask(select, f"SELECT count(*), min(_label) FROM ({result}) AS r WHERE _hit = 1")[0]
    return count, "" if example is None else f" (such as {examples([str(example)])})"


def label_of(query: Context, select: Select, nodes: Iterable[Node], optional: Source | None = None) -> str:
    """SQL for the first of `nodes` that can name a kept row."""
    for node in map(query.analysis.resolved, nodes):
        if isinstance(node, exp.Column) and node.parent and optional not in sources_in(query, select, node):
            return query.probes.as_example(query.probes.sql(node))
    return "NULL"


def _is_about(query: Context, condition: Node, source: Source) -> bool:
    is_bound = all(query.analysis.target(column) for column in condition.find_all(exp.Column))
    return is_bound and sources_in(query, source.owner, condition) == [source]
