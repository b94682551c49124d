"""A workspace that other programs change, damage or share."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support import fails, outside, table_names


@pytest.fixture(scope="module")
def shared(make_shared_project):
    return make_shared_project()


@pytest.fixture(scope="module")
def neighbour(make_shared_project, shared):
    """Other processes on the same folders."""
    return make_shared_project(shared.source.parent)


def load(project, name):
    return project.load(f"{name}.csv", f"amount,tag\n10,{name}\n20,{name}\n60,{name}\n")


def listed(project, name):
    return next(table for table in project.api.list_tables()["tables"] if table["name"] == name)


def test_a_users_own_table_is_readable_and_never_touched(shared):
    load(shared, "base")
    outside(shared, "CREATE TABLE mine AS SELECT 1 AS n UNION SELECT 2")
    outside(shared, "CREATE VIEW my_view AS SELECT amount FROM base")
    assert listed(shared, "mine")["row_count"] == 2
    assert shared.rows("SELECT count(*) FROM mine, my_view") == [[6]]
    assert shared.api.sample_table("my_view", seed=1)["rows"] == [["10"], ["20"], ["60"]]
    with fails("not_imported"):
        shared.api.profile_table("mine")
    with fails("not_imported"):
        shared.api.delete_table("mine", confirm=True)
    with fails("table_exists", "never replaced"):
        shared.load("mine.csv", "n,m\n3,4\n", replace=True)
    assert shared.api.import_source("mine.csv")["table"].startswith("mine_")

    shared.load("base.csv", "amount,tag\n99,new\n", replace=True)
    assert shared.rows("SELECT * FROM my_view") == [["99"]]
    shared.api.delete_table("base", confirm=True)
    assert listed(shared, "my_view")["row_count"] is None
    assert load(shared, "beside_a_broken_view")["status"] == "imported"
    assert outside(shared, "SELECT n FROM mine") == [(1,), (2,)]
    outside(shared, "DROP VIEW my_view")


@pytest.mark.parametrize(
    ("name", "edit", "total"),
    [
        ("updated", "UPDATE updated SET amount = '1'", 3),
        ("inserted", "INSERT INTO inserted VALUES ('5', 'x')", 95),
        ("emptied", "DELETE FROM emptied", None),
        ("altered", "ALTER TABLE altered ADD COLUMN extra", 90),
    ],
)
def test_an_edited_table_is_read_as_it_now_is(shared, name, edit, total):
    load(shared, name)
    sql = f"SELECT sum(TRY_INTEGER(amount)) FROM {name}"
    assert shared.rows(sql) == [[90]]
    outside(shared, edit)
    assert shared.rows(sql) == [[total]]
    assert "Edited" in listed(shared, name)["note"]
    with fails("not_imported", "edited"):
        shared.api.profile_table(name)
    assert shared.api.import_source(f"{name}.csv", replace=True)["status"] == "imported"
    assert shared.rows(sql) == [[90]]


def test_importing_again_does_not_undo_a_users_edits(shared):
    load(shared, "mended")
    outside(shared, "UPDATE mended SET amount = '1'")
    fresh = shared.api.import_source("mended.csv")["table"]
    assert shared.rows(f"SELECT (SELECT max(amount) FROM mended), (SELECT max(amount) FROM {fresh})") == [["1", "60"]]


@pytest.mark.parametrize("edit", ["DROP TABLE {name}", "ALTER TABLE {name} RENAME TO {name}_elsewhere"])
def test_a_table_that_a_user_took_away_can_be_imported_again(shared, edit):
    name = f"gone_by_{edit.split()[0].lower()}"
    load(shared, name)
    outside(shared, edit.format(name=name))
    assert name not in table_names(shared)
    result = load(shared, name)
    assert (result["status"], result["table"]) == ("imported", name)


def test_a_table_that_a_user_made_under_an_imports_name_is_theirs(shared):
    load(shared, "taken_over")
    outside(shared, "DROP TABLE taken_over")
    outside(shared, "CREATE TABLE taken_over AS SELECT 'precious' AS work")
    with fails("table_exists", "never replaced"):
        shared.api.import_source("taken_over.csv", replace=True)
    assert shared.rows("SELECT work FROM taken_over") == [["precious"]]


def test_quartiles_wait_for_their_first_request_and_are_then_kept(shared, neighbour):
    def kept():
        with closing(sqlite3.connect(shared.workspace / "catalog.sqlite")) as db:
            return db.execute("SELECT count(*) FROM facts WHERE answer LIKE '%q1%'").fetchone()[0]

    before = set(shared.workspace.glob("columnar/*"))
    load(shared, "costly")
    (copy,), count = set(shared.workspace.glob("columnar/*")) - before, kept()
    figures = shared.api.profile_column("costly", "amount")
    assert [figures[name] for name in ("min", "q1", "median", "q3", "max")] == [10, 15, 20, 40, 60]
    assert kept() == count + 1
    copy.unlink()
    assert neighbour.api.profile_column("costly", "amount") == figures
    assert not copy.exists()


@pytest.mark.parametrize("damage", ["lost", "garbage", "truncated"])
def test_no_answer_depends_on_the_catalog(shared, neighbour, damage):
    imported, catalog = load(shared, damage), shared.workspace / "catalog.sqlite"
    if damage == "lost":
        catalog.unlink()
    else:
        catalog.write_bytes(b"not a database" * 500 if damage == "garbage" else catalog.read_bytes()[:5000])
    assert neighbour.api.profile_table(damage)["columns"] == imported["columns"]
    assert neighbour.api.profile_column(damage, "amount")["median"] == 20
    assert load(shared, damage)["status"] == "reused"
    with closing(sqlite3.connect(catalog)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert db.execute("SELECT count(*) FROM facts").fetchone()[0]


@pytest.mark.parametrize("damage", ["deleted", "folder_deleted", "overwritten", "cut"])
def test_a_columnar_copy_is_rebuilt_without_the_source(shared, damage):
    before = set(shared.workspace.glob("columnar/*"))
    load(shared, damage)
    (copy,) = set(shared.workspace.glob("columnar/*")) - before
    (shared.source / f"{damage}.csv").unlink()
    if damage == "deleted":
        copy.unlink()
    elif damage == "folder_deleted":
        shutil.rmtree(copy.parent)
    else:
        copy.write_bytes(b"garbage" * 5000 if damage == "overwritten" else copy.read_bytes()[:20_000])
    assert shared.rows(f"SELECT sum(TRY_INTEGER(amount)) FROM {damage}") == [[90]]
    assert shared.api.profile_column(damage, "amount")["mean"] == 30
    assert copy.exists()


def test_two_processes_import_the_same_and_different_files_at_once(shared, neighbour):
    for name in ("same", "left", "right"):
        shared.write(f"{name}.csv", "n,tag\n" + "".join(f"{n},{name}\n" for n in range(5000)))

    def work(project, own):
        status = project.api.import_source("same.csv")["status"]
        project.api.import_source(f"{own}.csv", table=f"{own}_side")
        return status

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(work, (shared, neighbour), ("left", "right"))) == ["imported", "reused"]
    for project in (shared, neighbour):
        for table in ("same", "left_side", "right_side"):
            assert project.rows(f"SELECT count(*) FROM {table}") == [[5000]]
    assert outside(shared, "PRAGMA integrity_check") == [("ok",)]


def test_a_replacement_is_atomic_to_another_process(shared, neighbour):
    def replace(rows):
        shared.load("swapped.csv", "n,size\n" + "".join(f"{n},{rows}\n" for n in range(rows)), replace=True)

    replace(100)
    with ThreadPoolExecutor(1) as beside:
        writing = beside.submit(lambda: [replace(rows) for rows in (200, 300, 400)])
        while not writing.done():
            ((count, size),) = neighbour.rows("SELECT count(*), max(TRY_INTEGER(size)) FROM swapped")
            assert count == size
        writing.result()
    assert neighbour.rows("SELECT count(*) FROM swapped") == [[400]]


@pytest.mark.parametrize(
    ("file", "newer"),
    [
        ("catalog.sqlite", "PRAGMA user_version = 99"),
        ("databases/main.sqlite", "UPDATE _tabulite_manifest SET format = 99"),
    ],
)
def test_a_newer_format_is_refused_and_left_alone(project, file, newer):
    load(project, "old")
    with closing(sqlite3.connect(project.workspace / file, isolation_level=None)) as db:
        db.execute(newer)
    before = (project.workspace / file).read_bytes()
    for call in (
        project.api.list_tables,
        lambda: project.rows("SELECT * FROM old"),
        lambda: load(project, "new"),
        lambda: project.api.delete_table("old", confirm=True),
    ):
        with fails("workspace_too_new", "format 99", "Upgrade"):
            call()
    assert (project.workspace / file).read_bytes() == before
    assert outside(project, "SELECT count(*) FROM old") == [(3,)]


def test_a_workspace_deleted_under_running_workers_starts_afresh(project):
    load(project, "earlier")
    assert table_names(project) == ["earlier"]
    shutil.rmtree(project.workspace)
    load(project, "afresh")
    assert table_names(project) == ["afresh"]
    assert project.api.profile_column("afresh", "amount")["mean"] == 30


def test_a_damaged_main_database_is_explained_and_the_advice_works(project):
    main = project.workspace / "databases/main.sqlite"
    main.parent.mkdir(parents=True)
    main.write_bytes(b"not a database" * 500)
    for call in (project.api.list_tables, lambda: load(project, "fresh")):
        with fails("workspace_error", "move it away"):
            call()
    main.rename(main.with_name("damaged"))
    load(project, "fresh")
    assert table_names(project) == ["fresh"]
