"""Parquet files as a view, read where they lie and with their own types."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import compress
from urllib.parse import unquote

import duckdb

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import Notice, counted, examples, shorten
from tabulite_mcp.common.sqltext import duckdb_list, fold_name, identifier, literal
from tabulite_mcp.database.duckdb.columnar import database_name
from tabulite_mcp.database.session import Session
from tabulite_mcp.reading.union import Union
from tabulite_mcp.security import Source
from tabulite_mcp.specs.scopes import Scope
from tabulite_mcp.worker.connections.filesystem import PREFIX, mount
from tabulite_mcp.worker.connections.profiles import FileView, new_id

_DAMAGE = re.compile(
    f"(?:Invalid Input|IO|Not implemented) Error: .*(?:{PREFIX}|parquet|thrift|compress|corrupt)", re.I
)
_CLASH = re.compile(f'Error while reading file "{PREFIX}(.*?)": failed to cast column (".*?" from type .*? to .*?):')
_WHOLE = re.compile('U?(?:TINY|SMALL|BIG)INT|U?INTEGER|"NULL"')
_PROBED_FILES = 10
_PROBED_ROWS = 200_000  # In all those files together.

_AS_WRITTEN = {"empty_kept": True, "null_markers": [], "kept_na": []}  # No text is taken for NULL.

_Schema = dict[str, str]  # By column name, its type.


@contextmanager
def parquet_view(session: Session, source: Source) -> Iterator[FileView]:
    """The files on the session's connection, with warnings about their columns."""
    files, union = dict(source.files), Union(source)
    with session.columnar.using([], session.deadline) as duck:
        addresses = mount(duck, files)
        schemas = {}
        for (name, file), address in zip(files.items(), addresses, strict=True):
            session.deadline.check()
            file.open("rb").close()  # Gives the usual error for a file that may not be read.
            schemas[name] = _schema(duck, _reader([address]), name)
            if source.is_glob:
                union.add(name, list(schemas[name]))
        reader = _reader(addresses)
        whole = _schema(duck, reader, next(iter(files)))
        lost = _lost_nanoseconds(duck, dict(zip(addresses, schemas.values(), strict=True)))
    select = f"FROM {reader}"
    if source.is_glob:
        column = union.names()[-1]
        name = f"url_decode(substr({identifier(column)}, {len(PREFIX) + 1}))"
        select = f"SELECT * REPLACE ({name} AS {identifier(column)}) FROM {_reader(addresses, column)}"
        whole[column] = "VARCHAR"
    table_id, warnings = new_id(), union.cautions() + union.warnings() + _mixed_types(schemas, whole)
    typed = {index for index, kind in enumerate(whole.values()) if kind != "VARCHAR"}
    try:
        with session.columnar.using([], session.deadline) as duck:
            duck.execute(_as_text(database_name(table_id), select, len(whole)))
        cut = [name for name in whole if fold_name(name) in lost]
        cautions = [_cut_to_microseconds(cut)] if cut else []
        scopes = {caution["message"]: Scope(columns=cut) for caution in cautions}
        yield FileView(
            table_id,
            select,
            list(whole),
            warnings,
            _AS_WRITTEN,
            cautions=cautions,
            scopes=scopes,
            typed=typed,
            is_loaded=False,
        )
    except (duckdb.Error, TabuliteError) as error:
        if clash := _CLASH.search(str(error)):
            message = (
                f"The files disagree on a type: in '{unquote(clash[1])}' the column cannot be read as the others are, "
                f"{clash[2]}. Query those files apart, or import them, which reads every value as text."
            )
            raise TabuliteError("source_unreadable", message) from None
        if type(error) is duckdb.Error or _DAMAGE.search(str(error)):  # The decoder's own errors have no class.
            raise _unreadable(examples(files), error) from None
        raise


def _as_text(schema: str, select: str, width: int) -> str:
    """SQL for a view in the form of a columnar copy, which the profile and the checks' facts read."""
    fields = ", ".join(f"CAST(#{index + 1} AS VARCHAR) AS c{index}" for index in range(width))
    rows = f"SELECT {fields}, row_number() OVER () - 1 AS rowid FROM ({select})"
    return f"CREATE SCHEMA {schema}; CREATE VIEW {schema}.data AS {rows}"


