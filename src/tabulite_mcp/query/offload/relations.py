"""A translated query or table, and the order that SQLite would give its rows."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from sqlglot import exp

from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.query.analysis.syntax import Node, number_value
from tabulite_mcp.query.offload import values as v
from tabulite_mcp.query.offload.values import Unsupported, Value
from tabulite_mcp.specs.records import Table


@dataclass(frozen=True)
class Sort:
    """One term of an ORDER BY."""

    sql: str
    descending: bool = False
    nulls_first: bool = True

    @property
    def direction(self) -> str:
        return f"{'DESC' if self.descending else 'ASC'} NULLS {'FIRST' if self.nulls_first else 'LAST'}"

    @classmethod
    def of(cls, term: exp.Ordered, value: Value) -> "Sort":
        require_only(term, "this", "desc", "nulls_first")
        return cls(v.sortable(value), bool(term.args.get("desc")), bool(term.args.get("nulls_first")))


def order_by(sorts: Iterable[Sort]) -> str:
    terms: dict[str, str] = {}
    for sort in sorts:
        terms.setdefault(sort.sql, f"{sort.sql} {sort.direction}")
    return f"ORDER BY {', '.join(terms.values())}" if terms else ""


def rank(order: list[Sort]) -> str:
    """SQL for a single number that sorts rows the same way as all of `order`."""
    if len(order) == 1 and order[0].sql.endswith(".rowid") and not order[0].descending:
        return order[0].sql
    return f"row_number() OVER ({order_by(order)})"


def sort_key(order: list[Sort]) -> str:
    """SQL for a single value that sorts rows the same way as all of `order`. Unlike a `rank`, it needs no window."""
    if len(order) == 1 and order[0].sql.endswith(".rowid") and not order[0].descending:
        return order[0].sql
    terms = (f"{sort.sql}, '{sort.direction}'" for sort in order)
    return f"create_sort_key({', '.join(terms)})" if order else "0"


def require_only(node: Node, *known: str) -> None:
    """Raise `Unsupported` if `node` has any part besides `known`, so that no clause is silently ignored."""
    for key, part in node.args.items():
        if part and key not in known:
            raise Unsupported(f"{key.strip('_').upper()} in {node.key.upper()}")


@dataclass
class Relation:
    """A table or subquery, whose `sql` can go in a FROM clause. `order` is the order that SQLite would give its rows.

    The `sql` of each item in `values` and `order` is a bare column name. `values_as` and `order_as` qualify them.
    """

    sql: str
    values: list[Value]
    order: list[Sort] = field(default_factory=list)

    @classmethod
    def of_table(cls, table: Table) -> "Relation":
        values = [
            Value(
                column.text_field,
                "text",
                affinity="text",
                ascii=column.ascii,
                column=column,
                typed=column.typed_field if column.precomputed else None,
            )
            for column in table.columns
        ]
        return cls(relation(table), values, [Sort("rowid")])

    @classmethod
    def select(cls, values: list[Value], order: list[Sort], rest: str, limit: str = "") -> "Relation":
        """Build `SELECT <values> <rest>`. Extra columns carry the sort keys, and each value's `is_int` and `typed`."""
        names: dict[str, str] = {}

        def name(sql: str) -> str:
            return names.setdefault(sql, f"v{len(names)}")

        outer = [
            replace(
                value,
                sql="NULL" if value.type == "null" else name(value.sql),
                is_int=name(value.is_int) if value.type == "mixed" else "false",
                typed=value.typed and name(value.typed),
                constant=None,
                collation="column" if value.collation else None,
            )
            for value in map(v.plain, values)
        ]
        order = [replace(sort, sql=name(sort.sql)) for sort in order]
        items = ", ".join(f"{sql} AS {alias}" for sql, alias in names.items()) or "1"
        return cls(f"(SELECT {items} {rest} {limit and f'{order_by(order)} {limit}'})", outer, order)

    def value(self, index: int, alias: str) -> Value:
        value = self.values[index]
        if value.column and value.column.has_nul:
            raise Unsupported("a column with NUL characters")
        if value.type == "null":
            return v.NULL
        is_int = f"{alias}.{value.is_int}" if value.type == "mixed" else "false"
        return replace(value, sql=f"{alias}.{value.sql}", is_int=is_int, typed=value.typed and f"{alias}.{value.typed}")

    def values_as(self, alias: str) -> list[Value]:
        return [self.value(index, alias) for index in range(len(self.values))]

    def order_as(self, alias: str) -> list[Sort]:
        return [replace(sort, sql=f"{alias}.{sort.sql}") for sort in self.order]


def limit_clause(query: Node) -> str:
    parts = []
    for key in ("limit", "offset"):
        if clause := query.args.get(key):
            require_only(clause, "expression")
            count = number_value(clause.expression)
            if not isinstance(count, int) or abs(count) >= 2**40:
                raise Unsupported(f"a computed {key.upper()}")
            if count >= 0:  # SQLite ignores a negative LIMIT or OFFSET.
                parts.append(f"{key.upper()} {count}")
    return " ".join(parts)
