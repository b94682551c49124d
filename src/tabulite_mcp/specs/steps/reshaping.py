"""Steps between the wide and the long form of a table."""

import json
from functools import reduce
from typing import Literal, Self

import pydantic

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_NAME_CHARS
from tabulite_mcp.common.notices import cell_example, examples
from tabulite_mcp.common.sqltext import duckdb_list, duckdb_literal, numbered
from tabulite_mcp.specs.base import Name, Names
from tabulite_mcp.specs.steps.frame import ROW_ORDER, Field, Frame, Step
from tabulite_mcp.specs.steps.tables import combined_casts

_MOST_VALUES = 1000  # That one pivot turns into columns.
_SLOT, _CELL = '" slot"', '" cell"'  # Hidden columns: the number of a row's new column, and what goes there.
_UNSEEN_ERROR = "'The steps before pivot give other values on each run. Keep their result with save_table first.'"


class Unpivot(Step):
    """Wide to long: make a row for each cell of the `columns`, or of all but those to `keep`, by row and then by
    column. The new columns are called `name` and `value` by default. A missing cell gives a row too, with a missing
    value."""

    columns: Names | None = None
    keep: Names | None = None
    name: Name = "name"
    value: Name = "value"

    @pydantic.model_validator(mode="after")
    def _one_choice(self) -> Self:
        if self.columns and self.keep:
            raise ValueError("give columns or keep, not both; a select step drops other columns")
        return self

    def apply(self, frame: Frame) -> Frame:
        spared = set(frame.named(self.keep or []))
        stacked = dict.fromkeys(item for item in frame.named(self.columns) if item not in spared)
        if not stacked:
            raise TabuliteError("invalid_argument", "That leaves no column to unpivot. Keep fewer.")
        kept = [item for item in frame.fields if item not in stacked]
        for key, name in (("name", self.name), ("value", self.value)):
            if frame.find(name) in kept:
                raise TabuliteError("invalid_argument", f"The column '{name}' exists. Pass another name as {key}.")
        types = set(frame.types(stacked).values())
        if types == {"VARCHAR"}:
            value = reduce(lambda so_far, item: Field(self.value, combined_casts(so_far, item)), stacked, Field(""))
        else:
            value = Field(self.value, is_computed=True)
        # Different types meet as text, since DuckDB's common type could round some.
        cells = ", ".join(item.sql if len(types) == 1 else item.text for item in stacked)
        columns = [
            *((item, item.sql) for item in kept),
            (Field(self.name), f"unnest([{duckdb_list(item.name for item in stacked)}])"),
            (value, f"unnest([{cells}])"),
        ]
        return frame.project(columns, order=f"{ROW_ORDER} * {len(stacked)} + unnest(range({len(stacked)}))")


class Pivot(Step):
    """Long to wide: make a column for each value of `on`, filled from `value`, and a row for each combination of `by`
    (by default all other columns), both in order of appearance. Two rows for one cell are an error, unless `agg` is
    `sum`, `avg`, `min`, `max`, `count`, `first` or `last`."""

    on: Name
    value: Name
    by: list[Name] | None = None
    agg: Literal["sum", "avg", "min", "max", "count", "first", "last"] | None = None

    def apply(self, frame: Frame) -> Frame:
        on, value = frame.field(self.on), frame.field(self.value)
        by = [item for item in dict.fromkeys(frame.named(self.by)) if self.by or item not in (on, value)]
        if on in by:
            raise TabuliteError("invalid_argument", f"'{on.name}' cannot be in both on and by.")
        heads = _distinct_values(frame, on)
        if not self.agg:
            _require_one_row_per_cell(frame, [*by, on])
        cell = self._cell(frame, value)

        # First one row for each cell, so that the work for each new column is done on few rows.
        keys = "".join(f"{item.sql}, " for item in by)
        cells = frame.then(
            f"SELECT {keys}{_slot(on, heads)} AS {_SLOT}, {cell} AS {_CELL}, min({ROW_ORDER}) AS {ROW_ORDER} "
            f"FROM {frame.name} GROUP BY {keys}{_SLOT}",
            by,
        )
        is_copied = self.agg in (None, "first", "last")
        columns = [(item, item.sql) for item in by]
        for number, name in enumerate(_column_names(frame, heads, by)):
            made = Field(name, value.casts, value.is_computed) if is_copied else Field(name, is_computed=True)
            picked = f"any_value(CASE WHEN {_SLOT} = {number} THEN {_CELL} END)"
            columns.append((made, f"coalesce({picked}, 0)" if self.agg == "count" else picked))
        groups = f"GROUP BY {', '.join(item.sql for item in by)}" if by else ""
        return cells.project(columns, groups, f"min({ROW_ORDER})")

    def _cell(self, frame: Frame, value: Field) -> str:
        """The aggregate that makes one cell from its rows."""
        if self.agg is None:
            return f"any_value({value.sql})"
        if self.agg in ("first", "last"):
            return f"{self.agg}({value.sql} ORDER BY {ROW_ORDER})"
        if self.agg == "count" or frame.types([value])[value] != "VARCHAR":
            return f"{self.agg}({value.sql})"
        return f"{self.agg}({_cast_for(self.agg, frame, value).sql(value.sql)})"


