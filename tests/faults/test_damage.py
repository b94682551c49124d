"""Damage that leaves a file readable, and so could pass for data. Cruder damage is in test_workspace.py."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tabulite_mcp.common.workspace import FORMAT_VERSION
from tests.support import codes, fails, outside, table_names

ROWS = 6000  # Enough for the default dialect to use the columnar copy too.


@pytest.fixture(scope="module")
def shared(make_shared_project):
    return make_shared_project()


def load(project, name, rows=ROWS):
    """Returns the table's columnar copy."""
    before = set(project.workspace.glob("columnar/*"))
    project.load(f"{name}.csv", "n,tag\n" + "".join(f"{n},{name}\n" for n in range(rows)))
    (copy,) = set(project.workspace.glob("columnar/*")) - before
    return copy


def files(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def in_catalog(project, script):
    with closing(sqlite3.connect(project.workspace / "catalog.sqlite")) as db:
        db.executescript(script)


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
@pytest.mark.parametrize("damage", ["flipped", "swapped"])
def test_a_copy_that_is_damaged_under_a_reader_gives_no_wrong_answer(shared, damage, dialect):
    name = f"{damage}_{dialect}"
    copy, sql = load(shared, name), f"SELECT count(*), sum(TRY_INTEGER(n)), max(tag) FROM {name}"
    expected = [[ROWS, sum(range(ROWS)), name]]
    assert shared.rows(sql, dialect=dialect) == expected
    content = bytearray(copy.read_bytes())
    if damage == "flipped":  # In a block of rows, which is read only once the file has opened well.
        content[content.rindex(b"59995998")] ^= 1
    copy.write_bytes(content if damage == "flipped" else load(shared, f"not_{name}", 10).read_bytes())
    answer = shared.api.query_sql(f"{sql} WHERE n <> ''", dialect)
    assert (answer["rows"], answer["engine"]) == (expected, "duckdb")


@pytest.mark.parametrize(
    "damage",
    [
        "ALTER TABLE imports RENAME COLUMN record TO other; DROP TABLE facts",
        "UPDATE imports SET record = '{'; UPDATE facts SET answer = CAST(x'ff' AS TEXT)",
        "UPDATE imports SET record = replace(record, 'INTEGER', 'REAL'); UPDATE sources SET sha256 = 'f' || sha256; "
        "UPDATE facts SET answer = replace(answer, '20.0', '21.0')",
    ],
    ids=["tables", "garbage", "values"],
)
def test_a_catalog_that_opens_but_is_wrong_changes_no_answer(shared, make_project, damage):
    def answers(project):
        return project.api.profile_column(name, "n"), project.api.profile_table(name)

    name = f"counted_{len(damage)}"
    shared.load(f"{name}.csv", f"n,{name}\n10,x\n20,y\n60,z\n")
    expected = answers(shared)
    assert expected[0]["median"] == 20
    in_catalog(shared, damage)
    assert answers(make_project(shared.source.parent)) == expected  # By a reader that remembers nothing.
    in_catalog(shared, "SELECT record FROM imports; SELECT answer FROM facts")


def test_tables_outlast_their_source_folder(shared):
    load(shared, "orphaned", 3)
    away = shared.source.rename(shared.source.with_name("away"))
    try:
        answer = shared.api.query_sql("SELECT count(*) FROM orphaned")
        assert (answer["rows"], codes(answer)) == ([[3]], set())
        assert shared.api.list_sources()["sources"] == []
        with fails("source_not_found"):
            shared.api.import_source("orphaned.csv", replace=True)
    finally:
        away.rename(shared.source)


def test_a_damaged_profile_is_explained_and_the_advice_works(shared):
    load(shared, "unprofiled", 3)
    outside(shared, "UPDATE _tabulite_manifest SET record = '{' WHERE name = 'unprofiled'")
    with fails("workspace_error", "delete_table", "unprofiled.csv"):
        shared.api.import_source("unprofiled.csv")
    shared.api.delete_table("unprofiled", confirm=True)
    assert shared.api.import_source("unprofiled.csv")["status"] == "imported"


@pytest.mark.parametrize("fault", ["cut", "manifest", "newer"])
def test_a_workspace_that_cannot_be_trusted_is_left_as_it_is(shared, make_project, tmp_path, fault):
    shared.load("held.csv", "a,b\n1,x\n")
    shutil.copytree(shared.source.parent, tmp_path, dirs_exist_ok=True)  # With scratch folders that look dead.
    project, code, phrase = make_project(tmp_path), "workspace_error", "Nothing was deleted"
    outside(project, "CREATE TABLE _tabulite_staging_0 (a)")
    (project.workspace / "columnar/stray.v2.duckdb").touch()
    main = project.workspace / "databases/main.sqlite"
    if fault == "cut":
        main.write_bytes(main.read_bytes()[:-100])
    elif fault == "manifest":
        outside(project, "ALTER TABLE _tabulite_manifest DROP COLUMN request")
    else:
        in_catalog(project, f"PRAGMA user_version = {FORMAT_VERSION + 1}")
        code, phrase = "workspace_too_new", "Nothing was changed"
    before = files(project.workspace)
    for call in (project.api.list_tables, lambda: project.load("new.csv", "c,d\n2,y\n")):
        with fails(code, phrase):
            call()
    after = files(project.workspace)
    if fault != "newer":  # Reading main.sqlite at all makes these.
        after = {path: content for path, content in after.items() if not path.name.endswith(("-wal", "-shm"))}
    assert after == before


def test_copies_stay_while_the_main_database_is_away(shared, make_project, tmp_path):
    shared.load("held.csv", "a,b\n1,x\n")
    copies = shutil.copytree(shared.workspace / "columnar", tmp_path / "workspace/columnar")
    before = files(copies)
    assert table_names(make_project(tmp_path)) == []
    assert files(copies) == before
