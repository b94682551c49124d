"""Turning a table's profile into the fields and warnings of a tool's result."""

import math
import re

from tabulite_mcp.casting import Cast, numbers
from tabulite_mcp.casting.numbers import ROUNDED_ID
from tabulite_mcp.casting.serials import are_serials
from tabulite_mcp.common.notices import Notice, examples
from tabulite_mcp.common.results import Document, Result
from tabulite_mcp.common.sqltext import fold_name
from tabulite_mcp.specs.records import Column, Table


def describe_column(column: Column) -> Document:
    is_text, recommended = column.logical_type == "TEXT", column.recommended
    invalid = 0 if lacks_only_numbers(column) else column.unread
    share = math.floor(10_000 * (1 - invalid / max(column.values, 1))) / 10_000
    described: Document = {
        "name": column.name,
        "logical_type": column.logical_type,
        "confidence": 1.0 if is_text else share,
        "nulls": column.nulls,
        "invalid": 0 if is_text else invalid,
        "recommended_cast": recommended and recommended.sql(column.sql_name),
    }
    if is_text and column.casts and not column.is_code:
        described["nearly"] = {
            "logical_type": column.casts[0].type,
            "confidence": share,
            "cast": None if column.is_ambiguous else column.casts[0].sql(column.sql_name),
            "invalid": column.unread,
            "invalid_examples": column.unread_examples,
        }
    if column.is_ambiguous and not column.is_code:
        described["candidate_casts"] = [cast.sql(column.sql_name) for cast in column.casts]
    return described | ({"note": note} if (note := _note(column)) else {})


def lacks_only_numbers(column: Column) -> bool:
    """Whether all that its cast leaves out is Eurostat's `:`. The profile lists those last among its examples."""
    is_flagged = bool(column.casts) and column.casts[0].ending == numbers.FLAGGED
    return is_flagged and all(map(numbers.is_missing, column.unread_examples))


def _note(column: Column) -> str | None:
    """What the cast takes for granted, or why there is none."""
    if (column.is_code or not column.casts) and re.fullmatch(ROUNDED_ID, column.example or ""):
        return (
            f"Ids that a spreadsheet has rounded, such as {column.example}. Their last digits are lost, so different "
            "ids look alike. Export the file again with this column as text."
        )
    if column.is_code:
        return "Codes or ids: a numeric cast would lose leading zeros or digits."
    if not column.casts:
        return None
    cast = column.casts[0]
    form, mark = cast.format or "", cast.ending.strip()
    if cast.is_duration:
        return f"Durations. The cast gives {form.split()[-1]}; its format may end in days, hours, minutes or seconds."
    if other := numbers.OPPOSITES.get(mark):
        opposite = Cast(cast.type, form.removesuffix(mark) + other).sql(column.sql_name)
        return f"The cast makes {other} negative, and {mark} or no mark positive. For {other} as positive: {opposite}."
    if cast.ending == numbers.FLAGGED:
        return "The cast drops flags such as p (provisional) and e (estimated), and gives NULL for ':' (not available)."
    if first := re.search(r"%\(([0-9]+)\)y", form):
        return (
            f"Two-digit years, which %y would put in the future. The cast reads them as {first[1]} to "
            f"{int(first[1]) + 99}; change {first[1]} in its format to choose another century."
        )
    if "excel" in form:
        return "Spreadsheet serial dates, counted from 1900. If the workbook counted from 1904, use 'excel1904'."
    if cast.is_number and are_serials(column.name, column.low or 0, column.high or 0):
        return f"May be spreadsheet serial dates. If so, use {Cast('DATE', 'excel').sql(column.sql_name)}."
    return None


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


def mixed_units(column: Column, written: str, find: str = "instr") -> Notice:
    """`find` is the dialect's function for the position of one text in another."""
    unit = next(unit for unit in column.units if unit != "none")
    return Notice(
        code="mixed_units",
        message=f"{written} mixes {len(column.units)} currencies or units ({', '.join(column.units)}). The "
        "cast reads only the amounts, so a sum adds them up unconverted. Take one at a time, as in "
        f"WHERE {find}({written}, '{unit}') > 0.",
    )


def column_warnings(column: Column, find: str = "instr") -> list[Notice]:
    found = [ambiguity(column, column.sql_name)] if column.is_ambiguous and not column.is_code else []
    return found + ([mixed_units(column, column.sql_name, find)] if column.units else [])


def user_note(table: Table, column: Column | None = None) -> Document:
    note = table.notes.get(fold_name(column.name) if column else "")
    return {"user_note": note} if note else {}


def describe_table(table: Table, lead: Document, offset: int = 0, keys: list[str] | None = None) -> Result:
    """`lead` with the table's warnings, its unique `keys` if they are known, its receipt, and a page of its columns."""
    record = table.record
    of_columns = [notice for column in table.columns for notice in column_warnings(column)]
    fields = lead | {"table": table.name, "row_count": table.entry.row_count, "source": table.entry.path or None}
    fields |= user_note(table)
    result = Result(fields, [*record.warnings, *record.cautions, *of_columns])
    if keys is not None:
        result.add_list(keys, lambda shown: {"unique_keys": shown}, flag_cut=False)
    result.add_list([record.receipt], lambda shown: {"receipt": shown[0]} if shown else {}, flag_cut=False)
    columns = (describe_column(column) | user_note(table, column) for column in table.columns[offset:])
    return result.add_page("columns", columns, offset)
