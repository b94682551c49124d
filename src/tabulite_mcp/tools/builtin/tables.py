"""Tools over imported tables."""

from typing import Annotated, Literal

from pydantic import Field

from tabulite_mcp.common.limits import MAX_TOP_VALUES
from tabulite_mcp.common.results import Document
from tabulite_mcp.specs import requests
from tabulite_mcp.specs.base import Name
from tabulite_mcp.tools.builtin import parameters as p
from tabulite_mcp.tools.definition import Effects, tool
from tabulite_mcp.tools.runtime.calls import Call


@tool("List tables", "tables")
def list_tables(call: Call, *, offset: p.Offset = 0, connection: p.Connection = None) -> Document:
    """See earlier work: each table's rows, columns, casts, notes, what it is made from and whether it is stale; and
    likely joins (relationships)."""
    return call.read(requests.ListTables(offset, connection))


@tool("Profile a table", "profile")
def profile_table(call: Call, table: p.TableName, *, offset: p.Offset = 0, connection: p.Connection = None) -> Document:
    """Describe or summarize a table's schema and data quality, over every row: each column's logical type, its
    missing (nulls) and unreadable (invalid) values, and its recommended_cast. Also unique keys,
    duplicate rows, and the import's warnings."""
    return call.read(requests.ProfileTable(table, offset, connection))


@tool("Profile a column", "column")
def profile_column(
    call: Call,
    table: p.TableName,
    column: Annotated[str, Field(description="Column name.")],
    limit: Annotated[int, Field(ge=1, description=f"Top values to list, up to {MAX_TOP_VALUES}.")] = 10,
    connection: p.Connection = None,
) -> Document:
    """One column's statistics and distribution: distinct count, range, mean, quartiles, most frequent values and
    invalid examples. Use it to learn the exact values to filter on."""
    return call.read(requests.ProfileColumn(table, column, limit, connection))


@tool("Sample rows", "sample", view="grid")
def sample_table(
    call: Call,
    table: p.TableName,
    limit: Annotated[int, Field(ge=1, description="Rows to return.")] = 10,
    seed: Annotated[int | None, Field(description="Picks random rows, repeatably.")] = None,
    *,
    offset: Annotated[int, Field(ge=0, description="A next_offset.")] = 0,
    connection: p.Connection = None,
) -> Document:
    """Show a table's first rows, or random ones. For a look only: compute answers with query_sql."""
    return call.read(requests.SampleTable(table, limit, seed, offset, connection))


@tool("Find a value", "find")
def find_values(
    call: Call,
    text: Annotated[str, Field(max_length=200, description="A name or code.")],
    tables: Annotated[list[Name] | None, Field(description="Default: all.")] = None,
    match: Annotated[
        Literal["contains", "whole", "similar"], Field(description="similar also finds misspellings.")
    ] = "contains",
) -> Document:
    """Search every table and column for a text, ignoring case and accents: where it appears, how often, and how it
    is spelled."""
    return call.read(requests.FindValues(text, tables, match))


@tool("Delete a table", "delete", Effects(read_only=False, destructive=True))
def delete_table(
    call: Call,
    table: p.TableName,
    confirm: Annotated[bool, Field(description="Needed to delete.")] = False,
) -> Document:
    """Delete (drop, remove) an imported table, or without confirm say what would go. Source files and exports
    stay."""
    return call.write(requests.DeleteTable(table, confirm))
