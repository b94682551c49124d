"""Translating the expressions of one SELECT. What has no handler here is left to SQLite."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from sqlglot import exp

from tabulite_mcp.common.notices import shorten
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import ROWID, Ref, Select, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.offload import calls, collation, operators, oracle, predicates
from tabulite_mcp.query.offload import values as v
from tabulite_mcp.query.offload.grouping import Grouping
from tabulite_mcp.query.offload.relations import Relation, Sort, order_by
from tabulite_mcp.query.offload.templates import Splitter
from tabulite_mcp.query.offload.values import Unsupported, Value

if TYPE_CHECKING:
    from tabulite_mcp.query.offload.translator import Translator

_MAX_EXPRESSION_CHARS = 100_000  # A guard repeats its operand, so nested guards grow exponentially.


@dataclass
class Scope:
    """The columns that one SELECT's expressions can see. `value` translates an expression over them.

    A grouped SELECT has two scopes: one over its input rows, and one over its groups.
    """

    translator: "Translator"
    select: Select
    outer: "Scope | None"
    sources: dict[Source, tuple[Relation, str]] = field(default_factory=dict)
    order: list[Sort] = field(default_factory=list)  # The order in which SQLite would visit this scope's rows.
    grouping: Grouping | None = None
    rows: "Scope | None" = None  # In a scope over groups: the scope of the input rows.
    window_order: list[Sort] | None = None  # The first window's sort order, in which SQLite leaves the result.
    clauses: str = ""  # Its FROM and WHERE, once they are translated.
    may_look_up: bool = True
    _refusals: dict[tuple[int, bool], Unsupported] = field(default_factory=dict)  # So that no node is tried twice.

    def value(self, node: Node) -> Value:
        analysis = self.translator.analysis
        node = analysis.resolved(node)
        value = self._of_group(node) or self._translate_or_look_up(node)
        if len(value.sql) > _MAX_EXPRESSION_CHARS:
            raise Unsupported("a deeply nested expression")
        return collation.collated(analysis, node, value) if self.translator.has_collation else value

    def without_lookups(self, node: Node) -> Value:
        """Like `value`, but using only the lookups that have been made already."""
        usual, self.may_look_up = self.may_look_up, False
        try:
            return self.value(node)
        finally:
            self.may_look_up = usual

    def condition(self, node: Node) -> str:
        return v.condition(self.value(node))

    def _translate_or_look_up(self, node: Node) -> Value:
        predicates.require_unchained(node)
        attempt = id(node), self.may_look_up
        if attempt not in self._refusals:
            try:
                if type(node) not in _HANDLERS:
                    raise Unsupported(shorten(node.sql("sqlite")))
                return _HANDLERS[type(node)](self, node)
            except Unsupported as error:
                self._refusals[attempt] = error
            with suppress(Unsupported):
                template = Splitter(self.translator.analysis, self.value).split(node)
                value = self.translator.lookups.value(template, self._rows_of(node) if self.may_look_up else None)
                del self._refusals[attempt]
                return operators.with_affinity(value, node.args["to"]) if isinstance(node, exp.Cast) else value
        raise self._refusals[attempt]

    def _rows_of(self, node: Node) -> str | None:
        """A FROM clause over which `node` meets all the operands that it can meet, if there is one."""
        used = {ref.source for ref in self.translator.analysis.refs(node)}
        if any(source.owner is not self.select for source in used) or node.find(exp.Window):
            return None
        if self.grouping:
            return self.grouping.from_clause()
        if len(used) != 1 or not used <= set(self.sources) or (self.clauses and len(self.sources) == 1):
            return self.clauses or None
        relation, alias = self.sources[used.pop()]
        is_padded = any(source.join and source.join.side for source in self.select.sources)
        return f"FROM {relation.sql} {alias}" + " FULL JOIN (SELECT 1) ON false" * is_padded

    def _of_group(self, node: Node) -> Value | None:
        """The value of `node` if it is a GROUP BY expression, or else uses a column that is not one."""
        if not (self.grouping and self.rows) or not (value := self._per_row(node)):
            return None
        if value.sql in self.grouping.keys:
            return replace(value, sql=self.grouping.key(value.sql), typed=None)
        return calls.bare(self, node, value) if self._has_bare_column(node) else None

    def _per_row(self, node: Node) -> Value | None:
        assert self.rows
        if isinstance(node, exp.Literal):
            return None
        if any(isinstance(part, exp.Window | exp.Query) or syntax.is_aggregate(part) for part in node.walk()):
            return None
        try:
            return v.plain(self.rows.without_lookups(node))
        except Unsupported:  # It may use the alias of an aggregate.
            return None

    def _has_bare_column(self, node: Node) -> bool:
        assert self.grouping
        node = self.translator.analysis.resolved(node)
        if (value := self._per_row(node)) and value.sql in self.grouping.keys:
            return False
        if isinstance(ref := self.translator.analysis.target(node), Ref):
            return ref.source.owner is self.select
        return any(map(self._has_bare_column, node.iter_expressions()))

    def _column(self, node: Node) -> Value:
        ref = self.translator.analysis.target(node)
        if not isinstance(ref, Ref):
            raise Unsupported(f"the column {node.sql('sqlite')}")
        if ref.source.owner is not self.select and self.outer:
            return self.outer.value(node)
        if self.rows:
            self.rows.value(node)  # It raises, or `_of_group` would have given the value.
        if ref.source not in self.sources:
            raise Unsupported("a column of an outer or later table")
        relation, alias = self.sources[ref.source]
        if ref.index == ROWID:
            if node.find_ancestor(exp.Or):  # SQLite may then visit the rows in the order of the conditions.
                raise Unsupported("rowid under OR")
            return Value(f"({alias}.rowid + 1)", "int", v.MOST_ROWS, affinity="numeric")
        return relation.value(ref.index, alias)

    def _collate(self, node: Node) -> Value:
        position = collation.position(node)
        return self.value(node.this if position is None else self.select.outputs[position].node)

    def _arithmetic(self, node: Node) -> Value:
        return operators.arithmetic(
            operators.ARITHMETIC[type(node)], self.value(node.this), self.value(node.expression)
        )

    def _literal(self, node: Node) -> Value:
        written = syntax.string_value(node)
        if written is not None:
            return v.constant(written)
        number = syntax.number_value(node)
        if number is None:
            return operators.arithmetic("-", v.constant(0), self.value(node.this))
        is_rounded = abs(number) >= 2**63 if isinstance(number, int) else oracle.evaluate(node.sql()) != number
        if is_rounded:
            raise Unsupported(f"the number {node.sql()}, which SQLite rounds")
        return v.constant(number)

    def _boolean(self, node: Node) -> Value:
        """TRUE or FALSE as 1 or 0. If a column has that name, SQLite reads the column instead."""
        word, scope = str(node.this).lower(), self
        while not any(word in source.positions for source in scope.select.sources) and word not in scope.select.aliases:
            if scope.outer is None:
                return v.constant(int(node.this))
            scope = scope.outer
        raise Unsupported(f"a column named {word}")

    def _connective(self, node: Node) -> Value:
        return v.truth("(" + f" {node.key} ".join(map(self.condition, node.flatten())) + ")")

    def _case(self, node: Node) -> Value:
        base = node.this and self.value(node.this)

        def test(when: Node) -> str:
            return v.compare("=", base, self.value(when)).sql if base else self.condition(when)

        branches = [(test(branch.this), self.value(branch.args["true"])) for branch in node.args["ifs"]]
        return v.choose(branches, self.value(node.args["default"]) if node.args.get("default") else v.NULL)

    def _concatenation(self, node: Node) -> Value:
        left, right = v.text(self.value(node.this)), v.text(self.value(node.expression))
        return Value(f"({left.sql} || {right.sql})", "text", ascii=left.ascii and right.ascii)

    def nested(self, node: Node) -> tuple[Relation, str]:
        """A subquery of this scope, and an alias for it."""
        return self.translator.nested(node, self), self.translator.alias()

    def _exists(self, node: Node) -> Value:
        relation, alias = self.nested(node.this)
        return v.truth(f"EXISTS (SELECT 1 FROM {relation.sql} {alias})")

    def first_row(self, node: Node) -> list[Value]:
        """The values of a subquery that stands for one value, or for a row value."""
        relation, alias = self.nested(node)
        first = f"FROM {relation.sql} {alias} {order_by(relation.order_as(alias))} {'LIMIT 1' * bool(relation.order)}"

        def selected(value: Value) -> Value:
            if value.collation and relation.values[1:]:
                raise Unsupported("COLLATE in a subquery's row value")
            is_int = f"(SELECT {value.is_int} {first})" if value.type == "mixed" else "false"
            return replace(value.computed(f"(SELECT {value.sql} {first})"), is_int=is_int, affinity=value.affinity)

        return [value if value.type == "null" else selected(value) for value in relation.values_as(alias)]

    def _scalar_subquery(self, node: Node) -> Value:
        value, *others = self.first_row(node)
        if others:
            raise Unsupported("this use of a row value")
        return value


_HANDLERS: dict[type, Callable[[Scope, Node], Value]] = {
    **dict.fromkeys(operators.ARITHMETIC, Scope._arithmetic),
    **dict.fromkeys(predicates.COMPARISONS, predicates.comparison),
    exp.Column: Scope._column,
    exp.Collate: Scope._collate,
    exp.Literal: Scope._literal,
    exp.Neg: Scope._literal,
    exp.Null: lambda scope, node: v.NULL,
    exp.Boolean: Scope._boolean,
    exp.And: Scope._connective,
    exp.Or: Scope._connective,
    exp.Not: lambda scope, node: v.truth(f"(NOT {scope.condition(node.this)})"),
    exp.Is: predicates.is_,
    exp.Between: predicates.between,
    exp.In: predicates.in_,
    exp.Like: predicates.like,
    exp.Escape: predicates.like,
    exp.Case: Scope._case,
    exp.DPipe: Scope._concatenation,
    exp.Cast: lambda scope, node: operators.cast(scope.value(node.this), node.args["to"]),
    exp.Exists: Scope._exists,
    exp.Subquery: Scope._scalar_subquery,
    exp.Anonymous: calls.call,
    exp.Filter: calls.call,
    exp.Window: calls.call,
}
