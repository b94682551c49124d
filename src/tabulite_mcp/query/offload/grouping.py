"""The subquery that does a SELECT's grouping, and what a group offers besides its keys and plain aggregates."""

from dataclasses import dataclass, field, replace

from tabulite_mcp.query.offload import values as v
from tabulite_mcp.query.offload.relations import Sort, order_by, sort_key
from tabulite_mcp.query.offload.staging import Stage
from tabulite_mcp.query.offload.values import Unsupported, Value

_BARE = "a column that is neither grouped nor aggregated"


@dataclass
class Grouping:
    """`SELECT city AS k0, sum(x) AS a0 … GROUP BY 1`.

    `key` and `call` add a group key or an aggregate call to it, and return the column for the outer query to use.
    """

    alias: str
    rows: str  # The FROM and WHERE clauses.
    order: list[Sort]  # The order in which SQLite would visit those rows.
    is_order_certain: bool  # In a join, that order is up to SQLite's planner.
    is_folded: bool = False  # Whether a key is under NOCASE, so that a group may hold several spellings of it.
    stage: Stage | None = None
    keys: dict[str, str] = field(default_factory=dict)  # From an expression's SQL to its column name.
    calls: dict[str, str] = field(default_factory=dict)
    joins: list[str] = field(default_factory=list)

    def key(self, sql: str) -> str:
        return f"{self.alias}.{self.keys.setdefault(sql, f'k{len(self.keys)}')}"

    def call(self, sql: str) -> str:
        return f"{self.alias}.{self.calls.setdefault(sql, f'a{len(self.calls)}')}"

    def from_clause(self) -> str:
        keys = f"GROUP BY {', '.join(str(number + 1) for number in range(len(self.keys)))}" if self.keys else ""
        rows, calls = (self.stage and self.stage.over(self.rows, list(self.calls))) or (self.rows, list(self.calls))
        named = [*self.keys.items(), *zip(calls, self.calls.values(), strict=True)]
        columns = ", ".join(f"{sql} AS {name}" for sql, name in named)
        return " ".join([f"FROM (SELECT {columns} {rows} {keys}) {self.alias}", *self.joins])

    def sole_value(self, value: Value) -> Value:
        """A value used outside any aggregate, such as `name` in `SELECT name, sum(x) … GROUP BY id`.

        SQLite takes it from an arbitrary row of the group, so a guard requires all those rows to have the same value.
        """
        if value.type == "null":
            return value

        def sole(sql: str) -> str:
            low, high, count = (self.call(f"{name}({sql})") for name in ("min", "max", "count"))
            return v.unless(f"{low} <> {high} OR {count} NOT IN (0, {self.call('count(*)')})", _BARE, low)

        is_int = sole(value.is_int) if value.type == "mixed" else "false"
        return replace(value, sql=sole(value.sql), is_int=is_int, typed=None, constant=None)

    def at_extreme(self, value: Value, key: Value, descending: bool) -> Value:
        """The value in the row where `key` is least, or greatest: the first such row, or the last if all are NULL."""
        if value.type == "null":
            return value
        if value.type == "mixed" and not self.is_order_certain:
            raise Unsupported(_BARE)
        by_key = Sort(v.sortable(key), descending, nulls_first=False)
        if self.is_order_certain:
            place = self.order[0].sql
            taken = self._first(value, [by_key, Sort(f"CASE WHEN {key.sql} IS NULL THEN -{place} ELSE {place} END")])
            if self.keys:
                return taken
            # Without GROUP BY, SQLite may stop at the first row where it knows that all are NULL.
            is_void = f"{self.call(f'count({key.sql})')} = 0 AND {self.call('count(*)')} > 1"
            return replace(taken, sql=v.unless(is_void, _BARE, taken.sql))
        low, high = (self._first(value, [by_key, Sort(value.sql, down, not down)]) for down in (False, True))
        return replace(low, sql=v.unless(f"{low.sql} IS DISTINCT FROM {high.sql}", f"{_BARE}, in tied rows", low.sql))

    def of_first_row(self, value: Value) -> Value:
        return self._first(value, self.order) if self.is_order_certain else self.sole_value(value)

    def _first(self, value: Value, order: list[Sort]) -> Value:
        def first(sql: str) -> str:
            return self.call(f"arg_min_null({sql}, {sort_key(order)})")

        is_int = first(value.is_int) if value.type == "mixed" else "false"
        return replace(value, sql=first(v.typed_as(value, "int")), is_int=is_int, typed=None, constant=None)

    def distinct_concat(self, value: Value, keep: str) -> Value:
        """group_concat(DISTINCT …), which lists values as they first appear. `keep` is a FILTER's condition.

        DuckDB cannot order a DISTINCT aggregate that way, so a second grouping finds where each value first appears.
        """
        name, place = f"{self.alias}_{len(self.joins)}", sort_key(self.order)
        kept = f"CASE WHEN {keep} THEN {v.text(value).sql} END"
        columns = [f"{sql} AS {key}" for sql, key in self.keys.items()]
        item = f"arg_min({kept}, {place})" if value.collation else kept
        distinct = f"CASE WHEN {keep} THEN {v.sortable(value)} END" if value.collation else kept
        columns += [f"{distinct} AS kind", f"{item} AS item", f"min({place}) AS place"]
        firsts = f"SELECT {', '.join(columns)} {self.rows} GROUP BY ALL"
        listed = ", ".join([*self.keys.values(), f"string_agg(item, ',' {order_by([Sort('place')])}) AS listed"])
        same = " AND ".join(f"{name}.{key} IS NOT DISTINCT FROM {self.alias}.{key}" for key in self.keys.values())
        self.joins.append(
            f"LEFT JOIN (SELECT {listed}, count(item) AS n FROM ({firsts}) GROUP BY ALL) {name} ON {same or 'true'}"
        )
        doubt = f"{name}.n IS NULL" + f" OR {name}.n > 1" * (not self.is_order_certain)
        return Value(
            v.unless(doubt, "group_concat(DISTINCT …) over a join or a sorted subquery", f"{name}.listed"), "text"
        )
