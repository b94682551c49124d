"""Steps that choose and order rows."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.sqltext import duckdb_literal, enclosed
from tabulite_mcp.specs.base import Names, SqlText
from tabulite_mcp.specs.steps.frame import ROW_ORDER, Frame, Step

Count = Annotated[int, Field(ge=0, le=2**60)]


class Where(Step):
    """Keep the rows for which a SQL condition is true."""

    condition: SqlText

    def apply(self, frame: Frame) -> Frame:
        return frame.keep(f"WHERE {enclosed(self.condition)}")


class Search(Step):
    """Keep the rows in which any of the columns (by default all) contains the text, or matches it as a regular
    expression. Case counts only with `ignore_case` false."""

    pattern: str
    columns: Names | None = None
    regex: bool = False
    ignore_case: bool = True

    def apply(self, frame: Frame) -> Frame:
        flags = ("" if self.regex else "l") + ("i" if self.ignore_case else "c")
        tests = (
            f"regexp_matches({item.text}, {duckdb_literal(self.pattern)}, '{flags}')"
            for item in frame.named(self.columns)
        )
        return frame.keep(f"WHERE {' OR '.join(tests)}")


class Dedup(Step):
    """Of the rows that agree in the keys (by default in every column), keep the `first` or the `last`."""

    keys: Names | None = None
    keep: Literal["first", "last"] = "first"

    def apply(self, frame: Frame) -> Frame:
        keys = ", ".join(item.sql for item in frame.named(self.keys))
        chosen = f"SELECT {'min' if self.keep == 'first' else 'max'}({ROW_ORDER}) FROM {frame.name} GROUP BY {keys}"
        return frame.keep(f"WHERE {ROW_ORDER} IN ({chosen})")


class Sort(Step):
    """Sort, stably, by each column's profiled type. Missing and unreadable values come last. `descending` is one
    flag, or one per column."""

    by: Names
    descending: list[bool] = Field(default=[False])

    def apply(self, frame: Frame) -> Frame:
        flags = self.descending * len(self.by) if len(self.descending) == 1 else self.descending
        if len(flags) != len(self.by):
            raise TabuliteError("invalid_argument", "Give descending as one flag, or as one for each column of by.")
        terms = []
        for item, down in zip(frame.named(self.by), flags, strict=True):
            if len(item.casts) > 1:
                options = " or ".join(cast.sql(item.sql) for cast in item.casts)
                message = f"'{item.name}' fits two formats. First add a column with {options}, and sort by that."
                raise TabuliteError("invalid_argument", message)
            terms.append(f"{item.casts[0].sql(item.sql) if item.casts else item.sql} {'DESC' * down} NULLS LAST")
        return frame.reorder(f"row_number() OVER (ORDER BY {', '.join(terms)}, {ROW_ORDER})")


class Reverse(Step):
    """Turn the order of the rows around."""

    def apply(self, frame: Frame) -> Frame:
        return frame.reorder(f"-{ROW_ORDER}")


class Head(Step):
    """Keep the first rows, 10 by default."""

    count: Count = 10

    def apply(self, frame: Frame) -> Frame:
        return frame.keep(f"ORDER BY {ROW_ORDER} LIMIT {self.count}")


class Tail(Step):
    """Keep the last rows, 10 by default."""

    count: Count = 10

    def apply(self, frame: Frame) -> Frame:
        return frame.keep(f"ORDER BY {ROW_ORDER} DESC LIMIT {self.count}")


class Slice(Step):
    """Keep the rows from `start` up to but not including `end`, counting from 0."""

    start: Count = 0
    end: Count | None = None

    def apply(self, frame: Frame) -> Frame:
        limit = "" if self.end is None else f"LIMIT {max(self.end - self.start, 0)}"
        return frame.keep(f"ORDER BY {ROW_ORDER} {limit} OFFSET {self.start}")


class Sample(Step):
    """Keep a count or a percentage of the rows, at random and in their order. A seed always picks the same ones."""

    count: Count | None = None
    percent: Annotated[float, Field(ge=0, le=100)] | None = None
    seed: Count = 0

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if (self.count is None) == (self.percent is None):
            raise ValueError("give either count or percent")
        return self

    def apply(self, frame: Frame) -> Frame:
        shuffled = f"ORDER BY hash({ROW_ORDER} || ':{self.seed}'), {ROW_ORDER}"
        if self.percent is None:
            return frame.keep(f"{shuffled} LIMIT {self.count}")
        return frame.keep(f"QUALIFY row_number() OVER ({shuffled}) <= round(count(*) OVER () * {self.percent} / 100)")
