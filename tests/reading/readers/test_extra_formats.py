"""Avro, BSON, Stata, SPSS and SAS. pyreadstat writes only from data frames, so its files are packed here."""

import datetime
import io
import struct
from decimal import Decimal

import bson
import fastavro
import pytest

from tabulite_mcp.reading.readers.stats_values import writer_for
from tests.support import fails
from tests.support.opened import opened

MOMENT = datetime.datetime(2025, 1, 31, 9, tzinfo=datetime.UTC)


def avro(codec="null"):
    fields = {
        "rate": (["null", "float"], 0.1),
        "price": ({"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}, Decimal("1.10")),
        "at": ({"type": "long", "logicalType": "timestamp-millis"}, MOMENT),
        "exact": ({"type": "long", "logicalType": "timestamp-nanos"}, 1),
        "to": ({"type": "record", "name": "To", "fields": [{"name": "ok", "type": "boolean"}]}, {"ok": True}),
        "tags": ({"type": "map", "values": "long"}, {"a": 2**62}),
    }
    schema = {"type": "record", "name": "R", "fields": [{"name": n, "type": t} for n, (t, _) in fields.items()]}
    stream = io.BytesIO()
    fastavro.writer(stream, schema, [{name: value for name, (_, value) in fields.items()}], codec)
    return stream.getvalue()


def documents():
    first = {"_id": bson.ObjectId("ab" * 12), "n": bson.Int64(2**62), "to": {"at": MOMENT}}
    return bson.encode(first) + bson.encode({"n": bson.Decimal128("1.10"), "tags": [1, "a", None]})


def stata(rows=((1, 0.1, 23772), (102, 2.5, 0), (101, 3, -1))):
    """Format 114, in which a byte of 101 is the plain missing value, and 102 is `.a`."""

    def padded(width, *texts):
        return b"".join(text.ljust(width, b"\0") for text in texts)

    head = struct.pack("<4BHI", 114, 2, 1, 0, 3, len(rows)) + bytes(99) + bytes([251, 254, 253])
    head += padded(33, b"vote", b"rate", b"day") + bytes(8) + padded(49, b"%8.0g", b"%9.0g", b"%tdDD/NN/CCYY")
    head += padded(33, b"votes", b"", b"") + padded(81, b"How they voted", b"", b"") + bytes(5)
    labels = struct.pack("<6i", 2, 12, 0, 4, 1, 2147483622) + b"Yes\0Refused\0"
    data = b"".join(struct.pack("<bfi", *row) for row in rows)
    return head + data + struct.pack("<i", len(labels)) + padded(36, b"votes") + labels


def spss(values=(30, -9, 40)):
    """One variable, in which -9 is declared missing and has a label."""
    head = b"$FL2" + b" " * 60 + struct.pack("<5id", 2, 1, 0, 0, len(values), 100) + b"01 Jan 2500:00:00" + b" " * 67
    variable = struct.pack("<6i8sd", 2, 0, 0, 1, 0x050800, 0x050800, b"AGE     ", -9)
    labels = struct.pack("<2idB7s3i", 3, 1, -9, 7, b"Refused", 4, 1, 1)
    return head + variable + labels + struct.pack(f"<2i{len(values)}d", 999, 0, *values)


def transport():
    """One variable, with the values 1 and 2 as IBM floats."""

    def header(name, digits="0" * 30):
        return f"HEADER RECORD*******{name:8}HEADER RECORD!!!!!!!{digits}  ".encode()

    stamp = b"01JAN25:00:00:00"
    library = header("LIBRARY") + b"SAS     SAS     SASLIB  9.4".ljust(64) + stamp + stamp.ljust(80)
    member = header("MEMBER", "000000000000000001600000000140") + header("DSCRPTR")
    member += b"SAS     T       SASDATA 9.4".ljust(64) + stamp + stamp.ljust(80)
    variable = (struct.pack(">4h", 1, 0, 8, 1) + b"N".ljust(56) + bytes(8) + b" " * 8 + bytes(60)).ljust(160)
    data = (b"\x41\x10" + bytes(6) + b"\x41\x20" + bytes(6)).ljust(80)
    return library + member + header("NAMESTR", "0000000001" + "0" * 20) + variable + header("OBS") + data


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


FILES = {"a.avro": avro, "a.bson": documents, "a.dta": stata, "a.sav": spss, "a.xpt": transport}


@pytest.mark.parametrize("name", FILES)
def test_a_file_cut_short_or_of_another_kind_is_refused(name):
    for content in (FILES[name]()[: -90 if name == "a.dta" else -5], b"id,name\n1,Ann\n"):
        with fails("source_unreadable", "damaged, cut short"):
            opened(name, content)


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
