"""Steps that reshape a table or bring in another. They name other tables by `table` or `tables`."""

from dataclasses import replace
from typing import Annotated, Literal

import pydantic

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_COLUMNS
from tabulite_mcp.common.sqltext import duckdb_list, duckdb_literal, fold_name, numbered
from tabulite_mcp.specs.base import Names
from tabulite_mcp.specs.steps.frame import ROW_ORDER, Field, Frame, Step


def with_distinct_names(fields: list[Field]) -> list[Field]:
    """Number the names that repeat, as an import does with headers: `a`, `a_2`."""
    taken: set[str] = set()
    renamed = []
    for item in fields:
        name = next(name for name in numbered(item.name) if fold_name(name) not in taken)
        taken.add(fold_name(name))
        renamed.append(replace(item, name=name))
    return renamed


class Explode(Step):
    """Make a row for each part of a cell, split at the separator (a comma by default) and trimmed. A cell that is a
    JSON array gives its items."""

    column: str
    separator: Annotated[str, pydantic.Field(min_length=1)] = ","

    def apply(self, frame: Frame) -> Frame:
        item = frame.field(self.column)
        split = (
            f"list_transform(string_split({item.text}, {duckdb_literal(self.separator)}), lambda _part: trim(_part))"
        )
        items = f"CASE WHEN starts_with({item.text}, '[') AND json_valid({item.text}) THEN {item.text} ->> '$[*]' END"
        parts = f"coalesce(nullif(coalesce({items}, {split}), []), [NULL])"
        listed = frame.rewrite({item: parts})
        spread = f'unnest({item.sql}) AS {item.sql}), generate_subscripts({item.sql}, 1) AS " part"'
        rows = listed.then(f"SELECT * REPLACE ({spread} FROM {listed.name}")
        order = f'row_number() OVER (ORDER BY {ROW_ORDER}, " part")'
        return rows.project([(other, other.sql) for other in rows.fields], order=order)


class Transpose(Step):
    """Swap rows and columns. The first column's values become the column names."""

    def apply(self, frame: Frame) -> Frame:
        first, *others = frame.fields
        heads = frame.context.rows(frame.query(first.text), MAX_COLUMNS)
        if len(heads) >= MAX_COLUMNS:
            message = f"Rows become columns, so at most {MAX_COLUMNS - 1} can be transposed. Use head or where first."
            raise TabuliteError("limit_exceeded", message)
        names = [(head or "").replace("\0", "").strip() or f"column_{n}" for n, (head,) in enumerate(heads, 2)]
        fields = with_distinct_names([Field(first.name), *map(Field, names)])
        lists = ", ".join(f"list({item.text} ORDER BY {ROW_ORDER})" for item in others)
        labels = duckdb_list(item.name for item in others)
        turned = frame.then(
            f"SELECT unnest([{labels}]::VARCHAR[]) AS label, unnest([{lists}]::VARCHAR[][]) AS cells, "
            f"unnest(range({len(others)})) AS {ROW_ORDER} FROM {frame.name}"
        )
        return turned.project([(item, f"cells[{n}]" if n else "label") for n, item in enumerate(fields)])


class _Matching(Step):
    table: str
    on: Names
    right_on: Names | None = None

    def match(self, frame: Frame) -> tuple[Frame, list[Field], str]:
        """The other table, its key fields, and the condition between `a` and `b`."""
        other = frame.open(self.table)
        ours, theirs = frame.named(self.on), other.named(self.right_on or self.on)
        if len(ours) != len(theirs):
            raise TabuliteError("invalid_argument", "on and right_on must name as many columns.")
        pairs = zip(ours, theirs, strict=True)
        return other, theirs, " AND ".join(f"CAST(a.{left.sql} AS VARCHAR) = b.{right.sql}" for left, right in pairs)


class Join(_Matching):
    """Add the columns of another table's rows whose keys are equal as text. `right_on` names its keys if they differ.
    `how` is `inner` (the default), `left`, `right` or `full`. A taken column name gains `_2`."""

    how: Literal["inner", "left", "right", "full"] = "inner"

    def apply(self, frame: Frame) -> Frame:
        other, keys, condition = self.match(frame)
        partner = dict(zip(frame.named(self.on), keys, strict=True)) if self.how in ("right", "full") else {}
        added = [item for item in other.fields if item not in keys]
        values = [
            f"coalesce(CAST(a.{item.sql} AS VARCHAR), b.{partner[item].sql})" if item in partner else f"a.{item.sql}"
            for item in frame.fields
        ] + [f"b.{item.sql}" for item in added]
        return frame.project(
            list(zip(with_distinct_names([*frame.fields, *added]), values, strict=True)),
            f"a {self.how} JOIN {other.name} b ON {condition}",
            f"row_number() OVER (ORDER BY a.{ROW_ORDER} NULLS LAST, b.{ROW_ORDER})",
        )


class Exclude(_Matching):
    """Drop the rows whose keys occur in another table."""

    def apply(self, frame: Frame) -> Frame:
        other, _, condition = self.match(frame)
        return frame.keep(f"a WHERE NOT EXISTS (SELECT 1 FROM {other.name} b WHERE {condition})")


class Cat(Step):
    """Append the rows of other tables, matching columns by name."""

    tables: Names

    def apply(self, frame: Frame) -> Frame:
        parts = [frame, *map(frame.open, self.tables)]
        fields: dict[str, Field] = {}
        for item in (item for part in parts for item in part.fields):
            known = fields.setdefault(fold_name(item.name), item)
            fields[fold_name(item.name)] = replace(
                known, casts=combined_casts(known, item), is_stored=known.is_stored and item.is_stored
            )
        selects = []
        for number, part in enumerate(parts):
            items = "".join(
                f"{item.sql if part.find(item.name) else 'NULL'} AS {item.sql}, " for item in fields.values()
            )
            selects.append(f'SELECT {items}{number} AS " part", {ROW_ORDER} FROM {part.name}')
        stacked = frame.then(" UNION ALL ".join(selects), fields.values())
        order = f'row_number() OVER (ORDER BY " part", {ROW_ORDER})'
        return stacked.project([(item, item.sql) for item in stacked.fields], order=order)


def combined_casts(first: Field, second: Field) -> tuple[Cast, ...]:
    """The casts for two columns stacked into one. REAL absorbs INTEGER. If several remain, `sort` asks for a choice."""
    casts = dict.fromkeys([*first.casts, *second.casts])
    return tuple(cast for cast in casts if cast.type != "INTEGER" or Cast("REAL", cast.format) not in casts)
