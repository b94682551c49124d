"""Tools that run the caller's SQL."""

from typing import Annotated

from pydantic import Field

from tabulite_mcp.common.results import Document
from tabulite_mcp.specs import requests
from tabulite_mcp.specs.base import Name
from tabulite_mcp.tools.builtin import parameters as p
from tabulite_mcp.tools.definition import Effects, tool
from tabulite_mcp.tools.runtime.calls import Call

_Limit = Annotated[int | None, Field(ge=1, description="Most rows.")]


@tool("Query with SQL", "query", view="grid")
def query_sql(
    call: Call, sql: p.Sql, dialect: p.Dialect = "sqlite", limit: _Limit = None, connection: p.Connection = None
) -> Document:
    """Analyze imported tables (count, total, average, filter, group, join, rank, pivot, trend) with one read-only
    SELECT (SQLite dialect). Every column is TEXT, so to sum, compare or sort numbers and dates use the column's
    recommended_cast: TRY_INTEGER, TRY_REAL, TRY_DATE, TRY_DATETIME or TRY_BOOLEAN, with a format where the profile
    gives one. They give NULL for what they cannot read, so check the denominator: COUNT(*) beside COUNT(TRY_REAL(x)).
    Aggregate in SQL, since results are capped; use export_query for large ones. Also available: median, percentile(x,
    0-100), stddev, variance, corr, regr_slope(y,x), regr_intercept, regr_r2, jaro_winkler_similarity, REGEXP, math and
    window functions. Read warnings first: each says what may be wrong and what to write instead. Tell the
    user of any that remain."""
    return call.read(requests.QuerySql(sql, dialect, limit, connection))


@tool("Export a query", "export", Effects(read_only=False, idempotent=False))
def export_query(
    call: Call,
    sql: p.Sql,
    file_name: Annotated[
        Name | None,
        Field(description="Ending in .csv, .tsv, .json, .jsonl, .md (each may add .gz), .parquet or .xlsx."),
    ] = None,
    dialect: p.Dialect = "sqlite",
    escape_formulas: Annotated[bool, Field(description="Put ' before text that a spreadsheet would run.")] = True,
    connection: p.Connection = None,
) -> Document:
    """Save or download a query's whole result, with no row cap, as a new file (CSV, Excel spreadsheet and others) in
    the exports folder. No rows come back."""
    return call.export(requests.ExportQuery(sql, dialect, file_name, escape_formulas, connection))


@tool("Query a file in place", "query-file", view="grid")
def query_file(call: Call, path: p.SourcePath, sql: p.Sql, limit: _Limit = None) -> Document:
    """Run DuckDB SQL on files, as the view data, with no import. Parquet keeps its types; CSV and JSON are
    text (use TRY_ casts). Warns as query_sql does."""
    return call.read(requests.QueryFile(path, sql, limit))
