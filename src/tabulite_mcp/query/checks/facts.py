"""What the checks ask of the data. Answers come from the profile, or from the columnar copy, once."""

from collections.abc import Collection
from typing import Any

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.database.session import Session
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.specs.records import Table


def values_of(text: Text) -> str:
    """A relation with the text's non-null values, as `v`."""
    return f"(SELECT v FROM (SELECT {text.duckdb()} AS v FROM {relation(text.table)}) WHERE v IS NOT NULL)"


class Facts:
    def __init__(self, session: Session) -> None:
        self.session = session

    def ask(self, tables: list[Table], sql: str, keep: bool = True) -> list[list[Any]]:
        """The rows of `sql`. Answers about one literal are not worth keeping in the catalog."""
        session = self.session

        def compute() -> list[list[Any]]:
            return list(map(list, session.fetch(tables, sql)))

        rows: list[list[Any]] = session.fact(tables[0], sql, compute, keep)
        return rows

    def any(self, text: Text, condition: str, keep: bool = True) -> bool:
        return bool(self.ask([text.table], f"SELECT 1 FROM {values_of(text)} WHERE {condition} LIMIT 1", keep))

    def unread(self, text: Text, casts: list[Cast]) -> tuple[int, list[str]]:
        """How many values none of `casts` reads, and the commonest of them."""
        column = text.column
        if not text.steps and len(casts) == 1 and column.casts:
            own, cast = column.casts[0], casts[0]
            widens = (own.type, cast.type) in (("INTEGER", "REAL"), ("DATE", "DATETIME")) and own.format == cast.format
            if cast == own or (not column.unread and (widens or (cast.is_date and cast in column.casts))):
                return column.unread, column.unread_examples
        return self.failing(text, " AND ".join(f"{cast.duckdb('v')} IS NULL" for cast in casts))

    def failing(self, text: Text, condition: str) -> tuple[int, list[str]]:
        """How many values meet `condition`, and the commonest of them."""
        rows = self.ask(
            [text.table],
            f"SELECT left(v, 100), sum(count(*)) OVER () FROM {values_of(text)} WHERE {condition} "
            "GROUP BY v ORDER BY count(*) DESC, v LIMIT 4",
        )
        return (rows[0][1] if rows else 0), [shorten(value) for value, _ in rows]

    def is_key(self, table: Table, columns: Collection[str]) -> bool:
        """Whether a declared key is among these columns. Only a server enforces one."""
        return False

    def refers(self, table: Table, other: Table, pairs: Collection[tuple[str, str]]) -> bool:
        """Whether a declared foreign key has just these pairs of a column of `table` and one of `other`."""
        return False

    def has_whole_numbers(self, text: Text) -> bool:
        """Whether any value is written with no decimal point, so that SQLite takes it for an integer."""
        return self.any(text, "regexp_full_match(v, ' *[+-]?[0-9]+ *')")
