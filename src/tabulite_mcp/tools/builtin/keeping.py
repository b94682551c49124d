"""Tools for work that lasts: saved tables, notes, and bringing tables up to date."""

from typing import Annotated

from pydantic import Field

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_NOTE_CHARS, MAX_STEPS
from tabulite_mcp.common.results import Document
from tabulite_mcp.specs import requests
from tabulite_mcp.specs.base import Name, SqlText
from tabulite_mcp.specs.recipes import Recipe
from tabulite_mcp.tools.builtin import parameters as p
from tabulite_mcp.tools.builtin.inputs import Inputs
from tabulite_mcp.tools.builtin.operations import Objects, checked_steps
from tabulite_mcp.tools.builtin.recipes import refresh, save
from tabulite_mcp.tools.definition import Effects, tool
from tabulite_mcp.tools.runtime.calls import Call


@tool("Save a table", "save", Effects(read_only=False, destructive=True))
def save_table(
    call: Call,
    name: Annotated[Name, Field(description="The new table's name.")],
    sql: Annotated[SqlText | None, Field(description="One SELECT.")] = None,
    dialect: p.Dialect = "sqlite",
    table: Annotated[Name | None, Field(description="With steps, instead of sql.")] = None,
    steps: Annotated[Objects | None, Field(max_length=MAX_STEPS, description="As in transform_table.")] = None,
    note: Annotated[str | None, Field(max_length=MAX_NOTE_CHARS, description="What the table is for.")] = None,
    replace: Annotated[bool, Field(description="Replace a table of this name.")] = False,
    connection: p.Connection = None,
) -> Document:
    """Keep a cleaned, joined or summarized result as a new table, with a profile, for later questions
    and conversations. refresh_tables rebuilds it when its sources change. Columns are TEXT
    again: use each one's recommended_cast."""
    if (sql is None) == (table is None) or (steps and sql):
        raise TabuliteError("invalid_argument", "Give either sql, or table and steps.")
    if connection and table:
        raise TabuliteError("invalid_argument", "With connection, give sql, such as SELECT * FROM that table.")
    checked = checked_steps(steps or [])
    with Inputs(call) as inputs:
        if table is None:
            recipe = Recipe(sql, dialect, connection=connection)
        else:
            recipe = Recipe(table=inputs.table(table), steps=list(map(inputs.in_step, checked)))
        key = repr((name, recipe, note, replace))
        return call.job(requests.StageRows, key, lambda job: save(job, name, recipe, replace, note))
    return inputs.running


@tool("Refresh tables", "refresh", Effects(read_only=False, destructive=True))
def refresh_tables(
    call: Call,
    tables: Annotated[list[Name] | None, Field(description="Default: all that are stale.")] = None,
) -> Document:
    """Update or reload stale tables: import changed files again, and rebuild the tables saved from them, in order.
    Reports rows before and after, and changed columns."""
    return call.job(requests.PlanRefresh, repr(tables), lambda job: refresh(job, tables))


@tool("Keep a note", "note", Effects(read_only=False))
def set_note(
    call: Call,
    table: p.TableName,
    note: Annotated[str, Field(max_length=MAX_NOTE_CHARS, description="Replaces the last. Empty removes it.")],
    column: Annotated[Name | None, Field(description="Default: the whole table.")] = None,
) -> Document:
    """Remember what the user explained about a table or column ("amounts are in cents"). Later conversations see it as
    user_note."""
    return call.write(requests.SetNote(table, column, note))
