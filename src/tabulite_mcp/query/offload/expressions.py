"""Translating the expressions of one SELECT. A node type that is not handled here stays on SQLite."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Protocol

from sqlglot import exp

from tabulite_mcp.common.notices import shorten
from tabulite_mcp.common.sqltext import fold_name
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import ROWID, Analysis, Query, Ref, Select, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.offload import aggregates, operators, oracle, scalars, windows
from tabulite_mcp.query.offload import values as v
from tabulite_mcp.query.offload.relations import Relation, Sort, order_by, require_only
from tabulite_mcp.query.offload.values import Unsupported, Value

_MAX_EXPRESSION_CHARS = 100_000  # A guard repeats its operand, so nested guards grow exponentially.
_ARITHMETIC = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Mod: "%"}
_COMPARISONS = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.NullSafeEQ: "IS NOT DISTINCT FROM",
    exp.NullSafeNEQ: "IS DISTINCT FROM",
}
_PREDICATES = (*_COMPARISONS, exp.Is, exp.In, exp.Between, exp.Like, exp.Escape, exp.Not)


class Queries(Protocol):
    """What a `Scope` needs from the `Translator`, which cannot be imported here without a cycle."""

    analysis: Analysis

    def relation(self, query: Query, outer: "Scope | None") -> Relation: ...
    def alias(self) -> str: ...


@dataclass
class Grouping:
    """The subquery that does a SELECT's grouping: `SELECT city AS k0, sum(x) AS a0 … GROUP BY 1`.

    `key` and `call` add a group key or an aggregate call to it, and return the column for the outer query to use.
    """

    alias: str
    keys: dict[str, str] = field(default_factory=dict)  # From an expression's SQL to its column name.
    calls: dict[str, str] = field(default_factory=dict)

    def key(self, sql: str) -> str:
        return f"{self.alias}.{self.keys.setdefault(sql, f'k{len(self.keys)}')}"

    def call(self, sql: str) -> str:
        return f"{self.alias}.{self.calls.setdefault(sql, f'a{len(self.calls)}')}"


@dataclass
class Scope:
    """The columns that one SELECT's expressions can see. `value` translates an expression over them.

    A grouped SELECT has two scopes: one over its input rows, and one over its groups.
    """

    queries: Queries
    select: Select
    outer: "Scope | None"
    sources: dict[Source, tuple[Relation, str]] = field(default_factory=dict)
    order: list[Sort] = field(default_factory=list)  # The order in which SQLite would visit this scope's rows.
    grouping: Grouping | None = None
    rows: "Scope | None" = None  # In a scope over groups: the scope of the input rows.
    window_order: list[Sort] | None = None  # The first window's sort order, in which SQLite leaves the result.

    def value(self, node: Node) -> Value:
        node = self.queries.analysis.resolved(node)
        value = self._group_key(node) or self._translate(node)
        if len(value.sql) > _MAX_EXPRESSION_CHARS:
            raise Unsupported("a deeply nested expression")
        return value

    def condition(self, node: Node) -> str:
        return v.condition(self.value(node))

    def _group_key(self, node: Node) -> Value | None:
        """The grouping's column for `node`, if `node` is one of the GROUP BY expressions."""
        if not (self.grouping and self.rows and self.grouping.keys) or isinstance(node, exp.Literal):
            return None
        if any(isinstance(part, exp.Window | exp.Query) or syntax.is_aggregate(part) for part in node.walk()):
            return None
        try:
            value = v.plain(self.rows.value(node))
        except Unsupported:  # It may use the alias of an aggregate.
            return None
        return replace(value, sql=self.grouping.key(value.sql), typed=None) if value.sql in self.grouping.keys else None

    def _translate(self, node: Node) -> Value:
        kind = type(node)
        if isinstance(node, _PREDICATES) and kind not in (exp.Not, exp.Escape):
            operands = (part for part in node.iter_expressions() if part.arg_key != "expressions")
            if any(isinstance(operand, _PREDICATES) for operand in operands):
                raise Unsupported("comparisons chained without parentheses")
        if kind in _ARITHMETIC:
            return operators.arithmetic(_ARITHMETIC[kind], self.value(node.this), self.value(node.expression))
        if kind in _COMPARISONS:
            return v.compare(_COMPARISONS[kind], *self._collated([node.this, node.expression]))
        if kind in _HANDLERS:
            return _HANDLERS[kind](self, node)
        raise Unsupported(shorten(node.sql("sqlite")))

    def _collated(self, sides: list[Node]) -> list[Value]:
        """NOCASE on either side of a comparison applies to both, and folds only ASCII."""
        names = {fold_name(side.expression.name) for side in sides if isinstance(side, exp.Collate)}
        if names != {"nocase"}:
            return [self.value(side) for side in sides]
        values = [self.value(side.this if isinstance(side, exp.Collate) else side) for side in sides]
        if not all(value.is_text for value in values):
            raise Unsupported("COLLATE on a number")
        return [operators.change_case("lower", value) for value in values]

    def _column(self, node: Node) -> Value:
        target = self.queries.analysis.target(node)
        if not isinstance(target, Ref):
            raise Unsupported(f"the column {node.sql('sqlite')}")
        return self.ref(target)

    def ref(self, ref: Ref) -> Value:
        if ref.source.owner is not self.select and self.outer:
            return self.outer.ref(ref)
        if self.grouping and self.rows:
            return self._ungrouped_column(self.rows.ref(ref), self.grouping)
        if ref.source not in self.sources or ref.index == ROWID:
            raise Unsupported("rowid" if ref.index == ROWID else "a column of an outer or later table")
        relation, alias = self.sources[ref.source]
        return relation.value(ref.index, alias)

    def _ungrouped_column(self, value: Value, grouping: Grouping) -> Value:
        """A column used outside any aggregate, such as `name` in `SELECT name, sum(x) … GROUP BY id`.

        SQLite takes it from an arbitrary row of the group, so a guard requires all those rows to have the same value.
        """
        why = "a column that is neither grouped nor aggregated"
        if value.sql in grouping.keys:
            return replace(value, sql=grouping.key(value.sql), typed=None)
        if not grouping.keys or value.type in ("mixed", "null"):
            raise Unsupported(why)
        low, high, count = (grouping.call(f"{name}({value.sql})") for name in ("min", "max", "count"))
        varies = f"{low} <> {high} OR {count} NOT IN (0, {grouping.call('count(*)')})"
        return replace(value, sql=v.unless(varies, why, low), typed=None)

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

    def _is(self, node: Node) -> Value:
        require_only(node, "this", "expression")
        if isinstance(node.expression, exp.Boolean):
            self._boolean(node.expression)
            return v.truth(f"({self.condition(node.this)} IS {node.expression.this})")
        return v.compare("IS NOT DISTINCT FROM", self.value(node.this), self.value(node.expression))

    def _between(self, node: Node) -> Value:
        require_only(node, "this", "low", "high")
        subject, low, high = (self.value(node.args[key]) for key in ("this", "low", "high"))
        return v.truth(f"({v.compare('>=', subject, low).sql} AND {v.compare('<=', subject, high).sql})")

    def _in(self, node: Node) -> Value:
        require_only(node, "this", "expressions", "query")
        subject = self.value(node.this)
        if query := node.args.get("query"):
            relation, alias = self._nested(query.this)
            left, right = v.comparable(subject, relation.value(0, alias))
            return v.truth(f"({left} IN (SELECT {right} FROM {relation.sql} {alias}))")
        if not node.expressions or any(isinstance(syntax.unwrap(item), exp.Subquery) for item in node.expressions):
            raise Unsupported("IN with an empty list or a listed subquery")
        lists: dict[str, list[str]] = {}
        for item in node.expressions:
            value = self.value(item)
            if value.affinity and value.is_text != subject.is_text:
                raise Unsupported("text compared with a number")
            left, right = v.comparable(subject, value)
            lists.setdefault(left, []).append(right)
        tests = (f"{left} IN ({', '.join(items)})" for left, items in lists.items())
        return v.truth(f"({' OR '.join(tests)})")

    def _like(self, node: Node) -> Value:
        escape = None
        if isinstance(node, exp.Escape):
            node, escape = node.this, syntax.string_value(node.expression) or ""
        if not isinstance(node, exp.Like):
            raise Unsupported("ESCAPE")
        require_only(node, "this", "expression", "negate")
        matches = operators.like(self.value(node.this), self.value(node.expression), escape)
        return matches.computed(f"(NOT {matches.sql})") if node.args.get("negate") else matches

    def _case(self, node: Node) -> Value:
        base = node.this and self.value(node.this)

        def test(when: Node) -> str:
            return v.compare("=", base, self.value(when)).sql if base else self.condition(when)

        branches = [(test(branch.this), self.value(branch.args["true"])) for branch in node.args["ifs"]]
        return v.choose(branches, self.value(node.args["default"]) if node.args.get("default") else v.NULL)

    def _concatenation(self, node: Node) -> Value:
        left, right = v.text(self.value(node.this)), v.text(self.value(node.expression))
        return Value(f"({left.sql} || {right.sql})", "text", ascii=left.ascii and right.ascii)

    def _nested(self, node: Node) -> tuple[Relation, str]:
        query = self.queries.analysis.query(node)
        if query is None:
            raise Unsupported(shorten(node.sql("sqlite")))
        return self.queries.relation(query, self), self.queries.alias()

    def _exists(self, node: Node) -> Value:
        relation, alias = self._nested(node.this)
        return v.truth(f"EXISTS (SELECT 1 FROM {relation.sql} {alias})")

    def _scalar_subquery(self, node: Node) -> Value:
        relation, alias = self._nested(node)
        value = relation.value(0, alias)
        first = f"FROM {relation.sql} {alias} {order_by(relation.order_as(alias))} {'LIMIT 1' * bool(relation.order)}"
        if value.type == "null":
            return value
        is_int = f"(SELECT {value.is_int} {first})" if value.type == "mixed" else "false"
        return replace(value.computed(f"(SELECT {value.sql} {first})"), is_int=is_int, affinity=value.affinity)

    def _call(self, node: Node) -> Value:
        window = node if isinstance(node, exp.Window) else None
        filtered = window.this if window else node
        call = filtered.this if isinstance(filtered, exp.Filter) else filtered
        name, listed = syntax.called(call), [item for item in syntax.arguments(call) if not item.is_star]
        if name is None or any(isinstance(item, exp.Order) for item in call.expressions):
            raise Unsupported(shorten(call.sql("sqlite")))
        if not window and not syntax.is_aggregate(call):
            if name == "fold":
                return scalars.fold(self.value(listed[0]))
            if not scalars.is_scalar(name):
                raise Unsupported(f"{name}()")
            return scalars.scalar(name, [self.value(item) for item in listed])

        scope = self if window else self.rows
        owners = {ref.source.owner for ref in self.queries.analysis.refs(filtered)}
        if scope is None or (not window and owners and self.select not in owners):
            raise Unsupported("an aggregate of an outer query")
        arguments = [scope.value(item) for item in listed]
        keep = f" FILTER (WHERE {scope.condition(filtered.expression.this)})" if filtered is not call else ""
        if window:
            over, sorts, is_sliding = windows.specification(window, name, self.select, self.value, self.order)
            self.window_order = sorts if self.window_order is None else self.window_order
            site = aggregates.CallSite(lambda sql: f"{sql}{keep} OVER ({over})", "", True, is_sliding)
            if not syntax.is_aggregate(call):
                return aggregates.window_function(name, arguments, site)
        else:
            assert self.grouping
            register = self.grouping.call
            site = aggregates.CallSite(lambda sql: register(sql + keep), order_by(scope.order))
        return aggregates.aggregate(name, arguments, syntax.is_distinct(call), site)


_HANDLERS: dict[type, Callable[[Scope, Node], Value]] = {
    exp.Column: Scope._column,
    exp.Literal: Scope._literal,
    exp.Neg: Scope._literal,
    exp.Null: lambda scope, node: v.NULL,
    exp.Boolean: Scope._boolean,
    exp.And: Scope._connective,
    exp.Or: Scope._connective,
    exp.Not: lambda scope, node: v.truth(f"(NOT {scope.condition(node.this)})"),
    exp.Is: Scope._is,
    exp.Between: Scope._between,
    exp.In: Scope._in,
    exp.Like: Scope._like,
    exp.Escape: Scope._like,
    exp.Case: Scope._case,
    exp.DPipe: Scope._concatenation,
    exp.Cast: lambda scope, node: operators.cast(scope.value(node.this), node.args["to"]),
    exp.Exists: Scope._exists,
    exp.Subquery: Scope._scalar_subquery,
    exp.Anonymous: Scope._call,
    exp.Filter: Scope._call,
    exp.Window: Scope._call,
}
