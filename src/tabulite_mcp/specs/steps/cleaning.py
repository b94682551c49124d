"""Steps that tidy the values of cells."""

from collections.abc import Iterator
from typing import Annotated

import pydantic

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.notices import counted, examples
from tabulite_mcp.common.sqltext import duckdb_list, duckdb_literal, literal
from tabulite_mcp.specs.base import Name, Names
from tabulite_mcp.specs.steps.frame import Field, Frame, Step

# Unicode's white space, then the zero-width space and the byte order mark, which are as invisible.
_SPACES = (
    " \t\n\v\f\r\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f"
    "\u205f\u3000\u200b\ufeff"
)


class Trim(Step):
    """Strip white space, with tabs and no-break spaces, from both ends of the cells in the columns (by default all
    that are text). A cell with nothing left is missing."""

    columns: Names | None = None

    def apply(self, frame: Frame) -> Frame:
        types = frame.types(frame.named(self.columns))
        return frame.project(
            [
                (
                    item,
                    f"nullif(trim({item.sql}, {literal(_SPACES)}), '')" if types.get(item) == "VARCHAR" else item.sql,
                )
                for item in frame.fields
            ]
        )


class Map(Step):
    """Replace whole values of a column, given as `{"old": "new"}`. Case and spaces count. Other values stay, and null
    makes a value missing. A note names the keys that match no row."""

    column: Name
    values: Annotated[dict[str, str | None], pydantic.Field(min_length=1)]

    def apply(self, frame: Frame) -> Frame:
        item = frame.field(self.column)
        select = f"SELECT DISTINCT {item.text} FROM {frame.name} WHERE {item.text} IN ({duckdb_list(self.values)})"
        found = {text for (text,) in frame.ask(select, len(self.values))}
        if unmatched := [key for key in self.values if key not in found]:
            shown = examples(unmatched, most=5)
            frame.notes.append(f"{counted(len(unmatched), 'key')} matched no row of '{item.name}': {shown}.")
        cases = " ".join(
            f"WHEN {duckdb_literal(old)} THEN {'NULL' if new is None else duckdb_literal(new)}"
            for old, new in self.values.items()
        )
        mapped = Field(item.name, tuple(self._casts(frame, item)))
        # Where the stored column's profile no longer holds, || keeps save_table and the checks from relying on it.
        unmapped = item.text if mapped.casts == item.casts else f"{item.text} || ''"
        # The same || keeps the checks from taking the keys for a filter that misses other spellings.
        sql = f"CASE {item.text} || '' {cases} ELSE {unmapped} END"
        return frame.project([(mapped, sql) if other == item else (other, other.sql) for other in frame.fields])

    def _casts(self, frame: Frame, item: Field) -> Iterator[Cast]:
        """The casts that suit the column afterwards. None does once codes such as 1 and 2 have all become words."""
        targets = [new for new in self.values.values() if new is not None]
        others = f"SELECT 1 FROM {frame.name} WHERE {item.text} NOT IN ({duckdb_list(self.values)})"
        for cast in item.casts:
            unread = [new for new in targets if cast.read(new) is None]
            if cast.type == "INTEGER" and any(Cast("REAL", cast.format).read(new) is not None for new in unread):
                yield Cast("REAL", cast.format)
            elif (
                not unread
                or len(unread) < len(targets)
                or frame.ask(f"{others} AND {cast.sql(item.sql)} IS NOT NULL", 1)
            ):
                yield cast
