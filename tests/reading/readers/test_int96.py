"""Parquet's INT96 timestamps, which hold nanoseconds."""

import json
import struct

import duckdb
import pytest

from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.reading.readers.duckdb_rows import open_parquet
from tests.support import codes

NOON = 12 * 3600 * 10**9
TIMES = ["2025-01-01 12:00:00", "9999-12-31 23:59:59.5", "0001-01-01 00:00:00", None]
EXACT = ["2025-01-01 12:00:00.000000123", *TIMES[1:]]


def write(file, columns, nanoseconds):
    """DuckDB writes no nanoseconds, so they are added to the bytes of each noon."""
    times = ", ".join(f"({'NULL' if time is None else literal(time)}::TIMESTAMP)" for time in TIMES)
    with duckdb.connect() as duck:
        duck.execute(
            f"COPY (SELECT {columns} FROM (VALUES {times}) v(t)) TO {literal(str(file))} "
            "(FORMAT parquet, COMPRESSION uncompressed, WRITE_TIMESTAMP_AS_INT96 true)"
        )
    file.write_bytes(file.read_bytes().replace(struct.pack("<q", NOON), struct.pack("<q", NOON + nanoseconds)))


@pytest.mark.parametrize(("nanoseconds", "times"), [(123, EXACT), (0, TIMES)])
def test_an_import_keeps_every_digit_and_every_year(tmp_path, nanoseconds, times):
    file = tmp_path / "t.parquet"
    write(file, "t, {'x': t, 'n': 1} AS s, [{'a b': [t]}, NULL] AS l, MAP {'k': t} AS m", nanoseconds)
    with open_parquet(file, tmp_path) as opened:
        assert opened.table.names == ["t", "s.x", "s.n", "l", "m"]
        assert opened.table.declared_types[:2] == ["TIMESTAMP", "TIMESTAMP"]
        rows = [[*row[:3], *map(json.loads, row[3:])] for row in opened.table.rows]
    assert rows == [[time, time, "1", [{"a b": [time]}, None], {"k": time}] for time in times]


def test_a_query_in_place_says_when_it_loses_nanoseconds(project):
    write(project.source / "fine.parquet", "1 AS n, t, [t] AS l", 123)
    write(project.source / "coarse.parquet", "1 AS n, t, [t] AS l", 0)

    def warned(path, items):
        return codes(project.api.query_file(path, f"SELECT {items} FROM data"))

    assert warned("fine.parquet", "count(DISTINCT t)") == warned("fine.parquet", "l") == {"lost_precision"}
    assert warned("*.parquet", "*") == {"lost_precision"}
    assert warned("fine.parquet", "sum(n)") == warned("coarse.parquet", "*") == set()
