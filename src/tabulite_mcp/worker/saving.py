"""The reader's half of save_table: running a recipe, and staging its rows for a writer."""

from dataclasses import asdict
from functools import partial

from tabulite_mcp.casting import Cast
from tabulite_mcp.catalog import lineage
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_COLUMNS
from tabulite_mcp.common.notices import Notice
from tabulite_mcp.common.results import Document
from tabulite_mcp.database.session import Session
from tabulite_mcp.exporter.native import natively_if_possible
from tabulite_mcp.exporter.sink import Sink
from tabulite_mcp.exporter.staging import stage_rows
from tabulite_mcp.query.declared import declared_types, stored_columns
from tabulite_mcp.query.engines import engine_for
from tabulite_mcp.query.engines.base import Rows
from tabulite_mcp.query.execute import execute
from tabulite_mcp.reading.names import table_name
from tabulite_mcp.specs.requests import Staged, StageRows
from tabulite_mcp.worker.doubts import with_doubts
from tabulite_mcp.worker.transform import transform_sql


def stage(session: Session, request: StageRows, inherited: list[Notice]) -> Document:
    """The fields of a `Staged`."""
    recipe, name = request.recipe, table_name(request.name)
    if not request.replace:
        _require_free(session, name, request)
    sql, notes = (recipe.sql, []) if recipe.sql else transform_sql(session, recipe.table or "", recipe.steps or [])
    engine = engine_for(session, recipe.dialect or "duckdb", recipe.connection)

    def write(try_native: bool, rows: Rows) -> tuple[list[str], list[list[Cast]], Sink | None]:
        lineage.require_no_cycle(name, session.inputs(), session.listing.inputs)
        if len(rows.columns) > MAX_COLUMNS:
            raise TabuliteError("limit_exceeded", f"A table can have {MAX_COLUMNS} columns. Select fewer.")
        return rows.columns, _known_casts(rows), stage_rows(session, rows, request.file, try_native)

    answer = natively_if_possible(
        lambda try_native: execute(session, engine, sql, partial(write, try_native), suggest=recipe.sql is not None)
    )
    columns, casts, sink = answer.value
    if sink:
        sink.finish(session)
    warnings = [*inherited, *with_doubts(session, answer.warnings)]
    described = [[(cast.type, cast.format) for cast in own] for own in casts]
    return asdict(Staged(name, columns, described, session.inputs(), warnings, [*notes, *answer.notes]))


def _require_free(session: Session, name: str, request: StageRows) -> None:
    """Refuse a taken name before the long work. The same recipe may be saved again, as after a lost connection."""
    if name in session.listing.names and not ((table := session.find(name)) and table.record.recipe == request.recipe):
        advice = "Pass replace=true to replace it, or choose" if session.listing.imported(name) else "Choose"
        raise TabuliteError("table_exists", f"The table '{name}' exists. {advice} another name.")


def _known_casts(rows: Rows) -> list[list[Cast]]:
    """For each column, the casts that its SQL settles, so that the profile need not guess.

    A computed 1.234 is never 1234. Stored text keeps its column's reading, which these rows alone may not show.
    """
    return [
        _of_type(kind or "") or (stored.casts if stored else [])
        for kind, stored in zip(declared_types(rows), stored_columns(rows), strict=True)
    ]


def _of_type(kind: str) -> list[Cast]:
    if kind.endswith(("INT", "INTEGER")):
        return [Cast("INTEGER")]
    return [Cast("REAL")] if kind.startswith(("DOUBLE", "FLOAT", "DECIMAL")) and not kind.endswith("]") else []
