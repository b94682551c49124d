"""query_sql and sample_table: results small enough for a conversation."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import Notice, counted, shorten
from tabulite_mcp.common.results import Document, dumps, json_value, take, with_warnings
from tabulite_mcp.common.sqltext import fold_name, identifier
from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite.guarded import NO_PARAMETERS, Parameters, Row
from tabulite_mcp.query.checks.sources import doubts
from tabulite_mcp.query.duckdb_dialect import Outside
from tabulite_mcp.query.execute import Answer, execute

_NOTE_ROOM = 220


@dataclass
class Fetched:
    columns: list[str]
    rows: list[list[Any]]
    has_more: bool


def query_sql(
    session: Session,
    sql: str,
    dialect: str,
    limit: int | None,
    warnings: Sequence[Notice] = (),
    note: str | None = None,
    outside: Outside | None = None,
    parameters: Parameters = NO_PARAMETERS,
) -> Document:
    """`warnings` and `note` are from whatever led to the query."""
    config = session.config
    most = min(limit or config.max_rows, config.max_rows)
    fetch = partial(_fetch, most, config.max_result_chars)
    answer = execute(session, sql, dialect, fetch, most + 1, outside=outside, parameters=parameters)
    answer.warnings[:0] = [*warnings, *(outside.warnings if outside else ())]
    if note:
        answer.notes.insert(0, note)
    return _document(answer, {}, config.max_result_chars)


def sample_table(session: Session, table: str, limit: int, seed: int | None, offset: int) -> Document:
    name = session.listing.names[session.listing.resolve(table)]
    names, budget = session.sqlite.column_names(name), session.config.max_result_chars
    most = min(limit, session.config.max_rows)
    shown = take(names[offset:], budget // 4) or names[offset : offset + 1]
    if not shown:
        raise TabuliteError("invalid_argument", f"offset must be below {len(names)}, the number of columns.")
    wanted = min(limit, most + 1)  # A spare row shows that the cap cut the sample short.
    # Numbered, since SQLite renames a subquery's column that is called true or false.
    items = ", ".join(f"{identifier(column)} AS c{number}" for number, column in enumerate(shown))
    first = f"SELECT {items} FROM {identifier(name)} LIMIT {wanted}"
    sql = first if seed is None else _random_rows(session, name, names, items, wanted, seed)
    with session.sqlite.run(sql, session.deadline) as (_, rows):
        fetched = _fetch(most, budget, shown, (row[: len(shown)] for row in rows))
    following = {"next_offset": offset + len(shown)} if offset + len(shown) < len(names) else {}
    tables = [found] if (found := session.find(name)) else []
    return _document(Answer(fetched, "sqlite", tables, doubts(session, tables)), following, budget)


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


def _fetch(most: int, budget: int, columns: list[str], rows: Iterator[Row]) -> Fetched:
    """Rows until the row cap, or until there are surely more than a result can hold."""
    kept: list[list[Any]] = []
    size = 0
    for row in rows:
        if len(kept) == most or size > budget:
            return Fetched(columns, kept, True)
        cells = [json_value(cell[:budget] if isinstance(cell, str | bytes) else cell) for cell in row]
        size += sum(min(len(cell), budget // 20) + 3 if isinstance(cell, str) else 2 for cell in cells)
        kept.append(cells)
    return Fetched(columns, kept, False)


def _document(answer: Answer[Fetched], extra: Document, budget: int) -> Document:
    fetched = answer.value
    body = {
        "columns": fetched.columns,
        "rows": fetched.rows,
        "row_count": len(fetched.rows),
        "truncated": False,
    }
    body |= {"engine": answer.engine} | ({"note": " ".join(answer.notes)} if answer.notes else {}) | extra
    document = with_warnings(answer.warnings, body, budget)
    if not fetched.has_more and len(dumps(document)) <= budget:
        return document

    room = budget - len(dumps(document | {"rows": []})) - _NOTE_ROOM
    fitted = [_fit_row(row, room, room // min(len(fetched.rows), 10)) for row in fetched.rows]
    rows = take((row for row, _ in fitted), room)
    if not rows:
        raise TabuliteError(
            "limit_exceeded",
            f"Not even one row of these {len(fetched.columns)} columns fits in a result of {budget} "
            "characters. Select fewer columns, give long expressions a short alias, or use export_query.",
        )
    notes = list(answer.notes)
    if fetched.has_more or len(rows) < len(fetched.rows):
        cap = "size limit" if len(rows) < len(fetched.rows) else "row limit"
        notes.append(
            f"More rows exist: the {cap} stopped this at {len(rows)}. Aggregate, page with OFFSET, or use export_query."
        )
    if cut := sum(count for _, count in fitted[: len(rows)]):
        notes.append(f"Cut {counted(cut, 'long cell')} at '…': read on with substr(), or export.")
        document["cut_cells"] = cut
    return document | {"rows": rows, "row_count": len(rows), "truncated": True, "note": " ".join(notes)}


def _fit_row(row: list[Any], room: int, share: int) -> tuple[list[Any], int]:
    """A row too long for `room` has its long cells cut to fit `share`. Also returns how many were."""
    if len(dumps(row)) < room:
        return row, 0
    texts = [dumps(cell) if isinstance(cell, list | dict) else cell for cell in row]
    length = share
    while True:
        cut = [index for index, text in enumerate(texts) if isinstance(text, str) and len(text) > length]
        fitted = list(row)
        for index in cut:
            fitted[index] = shorten(texts[index], length)
        if len(dumps(fitted)) < share or length <= 12:
            return fitted, len(cut)
        length = max(length * 7 // 8, 12)
