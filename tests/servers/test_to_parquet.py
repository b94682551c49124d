import json
import subprocess
import sys

import duckdb
import pytest

# Each of these is misread by Trino's own CSV reader.
FILES = {
    "a.csv": b'Id,"Size, net",Path\n007,"5"" pipe",C:\\tmp\n2,"two\nlines",\n\n',
    "_b.csv": 'Export of May\n\npath;id;"size, net"\ncafé;3;1,5\nthé;4;2,5\n'.encode("cp1252"),
}
ROWS = [("007", '5" pipe', "C:\\tmp"), ("2", "two\nlines", None), ("3", "1,5", "café"), ("4", "2,5", "thé")]


@pytest.fixture
def files(tmp_path):
    (tmp_path / "in").mkdir()
    for name, content in FILES.items():
        (tmp_path / "in" / name).write_bytes(content)
    return tmp_path


def convert(folder, *flags):
    command = [sys.executable, "-c", "from tabulite_mcp.cli import main; main()", "to-parquet", "in/*.csv", "parts"]
    done = subprocess.run(
        [*command, "--workspace", "w", "--source", "s", *flags], cwd=folder, capture_output=True, text=True
    )
    return done.returncode, json.loads(done.stdout) if "--json" in flags else done.stdout


def statuses(document):
    return {item["file"]: item["status"] for item in document["files"]}


@pytest.mark.slow
def test_files_become_parts_of_text_and_a_second_run_does_only_what_is_left(files):
    (files / "in/c.csv").write_text('id,extra\n5,"never closed\n6,x\n')
    code, first = convert(files, "--json")
    assert (code, statuses(first)) == (1, {"_b.csv": "converted", "a.csv": "converted", "c.csv": "failed"})
    assert "create_table" not in first
    read = 'SELECT id, "size net", path FROM read_parquet(?, union_by_name = true) ORDER BY id'
    assert duckdb.connect().execute(read, [f"{files}/parts/*.parquet"]).fetchall() == ROWS

    (files / "in/c.csv").write_text("id,extra\n5,x\n")
    (files / "parts/old.parquet").touch()
    code, second = convert(files, "--json")
    assert (code, statuses(second)) == (0, {"_b.csv": "kept", "a.csv": "kept", "c.csv": "converted"})
    assert second["row_count"] == 5
    assert second["files"][0]["warnings"] == first["files"][0]["warnings"] != []
    told = " ".join(warning["message"] for warning in second["warnings"])
    assert "'extra' is not in '_b.csv', 'a.csv'" in told and "'old.parquet'" in told
    (debris := files / "parts/.tabulite-0123").mkdir()  # As a kill just after the last part leaves it.
    assert second["create_table"] in convert(files)[1]
    assert not debris.exists()
    assert not (files / "w/databases/main.sqlite").exists()


@pytest.mark.trino
def test_trino_reads_the_parts_by_the_printed_statement(files, trino):
    statement = convert(files, "--json")[1]["create_table"]
    trino.admin("CREATE SCHEMA IF NOT EXISTS hive.parts")
    trino.admin("DROP TABLE IF EXISTS hive.parts.parts")
    trino.admin(statement.replace("CREATE TABLE ", "CREATE TABLE hive.parts."))
    assert trino.admin('SELECT id, "size net", path FROM hive.parts.parts ORDER BY id') == list(map(list, ROWS))
