"""Translating whole queries: FROM clauses, grouping, DISTINCT, compounds and their order."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import count

from sqlglot import exp

from tabulite_mcp.common.notices import shorten
from tabulite_mcp.database.sqlite.guarded import Row
from tabulite_mcp.query.analysis.binding import Analysis, Compound, Query, Select, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.offload import handover, leaders, staging
from tabulite_mcp.query.offload import values as v
from tabulite_mcp.query.offload.expressions import Scope
from tabulite_mcp.query.offload.grouping import Grouping
from tabulite_mcp.query.offload.lookups import Lookups
from tabulite_mcp.query.offload.parts import Part
from tabulite_mcp.query.offload.relations import Relation, Sort, limit_clause, order_by, rank, require_only
from tabulite_mcp.query.offload.runner import MOST_HANDED_ROWS, Runner
from tabulite_mcp.query.offload.values import Unsupported, Value
from tabulite_mcp.specs.records import Table

_CLAUSES = "expressions from_ joins where group having order limit offset distinct with_ windows"
_SHORT_LIST = 3


class Translator:
    def __init__(self, analysis: Analysis, runner: Runner) -> None:
        self.analysis, self.runner = analysis, runner
        self.lookups = Lookups(self)
        self.has_collation = analysis.tree.find(exp.Collate) is not None
        self.tables: dict[str, Table] = {}  # Those that the translation reads.
        self._numbers = count()
        self._shared: dict[Query, Relation] = {}
        self._definitions: list[str] = []

    def alias(self) -> str:
        return f"s{next(self._numbers)}"

    def statement(self, select: str) -> str:
        """Prefix a finished SELECT with a WITH clause for the CTEs translated so far."""
        return f"WITH {', '.join(self._definitions)} {select}" if self._definitions else select

    def define(self, relation: Relation, hint: str = "") -> Relation:
        """Make `relation` a CTE of the statement."""
        name = self.alias()
        self._definitions.append(f"{name} AS {hint}{relation.sql}")
        return replace(relation, sql=name)

    def fetch(self, select: str, most: int = MOST_HANDED_ROWS) -> list[Row]:
        """Run a SELECT over what has been translated so far."""
        return self.runner.on_duckdb(list(self.tables.values()), self.statement(select), most)

    def relation(self, query: Query, outer: Scope | None) -> Relation:
        if isinstance(query, Select):
            return self.select(query, outer, lambda scope: [scope.value(output.node) for output in query.outputs])
        return self._compound(query, outer)

    def nested(self, node: Node, outer: Scope) -> Relation:
        """A subquery in an expression."""
        query = self.analysis.query(node)
        if query is None:
            raise Unsupported(shorten(node.sql("sqlite")))
        try:
            return self.relation(query, outer)
        except Unsupported as error:
            return self._on_sqlite(query.node, query, len(query.outputs), error)

    def _on_sqlite(self, node: Node, query: Query | None, width: int, obstacle: Unsupported) -> Relation:
        """The rows of a part that has no translation. If SQLite cannot run it alone, raises `obstacle`."""
        with suppress(Unsupported):
            return self.define(Part(self.analysis, node, query).run(self.runner, self._rows, width))
        raise obstacle

    def _rows(self, query: Query, most: int) -> tuple[list[Value], list[Row]]:
        relation = self.relation(query, None)
        values = relation.values_as("r")
        select = f"SELECT {handover.select_list(values)} FROM {relation.sql} r {order_by(relation.order_as('r'))}"
        return values, list(handover.as_sqlite_values(iter(self.fetch(select, most)), values))

    def _attach(self, scope: Scope, source: Source) -> str:
        """Make a source's columns known in `scope`, and return it as an item of a FROM clause."""
        try:
            relation = self._source(source, scope.outer)
        except Unsupported as error:
            if source.table or source.node.args.get("joins"):
                raise
            relation = self._on_sqlite(source.node, source.query, len(source.names), error)
            if source.query and isinstance(source.node, exp.Table):
                self._shared[source.query] = relation
        alias = self.alias()
        scope.sources[source] = relation, alias
        scope.order += relation.order_as(alias)
        return f"{relation.sql} {alias}"

    def _source(self, source: Source, outer: Scope | None) -> Relation:
        if not (source.table or source.query):
            raise Unsupported(f"reading {shorten(source.node.sql('sqlite'))}, which has no columnar copy")
        require_only(source.node, "this", "alias", "db")
        if source.table:
            self.tables[source.table.name] = source.table
            return Relation.of_table(source.table)
        assert source.query
        return self._cte(source.query) if isinstance(source.node, exp.Table) else self.relation(source.query, outer)

    def _cte(self, query: Query) -> Relation:
        if query not in self._shared:
            relation = self.relation(query, None)
            # Materialise a CTE that aggregates or is used often. For a plain one, that would only copy every column.
            is_view = isinstance(query, Select) and not query.is_grouped and not query.node.args.get("distinct")
            uses = sum(source.query is query for select in self.analysis.selects for source in select.sources)
            hint = "NOT MATERIALIZED " if is_view and uses < 4 and len(self._shared) < 6 else ""
            self._shared[query] = self.define(relation, hint)
        return self._shared[query]

    def _from(self, scope: Scope) -> None:
        """Translate the FROM and WHERE into `scope.clauses`."""
        clause = ""
        for source in scope.select.sources:
            item, join = self._attach(scope, source), source.join
            if join is None:
                clause = f"FROM {item}"
                continue
            require_only(join, "this", "on", "using", "side", "kind", "method")
            if join.kind not in ("", "INNER", "OUTER", "CROSS"):
                raise Unsupported(f"{join.kind} JOIN")
            if join.side in ("RIGHT", "FULL"):
                if any(other.using for other in scope.select.sources):
                    raise Unsupported(f"{join.side} JOIN with USING")
                if scope.order:
                    scope.order[0] = replace(scope.order[0], nulls_first=False)  # Unmatched rows last.
            tests = [v.compare("=", scope.value(left), scope.value(right)).sql for left, right in source.using]
            tests += [scope.condition(on)] if (on := join.args.get("on")) else []
            clause += f" {join.side} JOIN {item} ON {' AND '.join(tests) or 'true'}"
        where = scope.select.node.args.get("where")
        tests = [scope.condition(where.this)] if where else []
        scope.clauses = clause + _where(tests)
        if _is_read_in_file_order(scope.select) and (narrowing := leaders.narrowing(scope)):
            scope.clauses = f"{clause} {narrowing[0]}{_where([*tests, narrowing[1]])}"

    def select(self, select: Select, outer: Scope | None, outputs: Callable[[Scope], list[Value]]) -> Relation:
        node = select.node
        require_only(node, *_CLAUSES.split())
        scope = rows = Scope(self, select, outer)
        self._from(rows)
        having = ""
        if select.is_grouped:
            scope = self._group(rows)
            having = f" WHERE {scope.condition(clause.this)}" if (clause := node.args.get("having")) else ""
        elif node.args.get("having"):
            raise Unsupported("HAVING without an aggregate")
        values = list(map(v.plain, outputs(scope)))
        order = [Sort.of(term, v.plain(scope.value(target))) for term, target in select.orders]
        natural = [] if self.is_bare_scan(select) else [*(scope.window_order or []), *scope.order]
        rest = scope.grouping.from_clause() + having if scope.grouping else rows.clauses
        if distinct := node.args.get("distinct"):
            require_only(distinct)
            if any(value.collation for value in values) and self._may_be_filtered(select):
                raise Unsupported("a filter over DISTINCT with COLLATE")  # SQLite may filter first, by any spelling.
            return self._distinct(values, order, natural, rest, limit_clause(node))
        return Relation.select(values, [*order, *natural], rest, limit_clause(node))

    def _may_be_filtered(self, select: Select) -> bool:
        others = () if select is self.analysis.root else (item for item in self.analysis.selects if item is not select)
        return any(other.node.args.get(key) for other in others for key in ("where", "having", "joins"))

    def is_bare_scan(self, select: Select) -> bool:
        """Whether `select` only filters and projects one table. DuckDB streams that in order and in constant memory.

        A long IN list or a lookup does not qualify, since DuckDB turns it into a join.
        """
        node = select.node
        if self.analysis.selects != [select] or len(select.sources) != 1 or select.orders or select.is_grouped:
            return False
        is_listed = any(len(member.expressions) > _SHORT_LIST for member in node.find_all(exp.In))
        is_joined = is_listed or node.find(exp.Values) or self.lookups.made or not select.sources[0].table
        return not (is_joined or node.args.get("distinct") or node.find(exp.Window))

    def _group(self, rows: Scope) -> Scope:
        select = rows.select
        grouping = Grouping(self.alias(), rows.clauses, rows.order, _is_read_in_file_order(select))
        if clause := select.node.args.get("group"):
            require_only(clause, "expressions")
        keys = [_distinguishable(v.plain(rows.value(node)), "GROUP BY") for node in select.groups]
        order = [Sort(grouping.key(v.sortable(key))) for key in keys]
        if len(select.orders) == len(order):  # SQLite then sorts the groups in ORDER BY's directions.
            directions = (bool(term.args.get("desc")) for term, _ in select.orders)
            order = [Sort(sort.sql, down, not down) for sort, down in zip(order, directions, strict=True)]
        grouping.is_folded = any(key.collation and key.type == "text" for key in keys)
        tables = {alias: source.table for source, (_, alias) in rows.sources.items()}
        grouping.stage = staging.first_stage(list(grouping.keys), tables, self.runner)
        if not keys:
            grouping.call("count(*)")
        return Scope(self, select, rows.outer, order=order, grouping=grouping, rows=rows)

    def _distinct(self, values: list[Value], order: list[Sort], natural: list[Sort], rest: str, limit: str) -> Relation:
        """SELECT DISTINCT, keeping rows in the order of their first appearance, as SQLite does."""
        values = [replace(_distinguishable(value, "DISTINCT"), typed=None) for value in values]
        if not {sort.sql for sort in order} <= {sql for value in values for sql in _sortings(value)}:
            raise Unsupported("DISTINCT ordered by something that is not selected")
        inner, alias = Relation.select(values, [*order, Sort(rank(natural))], rest), self.alias()
        *order, position = inner.order_as(alias)
        values = inner.values_as(alias)
        keys = ", ".join([*map(v.sortable, values), *(sort.sql for sort in order)])
        # Under NOCASE, the first spelling stands for the others.
        values = [
            replace(item, sql=f"arg_min({item.sql}, {position.sql})") if item.collation else item for item in values
        ]
        first = Sort(f"min({position.sql})")
        return Relation.select(values, [*order, first], f"FROM {inner.sql} {alias} GROUP BY {keys}", limit)

    def _compound(self, query: Compound, outer: Scope | None) -> Relation:
        node = query.node
        require_only(node, "this", "expression", "distinct", "order", "limit", "offset", "with_")
        keeps_all = isinstance(node, exp.Union) and not node.args.get("distinct")
        sides = [(self.relation(side, outer), self.alias()) for side in (query.left, query.right)]
        pairs = list(zip(*(relation.values_as(alias) for relation, alias in sides), strict=True))
        if any(value.collation for pair in pairs for value in pair):
            raise Unsupported(f"COLLATE in {node.key.upper()}")
        columns = [v.unify(list(pair)) for pair in pairs]
        for pair, (value, _) in zip(pairs, columns, strict=True):
            if value.type == "mixed" and (not keeps_all or any(side.affinity for side in pair)):
                raise Unsupported(f"{node.key.upper()} of mixed integers and reals")

        selects = []
        for side, (relation, alias) in enumerate(sides):
            items = [
                f"{v.typed_as(column[side], 'int')} AS v{i}, {column[side].is_int} AS i{i}"
                for i, column in enumerate(columns)
            ]
            items += [f"{side} AS side, {rank(relation.order_as(alias))} AS place"] if keeps_all else []
            selects.append(f"SELECT {', '.join(items)} FROM {relation.sql} {alias}")
        values = [replace(column[0], sql=f"v{i}", is_int=f"i{i}") for i, column in enumerate(columns)]
        natural = [Sort("side"), Sort("place")] if keeps_all else [Sort(value.sql) for value in values]
        both = Relation("(" + f" {node.key} {'ALL' * keeps_all} ".join(selects) + ")", values, natural)

        alias, order = self.alias(), []
        values = both.values_as(alias)
        for term, position in query.orders:
            if position is None:
                raise Unsupported(f"ORDER BY {term.this.sql('sqlite')} after {node.key.upper()}")
            order.append(Sort.of(term, values[position]))
        return Relation.select(values, [*order, *both.order_as(alias)], f"FROM {both.sql} {alias}", limit_clause(node))


def _where(tests: list[str]) -> str:
    return f" WHERE {' AND '.join(tests)}" if tests else ""


def _sortings(value: Value) -> set[str]:
    """The orders that a DISTINCT value settles."""
    return {v.sortable(value), v.sortable(replace(value, collation="explicit"))}


def _is_read_in_file_order(select: Select) -> bool:
    """Whether the rows come straight from one table, so that no choice of SQLite's planner changes their order."""
    if len(select.sources) != 1 or select.parent:  # For a correlated subquery, SQLite may build an index.
        return False
    inner = select.sources[0].query
    if not isinstance(inner, Select):
        return select.sources[0].table is not None
    is_reordered = inner.is_grouped or inner.orders or inner.node.args.get("distinct") or inner.node.find(exp.Window)
    return not is_reordered and _is_read_in_file_order(inner)


def _distinguishable(value: Value, where: str) -> Value:
    if value.type == "mixed":  # 1 and 1.0 are one key, and SQLite shows whichever it met first.
        raise Unsupported(f"{where} over mixed integers and reals")
    return value
