"""Writing the columnar copy and profiling the table. They go together, since the profile reads the copy's casts."""

from itertools import islice

from duckdb import DuckDBPyConnection

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.workspace import Workspace
from tabulite_mcp.database.duckdb.columnar import signature
from tabulite_mcp.importer.columnar import COPY, TABLE, Builder
from tabulite_mcp.importer.loading import Loaded
from tabulite_mcp.profiler.profile import Profiler
from tabulite_mcp.reading.names import sql_name
from tabulite_mcp.specs.records import Column

_MAX_PRECOMPUTED = 200  # Later columns are cast when queried.


def copy_and_profile(builder: Builder, duck: DuckDBPyConnection, loaded: Loaded) -> list[Column]:
    """Write the copy with the casts that a sample suggests, then profile every row. Returns the columns' profiles."""
    profiler = Profiler(duck, TABLE, [(name, sql_name(name)) for name in loaded.names], loaded.known_casts)
    guessed = dict(islice(profiler.guesses().items(), _MAX_PRECOMPUTED))
    builder.write_copy(duck, guessed, profiler.varied())
    columns = profiler.profile(COPY, guessed, loaded.delimiter, builder.may_have_nul)
    for column in islice((column for column in columns if column.recommended), _MAX_PRECOMPUTED):
        column.precomputed = True
    wanted = precomputed_casts(columns)
    if not wanted.items() <= guessed.items():  # The sample missed a cast, so the copy is written again.
        builder.write_copy(duck, wanted, profiler.varied())
    return columns


def install_copy(builder: Builder, workspace: Workspace, table_id: str) -> None:
    """Sign the written copy as that table's, and move it into place."""
    workspace.columnar.mkdir(exist_ok=True)
    builder.close_copy(signature(table_id)).replace(workspace.columnar_file(table_id))


def precomputed_casts(columns: list[Column]) -> dict[int, Cast]:
    """The casts whose values the columnar copy stores, by column index."""
    return {column.index: column.recommended for column in columns if column.precomputed and column.recommended}


def varied_columns(builder: Builder, columns: list[Column]) -> set[int]:
    """The indexes of the columns that hardly repeat a value, and so are stored uncompressed."""
    return Profiler(builder.duck, TABLE, [(column.name, column.sql_name) for column in columns]).varied()
