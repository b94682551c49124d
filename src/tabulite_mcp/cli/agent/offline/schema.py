"""The tables as the tools describe them, and what their names suggest."""

from dataclasses import dataclass
from functools import cached_property

from tabulite_mcp.cli.agent.offline import english


@dataclass(frozen=True)
class Column:
    table: str
    name: str
    type: str  # The logical type, or the one that most of a text column's values have.
    is_text: bool
    cast: str | None  # None for text, and when the values fit more than one format.
    missing: int  # Rows in which it is NULL.
    is_unique: bool

    @cached_property
    def words(self) -> list[str]:
        return english.name_words(self.name) or [self.name]

    @property
    def is_number(self) -> bool:
        return self.type in ("INTEGER", "REAL")

    @property
    def is_date(self) -> bool:
        return self.type in ("DATE", "DATETIME")

    @property
    def is_code(self) -> bool:
        return self.words[-1] in english.CODES

    @property
    def is_measure(self) -> bool:
        return self.is_number and not self.is_code

    def is_called(self, nouns: set[str]) -> bool:
        """Whether its name is one of `nouns`, ignoring qualifiers such as `net` and its table's name."""
        own = english.singulars(self.table)
        return bool(nouns & set(self.words)) and set(self.words) <= nouns | english.QUALIFIERS | own

    @property
    def is_earnings(self) -> bool:
        is_trade = english.singulars(self.table.rpartition("_")[2]) & english.TRADE
        return self.is_number and self.is_called(english.EARNINGS | ({"amount", "total"} if is_trade else set()))


@dataclass(frozen=True)
class Table:
    name: str
    source: str
    rows: int
    duplicates: int
    columns: tuple[Column, ...]

    @cached_property
    def nouns(self) -> set[str]:
        return english.singulars("".join(english.name_words(self.name)))

    @cached_property
    def ids(self) -> list[Column]:
        """The columns that identify its own rows, such as `id` or `order_id` in orders."""
        names = {"id"} | {noun + ending for noun in self.nouns for ending in ("id", "no", "number")}
        return [column for column in self.columns if "".join(column.words) in names]

    @property
    def has_a_row_each(self) -> bool:
        """False when the ids repeat, as in a table of orders with a row for each item."""
        return not self.ids or any(column.is_unique for column in self.ids)

    @property
    def label(self) -> Column | None:
        """The column to show for one of its rows: a unique name if there is one, else unique text, else a unique id."""
        keys = [column for column in self.columns if column.is_unique and self.has_a_row_each]
        texts = [column for column in keys if column.type == "TEXT" and not column.is_code]
        names = [column for column in texts if column.words[-1] in self.nouns | {"name", "title"}]
        return next(iter(names + texts + [column for column in keys if column.is_code]), None)


@dataclass(frozen=True)
class Link:
    """A join from `column` to `key` that matches each row at most once, and so never counts a row twice."""

    column: Column
    key: Column
    is_complete: bool  # Whether every row has a match.


@dataclass(frozen=True)
class Value:
    """The condition that a column holds one value, in any of the ways that the data spells it."""

    column: Column
    text: str
    literals: tuple[str, ...]


@dataclass(frozen=True)
class Schema:
    tables: dict[str, Table]
    links: list[Link]
    notes: list[str]  # What an answer must say about data that was not looked at.

    @property
    def columns(self) -> list[Column]:
        return [column for table in self.tables.values() for column in table.columns]
