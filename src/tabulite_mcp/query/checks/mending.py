"""The edits from which a warning's `suggested_sql` is made."""

from collections.abc import Callable, Iterable

from sqlglot import exp

from tabulite_mcp.query.analysis.binding import Analysis, Select
from tabulite_mcp.query.analysis.expansions import restorations
from tabulite_mcp.query.analysis.syntax import Node, parse
from tabulite_mcp.query.analysis.writing import Edit, to_sql

_OPERATORS = (exp.Binary, exp.Unary, exp.Predicate)
_LONGEST = 3000  # A longer suggestion would crowd out the answer.


class Mending:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._dialect = analysis, analysis.dialect

    def replace(self, node: Node, sql: str) -> Edit:
        return self.wrap(node, lambda _: sql)

    def wrap(self, node: Node, around: Callable[[str], str]) -> Edit:
        """Replace an expression by what `around` makes of its SQL, which already has any mends within it."""

        def change(old: Node) -> Node:
            new = self._expression(around(to_sql(old, self._dialect)))
            if isinstance(node, exp.Column) and isinstance(node.parent, exp.Select):  # The column keeps its name.
                return exp.Alias(this=new, alias=node.this.copy())
            return exp.Paren(this=new) if _needs_parentheses(new, node.parent) else new

        return Edit(node, change)

    def require(self, select: Select, condition: str) -> Edit:
        """Add a condition to a SELECT's WHERE."""

        def change(old: Node) -> Node:
            assert isinstance(old, exp.Select)
            return old.where(self._expression(condition), copy=False)

        return Edit(select.node, change)

    def mended(self, edits: Iterable[Edit]) -> str | None:
        """The whole query with these edits. An expression takes only its first; a SELECT takes them all."""
        chosen = {id(edit if isinstance(edit.node, exp.Query) else edit.node): edit for edit in reversed(list(edits))}
        tree = self._analysis.tree
        sql = to_sql(tree, self._dialect, [*reversed(chosen.values()), *restorations(tree, chosen.values())])
        return sql if len(sql) <= _LONGEST else None

    def can_make(self, edits: Iterable[Edit]) -> bool:
        """A column that `*` or USING implies is not in the SQL, so it cannot be edited."""
        return all(edit.node.root() is self._analysis.tree for edit in edits)

    def _expression(self, sql: str) -> Node:
        parsed: Node = parse(f"SELECT {sql}", self._dialect).expressions[0]
        return parsed


def _needs_parentheses(node: Node, parent: Node | None) -> bool:
    if not isinstance(node, _OPERATORS) or isinstance(node, exp.Paren) or isinstance(parent, exp.Paren):
        return False
    if isinstance(parent, exp.Connector):
        return isinstance(node, exp.Connector) and type(node) is not type(parent)
    if isinstance(parent, exp.Predicate):
        return isinstance(node, exp.Connector | exp.Predicate | exp.Not)
    return isinstance(parent, _OPERATORS)


def nulls_last(term: Node) -> Node:
    term.set("nulls_first", False)
    return term
