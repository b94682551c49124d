"""Trino's catalogs, through each one's information_schema, which shows only what the user may see."""

import re
from collections.abc import Sequence
from itertools import groupby

from tabulite_mcp.common.deadline import Deadline
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.sqltext import identifier, literal
from tabulite_mcp.database.servers.base import Server
from tabulite_mcp.database.servers.tables.model import Name, ServerColumn, ServerTable, stored_name

_RESERVED = re.compile(
    "alter|and|as|between|by|case|cast|constraint|create|cross|cube|current_(catalog|date|path|role|schema|time"
    "|timestamp|user)|deallocate|delete|describe|distinct|drop|else|end|escape|except|execute|exists|extract|false|for"
    "|from|full|group|grouping|having|in|inner|insert|intersect|into|is|join|json_(array|exists|object|query|table"
    "|value)|left|like|listagg|localtime|localtimestamp|natural|normalize|not|null|on|or|order|outer|prepare|recursive"
    "|right|rollup|select|skip|table|then|trim|true|uescape|union|unnest|using|values|when|where|with"
)
_PLACE = "table_catalog, table_schema, table_name"


def names(server: Server, deadline: Deadline, skipped: list[str]) -> list[Name]:
    selects = {
        catalog: f"SELECT {_PLACE} FROM {identifier(catalog)}.information_schema.tables "
        "WHERE table_schema <> 'information_schema'"
        for (catalog,) in server.fetch("SHOW CATALOGS", deadline)
        if catalog != "system"
    }
    try:
        found = server.fetch(" UNION ALL ".join(selects.values()), Deadline(deadline.remaining / 3)) if selects else []
    except TabuliteError:  # One catalog that is slow or down must not hide the others.
        found = []
        for number, (catalog, select) in enumerate(selects.items()):
            try:
                found += server.fetch(select, Deadline(deadline.remaining / (len(selects) - number + 1)))
            except TabuliteError:
                skipped.append(catalog)
        if len(skipped) == len(selects):
            raise
    home = _home(server)
    return [
        _name(parts) for parts in sorted(found, key=lambda parts: (parts[:1] != home[:1], parts[:2] != home, parts))
    ]


def find(server: Server, written: Sequence[str], deadline: Deadline) -> ServerTable | None:
    parts = (*_home(server)[: 3 - len(written)], *(stored_name(part, folds_quoted=True) for part in written))
    if len(parts) < 3 or not all(parts) or parts[0] == "system":
        return None
    try:
        return next(iter(describe(server, [_name(parts)], deadline)), None)
    except TabuliteError as error:
        if error.code == "unknown_table" or "Access Denied" in error.message:  # Of the catalog.
            return None
        raise


def describe(server: Server, wanted: Sequence[Name], deadline: Deadline) -> list[ServerTable]:
    selects = [
        f"SELECT {_PLACE}, table_type, ordinal_position, column_name, data_type, is_nullable, comment FROM "
        f"(SELECT *, comment FROM {identifier(catalog)}.information_schema.columns WHERE {condition}) JOIN "
        f"(SELECT * FROM {identifier(catalog)}.information_schema.tables WHERE {condition}) USING ({_PLACE})"
        for catalog, condition in _by_schema(wanted, "table_schema")
    ]
    rows = sorted(server.fetch(" UNION ALL ".join(selects), deadline), key=lambda row: tuple(row[:5]))
    return [
        ServerTable(
            _name(parts),
            "view" if kind == "VIEW" else "table",
            tuple(
                ServerColumn(name, _written(name), data_type, nullable != "NO", comment or None)
                for *_, name, data_type, nullable, comment in columns
            ),
            folds_quoted=True,
        )
        for (*parts, kind), columns in groupby(rows, key=lambda row: row[:4])
    ]


def comments(server: Server, wanted: Sequence[Name], deadline: Deadline) -> dict[tuple[str, ...], str]:
    """By the parts of a table's name. There are none for a user whom the rules deny the catalog `system`."""
    selects = [
        "SELECT catalog_name, schema_name, table_name, comment FROM system.metadata.table_comments "
        f"WHERE catalog_name = {literal(catalog)} AND {condition}"
        for catalog, condition in _by_schema(wanted, "schema_name")
    ]
    try:
        rows = server.fetch(" UNION ALL ".join(selects), Deadline(deadline.remaining / 5))
    except TabuliteError:
        return {}
    return {tuple(parts): comment for *parts, comment in rows if comment}


def estimate_rows(server: Server, name: Name, deadline: Deadline) -> int | None:
    """The row of SHOW STATS that is of no column has the count, which is NULL for a table that was never analyzed."""
    rows = server.fetch(f"SHOW STATS FOR {name.sql}", deadline)
    return next((round(row[4]) for row in rows if row[0] is None and row[4] is not None), None)


def _by_schema(wanted: Sequence[Name], schema_column: str) -> list[tuple[str, str]]:
    """Each schema's catalog, and a condition for its tables that Trino answers without reading the others."""
    return [
        (catalog, f"{schema_column} = {literal(schema)} AND table_name IN ({', '.join(literal(p[2]) for p in group)})")
        for (catalog, schema), group in groupby(sorted(name.parts for name in wanted), key=lambda parts: parts[:2])
    ]


def _home(server: Server) -> tuple[str, ...]:
    """The catalog and schema of the connection's URL, as far as it names them."""
    return tuple(part.lower() for part in server.address.parts.path)


def _name(parts: Sequence[str]) -> Name:
    return Name(tuple(parts), ".".join(map(_written, parts)))


def _written(part: str) -> str:
    return part if re.fullmatch("[a-z_][a-z0-9_]*", part) and not _RESERVED.fullmatch(part) else identifier(part)