def _reader(addresses: list[str], file_column: str | None = None) -> str:
    # With partitioning on, a folder named a=2024 would overwrite the column a.
    options = f"union_by_name={len(addresses) > 1}, hive_partitioning=false"
    options += f", filename={literal(file_column)}" if file_column else ""
    return f"read_parquet([{duckdb_list(addresses)}], {options})"


def _schema(duck: duckdb.DuckDBPyConnection, reader: str, name: str) -> _Schema:
    try:
        bound = duck.sql(f"FROM {reader}")
    except (duckdb.InterruptException, duckdb.OutOfMemoryException):
        raise
    except duckdb.Error as error:
        raise _unreadable(f"'{name}'", error) from None
    return dict(zip(bound.columns, map(str, bound.types), strict=True))


def _lost_nanoseconds(duck: duckdb.DuckDBPyConnection, schemas: dict[str, _Schema]) -> set[str]:
    """The folded names of the INT96 columns that have nanoseconds in the first rows of some files.

    They are not read as TIMESTAMP_NS, which would turn a date such as 9999-12-31 into infinity.
    """
    dated = [address for address, schema in schemas.items() if any("TIMESTAMP" in kind for kind in schema.values())]
    probed = dated[:: len(dated) // _PROBED_FILES + 1]
    lost: set[str] = set()
    for address in probed:
        reader = f"read_parquet([{duckdb_list([address])}], hive_partitioning=false, int96_as='timestamp_ns')"
        try:
            kinds = zip(schemas[address].items(), map(str, duck.sql(f"FROM {reader}").types), strict=True)
            tests = {
                name: _has_nanoseconds(f"#{position}", is_nested=usual != "TIMESTAMP")
                for position, ((name, usual), exact) in enumerate(kinds, 1)
                if usual != exact
            }
            if tests:
                rows = f"SELECT {', '.join(tests.values())} FROM {reader} LIMIT {_PROBED_ROWS // len(probed)}"
                (found,) = duck.execute(f"SELECT bool_or(COLUMNS(*)) FROM ({rows})").fetchall()
                lost.update(map(fold_name, compress(tests, found)))
        except (duckdb.InterruptException, duckdb.OutOfMemoryException):
            raise
        except duckdb.Error:  # The query itself tells of damage, if it reads that part.
            continue
    return lost


def _has_nanoseconds(value: str, is_nested: bool) -> str:
    if is_nested:
        return f"regexp_matches(CAST({value} AS VARCHAR), ':[0-9]{{2}}[.][0-9]{{7}}')"
    return f"isfinite({value}) AND epoch_ns({value}) % 1000 <> 0"


def _cut_to_microseconds(columns: list[str]) -> Notice:
    message = (
        f"The INT96 timestamps in {examples(columns)} have nanoseconds, which are cut to microseconds here, so "
        "different times may be equal. Import the file to keep every digit."
    )
    return Notice(code="lost_precision", message=message)


def _unreadable(what: str, error: Exception) -> TabuliteError:
    lines = str(error).strip().split("\n")
    line = lines[-1] if "Traceback" in lines[0] else lines[0]  # The file system's errors come as tracebacks.
    cause = unquote(line.replace(PREFIX, "")).removesuffix(" Mend the SQL.")
    return TabuliteError(
        "source_unreadable",
        f"Cannot read {what} as Parquet: {shorten(cause, 300).rstrip('.')}. If it is damaged or unfinished, get it "
        "again or leave it out.",
    )


def _mixed_types(schemas: dict[str, _Schema], whole: _Schema) -> list[Notice]:
    folded = {name: {fold_name(key): kind for key, kind in schema.items()} for name, schema in schemas.items()}
    mixed = []
    for column, common in whole.items():
        key = fold_name(column)
        kinds = {schema[key]: name for name, schema in folded.items() if key in schema}
        if len(kinds) > 1 and not all(map(_WHOLE.fullmatch, kinds)):
            found = ", ".join(f"{shorten(kind)} in '{shorten(name)}'" for kind, name in list(kinds.items())[:3])
            mixed.append(f"'{shorten(column)}' ({found}) is read as {shorten(common)}")
    message = (
        f"The files give {counted(len(mixed), 'column')} different types: {'; '.join(mixed[:5])}. That may round "
        "values or compare them as text. Query those files apart, or import them to keep every digit."
    )
    return [Notice(code="uneven_files", message=message)] if mixed else []
