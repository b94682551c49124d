"""A server's tables and columns, as its catalog declares them."""

from dataclasses import dataclass, field

from tabulite_mcp.common.sqltext import fold_name, identifier, unquoted

_LOGICAL_TYPES = {
    **dict.fromkeys(("text", "varchar", "character varying", "char", "character", "bpchar", "citext"), "TEXT"),
    **dict.fromkeys(("tinyint", "smallint", "integer", "bigint"), "INTEGER"),
    **dict.fromkeys(("real", "double", "double precision", "numeric", "decimal"), "REAL"),
    "boolean": "BOOLEAN",
    "date": "DATE",
    "timestamp": "DATETIME",
}


@dataclass(frozen=True)
class Name:
    parts: tuple[str, ...]  # As stored: the schema and the table, after the catalog on Trino.
    written: str  # As results print it: ready for SQL, and quoted only where it must be.

    @property
    def sql(self) -> str:
        return ".".join(map(identifier, self.parts))


@dataclass(frozen=True)
class ServerColumn:
    name: str  # As stored.
    sql_name: str  # Quoted only where it must be.
    type: str  # As the server writes it, such as `numeric(10,2)`. For a PostgreSQL domain, the type beneath.
    nullable: bool = True
    comment: str | None = None

    @property
    def base_type(self) -> str:
        """The type without its size, precision or fields: `numeric`, `timestamp`, `row`. Any array is `array`."""
        return "array" if self.type.endswith("[]") else self.type.partition("(")[0].partition(" with")[0]

    @property
    def logical_type(self) -> str | None:
        """As profiles name it. None for a type that they have no name for, such as uuid or an array."""
        return _LOGICAL_TYPES.get(self.base_type)

    @property
    def is_text(self) -> bool:
        return self.logical_type == "TEXT"


@dataclass(frozen=True)
class ForeignKey:
    columns: tuple[str, ...]
    table: Name
    referenced: tuple[str, ...]
    written: tuple[tuple[str, ...], tuple[str, ...]] = ((), ())  # Both lists of columns, quoted where they must be.


@dataclass(frozen=True)
class ServerTable:
    """A table or view, with only the columns that the role may read. Trino declares no keys."""

    name: Name
    kind: str  # table, view, materialized view or foreign table.
    columns: tuple[ServerColumn, ...]
    comment: str | None = None
    primary_key: tuple[str, ...] = ()
    unique_keys: tuple[tuple[str, ...], ...] = ()  # Besides the primary key. Rows with a NULL may repeat.
    foreign_keys: tuple[ForeignKey, ...] = ()
    estimated_rows: int | None = None  # From the server's statistics, which may be old. None if it has none.
    size_bytes: int | None = None
    folds_quoted: bool = field(default=False, repr=False)  # Whether the case of a quoted name is ignored too.

    def is_key(self, column: ServerColumn) -> bool:
        """Whether the server guarantees a different value in every row."""
        return not column.nullable and (column.name,) in (self.primary_key, *self.unique_keys)

    def column(self, written: str) -> ServerColumn | None:
        """The column that a query means by `amount` or `"Amount"`."""
        name = stored_name(written, self.folds_quoted)
        return next((column for column in self.columns if column.name == name), None)


def stored_name(written: str, folds_quoted: bool) -> str:
    """One part of a name as the server reads it. PostgreSQL keeps the case of a quoted name, and Trino of none."""
    is_quoted = written.startswith('"')
    name = unquoted(written) if is_quoted else written
    return name.lower() if folds_quoted else name if is_quoted else fold_name(name)
