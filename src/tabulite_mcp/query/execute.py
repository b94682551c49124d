"""The steps that every caller's query goes through, whichever tool it came from."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from sqlglot import exp

from tabulite_mcp.casting import grammar
from tabulite_mcp.common.sqltext import without_terminator
from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite.guard import require_sql_text
from tabulite_mcp.database.sqlite.guarded import NO_PARAMETERS, Parameters
from tabulite_mcp.query import checks
from tabulite_mcp.query.analysis.binding import Analysis
from tabulite_mcp.query.analysis.syntax import Unparsable
from tabulite_mcp.query.checks.context import cast_of
from tabulite_mcp.query.checks.coverage import spelled_out, told_once
from tabulite_mcp.query.checks.servers import check_on_server
from tabulite_mcp.query.engines.base import Answer, Consumer, Engine, Statement, T
from tabulite_mcp.query.engines.remote import RemoteEngine

_LEAST_SECONDS_IN_PLACE = 5.0
_log = logging.getLogger(__name__)


def execute(
    session: Session,
    engine: Engine,
    sql: str,
    consume: Consumer[T],
    most_rows: int | None = None,
    parameters: Parameters = NO_PARAMETERS,
    *,
    shown: Callable[[T], list[Sequence[Any]]] | None = None,
    suggest: bool = False,
) -> Answer[T]:
    """Have the engine confirm that `sql` only reads, analyse it, run it, and add warnings about likely mistakes.

    `consume` receives the rows as a stream, and what it returns becomes the answer's `value`. `most_rows` tells the
    engine that `consume` will read no more than that many. `shown` gives the rows that the consumer kept, which can
    spare a check its probe. `suggest` is for SQL that the caller wrote and may see: its warnings then carry
    `suggested_sql`.
    """
    require_sql_text(sql)
    sql = without_terminator(sql, engine.dialect)
    names = engine.judge(sql, parameters)
    started = time.monotonic()
    with engine.reading(names) as tables:
        statement = Statement(sql, parameters, _analyse(engine, sql, parameters), tables, most_rows)
        answer = engine.run(statement, consume)
        kept = shown(answer.value) if shown else None
        if isinstance(engine, RemoteEngine):
            warnings, notes = check_on_server(session, engine, statement, time.monotonic() - started, kept, suggest)
            return replace(answer, warnings=answer.warnings + warnings, notes=notes + answer.notes)
        # Of files read in place nothing is kept, so the checks start afresh each call and must not dwarf the query.
        is_in_place = tables and not names
        seconds = max(_LEAST_SECONDS_IN_PLACE, 2 * (time.monotonic() - started)) if is_in_place else math.inf
        with session.allowing(seconds):
            plain = spelled_out(session, engine, statement, names)
            warnings, notes = checks.check(session, engine, plain, names, kept, suggest)
    answer.warnings += told_once(plain.analysis, warnings)
    answer.notes[:0] = notes
    return answer


def _analyse(engine: Engine, sql: str, parameters: Parameters) -> Analysis | None:
    try:
        analysis = Analysis(sql, engine.dialect, engine.profile, parameters)
    except Exception as error:  # Only the engine decides what is valid, so SQL that we cannot analyse still runs.
        if not isinstance(error, Unparsable | RecursionError):
            _log.exception("A query could not be analysed")
        return None
    for cast in filter(None, map(cast_of, analysis.tree.find_all(exp.Anonymous))):
        grammar(cast.type, cast.format)  # An unknown format is an error even where no row reaches it.
    return analysis
