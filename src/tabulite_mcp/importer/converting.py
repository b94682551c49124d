"""`tabulite to-parquet`: one file, read as an import would read it, and written as a Parquet part of text.

A part records what it was made from in its own metadata, so a run that was cut short needs no other state to go on.
"""

import hashlib
import json
import os
import re
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import duckdb

from tabulite_mcp.common.config import Config
from tabulite_mcp.common.deadline import Report
from tabulite_mcp.common.duckdb_settings import duckdb_settings
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import Notice
from tabulite_mcp.common.results import Document
from tabulite_mcp.common.sqltext import duckdb_path, identifier, literal
from tabulite_mcp.common.workspace import require_space, scratch
from tabulite_mcp.importer import columnar
from tabulite_mcp.importer.plans import plan_import
from tabulite_mcp.importer.rereading import READING
from tabulite_mcp.reading.names import column_names
from tabulite_mcp.security import Source, safe_export_name, source_stamp
from tabulite_mcp.specs.requests import ConvertFile

_KEY = "tabulite"
_GROUP_BYTES = 16 << 20
_GROUP_ROWS = 122_880


def convert(config: Config, report: Report, request: ConvertFile) -> Document:
    """Gives the `part`'s name, its `status`, `rows` and `columns`, and the reader's `warnings`."""
    source = Source(request.path, [(request.path, request.file)])
    part = request.folder / part_name(request.path)
    markers = config.null_markers if request.options.null_markers is None else None
    made_from = json.dumps([source_stamp(source), asdict(request.options), markers, READING])
    if (known := _recorded(part)) and known.pop("made_from") == made_from:
        return {"part": part.name, "status": "kept"} | known
    with scratch(request.folder) as folder, columnar.building(folder) as builder:  # Trino skips a hidden folder.
        require_space(folder, 2 * source.size())
        stamp = source_stamp(source)
        loaded = plan_import(config, None, source, request.options, report).load(builder, folder, report)
        if source_stamp(source) != stamp:
            raise TabuliteError("source_changed", f"'{request.path}' changed while it was being read. Run this again.")
        builder.settle()
        names, renamed = _hive_names(loaded.names)
        rows = builder.row_count()
        warnings = list({item["message"]: item for item in (*loaded.warnings, *loaded.cautions, *renamed)}.values())
        outcome = {"rows": rows, "columns": names, "warnings": warnings}
        items = ", ".join(f"{field} AS {identifier(name)}" for field, name in zip(builder.fields, names, strict=True))
        row_bytes = (loaded.text_bytes or source.size()) // max(rows, 1) + 16 * len(names)
        group_rows = max(min(_GROUP_ROWS, _GROUP_BYTES // row_bytes), 1)
        recorded = literal(json.dumps(outcome | {"made_from": made_from}))
        report(0, 1, "Writing Parquet")
        builder.duck.execute(
            f"COPY (SELECT {items} FROM {columnar.TABLE}) TO {literal(str(folder / 'part'))} (FORMAT parquet, "
            f"ROW_GROUP_SIZE {group_rows}, KV_METADATA {{{_KEY}: {recorded}}})"
        )
        with (folder / "part").open("rb+") as stream:
            os.fsync(stream.fileno())
        (folder / "part").replace(part)
    return {"part": part.name, "status": "converted"} | outcome


def part_name(path: str) -> str:
    """Different for each source. Trino would skip a name that starts with `_` or `.`."""
    stem, _ = safe_export_name(path.rpartition("/")[2])
    return f"part-{stem[:100]}-{hashlib.sha256(os.fsencode(path)).hexdigest()[:8]}.parquet"


def _recorded(part: Path) -> Document | None:
    if part.is_file():
        with suppress(duckdb.Error, ValueError), duckdb.connect(config=duckdb_settings(None, threads=1)) as duck:
            found = duck.execute(f"SELECT value FROM parquet_kv_metadata({duckdb_path(part)}) WHERE key = '{_KEY}'")
            return next((dict(json.loads(value)) for (value,) in found.fetchall()), None)
    return None


def _hive_names(names: list[str]) -> tuple[list[str], list[Notice]]:
    """Trino matches a part's columns in lower case, and allows no comma in a name."""
    return column_names([re.sub(r"\s*,\s*", " ", name).strip().lower() for name in names], len(names))
