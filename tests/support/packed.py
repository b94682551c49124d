"""Small files in binary formats. Nothing writes .xlsb, and pyreadstat only data frames, so most are packed here."""

import datetime
import io
import struct
from decimal import Decimal

import bson
import fastavro

from tests.support.formats import zipped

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


FILES = {"a.avro": avro, "a.bson": documents, "a.dta": stata, "a.sav": spss, "a.xpt": transport}


def record(kind, data=b""):
    return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(data)]) + data


def wide(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def xlsb(rows, after=b""):
    """`rows` maps a row's number to its cells. Bytes are an error's code, and row 2 is hidden."""
    cells = b""
    for number, row in rows.items():
        cells += record(0, struct.pack("<I7xB5x", number, 0x10 * (number == 2)))
        for column, cell in row.items() if isinstance(row, dict) else enumerate(row):
            kind = {str: 6, float: 5, bytes: 3}[type(cell)]
            data = wide(cell) if kind == 6 else struct.pack("<d", cell) if kind == 5 else cell
            cells += record(kind, struct.pack("<II", column, 0) + data)
    link = '<Relationships><Relationship Id="r1" Type="x/worksheet" Target="worksheets/sheet1.bin"/></Relationships>'
    root = '<Relationships><Relationship Id="r1" Type="x/officeDocument" Target="xl/workbook.bin"/></Relationships>'
    sheets = record(156, bytes(8) + wide("r1") + wide("Data")) + record(144) + record(132)
    sheet = record(129) + record(148, bytes(16)) + record(145) + cells + record(146) + after
    members = {"xl/workbook.bin": sheets, "xl/_rels/workbook.bin.rels": link, "xl/worksheets/sheet1.bin": sheet}
    return zipped(members | {"_rels/.rels": root})
