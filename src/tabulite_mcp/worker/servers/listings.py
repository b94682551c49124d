"""list_tables on a server, and the tools that `expose_tables` adds. No table's rows are read."""

from collections.abc import Iterator
from contextlib import suppress

from tabulite_mcp.common.deadline import Deadline
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_NOTE_CHARS
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.common.results import Document, Listing, Result, fitted, fitted_pairs, noted, page
from tabulite_mcp.database.servers.base import Server
from tabulite_mcp.database.servers.tables import (
    Name,
    ServerTable,
    describe_tables,
    estimate_rows,
    table_names,
    with_comments,
)
from tabulite_mcp.database.session import Session
from tabulite_mcp.specs.requests import DescribeConnection
from tabulite_mcp.worker.servers.naming import named_table

_PAGE_TABLES = 50
_LEAST_ROOM = 250
_ESTIMATING_SECONDS = 2


def list_tables(session: Session, server: Server, offset: int) -> Result:
    skipped: list[str] = []
    names = table_names(server, session.deadline, skipped)
    tables = with_comments(server, _page(session, server, names, offset), session.deadline)
    budget = session.config.max_result_chars
    room = max(budget // (8 * max(len(tables), 1)), min(_LEAST_ROOM, budget // 10))

    def described(_: int) -> Iterator[Document]:
        estimating = Deadline(min(_ESTIMATING_SECONDS, session.deadline.remaining / 2))
        for table in tables:
            rows = None
            with suppress(TabuliteError):  # Out of time, or a connector that cannot tell.
                rows = estimate_rows(server, table, estimating)
            yield _overview(table, rows, room)

    def present(shown: list[Document], is_cut: bool) -> Document:
        return noted("More relationships did not fit: see profile_table." if is_cut else None) | {
            "relationships": shown
        }

    listed = page(described, lambda shown: {"tables": shown}, offset)
    links = Listing(lambda _: (link for table in tables[: len(listed.shown)] for link in relationships(table)), present)
    notes = noted(
        f"These catalogs did not answer, so their tables are missing: {', '.join(skipped)}." if skipped else None,
        None if names else "This connection's role may read no table. Ask the user to grant it SELECT.",
    )
    fields = {"engine": server.address.engine, "count": len(names)} | notes | _further(names, offset)
    has_links = any(table.foreign_keys for table in tables)  # An empty list would still take half of the room.
    return Result(fields).add(listed).add(links if has_links else {"relationships": []})


def _page(session: Session, server: Server, names: list[Name], offset: int) -> list[ServerTable]:
    """A table whose columns cannot be read, as with a broken view, keeps its place so that offsets hold."""
    wanted = names[offset : offset + _PAGE_TABLES]
    found = {table.name: table for table in describe_tables(server, wanted, session.deadline)}
    return [found.get(name) or ServerTable(name, "unreadable", ()) for name in wanted]


def _further(names: list[Name], offset: int) -> Document:
    return {"next_offset": offset + _PAGE_TABLES} if offset + _PAGE_TABLES < len(names) else {}


def _overview(table: ServerTable, rows: int | None, room: int) -> Document:
    described: Document = {"name": table.name.written, "estimated_rows": rows}
    described |= declared(table, min(room, MAX_NOTE_CHARS))
    described |= fitted("columns", [column.name for column in table.columns], room)
    described["types"] = [shorten(column.type) for column in table.columns[: len(described.get("columns", ()))]]
    comments = [(column.name, shorten(column.comment, room // 2)) for column in table.columns if column.comment]
    return described | fitted_pairs("column_comments", comments, room)


def declared(table: ServerTable, longest_comment: int = MAX_NOTE_CHARS) -> Document:
    """What the catalog says of a table as a whole."""
    fields = {
        "kind": table.kind != "table" and table.kind,
        "size_bytes": table.size_bytes,
        "comment": shorten(table.comment or "", longest_comment),
        "primary_key": list(table.primary_key),
        "unique_constraints": [list(key) for key in table.unique_keys],
    }
    return {key: value for key, value in fields.items() if value}


def relationships(table: ServerTable) -> list[Document]:
    def end(name: Name, columns: tuple[str, ...]) -> str:
        return ", ".join(f"{name.written}.{column}" for column in columns)

    return [
        {"from": end(table.name, key.written[0]), "to": end(key.table, key.written[1]), "declared": True}
        for key in table.foreign_keys
    ]


def describe_connection(session: Session, request: DescribeConnection) -> Result:
    server, offset = session.server(request.connection.name), request.offset
    if request.table is not None:
        table = named_table(server, request.table, session.deadline)
        columns = [{"name": column.name, "type": column.type} for column in table.columns[offset:]]
        return Result({"table": table.name.written}).add_page("columns", columns, offset)
    names = table_names(server, session.deadline)
    tables = _page(session, server, names, offset)
    listed = [{"name": table.name.written, "column_count": len(table.columns)} for table in tables]
    return Result(_further(names, offset)).add_page("tables", listed, offset)
