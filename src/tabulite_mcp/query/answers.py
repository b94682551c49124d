"""A query's rows as a result that is small enough for a conversation."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import MORE_ROWS, counted, shorten
from tabulite_mcp.common.results import Document, Listing, Result, dumps, json_value, noted, take
from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite.guarded import NO_PARAMETERS, Parameters, Row
from tabulite_mcp.query.analysis.tracing import FileColumn
from tabulite_mcp.query.declared import stored_columns
from tabulite_mcp.query.engines.base import Answer, Engine, Rows
from tabulite_mcp.query.execute import execute

_FEWEST_CUT_ROWS = 10  # Long cells are cut so that this many rows fit.


@dataclass
class Fetched:
    columns: list[str]
    rows: list[list[Any]]
    has_more: bool
    # The profile's casts for each column, if any are known. Only a view needs them, so they are found on demand.
    casts: Callable[[], list[list[Cast]]] = list


class RowsResult(Result):
    def __init__(self, answer: Answer[Fetched]) -> None:
        super().__init__({"columns": answer.value.columns}, answer.warnings)
        self.casts = answer.value.casts


def query_result(
    session: Session,
    engine: Engine,
    sql: str,
    limit: int | None = None,
    note: str | None = None,
    parameters: Parameters = NO_PARAMETERS,
    max_rows: int | None = None,
    suggest: bool = False,
) -> Result:
    """Run a query, and return as many of its rows as the row and size limits allow.

    `limit` is the caller's row limit. It is capped by `max_rows`, which defaults to the setting of that name. `note`
    is added to the result's notes.
    """
    cap, budget = max_rows or session.config.max_rows, session.config.max_result_chars
    most = min(limit or cap, cap)

    def consume(rows: Rows) -> Fetched:
        fetched = fetch(most, budget, rows.columns, rows.stream)
        fetched.casts = lambda: _stored_casts(rows)
        return fetched

    answer = execute(
        session, engine, sql, consume, most + 1, parameters, shown=lambda kept: [*kept.rows], suggest=suggest
    )
    return rows_result(answer, budget, note)


def _stored_casts(rows: Rows) -> list[list[Cast]]:
    """None are known for a file that is read in place, since its profile would take a scan."""
    if not any(isinstance(column, FileColumn) for table in rows.statement.tables for column in table.columns):
        with suppress(RecursionError):
            return [column.casts if column else [] for column in stored_columns(rows)]
    return []


def leading_columns(names: Sequence[str], budget: int) -> list[str]:
    """As many of a wide table's columns as leave room for their values."""
    return take(names, budget // 4) or list(names[:1])


def fetch(most: int, budget: int, columns: list[str], rows: Iterator[Row]) -> Fetched:
    """Read up to `most` rows, stopping early once they are sure to exceed `budget` characters."""
    kept: list[list[Any]] = []
    size = 0
    for row in rows:
        if len(kept) == most or size > budget:
            return Fetched(columns, kept, True)
        cells = [json_value(cell[:budget] if isinstance(cell, str | bytes) else cell) for cell in row]
        size += sum(min(len(cell), budget // 20) + 3 if isinstance(cell, str) else 2 for cell in cells)
        kept.append(cells)
    return Fetched(columns, kept, False)


def rows_result(answer: Answer[Fetched], budget: int, note: str | None = None) -> Result:
    fetched = answer.value
    cut_cells: list[int] = []  # How many cells were shortened in each row.

    def rows(room: int) -> Iterator[list[Any]]:
        if not fetched.has_more and len(dumps(fetched.rows)) - len("[]") <= room:
            yield from fetched.rows
            return
        room -= len(dumps(_truncation("size limit", len(fetched.rows), len(fetched.columns))))
        for row in fetched.rows:
            fitted, count = _fit_row(row, room, room // min(len(fetched.rows), _FEWEST_CUT_ROWS))
            cut_cells.append(count)
            yield fitted

    def present(shown: list[list[Any]], is_cut: bool) -> Document:
        fields = {"rows": shown, "row_count": len(shown), "truncated": False, "engine": answer.engine}
        cap = "size limit" if is_cut else "row limit" if fetched.has_more and shown else None
        return fields | _truncation(cap, len(shown), sum(cut_cells[: len(shown)]))

    result = RowsResult(answer)
    result.add(Listing(rows, present, at_least=1)).add(noted(note, *answer.notes))
    result.too_long = TabuliteError(
        "limit_exceeded",
        f"Not even one row of these {len(fetched.columns)} columns fits in a result of {budget} characters. Select "
        "fewer columns, give long expressions a short alias, or use export_query.",
    )
    return result


def _truncation(cap: str | None, row_count: int, cut_cells: int) -> Document:
    """The fields that say which `cap` left rows out, and how many cells were cut."""
    remedy = "Aggregate, page with OFFSET, or use export_query."
    notes = noted(
        f"{MORE_ROWS}: the {cap} stopped this at {row_count}. {remedy}" if cap else None,
        f"Cut {counted(cut_cells, 'long cell')} at '…': read on with substr(), or export." if cut_cells else None,
    )
    return ({"truncated": True, **notes} if notes else {}) | ({"cut_cells": cut_cells} if cut_cells else {})


def _fit_row(row: list[Any], room: int, share: int) -> tuple[list[Any], int]:
    """If a row is longer than `room` characters, shorten its long cells until it fits in `share`.

    Returns the row, and how many cells were shortened.
    """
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
