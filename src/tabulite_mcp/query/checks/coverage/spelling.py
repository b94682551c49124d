"""Spelling out views, PIVOT, UNPIVOT and COLUMNS() as plain SELECTs, which every check can follow.

Only the checks see the result. The answer comes from the SQL as the caller wrote it.
"""

import logging
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.database.session import Session
from tabulite_mcp.query.analysis.binding import Analysis
from tabulite_mcp.query.analysis.syntax import Node, Unparsable, with_values
from tabulite_mcp.query.analysis.tracing import Tracer
from tabulite_mcp.query.analysis.writing import to_sql
from tabulite_mcp.query.checks.coverage import pivots, stacks, stars, views
from tabulite_mcp.query.engines.base import Engine, Statement

_RESHAPES = re.compile(r"pivot|\bcolumns\s*\(", re.IGNORECASE)
_MOST_STEPS = 30  # Views on views can multiply. What is left after so many is reported as unchecked.
_log = logging.getLogger(__name__)


def spelled_out(session: Session, engine: Engine, statement: Statement, read: list[str]) -> Statement:
    """The statement for the checks. `read` names the workspace's tables and views that it reads."""
    plain = _plain(session, engine, statement, read)
    if plain.analysis and plain.tables and not read:
        with suppress(RecursionError):  # The checks will fail likewise, and say so.
            Tracer(plain.analysis).mark_used_columns()
    return plain


def _plain(session: Session, engine: Engine, statement: Statement, read: list[str]) -> Statement:
    analysis = statement.analysis
    try:
        if engine.dialect == "duckdb" and statement.tables and _RESHAPES.search(statement.sql):
            tree = with_values(pivots.parsed(statement.sql), statement.parameters)
            return _expanded(engine, statement, tree, partial(_reshape, engine))
        if read and analysis and any(source.stored_name and not source.table for source in analysis.sources):
            return _expanded(engine, statement, analysis.tree.copy(), partial(views.expand, session.sqlite))
    except Exception as error:  # The constructs then stay as they are, and count as blind spots.
        expected = isinstance(error, TabuliteError | Unparsable | RecursionError)
        _log.log(logging.DEBUG if expected else logging.ERROR, "A query could not be spelled out", exc_info=True)
    return statement


def _reshape(engine: Engine, analysis: Analysis) -> bool:
    return stars.expand(engine, analysis) or pivots.expand(analysis) or stacks.narrow(analysis)


def _expanded(engine: Engine, statement: Statement, tree: Node, step: Callable[[Analysis], bool]) -> Statement:
    """`step` changes one construct in an analysis's tree, and says whether it found any. Names are then bound anew."""
    analyse = partial(Analysis, statement.sql, engine.dialect, engine.profile, statement.parameters)
    analysis = analyse(tree)
    for _ in range(_MOST_STEPS):
        if not step(analysis):
            break
        analysis = analyse(tree)
    analysis.sql = to_sql(tree, engine.dialect)
    return replace(statement, sql=analysis.sql, analysis=analysis)
