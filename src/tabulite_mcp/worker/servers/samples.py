"""sample_table on a server."""

import random

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import Result
from tabulite_mcp.common.sqltext import identifier
from tabulite_mcp.database.servers.base import Server
from tabulite_mcp.database.servers.tables import ServerTable
from tabulite_mcp.database.session import Session
from tabulite_mcp.query.answers import Fetched, fetch, rows_result
from tabulite_mcp.query.engines.base import Answer
from tabulite_mcp.specs.requests import SampleTable
from tabulite_mcp.worker.servers.naming import named_table
from tabulite_mcp.worker.tables.samples import columns_shown

_PAGE_BYTES = 8192
_PAGES_A_ROW = 20  # So many of PostgreSQL's pages are read for each row wanted, so that few rows share a page.
_SHUFFLED_ROWS = 50_000  # On Trino, about so many rows are put in random order.
_HASHED_COLUMNS = 100  # Trino limits a function's arguments.


def sample_table(session: Session, server: Server, request: SampleTable) -> Result:
    table = named_table(server, request.table, session.deadline)
    names = [column.name for column in table.columns]
    budget, most = session.config.max_result_chars, min(request.limit, session.config.max_rows)
    shown = columns_shown(names, request.offset, budget)
    wanted = min(request.limit, most + 1)  # A spare row shows that the cap cut the sample short.

    def run(sql: str) -> Fetched:
        with server.run(f"{sql} LIMIT {wanted}", session.deadline) as running:
            return fetch(most, budget, shown, running.rows)

    if request.seed is None:
        fetched = run(f"SELECT {', '.join(map(identifier, shown))} FROM {table.name.sql}")
    else:
        seed = random.Random(request.seed).getrandbits(31)
        try:
            share = _share(session, server, table, wanted)
            fetched = run(_shuffled(server, table, shown, seed, share))
            if share < 1 and len(fetched.rows) < wanted and not fetched.has_more:  # Empty pages, or few distinct rows.
                fetched = run(_shuffled(server, table, shown, seed, 1))
        except TabuliteError as error:
            if error.code != "timeout":
                raise
            message = "Repeatable random rows need a pass over this whole table, which took too long. Omit seed."
            raise TabuliteError("timeout", message) from None
    end = request.offset + len(shown)
    result = rows_result(Answer(fetched, server.address.engine, []), budget)
    return result.add({"next_offset": end} if end < len(names) else {})


def _share(session: Session, server: Server, table: ServerTable, wanted: int) -> float:
    """The part of the table that is plenty to choose from."""
    if server.address.engine == "postgresql" and table.size_bytes:
        return min(wanted * _PAGES_A_ROW * _PAGE_BYTES / table.size_bytes, 1)
    ((rows,),) = server.fetch(f"SELECT count(*) FROM {table.name.sql}", session.deadline)
    return min(max(_SHUFFLED_ROWS, 2 * wanted) / max(int(rows), 1), 1)


def _shuffled(server: Server, table: ServerTable, shown: list[str], seed: int, share: float) -> str:
    """SQL for a `share` of the rows, in an order that depends only on their content and the seed.

    Equal rows have equal hashes, so each copy is numbered to give it a place of its own.
    """
    source = table.name.sql
    if server.address.engine == "postgresql":
        content = f"CAST(ROW({', '.join(identifier(column.name) for column in table.columns)}) AS text)"
        hashed = f"hashtextextended({{}}, {seed})"
        if table.size_bytes:
            source, share = f"{source} TABLESAMPLE SYSTEM ({100 * share:.12f}) REPEATABLE ({seed})", 1
    else:
        plain = [column for column in table.columns if column.logical_type or column.base_type == "uuid"]
        if not plain:
            raise TabuliteError("invalid_argument", "A seed needs a column of text, numbers or dates. Omit seed.")
        texts = (f"CAST({identifier(column.name)} AS varchar)" for column in plain[:_HASHED_COLUMNS])
        content = f"concat_ws('|', {', '.join(texts)})"
        hashed = f"from_big_endian_64(xxhash64(to_utf8('{seed}:' || {{}})))"
    fields = [f"c{number}" for number in range(len(shown))]
    items = ", ".join(f"{identifier(name)} AS {field}" for name, field in zip(shown, fields, strict=True))
    chosen = f"WHERE h < {int(2**64 * share) - 2**63 + 1}" if share < 1 else ""
    copy = "CAST(h AS varchar) || ':' || CAST(row_number() OVER (PARTITION BY h) AS varchar)"
    return (
        f"SELECT {', '.join(fields)} FROM (SELECT {items}, {hashed.format(content)} AS h FROM {source}) hashed "
        f"{chosen} ORDER BY {hashed.format(copy)}"
    )
