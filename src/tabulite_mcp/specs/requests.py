"""What the server asks of its workers: one dataclass for each operation.

A request is pickled on its way to the worker, so both ends see the same types. Workers import this module as they
start, so it must stay free of pydantic.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tabulite_mcp.common.notices import Notice
from tabulite_mcp.common.results import Document
from tabulite_mcp.specs.options import ReadOptions
from tabulite_mcp.specs.recipes import Recipe

# Sources and tables


@dataclass(frozen=True)
class ListSources:
    pattern: str | None
    offset: int


@dataclass(frozen=True)
class InspectSource:
    path: str
    options: ReadOptions
    offset: int


@dataclass(frozen=True)
class ListTables:
    offset: int
    connection: str | None = None


@dataclass(frozen=True)
class ListNames:
    """For completion: the names of all tables, or else the paths of all sources."""

    of_tables: bool


@dataclass(frozen=True)
class ProfileTable:
    table: str
    offset: int
    connection: str | None = None


@dataclass(frozen=True)
class ProfileColumn:
    table: str
    column: str
    limit: int
    connection: str | None = None


@dataclass(frozen=True)
class FindValues:
    text: str
    tables: list[str] | None
    match: str


@dataclass(frozen=True)
class SampleTable:
    table: str
    limit: int
    seed: int | None
    offset: int
    connection: str | None = None


# The caller's SQL, steps and rules


@dataclass(frozen=True)
class QuerySql:
    sql: str
    dialect: str
    limit: int | None
    connection: str | None = None


@dataclass(frozen=True)
class QueryFile:
    path: str
    sql: str
    limit: int | None


@dataclass(frozen=True)
class ExportQuery:
    sql: str
    dialect: str
    file_name: str | None
    escape_formulas: bool
    connection: str | None = None


@dataclass(frozen=True)
class PreviewTransform:
    table: str
    steps: list[Document]
    note: str | None
    limit: int | None


@dataclass(frozen=True)
class ExportTransform:
    table: str
    steps: list[Document]
    file_name: str
    escape_formulas: bool


@dataclass(frozen=True)
class ValidateTable:
    table: str
    rules: list[Document]
    offset: int


@dataclass(frozen=True)
class DiffTables:
    left: str
    right: str
    key: list[str] | None


# Charts


@dataclass(frozen=True)
class ChartQuery:
    sql: str
    dialect: str
    kind: str | None
    x: str | None
    y: str | None
    color: str | None
    title: str | None
    format: str | None = None
    connection: str | None = None


@dataclass(frozen=True)
class PaintChart:
    query: ChartQuery
    chart: Document  # What the reader worker returned for `query`.
    save_as: tuple[str, str] | None  # A file name's stem and extension.


@dataclass(frozen=True)
class ChartView:
    """The page in which a client shows charts."""


# Reports


@dataclass(frozen=True)
class ReportSection:
    title: str
    sql: str
    dialect: str
    text: str | None
    formats: dict[str, str]
    chart: dict[str, str | None] | None  # Its kind, x, y and color.
    connection: str | None = None


@dataclass(frozen=True)
class ExportReport:
    stem: str
    extension: str
    title: str
    sections: list[ReportSection]


@dataclass(frozen=True)
class PaintReport:
    """A reader's reply for a page with charts, which a painter draws and then saves."""

    pieces: list[str | Document]  # HTML, and the charts' specifications.
    delivery: Document


# Saved queries


@dataclass(frozen=True)
class NamedConnection:
    name: str
    folder: Path  # The folder of the saved-queries file, where relative paths start.
    declared: Document  # The fields of a `Connection`. Secrets are still `${env.NAME}` in it.


@dataclass(frozen=True)
class SavedStatement:
    sql: str
    dialect: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class FollowedSource:
    """The table that a saved query's source was imported as. The worker checks that it has not been replaced since."""

    path: str
    table: str
    sha256: str
    row_count: int
    first_column: str  # With `row_count`, this reveals a new import of the same file with other read options.


@dataclass(frozen=True)
class RunSaved:
    statement: SavedStatement
    max_rows: int | None
    connection: NamedConnection | None
    source: FollowedSource | None


@dataclass(frozen=True)
class CheckStatement:
    statement: SavedStatement
    connection: NamedConnection | None


