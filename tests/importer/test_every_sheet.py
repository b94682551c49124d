"""sheet="*" imports every table of a file in one call."""

import sqlite3
import zipfile
from contextlib import closing

import pytest
import xlsxwriter

from tests.support import fails, message


@pytest.fixture(scope="module")
def project(make_shared_project):
    return make_shared_project()


def workbook(file, sheets):
    with xlsxwriter.Workbook(file) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return file


def made(result):
    return [(table["table"], table["status"], table["row_count"]) for table in result["tables"]]


def test_a_workbook(project):
    sheets = {"Q 1": [["item", "n"], ["a", 1], ["b", 2]], "Empty": [], "Q-1": [["item", "n"], ["c", 3.5]]}
    workbook(project.source / "book.xlsx", sheets)
    result = project.api.import_source("book.xlsx", sheet="*")
    assert made(result) == [("book_q_1", "imported", 2), ("book_q_1_2", "imported", 1)]
    assert (result["tables"][1]["sheet"], result["tables"][1]["columns"]) == ("Q-1", ["item", "TRY_REAL(n)"])
    assert project.api.import_source("book.xlsx", sheet="*")["status"] == "reused"
    workbook(project.source / "book.xlsx", sheets | {"Q-1": [["item", "n"], ["c", 3], ["d", 4], ["e", 9]]})
    replaced = project.api.import_source("book.xlsx", sheet="*", replace=True)
    assert made(replaced) == [("book_q_1", "imported", 2), ("book_q_1_2", "imported", 3)]


def test_a_database_under_another_name(project):
    with closing(sqlite3.connect(project.source / "shop.db")) as db:
        db.executescript("CREATE TABLE a AS SELECT 1 AS x; CREATE TABLE b AS SELECT 'y' AS y UNION SELECT 'z'")
    assert made(project.api.import_source("shop.db", "s", sheet="*")) == [
        ("s_a", "imported", 1),
        ("s_b", "imported", 2),
    ]


def test_an_archive_with_a_workbook_and_a_damaged_member(project):
    inner = workbook(project.source / "inner.xlsx", {"N": [["k"], ["n1"]], "S": [["k"], ["s1"], ["s2"]]})
    with zipfile.ZipFile(project.source / "all.zip", "w") as archive:
        archive.writestr("bad.parquet", "not Parquet")
        archive.writestr("list.csv", "a,b\n1,2\n")
        archive.write(inner, "areas.xlsx")
    result = project.api.import_source("all.zip", sheet="*")
    assert [(table["sheet"], table["row_count"]) for table in result["tables"]] == [
        ("list.csv", 1),
        ("areas.xlsx/N", 1),
        ("areas.xlsx/S", 2),
    ]
    assert "'bad.parquet' was not imported" in message(result, "other_tables")


def test_a_file_of_one_table_and_a_glob(project):
    project.write("one.csv", "a,b\n5,6\n")
    assert made(project.api.import_source("one.csv", sheet="*")) == [("one", "imported", 1)]
    project.write("two.xls", "a\tb\n5\t6\n")
    assert made(project.api.import_source("two.xls", sheet="*")) == [("two", "imported", 1)]
    with fails("invalid_argument", "not a glob"):
        project.api.import_source("*.xlsx", sheet="*")
