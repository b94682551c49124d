"""Turning a table's profile into the fields and warnings of a tool's result."""

import math
import re

from tabulite_mcp.common.notices import Notice, examples
from tabulite_mcp.common.results import Document, Result
from tabulite_mcp.specs.records import Column, Table


def describe_column(column: Column) -> Document:
    is_text, recommended = column.logical_type == "TEXT", column.recommended
    share = math.floor(10_000 * (1 - column.unread / max(column.values, 1))) / 10_000
    described: Document = {
        "name": column.name,
        "logical_type": column.logical_type,
        "confidence": 1.0 if is_text else share,
        "nulls": column.nulls,
        "invalid": 0 if is_text else column.unread,
        "recommended_cast": recommended and recommended.sql(column.sql_name),
    }
    if column.is_code:
        described["note"] = "Codes or ids: a numeric cast would lose leading zeros or digits."
    elif is_text and column.casts:
        described["nearly"] = {
            "logical_type": column.casts[0].type,
            "confidence": share,
            "cast": None if column.is_ambiguous else column.casts[0].sql(column.sql_name),
            "invalid": column.unread,
            "invalid_examples": column.unread_examples,
        }
    elif _may_be_serial_dates(column):
        described["note"] = (
            "May be spreadsheet serial dates, which count days from 1899-12-30. If so, in SQLite: "
            f"date(TRY_REAL({column.sql_name}) + 2415018.5)."
        )
    if column.is_ambiguous and not column.is_code:
        described["candidate_casts"] = [cast.sql(column.sql_name) for cast in column.casts]
    return described


def _may_be_serial_dates(column: Column) -> bool:
    is_in_range = 20_000 <= (column.low or 0) <= (column.high or 0) <= 60_000  # From 1954 to 2064.
    return is_in_range and bool(re.search(r"(?:^|[^a-z])(?:date|datum|fecha)|(?-i:Date)", column.name, re.IGNORECASE))


def ambiguity(column: Column, written: str) -> Notice:
    """`written` is the column as the caller's SQL names it."""
    example = column.example or ""
    readings = " or ".join(f"{cast.read(example)} by {cast.sql(written)}" for cast in column.casts)
    return Notice(
        code="ambiguous_format",
        message=f"The format of the {column.values - column.unread} values of {written} is in doubt: "
        f"{examples([example])} is {readings}. Ask the user which is meant, or tell from where the file "
        "comes, and use that cast.",
    )


def mixed_units(column: Column, written: str) -> Notice:
    unit = next(unit for unit in column.units if unit != "none")
    return Notice(
        code="mixed_units",
        message=f"{written} mixes {len(column.units)} currencies or units ({', '.join(column.units)}). The "
        "cast reads only the amounts, so a sum adds them up unconverted. Take one at a time, as in "
        f"WHERE instr({written}, '{unit}') > 0.",
    )


def column_warnings(column: Column) -> list[Notice]:
    found = [ambiguity(column, column.sql_name)] if column.is_ambiguous and not column.is_code else []
    return found + ([mixed_units(column, column.sql_name)] if column.units else [])


def describe_table(table: Table, lead: Document, offset: int = 0, keys: list[str] | None = None) -> Result:
    """`lead` with the table's warnings, its unique `keys` if they are known, its receipt, and a page of its columns."""
    record = table.record
    of_columns = [notice for column in table.columns for notice in column_warnings(column)]
    fields = lead | {"table": table.name, "row_count": table.entry.row_count, "source": table.entry.path}
    result = Result(fields, [*record.warnings, *record.cautions, *of_columns])
    if keys is not None:
        result.add_list(keys, lambda shown: {"unique_keys": shown}, flag_cut=False)
    result.add_list([record.receipt], lambda shown: {"receipt": shown[0]} if shown else {}, flag_cut=False)
    return result.add_page("columns", map(describe_column, table.columns[offset:]), offset)
