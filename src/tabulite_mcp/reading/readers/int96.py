"""Parquet's INT96 timestamps, as Spark, Hive and Impala write them.

DuckDB cuts them to microseconds by default, and as TIMESTAMP_NS it gives infinity for a date such as 9999-12-31.
Only as a struct of a date and a time does it give them whole.
"""

from typing import Any

from duckdb.sqltypes import DuckDBPyType

from tabulite_mcp.common.sqltext import identifier

AS_STRUCT = "int96_as='struct'"


def with_int96_as_text(value: str, usual: DuckDBPyType, whole: DuckDBPyType, depth: int = 0) -> str:
    """SQL for `value` with each INT96 in it as text. Its type is `whole` with `AS_STRUCT`, and `usual` without."""
    if usual == whole:
        return value
    if usual.id == "timestamp":
        return f"(CAST(struct_extract_at({value}, 1) AS VARCHAR) || ' ' || struct_extract_at({value}, 2))"
    ours: list[Any] = usual.children
    theirs: list[Any] = whole.children
    item = f"item{depth}"

    def inner(sql: str, position: int) -> str:
        return with_int96_as_text(sql, ours[position][1], theirs[position][1], depth + 1)

    if usual.id == "list":
        return f"list_transform({value}, lambda {item}: {inner(item, 0)})"
    if usual.id == "map":
        entry = f"({inner(f'{item}.key', 0)}, {inner(f'{item}.value', 1)})"
        return f"map_from_entries(list_transform(map_entries({value}), lambda {item}: {entry}))"
    fields = (
        f"{identifier(name)} := {inner(f'struct_extract_at({value}, {position + 1})', position)}"
        for position, (name, _) in enumerate(ours)
    )
    return f"if({value} IS NULL, NULL, struct_pack({', '.join(fields)}))"
