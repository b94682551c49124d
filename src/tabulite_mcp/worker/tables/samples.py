"""sample_table: a table's first rows, or random ones."""

import random

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import Result
from tabulite_mcp.common.sqltext import fold_name, identifier
from tabulite_mcp.database.session import Session
from tabulite_mcp.query.answers import fetch, leading_columns, rows_result
from tabulite_mcp.query.engines.base import Answer
from tabulite_mcp.specs.requests import SampleTable


def sample_table(session: Session, request: SampleTable) -> Result:
    name = session.listing.names[session.listing.resolve(request.table)]
    tables, names = session.will_read([name]), session.sqlite.column_names(name)
    budget, most = session.config.max_result_chars, min(request.limit, session.config.max_rows)
    shown = columns_shown(names, request.offset, budget)
    wanted = min(request.limit, most + 1)  # A spare row shows that the cap cut the sample short.
    # Numbered, since SQLite renames a subquery's column that is called true or false.
    items = ", ".join(f"{identifier(column)} AS c{number}" for number, column in enumerate(shown))
    first = f"SELECT {items} FROM {identifier(name)} LIMIT {wanted}"
    sql = first if request.seed is None else _random_rows(session, name, names, items, wanted, request.seed)
    with session.sqlite.run(sql, session.deadline) as (_, rows):
        fetched = fetch(most, budget, shown, (row[: len(shown)] for row in rows))
    end = request.offset + len(shown)
    fetched.casts = lambda: [column.casts for table in tables for column in table.columns[request.offset : end]]
    return rows_result(Answer(fetched, "sqlite", tables), budget).add({"next_offset": end} if end < len(names) else {})


def columns_shown(names: list[str], offset: int, budget: int) -> list[str]:
    if shown := leading_columns(names[offset:], budget):
        return shown
    raise TabuliteError("invalid_argument", f"offset must be below {len(names)}, the number of columns.")


def _random_rows(session: Session, table: str, columns: list[str], items: str, most: int, seed: int) -> str:
    entry, source = session.listing.entries.get(fold_name(table)), identifier(table)
    position = next((alias for alias in ("rowid", "_rowid_", "oid") if alias not in map(fold_name, columns)), None)
    if entry and position:
        count, select = entry.row_count, f"SELECT {items} FROM {source}"
    else:
        count = count_rows(session, table)
        position, select = "place", f"SELECT * FROM (SELECT {items}, row_number() OVER () AS place FROM {source})"
    chosen = sorted(random.Random(seed).sample(range(1, count + 1), min(most, count)))
    return f"{select} WHERE {position} IN ({', '.join(map(str, chosen))})"


def count_rows(session: Session, table: str) -> int:
    """For a table or view whose rows no import has counted."""
    with session.sqlite.run(f"SELECT count(*) FROM {identifier(table)}", session.deadline) as (_, rows):
        return int(next(rows)[0])
