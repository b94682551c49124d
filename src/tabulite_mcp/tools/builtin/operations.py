"""Tools for the work around a question: cleaning, checking and comparing tables."""

from typing import Annotated, Any

from pydantic import Field

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_STEPS
from tabulite_mcp.common.results import Document
from tabulite_mcp.security import resolve_source
from tabulite_mcp.specs import requests
from tabulite_mcp.specs import steps as transform
from tabulite_mcp.specs.base import Name
from tabulite_mcp.specs.rules import load_rules, read_rules
from tabulite_mcp.tools.builtin import parameters as p
from tabulite_mcp.tools.builtin.inputs import Inputs
from tabulite_mcp.tools.definition import Effects, tool
from tabulite_mcp.tools.runtime.calls import Call

TableOrFile = Annotated[str, Field(description="A table or file.")]
Objects = list[dict[str, Any]]


def checked_steps(steps: Objects) -> Objects:
    return [{"op": step.op(), **step.model_dump(exclude_unset=True)} for step in transform.read_steps(steps)]


@tool("Transform a table", "transform", Effects(read_only=False, idempotent=False), view="grid")
def transform_table(
    call: Call,
    table: TableOrFile,
    steps: Annotated[
        Objects | None, Field(max_length=MAX_STEPS, description=f"Each has an op and its keys: {transform.summary()}")
    ] = None,
    file_name: Annotated[Name | None, Field(description="As in export_query.")] = None,
    confirm: Annotated[bool, Field(description="Needed to write the file.")] = False,
    *,
    escape_formulas: Annotated[bool, Field(description="As in export_query.")] = True,
    limit: Annotated[int | None, Field(ge=1, description="Rows to preview.")] = None,
) -> Document:
    """Clean or reshape a table by steps (filter, remove duplicates, fill blanks, merge, anonymize), keeping row
    order, and preview the result. With file_name and confirm=true, write it all to exports; with no steps that
    converts a file, as to Excel. The table never changes. Expressions are DuckDB SQL over
    TEXT columns. Example: [{"op":"where","condition":"TRY_REAL(x)>0"}, {"op":"dedup","keys":["id"],"keep":"last"}].
    fill method: constant, forward, backward. mask method: redact, hash (keyed, still joins), last_digits.
    map values: {"old":"new"}. pivot agg: sum, avg, min, max, count, first, last."""
    # Validate the steps first, so that a mistake is reported without waiting for an import.
    steps = checked_steps(steps or [])
    with Inputs(call) as inputs:
        name, steps = inputs.table(table), [inputs.in_step(step) for step in steps]
        if file_name and confirm:
            return call.export(requests.ExportTransform(name, steps, file_name, escape_formulas))
        note = (
            "A preview: nothing was written. That takes both file_name and confirm=true."
            if file_name or confirm
            else None
        )
        return call.read(requests.PreviewTransform(name, steps, note, limit))
    return inputs.running


@tool("Validate a table", "validate", Effects(read_only=False))
def validate_table(
    call: Call,
    table: TableOrFile,
    rules: Annotated[Objects | None, Field(description='Such as {"column":"age","type":"integer","min":0}.')] = None,
    rules_path: Annotated[Name | None, Field(description="Or a JSON or TOML file of them.")] = None,
    *,
    offset: p.Offset = 0,
) -> Document:
    """Check or audit data quality: count the rows that break each rule. A rule has a column and any of: required,
    unique (true, or other columns), type (integer, real, date, datetime, boolean), min, max, min_length, max_length,
    enum, pattern (full match), format (email, url, uuid, phone, iban, country, currency, language), references
    ("table.column"). Or it has a condition: DuckDB SQL that each row must meet. severity: error, warning, info. NULL
    breaks only required."""
    if (rules is None) == (rules_path is None):
        raise TabuliteError("invalid_argument", "Give either rules or rules_path.")
    file = str(rules_path)
    given = rules if rules is not None else load_rules(*resolve_source(call.config.folder_of(file), file))
    parsed = read_rules(given)
    with Inputs(call) as inputs:
        name = inputs.table(table)
        referred = {rule.references: inputs.reference(rule.references) for rule in parsed if rule.references}
        given = [
            rule.model_dump(exclude_unset=True) | {"references": referred.get(rule.references or "")} for rule in parsed
        ]
        return call.read(requests.ValidateTable(name, given, offset))
    return inputs.running


@tool("Compare two tables", "diff", Effects(read_only=False))
def diff_tables(
    call: Call,
    left: TableOrFile,
    right: TableOrFile,
    key: Annotated[list[Name] | None, Field(description="Columns that identify a row.")] = None,
) -> Document:
    """Compare or reconcile two files, spreadsheets or tables. Gives the differences from left (old) to right (new),
    as text: rows added, removed and changed, schema changes and examples. Without a
    key, rows are only added or removed."""
    with Inputs(call) as inputs:
        return call.export(requests.DiffTables(inputs.table(left), inputs.table(right), key))
    return inputs.running
