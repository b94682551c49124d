"""Parquet files and the tables of DuckDB databases as records, with DuckDB writing each value as text."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
from duckdb.sqltypes import DuckDBPyType

from tabulite_mcp.common.duckdb_settings import duckdb_settings
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.sqltext import duckdb_can_name, duckdb_path, identifier, literal
from tabulite_mcp.reading.readers.int96 import AS_STRUCT, with_int96_as_text
from tabulite_mcp.reading.readers.schemas import Schema, choose_table
from tabulite_mcp.reading.tables import Opened, Records, damaged, require_width

_PARQUET, _DATABASE = "a Parquet file", "a DuckDB database"
_BATCH_ROWS = 256
_BATCH_CHARS = 1 << 22
_MAX_DECIMAL_DIGITS = 38  # DuckDB rounds longer ones to a DOUBLE.


@contextmanager
def _connected(folder: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    settings = duckdb_settings(folder / "spill", threads=1, memory_limit="2GB", enable_external_file_cache=False)
    with duckdb.connect(config=settings) as duck:
        duck.execute("SET TimeZone = 'UTC'")
        yield duck


@contextmanager
def _blaming_the_file(what: str) -> Iterator[None]:
    """Report DuckDB's errors as a damaged file, except for a lack of memory or disk, or a locked database."""
    try:
        yield
    except duckdb.OutOfMemoryException:
        raise
    except (duckdb.Error, UnicodeDecodeError) as error:
        if re.search("no space left|disk is full", str(error), re.IGNORECASE):
            raise
        if re.search("set lock|used by another process", str(error)):
            message = "Another program has the database open for writing. Close it, or import a copy."
            raise TabuliteError("source_unreadable", message) from None
        first_line = str(error).partition("\n")[0]
        without_paths = re.sub(r"""["'](?:/|\w:\\)[^"']*["']""", "this", first_line)
        raise damaged(what, without_paths) from None


def _path_for_duckdb(file: Path, folder: Path) -> str:
    """The file's path, or that of a copy in `folder` if DuckDB cannot spell the original's."""
    return str(file if duckdb_can_name(file) else shutil.copyfile(file, folder / "named"))


@contextmanager
def open_parquet(file: Path, folder: Path) -> Iterator[Opened]:
    path = duckdb_path(_path_for_duckdb(file, folder))
    with _connected(folder) as duck:
        with _blaming_the_file(_PARQUET):
            too_long = f"SELECT name FROM parquet_schema({path}) WHERE precision > {_MAX_DECIMAL_DIGITS}"
            for (name,) in duck.execute(too_long).fetchall():
                raise TabuliteError(
                    "unsupported_format",
                    f"The column '{name}' is a decimal of more than {_MAX_DECIMAL_DIGITS} digits, which cannot be "
                    "read exactly. Export it as text, or with a lower precision.",
                )
            reader = f"read_parquet({path}, hive_partitioning=false"
            records = _records(duck, f"{reader})", _PARQUET, f"{reader}, {AS_STRUCT})")
        yield Opened("parquet", records)


@contextmanager
def open_duckdb(file: Path, folder: Path, sheet: str | None) -> Iterator[Opened]:
    with _connected(folder) as duck:
        with _blaming_the_file(_DATABASE):
            duck.execute(f"ATTACH {literal(_path_for_duckdb(file, folder))} AS source (READ_ONLY, TYPE duckdb)")
            duck.execute("SET enable_external_access = false")
            schemas, relations = _schemas(duck)
            schema = choose_table(schemas, sheet)
            records = _records(duck, relations[schema.name], _DATABASE)
        records.keys = schema.keys()
        yield Opened("duckdb", records, schema.name)


def _schemas(duck: duckdb.DuckDBPyConnection) -> tuple[list[Schema], dict[str, str]]:
    """The attached database's tables, and by each one's name the SQL that refers to it."""

    def listed(fields: str, function: str, order: str) -> list[Any]:
        sql = f"SELECT table_oid, {fields} FROM {function}() WHERE database_name = 'source' ORDER BY {order}"
        return duck.execute(sql).fetchall()

    schemas, relations, prefixes = {}, {}, {}
    for oid, owner, table in listed("schema_name, table_name", "duckdb_tables", "2, 3"):
        prefixes[oid] = "" if owner == "main" else f"{owner}."
        schemas[oid] = Schema(prefixes[oid] + table)
        relations[schemas[oid].name] = f"source.{identifier(owner)}.{identifier(table)}"
    for oid, name, declared in listed("column_name, data_type", "duckdb_columns", "column_index"):
        if oid in schemas:
            schemas[oid].columns[name] = declared
    fields = "constraint_type, constraint_column_names, referenced_table, referenced_column_names"
    for oid, kind, columns, target, target_columns in listed(fields, "duckdb_constraints", "constraint_index"):
        if kind == "PRIMARY KEY":
            schemas[oid].primary_key = columns
        elif kind == "FOREIGN KEY":
            schemas[oid].add_foreign_key(columns, prefixes[oid] + target, target_columns)  # Never in another schema.
    return list(schemas.values()), relations


def _records(duck: duckdb.DuckDBPyConnection, relation: str, what: str, with_int96: str | None = None) -> Records:
    """`with_int96` is the same relation with its INT96 timestamps whole, if it may have any."""
    described = whole = duck.sql(f"FROM {relation}")
    if with_int96 and any("TIMESTAMP" in str(kind) for kind in described.types):
        relation, whole = with_int96, duck.sql(f"FROM {with_int96}")
    columns = [
        column
        for position, (name, *kinds) in enumerate(zip(described.columns, described.types, whole.types, strict=True), 1)
        for column in _as_text(name, f"#{position}", *kinds)
    ]
    require_width(len(columns))
    names, expressions, types = map(list, zip(*columns, strict=True))

    def rows() -> Iterator[tuple[str | None, ...]]:
        with _blaming_the_file(what):
            duck.execute(f"SELECT {', '.join(expressions)} FROM {relation}")
            size = 1
            while batch := duck.fetchmany(size):
                yield from batch
                # Batches double in size, but stay small while rows are long.
                last = sum(map(len, filter(None, batch[-1])))
                size = max(1, min(2 * size, _BATCH_ROWS, _BATCH_CHARS // (last + 1)))

    return Records(names, rows(), declared_types=types)


def _as_text(name: str, value: str, kind: DuckDBPyType, whole: DuckDBPyType) -> Iterator[tuple[str, str, str]]:
    """The name, SQL and declared type of each column that a value gives. A struct gives one for each field."""
    if kind.id == "struct":
        children: list[Any] = list(zip(kind.children, whole.children, strict=True))
        for position, ((child, usual), (_, exact)) in enumerate(children, 1):
            yield from _as_text(f"{name}.{child}", f"struct_extract_at({value}, {position})", usual, exact)
        return
    value = with_int96_as_text(value, kind, whole)
    if kind.id == "blob":
        yield name, f"lower(hex({value}))", str(kind)
    elif kind.id in ("list", "array", "map"):
        yield name, f"CAST(to_json({value}) AS VARCHAR)", str(kind)
    else:
        yield name, f"CAST({value} AS VARCHAR)", str(kind)
