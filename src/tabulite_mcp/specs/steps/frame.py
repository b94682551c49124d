"""A table part-way through a transform: a chain of CTEs in DuckDB's dialect, one or two per step."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.errors import TabuliteError, did_you_mean
from tabulite_mcp.common.limits import MAX_COLUMNS
from tabulite_mcp.common.notices import examples
from tabulite_mcp.common.sqltext import fold_name, identifier
from tabulite_mcp.specs.base import Spec
from tabulite_mcp.specs.records import Table

# The column that carries the order of the rows. Headers are trimmed, so none can have this name.
PLACE = '" place"'


class World(Protocol):
    """What steps need from outside."""

    def table(self, name: str) -> Table: ...
    def rows(self, sql: str, most: int) -> list[Sequence[Any]]: ...
    def secret(self) -> bytes: ...


@dataclass(frozen=True)
class Field:
    name: str
    casts: tuple[Cast, ...] = ()  # How its profile reads it, while it still holds the profiled text.

    is_computed: bool = False  # Whether it has a type of its own, from an expression.

    @property
    def sql(self) -> str:
        return identifier(self.name)

    @property
    def text(self) -> str:
        """Its value as text, whatever an earlier step made of it."""
        return f"CAST({self.sql} AS VARCHAR)"


@dataclass(frozen=True)
class Frame:
    world: World
    chain: list[str] = field(default_factory=list)  # Shared by every frame of one transform.
    name: str = ""
    fields: tuple[Field, ...] = ()

    def open(self, table_name: str) -> "Frame":
        table = self.world.table(table_name)
        fields = [Field(column.name, () if column.is_code else tuple(column.casts)) for column in table.columns]
        return self.then(
            f"SELECT *, row_number() OVER () AS {PLACE} FROM main.{identifier(table.name)}", fields, "NOT MATERIALIZED"
        )

    def then(self, select: str, fields: Iterable[Field] | None = None, hint: str = "") -> "Frame":
        """The frame that `select` gives: its fields, by default the same ones, and PLACE."""
        following = replace(
            self, name=f'" step {len(self.chain)}"', fields=self.fields if fields is None else tuple(fields)
        )
        names = [fold_name(item.name) for item in following.fields]
        if len(names) > MAX_COLUMNS:
            raise TabuliteError("limit_exceeded", f"That makes {len(names)} columns; the limit is {MAX_COLUMNS}.")
        if bad := [name for name, count in Counter(names).items() if count > 1 or not name or name != name.strip()]:
            raise TabuliteError(
                "invalid_argument", f"Column names must be distinct, and neither blank nor padded: {examples(bad)}."
            )
        self.chain.append(f"{following.name} AS {hint} ({select})")
        return following

    def project(self, columns: list[tuple[Field, str]], rest: str = "", place: str = PLACE) -> "Frame":
        items = "".join(f"{sql} AS {item.sql}, " for item, sql in columns)
        return self.then(f"SELECT {items}{place} AS {PLACE} FROM {self.name} {rest}", [item for item, _ in columns])

    def keep(self, rest: str) -> "Frame":
        return self.then(f"SELECT * FROM {self.name} {rest}")

    def reorder(self, place: str) -> "Frame":
        return self.then(f"SELECT * REPLACE ({place} AS {PLACE}) FROM {self.name}")

    def rewrite(self, changed: Mapping[Field, str], keeps_type: bool = False) -> "Frame":
        return self.project(
            [
                (item if keeps_type or item not in changed else Field(item.name), changed.get(item, item.sql))
                for item in self.fields
            ]
        )

    def find(self, name: str) -> Field | None:
        return next((item for item in self.fields if fold_name(item.name) == fold_name(name)), None)

    def named(self, names: Iterable[str] | None) -> list[Field]:
        """The fields of those names; all of them for None."""
        return list(self.fields) if names is None else [self.field(name) for name in names]

    def field(self, name: str) -> Field:
        if found := self.find(name):
            return found
        known = [item.name for item in self.fields]
        hint = did_you_mean(name, known, f"The columns by then are: {', '.join(known[:30])}.")
        raise TabuliteError("unknown_column", f"No column '{name}'. {hint}")

    def query(self, items: str) -> str:
        return f"WITH {', '.join(self.chain)} SELECT {items} FROM {self.name} ORDER BY {PLACE}"


class Step(Spec):
    @classmethod
    def op(cls) -> str:
        return cls.__name__.lower()

    def apply(self, frame: Frame) -> Frame:
        raise NotImplementedError
