"""Avro, BSON, Stata, SPSS and SAS."""

import tracemalloc

import pytest

from tabulite_mcp.reading.readers.stats_values import writer_for
from tests.support import fails
from tests.support.opened import opened
from tests.support.packed import FILES, avro, documents, spss, stata, transport


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard"])
def test_avro(codec):
    table = opened("a.avro", avro(codec))
    assert dict(zip(table.names, *table.rows, strict=True)) == {
        "rate": "0.1",
        "price": "1.10",
        "at": "2025-01-31 09:00:00+00",
        "exact": "1970-01-01 00:00:00.000000001+00",
        "to.ok": "true",
        "tags": f'{{"a":{2**62}}}',
    }


def test_bson():
    table = opened("a.bson", documents())
    assert table.names == ["_id", "n", "to.at", "tags"]
    assert table.rows == [["ab" * 12, str(2**62), "2025-01-31 09:00:00+00", None], [None, "1.10", None, '[1,"a",null]']]


def test_stata_has_labels_and_missing_codes_beside_the_values():
    table = opened("a.dta", stata())
    assert table.names == ["vote", "vote_label", "rate", "day", "vote_missing"]
    assert table.rows == [
        ["1", "Yes", "0.1", "2025-01-31", None],
        [None, "Refused", "2.5", "1960-01-01", ".a"],
        [None, None, "3", "1959-12-31", None],
    ]
    assert "'vote'" in table.warnings["values_skipped"]


def test_spss_keeps_a_missing_code_out_of_the_values(monkeypatch):
    monkeypatch.setattr("tabulite_mcp.reading.readers.stats_rows._FIRST_CELLS", 1)
    table = opened("a.sav", spss([*range(300), -9]))
    assert table.names == ["AGE", "AGE_label", "AGE_missing"]
    assert table.rows == [*([str(n), None, None] for n in range(300)), [None, "Refused", "-9"]]
    assert opened("a.sav", spss([30, -8])).warnings == {}


def test_sas_transport():
    assert opened("a.xpt", transport()).rows == [["1"], ["2"]]
    with fails("unsupported_format", "several data sets"):
        opened("a.xpt", transport() + transport()[240:])


@pytest.mark.parametrize(
    ("program", "display", "value", "text"),
    [
        ("stata", "%tc", 1500, "1960-01-01 00:00:01.500000"),
        ("stata", "%tm", 780, "2025-01"),
        ("stata", "%tq", -1, "1959-Q4"),
        ("spss", "TIME8", 36 * 3600, "36:00:00"),
        ("spss", "EDATE10", 86400, "1582-10-15"),
        ("sas", "YYMMDDD10.", 23772, "2025-01-31"),
        ("sas", "DATETIME20", 60, "1960-01-01 00:01:00"),
        ("sas", "DATE9", 1e12, "1000000000000"),
        ("sas", "DOLLAR8.2", 23772.5, "23772.5"),
    ],
)
def test_a_display_format_tells_a_date(program, display, value, text):
    assert writer_for(program, display, "double")(value) == text


@pytest.mark.parametrize("name", FILES)
def test_a_file_cut_short_or_of_another_kind_is_refused(name):
    for content in (FILES[name]()[: -90 if name == "a.dta" else -5], b"id,name\n1,Ann\n"):
        with fails("source_unreadable", "damaged, cut short"):
            opened(name, content)


@pytest.mark.parametrize(
    ("name", "start"), [("a.bson", b"\xff\xff\xff\x7f"), ("a.avro", b"Obj\x01\x04\xfc\xff\xff\xff\x7f")]
)
def test_a_length_that_claims_gigabytes_is_damage_and_takes_none(name, start):
    tracemalloc.start()
    try:
        with fails("source_unreadable", "damaged, cut short"):
            opened(name, start + FILES[name]()[len(start) :])
        assert tracemalloc.get_traced_memory()[1] < 1 << 28
    finally:
        tracemalloc.stop()


def test_a_variable_with_no_name_is_damage():
    with fails("source_unreadable", "a variable has no name"):
        opened("a.dta", stata().replace(b"rate", bytes(4)))


def test_a_missing_extra_names_the_command(monkeypatch):
    monkeypatch.setattr("tabulite_mcp.reading.opening.find_spec", lambda name: None)
    with fails("unsupported_format", 'pip install ".[formats]"'):
        opened("a.sav", spss())


def test_a_glob_of_new_formats_is_listed_previewed_and_queried(project):
    (project.source / "p.sav").write_bytes(spss())
    (project.source / "p.xml").write_text('<r><p AGE="1"/><p AGE="2"/></r>')
    (project.source / "p.html").write_text("<table><tr><th>AGE<tr><td>3<tr><td>4</table>")
    assert [each["format"] for each in project.api.list_sources()["sources"]] == ["html", "spss", "xml"]
    assert project.api.inspect_source("p.sav")["declared_types"] == ["F8.0", "value labels", "missing codes"]
    assert project.api.query_file("p.*", "SELECT SUM(TRY_INTEGER(AGE)) FROM data")["rows"] == [[80]]
