"""Steps that add, choose and change columns."""

from dataclasses import replace
from typing import Annotated, Literal, Self

import pydantic

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.sqltext import duckdb_literal, enclosed, fold_name, tokens
from tabulite_mcp.specs.base import Name, Names, SqlText
from tabulite_mcp.specs.steps.frame import ROW_ORDER, Field, Frame, Step

_FILL_TYPE_ERROR = "'The value of fill does not fit the type of the computed column. Use coalesce() in an add step.'"


class Add(Step):
    """Add a column computed by a SQL expression, or recompute the column of that name."""

    column: str
    expression: SqlText

    def apply(self, frame: Frame) -> Frame:
        value, words = enclosed(self.expression), {fold_name(token) for token in tokens(self.expression, "duckdb")}
        if words & {"unnest", "unlist"} and not words & {"select", "from"}:
            raise TabuliteError("invalid_argument", "An expression gives one value a row. For more rows use explode.")
        if "over" in words:  # A window function without ORDER BY sees rows as they arrive, so sort them first.
            frame = frame.keep(f"ORDER BY {ROW_ORDER}")
        columns, existing = [(item, item.sql) for item in frame.fields], frame.find(self.column)
        position = frame.fields.index(existing) if existing else len(columns)
        columns[position : position + 1] = [
            (Field(existing.name if existing else self.column, is_computed=True), value)
        ]
        return frame.project(columns)


class Select(Step):
    """Keep these columns, in this order; or with `drop`, all but these."""

    columns: Names
    drop: bool = False

    def apply(self, frame: Frame) -> Frame:
        named = frame.named(self.columns)
        kept = [item for item in frame.fields if item not in named] if self.drop else named
        return frame.project([(item, item.sql) for item in kept])


class Rename(Step):
    """Rename columns, given as `{"old": "new"}`."""

    columns: dict[str, str]

    def apply(self, frame: Frame) -> Frame:
        names = {frame.field(old): new for old, new in self.columns.items()}
        return frame.project([(replace(item, name=names.get(item, item.name)), item.sql) for item in frame.fields])


class Replace(Step):
    """Replace each occurrence of a text, or of a regular expression (whose groups are `\\1` …), in the columns (by
    default all)."""

    pattern: Annotated[str, pydantic.Field(min_length=1)]
    replacement: str
    columns: Names | None = None
    regex: bool = False

    def apply(self, frame: Frame) -> Frame:
        texts = f"{duckdb_literal(self.pattern)}, {duckdb_literal(self.replacement)}"
        function, rest = ("regexp_replace", f"{texts}, 'g'") if self.regex else ("replace", texts)
        changed = {item: f"{function}({item.text}, {rest})" for item in frame.named(self.columns)}
        return frame.rewrite(changed, keeps_type=True)


class Fill(Step):
    """Fill the missing cells of the columns (by default all) with a `constant` value, or carry the nearest value
    `forward` or `backward`."""

    columns: Names | None = None
    method: Literal["constant", "forward", "backward"] = "constant"
    value: str | None = None

    @pydantic.model_validator(mode="after")
    def _value_for_constant(self) -> Self:
        if (self.method == "constant") != (self.value is not None):
            raise ValueError("give a value, or else method forward or backward")
        return self

    def apply(self, frame: Frame) -> Frame:
        def filled(item: Field) -> str:
            if self.value is not None:
                constant = duckdb_literal(self.value)
                # A computed column keeps its type, so DuckDB would round 0.5 to fill an integer column. Fail instead.
                if item.is_computed and Cast("REAL").read(self.value) is not None:
                    as_text = f"typeof({item.sql}) = 'VARCHAR'"
                    fits = f"{as_text} OR TRY_CAST(cast_to_type({constant}, {item.sql}) AS DOUBLE) = {constant}::DOUBLE"
                    constant = (
                        f"CASE WHEN {fits} THEN cast_to_type({constant}, {item.sql}) ELSE error({_FILL_TYPE_ERROR}) END"
                    )
                return f"coalesce({item.sql}, {constant})"
            order = f"ORDER BY {ROW_ORDER} {'DESC' * (self.method == 'backward')}"
            return f"last_value({item.sql} IGNORE NULLS) OVER ({order} ROWS UNBOUNDED PRECEDING)"

        return frame.rewrite({item: filled(item) for item in frame.named(self.columns)}, keeps_type=True)


class Enum(Step):
    """Number the rows in a new first column, by default `row` and from 1."""

    column: Name = "row"
    start: Annotated[int, pydantic.Field(ge=-(2**60), le=2**60)] = 1

    def apply(self, frame: Frame) -> Frame:
        number = f"row_number() OVER (ORDER BY {ROW_ORDER}) + {self.start - 1}"
        return frame.project([(Field(self.column), number), *((item, item.sql) for item in frame.fields)])