def _distinct_values(frame: Frame, on: Field) -> list[str | None]:
    select = f"SELECT {on.text} FROM {frame.name} GROUP BY 1 ORDER BY min({ROW_ORDER})"
    heads = [head for (head,) in frame.ask(select, _MOST_VALUES + 1)]
    if len(heads) > _MOST_VALUES:
        message = (
            f"'{on.name}' has more than {_MOST_VALUES} distinct values, and each would be a column. "
            "Use where first, or pivot on another column."
        )
        raise TabuliteError("limit_exceeded", message)
    return heads


def _slot(on: Field, heads: list[str | None]) -> str:
    """SQL for the position of a row's value among `heads`."""
    listed = ", ".join("NULL" if head is None else duckdb_literal(head) for head in heads)
    return f"coalesce(list_position([{listed}]::VARCHAR[], {on.text}) - 1, error({_UNSEEN_ERROR}))"


def _require_one_row_per_cell(frame: Frame, keys: list[Field]) -> None:
    texts, groups = ", ".join(item.text for item in keys), ", ".join(item.sql for item in keys)
    select = f"SELECT count(*), {texts} FROM {frame.name} GROUP BY {groups} HAVING count(*) > 1"
    for count, *cells in frame.ask(f"{select} ORDER BY min({ROW_ORDER})", 1):
        place = [f"{item.name} {cell_example(cell)}" for item, cell in zip(keys, cells, strict=True)]
        message = (
            f"{count} rows fall in one cell ({', '.join(place[-5:])}). Pass agg (sum, avg, min, max, count, first or "
            "last) to combine them, or add a column to by that tells them apart."
        )
        raise TabuliteError("invalid_argument", message)


def _cast_for(agg: str, frame: Frame, value: Field) -> Cast:
    """The cast by which `agg` reads a column of text."""
    casts = [cast for cast in value.casts if agg in ("min", "max") or not cast.is_date]
    calls = [cast.sql(value.sql) for cast in casts or [Cast("REAL")]]
    step = json.dumps({"op": "add", "column": value.name, "expression": calls[0]}, ensure_ascii=False)
    if len(casts) != 1:
        problem = f"fits several formats ({' or '.join(calls[:3])})" if casts else f"is text with no cast for {agg}"
        raise TabuliteError("invalid_argument", f"'{value.name}' {problem}. Cast it first, as in {step}.")
    if not value.is_stored:  # Of a stored column, the query's checks tell what the cast leaves out.
        select = f"SELECT DISTINCT {value.sql} FROM {frame.name} WHERE {value.sql} IS NOT NULL AND {calls[0]} IS NULL"
        if unread := [text for (text,) in frame.ask(f"{select} ORDER BY 1", 3)]:
            message = f"{calls[0]} cannot read {examples(unread)}. Mend them with map, or leave them out with {step}."
            raise TabuliteError("invalid_argument", message)
    return casts[0]


def _column_names(frame: Frame, heads: list[str | None], by: list[Field]) -> list[str]:
    """A distinct name for each value. Those that are not the value itself go in a note."""
    wanted = {
        head: "NULL" if head is None else head.replace("\0", "")[:MAX_NAME_CHARS].strip() or "blank" for head in heads
    }
    reserved = {name.casefold() for name in wanted.values()}
    taken = {item.name.casefold() for item in by}
    names = {}
    # Values that can be names as they are choose first, and a numbered name is never another value's own.
    for head in sorted(heads, key=lambda head: head != wanted[head]):
        free = (name for name in numbered(wanted[head]) if name.casefold() not in taken)
        names[head] = next(name for name in free if name == wanted[head] or name.casefold() not in reserved)
        taken.add(names[head].casefold())
    if changes := [f"{cell_example(head)} is {cell_example(names[head])}" for head in heads if names[head] != head]:
        frame.notes.append(f"As a column, {'; '.join(changes[:6])}{' …' if len(changes) > 6 else ''}.")
    return [names[head] for head in heads]
