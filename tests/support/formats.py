"""Writers of small files in each readable format."""

import bz2
import gzip
import io
import json
import lzma
import sqlite3
import zipfile
from contextlib import closing
from xml.sax.saxutils import escape

import duckdb
import xlsxwriter

from tabulite_mcp.common.sqltext import identifier, literal
from tabulite_mcp.reading.readers.archives import zstd
from tests.support.reading import written

COMPRESS = {"gz": gzip.compress, "zst": zstd.compress, "bz2": bz2.compress, "xz": lzma.compress}


def zipped(members):
    """Without the time of writing, so that the fuzzer's seeds repeat their cases."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def members_of(archive):
    with zipfile.ZipFile(io.BytesIO(archive)) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def xlsx(**sheets):
    """A cell is a value, a pair of a value and its number format, or a function that writes it."""
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"strings_to_formulas": False, "strings_to_urls": False}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                for column, cell in enumerate(row):
                    if callable(cell):
                        cell(sheet, number, column)
                    elif isinstance(cell, tuple):
                        sheet.write(number, column, cell[0], book.add_format({"num_format": cell[1]}))
                    else:
                        sheet.write(number, column, cell)
    return stream.getvalue()


def ods_cell(shown, attributes='office:value-type="string"'):
    return f"<table:table-cell {attributes}><text:p>{escape(shown)}</text:p></table:table-cell>"


def ods(*rows, repeated=1):
    """Each row is the XML of its cells. The last is repeated."""
    counts = [1] * (len(rows) - 1) + [repeated]
    body = "".join(
        f'<table:table-row table:number-rows-repeated="{count}">{row}</table:table-row>'
        for row, count in zip(rows, counts, strict=True)
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="Data">{body}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    mime = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": mime, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def parquet(file, select):
    file.parent.mkdir(parents=True, exist_ok=True)
    with duckdb.connect() as duck:
        duck.execute(f"COPY ({select}) TO {literal(str(file))} (FORMAT parquet)")


def write_table(file, names, rows):
    """A table of text and None, in the format that the file's name asks for."""
    extension = file.suffix[1:]
    objects = [dict(zip(names, row, strict=True)) for row in rows]
    if extension in ("sqlite", "duckdb", "parquet"):
        connect = sqlite3.connect if extension == "sqlite" else duckdb.connect
        with closing(connect(":memory:" if extension == "parquet" else file)) as db:
            db.execute(f"CREATE TABLE t ({', '.join(f'{identifier(name)} TEXT' for name in names)})")
            db.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(names))})", rows)
            if extension == "parquet":
                db.execute(f"COPY t TO {literal(str(file))}")
            db.commit()
    elif extension == "json":
        file.write_text(json.dumps(objects, indent=1), encoding="utf-8")
    elif extension == "jsonl":
        file.write_text("\n".join(json.dumps(each, ensure_ascii=False) for each in objects), encoding="utf-8")
    elif extension == "xlsx":
        file.write_bytes(xlsx(Data=[names, *rows]))
    elif extension == "ods":
        cells = ([ods_cell(cell) if cell else "<table:table-cell/>" for cell in row] for row in [names, *rows])
        file.write_bytes(ods(*map("".join, cells)))
    else:
        text = written([names, *rows]).encode()
        file.write_bytes(zipped({"t.csv": text}) if extension == "zip" else COMPRESS[extension](text))
