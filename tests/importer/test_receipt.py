"""What an import tells its caller: the receipt, null markers, kept warnings, and the preview."""

import pytest

from tests.support import codes, fails, message
from tests.support.reading import BODY, HEADER, read

REPORT = "Sales report\n\n" + HEADER + BODY + "\nFlo,N/A,\nGus,NULL\nTotal,,622.25\n\nSource: ledger\n"


@pytest.fixture(scope="module")
def project(make_shared_project):
    return make_shared_project()


def test_the_receipt_accounts_for_every_record_and_is_kept(project):
    result = project.load("report.csv", REPORT)
    assert result["receipt"] == {
        "records": REPORT.count("\n"),
        "data": 7,
        "header": 1,
        "blank": 3,
        "set_aside": 3,
        "nulls_by_marker": {"": 2, "N/A": 1, "NULL": 1},
    }
    assert codes(result) == {"title_rows", "footer_rows", "ragged_rows"}
    assert "Total,,622.25" in message(result, "footer_rows")
    profile = project.api.profile_table("report")
    assert (profile["receipt"], profile["warnings"]) == (result["receipt"], result["warnings"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("TITLED.CSV", "Stock\n\nitem;price;\nTee;3,50;\nKaffee;12,00;\n"),
        ("unicode.txt", "city\tn\r\nKöln\t1\r\nOslo\t5\r\n".encode("utf-16")),
        ("legacy.dat", "1|Müller\n2|José|late\n5|Zoë\n".encode("cp1252")),
    ],
)
def test_the_preview_agrees_with_the_import(project, name, content):
    project.write(name, content)
    preview, result = project.api.inspect_source(name), project.api.import_source(name)
    assert preview["columns"] == [column["name"] for column in result["columns"]]
    assert (preview["encoding"], preview["delimiter"]) == (result["encoding"], result["delimiter"])
    assert codes(preview) == codes(result)
    stored = project.rows(f"SELECT * FROM {result['table']}")
    assert preview["rows"] == [[cell or "" for cell in row] for row in stored]


def test_the_preview_reports_a_long_row_just_past_those_that_it_keeps(project):
    project.write("late.csv", HEADER + BODY * 42 + "Flo,2025-02-01,1,late\n" + BODY * 20)
    assert "line 212" in message(project.api.inspect_source("late.csv"), "ragged_rows")


def test_a_workbook_under_a_csv_name_is_refused(project):
    with fails("unsupported_format", "CSV"):
        project.load("book.csv", b"PK\x03\x04" + bytes(40))


def test_only_exact_markers_become_null():
    result = read("id,v\n1,NULL\n2,null\n3,N/A\n4,NA\n5,\n6,n/a\n7, NA\n8,None\n")
    assert [row[1] for row in result.rows] == [None] * 5 + ["n/a", " NA", "None"]


def test_given_markers_replace_the_usual_ones():
    result = read("id,v\n1,-\n2,NULL\n5,\n", null_markers=["-"])
    assert [row[1] for row in result.rows] == [None, "NULL", None]
    assert result.receipt["nulls_by_marker"] == {"": 1, "-": 1}


def test_na_stays_text_among_codes_unless_it_is_asked_for():
    content = "country,region,paid,n\nDE,EMEA,NO,1\nNA,NA,NA,NA\nZA,APAC,YES,3\n"
    result = read(content)
    assert (result.rows[1], result.codes) == (["NA", "NA", None, None], {"marker_kept"})
    assert read(content, null_markers=["NA"]).rows[1] == [None] * 4
