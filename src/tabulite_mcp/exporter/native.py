"""Letting DuckDB write a file itself, which is several times faster than passing rows through Python.

It applies only where the file is sure to hold the cells that the sinks would write. Otherwise it raises
`NotNative`, and the export starts again the usual way.
"""

import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import duckdb

from tabulite_mcp.common.sqltext import identifier, literal
from tabulite_mcp.common.workspace import disk_full, require_space, spare_bytes
from tabulite_mcp.database.duckdb.rows import timestamp_text
from tabulite_mcp.database.session import Session
from tabulite_mcp.exporter.formats import DELIMITERS, Delimited, leave_fingerprint
from tabulite_mcp.exporter.sink import Target
from tabulite_mcp.query.engines.base import Native
from tabulite_mcp.reading.formulas import MAY_NEED_ESCAPE_IN_DUCKDB

T = TypeVar("T")

_TYPES = {"VARCHAR", "BIGINT", "DOUBLE", "DATE", "TIMESTAMP"}
# Casting this text to BOOLEAN fails with an error that quotes it, which is how the SQL reports such a cell.
_SINKS_ONLY = "a cell that only the sinks write right"
_MAX_COLUMNS = 100  # DuckDB compiles the patterns that guard a cell anew for each column.
_WATCH_SECONDS = 0.05


class NotNative(Exception):
    """DuckDB cannot write this file exactly as a sink would."""


def natively_if_possible(run: Callable[[bool], T]) -> T:
    """`run` is told whether it may try `write_natively`, and is called again if that fails."""
    try:
        return run(True)
    except NotNative:
        return run(False)


def write_natively(session: Session, result: Native, target: Target, extension: str, is_temporary: bool = False) -> int:
    """Write the result with DuckDB's COPY, and return the number of rows."""
    names = {name.casefold() for name in target.columns} - {""}
    if not session.spill or extension not in (*DELIMITERS, "parquet") or not set(result.types) <= _TYPES:
        raise NotNative
    if len(names) < len(target.columns):
        raise NotNative
    cells, options = [f"#{number}" for number in range(1, len(target.columns) + 1)], "FORMAT parquet"
    if any(declared not in (None, kind) for declared, kind in zip(target.types, result.types, strict=False)):
        raise NotNative  # As for TRY_BOOLEAN, which DuckDB holds as a number.
    if is_temporary:  # Quick to write, in little memory.
        options += ", COMPRESSION uncompressed, ROW_GROUP_SIZE 16384, DICTIONARY_SIZE_LIMIT 0"
    if delimiter := DELIMITERS.get(extension):
        header = Delimited(delimiter, target.columns, target.escape_formulas)
        if (
            header.start() != delimiter.join(target.columns) + "\r\n"
            or not 1 < len(cells) <= _MAX_COLUMNS
            or "#" in "".join(target.columns)
        ):
            raise NotNative
        cells = [_as_text(cell, kind, target) for cell, kind in zip(cells, result.types, strict=True)]
        options = f"FORMAT csv, DELIMITER {literal(delimiter)}, HEADER true, NEW_LINE '\\r\\n'"
    items = ", ".join(f"{cell} AS {identifier(name)}" for cell, name in zip(cells, target.columns, strict=True))
    # The query connection may write only to its spill folder, so the file is made there and then moved.
    session.spill.mkdir(exist_ok=True)
    file = session.spill / "export"
    try:
        with _watching_disk(session.spill, result.duck):
            copy = (
                f"COPY (SELECT {items} FROM ({result.sql}\n)) TO {literal(str(file))} ({options}, USE_TMP_FILE false)"
            )
            rows = int(result.duck.execute(copy).fetchall()[0][0])
        require_space(target.file.parent, file.stat().st_size)
        shutil.move(file, target.file)
    except (duckdb.ConversionException, duckdb.OutOfMemoryException) as error:
        if isinstance(error, duckdb.ConversionException) and _SINKS_ONLY not in str(error).partition("\n")[0]:
            raise
        raise NotNative from None
    finally:
        file.unlink(missing_ok=True)
    leave_fingerprint(session, target, extension, escaped=0)
    return rows


def _as_text(cell: str, kind: str, target: Target) -> str:
    if kind == "DOUBLE":  # The sinks spell infinity and NaN as JSON's writers do.
        verdict = f"CASE WHEN NOT isfinite({cell}) THEN {literal(_SINKS_ONLY)} ELSE 'true' END"
        return f"CASE WHEN CAST({verdict} AS BOOLEAN) THEN {cell} END"
    return _checked_cell(cell, target) if kind == "VARCHAR" else timestamp_text(cell) if kind == "TIMESTAMP" else cell


def _checked_cell(cell: str, target: Target) -> str:
    """SQL for a text cell, which aborts the COPY if the cell may need a formula escape.

    A cheap test of the first character spares most cells the patterns. Empty text becomes NULL, which DuckDB writes
    without quotes, as the sinks do.
    """
    if target.escape_formulas:
        is_odd = f"({cell} < '0' OR {cell} >= '{{' OR ({cell} >= '=' AND {cell} < 'A'))"
        is_formula = f"regexp_matches({cell}, {literal(MAY_NEED_ESCAPE_IN_DUCKDB)})"
        is_number = rf"regexp_full_match({cell}, '-[0-9]{{1,30}}(?:\.[0-9]+)?')"
        verdict = f"CASE WHEN {is_odd} AND {is_formula} AND NOT {is_number} THEN {literal(_SINKS_ONLY)} ELSE 'true' END"
        cell = f"CASE WHEN CAST({verdict} AS BOOLEAN) THEN {cell} END"
    return f"nullif({cell}, '')"


@contextmanager
def _watching_disk(folder: Path, duck: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Interrupt DuckDB and raise `disk_full` if the disk runs low during the block."""
    done, is_full = threading.Event(), threading.Event()

    def watch() -> None:
        while not done.wait(_WATCH_SECONDS):
            if spare_bytes(folder) < 0:
                is_full.set()
                duck.interrupt()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    except duckdb.InterruptException:
        if is_full.is_set():
            raise disk_full() from None
        raise
    finally:
        done.set()
        watcher.join()
