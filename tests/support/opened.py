"""Opening a file of any format in this process."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from tabulite_mcp.common.deadline import silent
from tabulite_mcp.importer import columnar
from tabulite_mcp.importer.loading import load_opened
from tabulite_mcp.reading.opening import open_table
from tabulite_mcp.reading.tables import Records
from tabulite_mcp.specs.options import ReadOptions


@dataclass
class Table:
    format: str
    names: list
    rows: list
    warnings: dict  # The message for each code.


def opened(name, content, **options):
    asked = ReadOptions(**options)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / name
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        with open_table(name, file, asked, Path(folder)) as source:
            if isinstance(records := source.table, Records):
                rows = [dict(enumerate(row)) for row in records.rows]
                names, notices = [records.names[index] for index in records.kept()], records.warnings
                rows = [[row.get(index) for index in records.kept()] for row in rows]
            else:
                with columnar.building(Path(folder)) as builder:
                    loaded = load_opened(builder, source, asked.skip_footer, False, silent)
                    rows = [list(row) for row in builder.duck.execute(f"FROM {columnar.TABLE}").fetchall()]
                names, notices = loaded.names, loaded.warnings + loaded.cautions
    return Table(source.format, names, rows, {notice["code"]: notice["message"] for notice in notices})
