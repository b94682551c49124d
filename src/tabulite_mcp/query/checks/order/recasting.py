"""The edits that put text in its true order, wherever a query orders it."""

from typing import NamedTuple

from sqlglot import exp

from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.kinds import ARITHMETIC
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.analysis.writing import Edit
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.mending import nulls_last
from tabulite_mcp.query.checks.order.comparisons import is_constant, true_sides, unchanged
from tabulite_mcp.query.checks.order.labels import Reading
from tabulite_mcp.query.checks.order.uses import EXTREMES, OPERATORS, Use

# Where the result of a mended MIN or MAX may go with no further change.
_HARMLESS = (exp.Alias, exp.Paren, exp.Query, exp.Ordered, exp.Group, exp.Window, exp.Filter, exp.Is, exp.Between)
_PASSING_ON = (*EXTREMES, "count", "lag", "lead", "first_value", "last_value")


class Suspect(NamedTuple):
    """A use of text that may be out of order."""

    use: Use
    reading: Reading
    text: Text | None  # None for a label that the query makes itself.


class Recasting:
    def __init__(self, query: Context, suspects: list[Suspect]) -> None:
        self._query = query
        self._extremes = {id(use.place) for use, _, _ in suspects if syntax.called(use.place) in EXTREMES}

    def edits(self, suspect: Suspect) -> list[Edit] | None:
        """None if the remedy is not mechanical."""
        use, reading, text = suspect
        query = self._query
        if text and any(
            other.column.casts != text.column.casts or other.column.is_ambiguous or other.steps != text.steps
            for other in query.tracer.texts(use.node)
        ):
            return None
        if use.others:
            sides = true_sides(query, use, reading, text)
            if not sides:
                return None
            changed = [(node, how) for node, how in sides if how is not unchanged and not self._is_cast(node)]
            return [query.mend.wrap(node, how) for node, how in changed]
        if isinstance(use.place, exp.Ordered):
            return self._sort_edits(suspect)
        edits = [] if self._is_cast(use.node) else [query.mend.wrap(use.node, reading.key)]
        name = syntax.called(use.place) or ""
        if name.startswith("arg_") or name.endswith("_by"):
            return edits
        if reading.is_rank or name not in (*EXTREMES, "median") or any(map(is_constant, use.place.expressions)):
            return None
        onward = self._onward_edits(suspect)
        return None if onward is None else edits + onward

    def _sort_edits(self, suspect: Suspect) -> list[Edit] | None:
        use, reading, text = suspect
        query, term = self._query, use.place
        if isinstance(term.this, exp.Var) or (term.parent and isinstance(term.parent.parent, exp.SetOperation)):
            return None  # ORDER BY ALL, and the ORDER BY of a UNION, take no expressions.
        edits = []
        if not self._is_cast(use.node):
            is_as_written = use.node is term.this and query.analysis.resolved(use.node) is syntax.unwrap(use.node)
            meaning = query.probes.sql(query.analysis.resolved(use.node))
            edits.append(query.mend.wrap(term.this, lambda sql: reading.key(sql if is_as_written else meaning)))
        if (
            text
            and term.args.get("nulls_first")
            and (text.column.nulls or text.column.unread or _has_strays(query, text, reading))
        ):
            edits.append(Edit(term, nulls_last))
        return edits

    def _is_cast(self, node: Node) -> bool:
        """Whether the value comes from a MIN or MAX that is mended, and so is no longer text."""
        return any(id(source) in self._extremes for source in self._sources(node))

    def _sources(self, node: Node) -> list[Node]:
        node = self._query.analysis.resolved(node)
        return [node, *(source for option in self._query.tracer.alternatives(node) for source in self._sources(option))]

    def _onward_edits(self, suspect: Suspect) -> list[Edit] | None:
        """What is compared with a mended MIN or MAX must be cast too, as in `WHERE d = (SELECT max(d) …)`."""
        use, reading, text = suspect
        query, edits = self._query, []

        def is_result(node: Node) -> bool:
            return any(source is use.place for source in self._sources(node))

        joined = (pair for select in query.analysis.selects for source in select.sources for pair in source.using)
        if any(is_result(side) for pair in joined for side in pair):
            return None
        for node in filter(
            is_result, query.find(exp.Column, exp.Subquery, exp.Anonymous, exp.Window, exp.Filter, exp.Paren)
        ):
            parent = node.parent
            assert parent
            name = syntax.called(parent)
            if isinstance(parent, exp.EQ | exp.NEQ | exp.In):
                others = [side for side in parent.iter_expressions() if side is not node and not self._is_cast(side)]
                if not (text and all(query.tracer.may_yield(side, text) for side in others)):
                    return None
                edits += [query.mend.wrap(side, reading.key) for side in others]
            elif not (
                isinstance(parent, (*_HARMLESS, *OPERATORS))
                or name in _PASSING_ON
                or (reading.is_number and (isinstance(parent, ARITHMETIC) or name in ("round", *syntax.SUMS)))
                or (not reading.is_number and name in ("julianday", "date", "strftime"))
            ):
                return None
        return edits


def _has_strays(query: Context, text: Text, reading: Reading) -> bool:
    return bool(reading.pattern) and query.facts.any(text, f"NOT regexp_full_match(v, {literal(reading.pattern)})")
