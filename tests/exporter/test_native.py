"""DuckDB writes an offloaded query's file, and bins its chart. Both must come out as they do row by row."""

import random
from pathlib import Path

import duckdb
import pytest

TEXTS = ["plain", "", " padded ", 'a "quote"', "a,b", "two\nlines", "-5", "é"]
NUMBERS = ["0.1", "1e16", "1e-5", "100000", "-0.0", "123456789.123456789", "1e300", "oops", ""]
MOMENTS = ["2024-02-29", "2024-02-29 10:11:12", "0987-01-01T00:00:00.25", ""]


@pytest.fixture(scope="module")
def engines(make_shared_project):
    dice = random.Random(1)
    cells = (
        [dice.choice(TEXTS).replace('"', '""'), dice.choice(NUMBERS), dice.choice(MOMENTS), dice.randrange(100) / 10]
        for _ in range(6000)
    )
    lines = "".join('{},"{}",{},{},{}\n'.format(number, *row) for number, row in enumerate(cells))
    projects = [make_shared_project(accelerate=mode) for mode in ("always", "off")]
    for project in projects:
        project.load("t.csv", "id,text,number,moment,tenth\n" + lines)
    return projects


@pytest.mark.parametrize(
    "columns",
    [
        "text, TRY_INTEGER(id), TRY_REAL(number), TRY_DATE(moment), TRY_DATETIME(moment)",
        "id, TRY_BOOLEAN(substr(id, 1, 1))",
        "id, id",
        "id, '=' || text",
        "id, TRY_REAL(number) * 1e300",
    ],
)
def test_an_export_is_the_same_whoever_writes_it(engines, columns):
    sql = f"SELECT {columns} FROM t"
    ours, theirs = (Path(project.api.export_query(sql, "a.csv")["path"]).read_bytes() for project in engines)
    assert ours == theirs
    files = (project.api.export_query(sql, "a.parquet")["path"] for project in engines)
    ours, theirs = (duckdb.connect().execute("FROM read_parquet(?)", [file]) for file in files)
    assert (ours.description, ours.fetchall()) == (theirs.description, theirs.fetchall())


@pytest.mark.parametrize(
    ("columns", "arguments"),
    [
        ("TRY_REAL(tenth) AS x", {"kind": "histogram"}),
        ("TRY_DATETIME(moment) AS x, text", {"kind": "histogram", "color": "text"}),
        ("TRY_INTEGER(id) AS x, TRY_REAL(number) AS y", {"kind": "scatter"}),
    ],
)
def test_a_binned_chart_is_the_same_whoever_counts(engines, columns, arguments):
    drawn = [project.api.plot_query(f"SELECT {columns} FROM t", file_name="a.svg", **arguments) for project in engines]
    assert [chart["engine"] for chart in drawn] == ["duckdb", "sqlite"]
    ours, theirs = (sorted(Path(chart["path"]).read_text(encoding="utf-8").split("<")) for chart in drawn)
    assert ours == theirs
