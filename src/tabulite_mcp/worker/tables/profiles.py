"""profile_table and profile_column. Costly figures are computed on their first request, and kept."""

from collections.abc import Iterator
from functools import partial

from duckdb import OutOfMemoryException

from tabulite_mcp.catalog.describe import column_warnings, describe_column, describe_table, user_note
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_TOP_VALUES
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.common.results import Document, Result, json_value, within
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.database.session import Session
from tabulite_mcp.query.checks.facts import Facts
from tabulite_mcp.specs.records import Column, Table
from tabulite_mcp.specs.requests import ProfileColumn, ProfileTable
from tabulite_mcp.worker.tables.relationships import stacked_hashes

_COLUMNS_AT_ONCE = 50
_EARLY_ROWS = 20_000


def profile_table(session: Session, request: ProfileTable) -> Result:
    table, keys = session.table(request.table), None
    lead: Document = {"table": table.name, "row_count": table.entry.row_count}
    try:
        with session.allowing(session.deadline.remaining * 0.8):
            keys = [column.name for column in _unique_columns(session, table)]
            count_duplicates = partial(_duplicates, session, table)
            lead["duplicate_rows"] = 0 if keys else session.fact(table, "duplicate rows", count_duplicates)
    except (TabuliteError, OutOfMemoryException):
        lead["note"] = "Unique keys or duplicate rows could not be counted in time. Call again to go on."
    if table.record.inputs:
        lead["made_from"] = list(table.record.inputs)
    if table.record.recipe and not request.offset:
        lead["recipe"] = _fitted(session, table.record.recipe.shown())
    return describe_table(table, lead, request.offset, keys)


def _fitted(session: Session, recipe: Document) -> Document:
    """A very long recipe is cut, and flagged, so that it leaves room for the columns."""
    try:
        return within(recipe, session.config.max_result_chars // 3)
    except TabuliteError:  # Hundreds of steps.
        return {"table": recipe.get("table"), "truncated": True}


def _unique_columns(session: Session, table: Table) -> Iterator[Column]:
    """The columns that could be keys: a value in every row, no two alike, and not a measurement."""
    learn = partial(Facts(session).ask, [table])
    full = [c for c in table.columns if c.values and not c.nulls and c.logical_type not in ("REAL", "BOOLEAN")]
    for start in range(0, len(full), _COLUMNS_AT_ONCE):
        group = full[start : start + _COLUMNS_AT_ONCE]
        # Most columns repeat themselves early.
        early = stacked_hashes(group, f"(FROM {relation(table)} LIMIT {_EARLY_ROWS})")
        for (place,) in learn(f"SELECT place FROM {early} GROUP BY 1 HAVING count(*) = count(DISTINCT h) ORDER BY 1"):
            whole = f"SELECT count(*) = count(DISTINCT {group[place].text_field}) FROM {relation(table)}"
            if table.entry.row_count <= _EARLY_ROWS or learn(whole)[0][0]:
                yield group[place]


def _duplicates(session: Session, table: Table) -> int:
    """Rows that repeat an earlier one in every column. Only rows that share a hash are compared."""
    fields, source = ", ".join(column.text_field for column in table.columns), relation(table)
    shared = f"SELECT hash({fields}) AS h FROM {source} GROUP BY h HAVING count(*) > 1"
    groups = f"SELECT count(*) AS n FROM {source} WHERE hash({fields}) IN ({shared}) GROUP BY {fields}"
    return int(session.fetch([table], f"SELECT coalesce(sum(n - 1), 0) FROM ({groups})")[0][0])


def profile_column(session: Session, request: ProfileColumn) -> Result:
    found = session.table(request.table)
    profile = session.column(found, request.column)
    figures = dict(session.fact(found, f"figures of {profile.index}", lambda: _figures(session, found, profile)))
    top = figures.pop("top_values")[: request.limit]
    body = {"table": found.name} | describe_column(profile) | user_note(found, profile) | figures
    body["invalid_examples"] = [] if profile.logical_type == "TEXT" else profile.unread_examples
    return Result(body, column_warnings(profile)).add_list(top, lambda shown: {"top_values": shown})


def _figures(session: Session, table: Table, column: Column) -> Document:
    def fetch(sql: str) -> list[list[object]]:
        rows = session.fetch([table], sql)
        return [[shorten(cell, 200) if isinstance(cell, str) else json_value(cell) for cell in row] for row in rows]

    text, source, cast = column.text_field, relation(table), column.recommended
    top = fetch(
        f"SELECT {text}, count(*) FROM {source} WHERE {text} IS NOT NULL GROUP BY 1 "
        f"ORDER BY 2 DESC, 1 LIMIT {MAX_TOP_VALUES}"
    )
    distinct = len(top) if len(top) < MAX_TOP_VALUES else fetch(f"SELECT count(DISTINCT {text}) FROM {source}")[0][0]
    figures: Document = {
        "distinct": distinct,
        "unique": distinct == table.entry.row_count > 0,
        "min": None,
        "max": None,
    }
    values = f"(SELECT {column.columnar_value(cast) if cast else text} AS x FROM {source})"
    # The extremes of text that is ambiguous, or nearly a number, would only mislead.
    if cast or column.is_code or not column.casts:
        figures["min"], figures["max"] = fetch(f"SELECT min(x), max(x) FROM {values}")[0]
    if cast and cast.is_number:
        mean, quartiles = fetch(f"SELECT favg(x::DOUBLE), quantile_cont(x::DOUBLE, [0.25, 0.5, 0.75]) FROM {values}")[0]
        assert isinstance(quartiles, list)
        figures |= {"mean": mean, **dict(zip(("q1", "median", "q3"), quartiles, strict=True))}
    return figures | {"top_values": [{"value": value, "count": count} for value, count in top]}