@dataclass(frozen=True)
class CheckConnection:
    connection: NamedConnection


@dataclass(frozen=True)
class DescribeConnection:
    connection: NamedConnection
    offset: int
    table: str | None  # None lists the tables.


@dataclass(frozen=True)
class NameTables:
    """Asks for the name of the table that importing each source would make."""

    sources: list[tuple[str, str | None]]  # Each is a path, and the table name that was asked for, if any.


# Saved tables


@dataclass(frozen=True)
class StageRows:
    """Asks a reader to run a recipe, and to write its rows to `file`. The reply has the fields of a `Staged`."""

    name: str
    recipe: Recipe
    replace: bool
    file: Path


@dataclass(frozen=True)
class Staged:
    name: str  # As the table will be called.
    columns: list[str]
    casts: list[list[tuple[str, str | None]]]  # For each column, the type and format of the casts that the SQL settles.
    inputs: dict[str, str]
    warnings: list[Notice]
    notes: list[str]


@dataclass(frozen=True)
class PlanRefresh:
    tables: list[str] | None


@dataclass(frozen=True)
class ReadTableState:
    """The reply has the fields of a `TableState`."""

    table: str


@dataclass(frozen=True)
class TableState:
    """What a refresh needs to know of a table, before and after."""

    name: str
    id: str
    row_count: int
    readings: dict[str, str]  # By column, its recommended cast or TEXT.
    warning_codes: list[str]
    path: str
    sheet: str | None
    file_state: str
    recipe: dict[str, Any] | None
    inputs: list[str]
    has_new_inputs: bool
    staleness: str | None  # Why it is stale,
    stale_since: str | None  # and the table at which that begins.


# Changes to the workspace


@dataclass(frozen=True)
class ImportSource:
    path: str
    table: str | None
    replace: bool
    options: ReadOptions
    # Set for a saved query, whose SQL names the table. The table must get exactly its usual name, and the read options
    # of an earlier import are not carried over.
    as_declared: bool = False
    replaces_id: str | None = None  # For a refresh: the id that the table must still have.
    text: str | None = None  # A pasted table. `path` is then empty.


@dataclass(frozen=True)
class StoreRows:
    staged: Staged
    file: Path
    recipe: Recipe
    replace: bool
    note: str | None
    replaces_id: str | None


@dataclass(frozen=True)
class SetNote:
    table: str
    column: str | None
    note: str


@dataclass(frozen=True)
class DeleteTable:
    table: str
    confirm: bool


@dataclass(frozen=True)
class RebuildCopy:
    table: str


@dataclass(frozen=True)
class ConvertFile:
    """For `tabulite to-parquet`. Its places are the operator's own, and so lie in no particular folder."""

    path: str
    file: Path
    folder: Path
    options: ReadOptions


ReadRequest = (
    ListSources
    | InspectSource
    | ListTables
    | ListNames
    | ProfileTable
    | ProfileColumn
    | FindValues
    | SampleTable
    | QuerySql
    | QueryFile
    | ExportQuery
    | PreviewTransform
    | ExportTransform
    | ValidateTable
    | DiffTables
    | ChartQuery
    | ExportReport
    | RunSaved
    | CheckStatement
    | CheckConnection
    | DescribeConnection
    | NameTables
    | StageRows
    | PlanRefresh
    | ReadTableState
)
WriteRequest = ImportSource | StoreRows | SetNote | DeleteTable | RebuildCopy | ConvertFile
PaintRequest = PaintChart | ChartView | PaintReport
Request = ReadRequest | WriteRequest | PaintRequest


@dataclass(frozen=True)
class Envelope:
    """What is sent to a worker: a request, and how to run it."""

    request: Request
    # From earlier work for the same call. They come first among the result's warnings.
    warnings: list[Notice] = field(default_factory=list)
    may_rebuild: bool = True  # Whether the worker may answer with `RebuildFirst`.
    seconds: float | None = None  # Its time limit.
    for_view: bool = False  # Whether a result of rows should also say how they sort, under `ORDERS`.


ORDERS = "orders"


@dataclass(frozen=True)
class RebuildFirst:
    """A reader's reply when these tables' columnar copies are missing or damaged: rebuild them, then ask again."""

    tables: list[str]
