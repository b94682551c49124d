"""Translating whole queries: FROM clauses, grouping, DISTINCT, compounds and their order."""

from dataclasses import replace
from itertools import count

from sqlglot import exp

from tabulite_mcp.common.notices import shorten
from tabulite_mcp.query.analysis.binding import Analysis, Compound, Query, Select, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.offload import values as v
from tabulite_mcp.query.offload.expressions import Grouping, Scope
from tabulite_mcp.query.offload.relations import Relation, Sort, limit_clause, rank, require_only
from tabulite_mcp.query.offload.values import Unsupported, Value
from tabulite_mcp.specs.records import Table

_CLAUSES = "expressions from_ joins where group having order limit offset distinct with_ windows"
_SHORT_LIST = 3


class Translator:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.tables: dict[str, Table] = {}  # Those that the translation reads.
        self._numbers = count()
        self._shared: dict[Query, Relation] = {}
        self._definitions: list[str] = []

    def alias(self) -> str:
        return f"s{next(self._numbers)}"

    def statement(self, select: str) -> str:
        """Prefix a finished SELECT with a WITH clause for the CTEs translated so far."""
        return f"WITH {', '.join(self._definitions)} {select}" if self._definitions else select

    def relation(self, query: Query, outer: Scope | None) -> Relation:
        if isinstance(query, Select):
            return self.select(query, outer, [output.node for output in query.outputs])
        return self._compound(query, outer)

    def _attach(self, scope: Scope, source: Source) -> str:
        """Make a source's columns known in `scope`, and return it as an item of a FROM clause."""
        require_only(source.node, "this", "alias", "db")
        if source.table:
            self.tables[source.table.name] = source.table
            relation = Relation.of_table(source.table)
        elif source.query is None:
            raise Unsupported(f"reading {shorten(source.node.sql('sqlite'))}, which has no columnar copy")
        elif isinstance(source.node, exp.Table):
            relation = self._cte(source.query)
        else:
            relation = self.relation(source.query, scope.outer)
        alias = self.alias()
        scope.sources[source] = relation, alias
        scope.order += relation.order_as(alias)
        return f"{relation.sql} {alias}"

    def _cte(self, query: Query) -> Relation:
        if query not in self._shared:
            relation, name = self.relation(query, None), self.alias()
            # Materialise a CTE that aggregates or is used often. For a plain one, that would only copy every column.
            is_view = isinstance(query, Select) and not query.is_grouped and not query.node.args.get("distinct")
            uses = sum(source.query is query for select in self.analysis.selects for source in select.sources)
            hint = "NOT MATERIALIZED " if is_view and uses < 4 and len(self._shared) < 6 else ""
            self._definitions.append(f"{name} AS {hint}{relation.sql}")
            self._shared[query] = replace(relation, sql=name)
        return self._shared[query]

    def _from(self, scope: Scope) -> str:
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
        if where := scope.select.node.args.get("where"):
            clause += f" WHERE {scope.condition(where.this)}"
        return clause

    def select(self, select: Select, outer: Scope | None, outputs: list[Node]) -> Relation:
        node = select.node
        require_only(node, *_CLAUSES.split())
        scope = rows = Scope(self, select, outer)
        rest, having = self._from(rows), ""
        if select.is_grouped:
            scope = self._group(rows)
            having = f" WHERE {scope.condition(clause.this)}" if (clause := node.args.get("having")) else ""
        elif node.args.get("having"):
            raise Unsupported("HAVING without an aggregate")
        values = [v.plain(scope.value(output)) for output in outputs]
        order = [Sort.of(term, v.plain(scope.value(target))) for term, target in select.orders]
        natural = [] if self.is_bare_scan(select) else [*(scope.window_order or []), *scope.order]
        if grouping := scope.grouping:
            columns = ", ".join(f"{sql} AS {name}" for sql, name in (grouping.keys | grouping.calls).items())
            keys = f"GROUP BY {', '.join(str(number + 1) for number in range(len(grouping.keys)))}"
            rest = f"FROM (SELECT {columns} {rest} {keys if grouping.keys else ''}) {grouping.alias}{having}"
        if distinct := node.args.get("distinct"):
            require_only(distinct)
            return self._distinct(values, order, natural, rest, limit_clause(node))
        return Relation.select(values, [*order, *natural], rest, limit_clause(node))

    def is_bare_scan(self, select: Select) -> bool:
        """Whether `select` only filters and projects one table. DuckDB streams that in order and in constant memory.

        A long IN list does not qualify, since DuckDB turns it into a join.
        """
        node = select.node
        if self.analysis.selects != [select] or len(select.sources) != 1 or select.orders or select.is_grouped:
            return False
        is_listed = any(len(member.expressions) > _SHORT_LIST for member in node.find_all(exp.In))
        return not (is_listed or node.args.get("distinct") or node.find(exp.Window))

    def _group(self, rows: Scope) -> Scope:
        select, grouping = rows.select, Grouping(self.alias())
        if clause := select.node.args.get("group"):
            require_only(clause, "expressions")
        keys = [_distinguishable(v.plain(rows.value(node)), "GROUP BY") for node in select.groups]
        order = [Sort(grouping.key(v.typed_as(key, "int"))) for key in keys]
        if len(select.orders) == len(order):  # SQLite then sorts the groups in ORDER BY's directions.
            directions = (bool(term.args.get("desc")) for term, _ in select.orders)
            order = [Sort(sort.sql, down, not down) for sort, down in zip(order, directions, strict=True)]
        if not keys:
            grouping.call("count(*)")
        return Scope(self, select, rows.outer, order=order, grouping=grouping, rows=rows)

    def _distinct(self, values: list[Value], order: list[Sort], natural: list[Sort], rest: str, limit: str) -> Relation:
        """SELECT DISTINCT, keeping rows in the order of their first appearance, as SQLite does."""
        values = [replace(_distinguishable(value, "DISTINCT"), typed=None) for value in values]
        if not {sort.sql for sort in order} <= {value.sql for value in values}:
            raise Unsupported("DISTINCT ordered by something that is not selected")
        inner, alias = Relation.select(values, [*order, Sort(rank(natural))], rest), self.alias()
        *order, position = inner.order_as(alias)
        values = inner.values_as(alias)
        keys = ", ".join(v.typed_as(value, "int") for value in values)
        first = Sort(f"min({position.sql})")
        return Relation.select(values, [*order, first], f"FROM {inner.sql} {alias} GROUP BY {keys}", limit)

    def _compound(self, query: Compound, outer: Scope | None) -> Relation:
        node = query.node
        require_only(node, "this", "expression", "distinct", "order", "limit", "offset", "with_")
        keeps_all = isinstance(node, exp.Union) and not node.args.get("distinct")
        sides = [(self.relation(side, outer), self.alias()) for side in (query.left, query.right)]
        pairs = list(zip(*(relation.values_as(alias) for relation, alias in sides), strict=True))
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


def _distinguishable(value: Value, where: str) -> Value:
    if value.type == "mixed":  # 1 and 1.0 are one key, and SQLite shows whichever it met first.
        raise Unsupported(f"{where} over mixed integers and reals")
    return value
