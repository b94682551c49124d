"""Finding the table in a delimited file, or in the CSV that a sheet was written to."""

from dataclasses import replace
from pathlib import Path

from tabulite_mcp.reading.fingerprints import Export
from tabulite_mcp.reading.sheet_facts import SheetFacts
from tabulite_mcp.reading.tables import Text
from tabulite_mcp.reading.text.layout import detect_layout
from tabulite_mcp.specs.options import ReadOptions


def text_table(file: Path, evidence: bytes, options: ReadOptions, export: Export | None) -> Text:
    return Text(file, detect_layout(file, evidence, options, export), None)


def sheet_table(file: Path, facts: SheetFacts, options: ReadOptions) -> Text:
    """`file` is UTF-8 CSV that we wrote, with a record for each row of the sheet from its first."""
    written = replace(options, encoding="utf-8", delimiter=",", quote='"', escape="")
    return Text(file, detect_layout(file, b"", written, sheet=facts), facts)
