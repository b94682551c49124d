"""Checking a query that ran on a server, where there are declared types and keys, but no profile.

The checks are those of local tables, less the ones that need a profile. Every question is a round trip, so the syntax
alone first decides which of them bear on the query.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from sqlglot import exp

from tabulite_mcp.common import limits
from tabulite_mcp.common.notices import Notice
from tabulite_mcp.database.session import Session
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Analysis
from tabulite_mcp.query.checks import Run, unchecked
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.probes import Probes
from tabulite_mcp.query.checks.servers.bearing import checks_for
from tabulite_mcp.query.checks.servers.facts import ServerFacts
from tabulite_mcp.query.engines.base import Statement
from tabulite_mcp.query.engines.remote import RemoteEngine


def check_on_server(
    session: Session,
    engine: RemoteEngine,
    statement: Statement,
    seconds: float,
    shown: list[Sequence[Any]] | None,
    suggest: bool,
) -> tuple[list[Notice], list[str]]:
    """Warnings and notes for a statement that ran for so many `seconds`."""
    if statement.analysis is None:
        return unchecked(["its syntax is beyond the checker"]), []
    facts, run = ServerFacts(session, engine.server), Run(session)

    def context(analysis: Analysis) -> Context:
        probes = Probes(session, engine, replace(statement, analysis=analysis), is_immutable=False)
        return Context(analysis, facts, probes, shown)

    warnings: list[Notice] = []
    notes: list[str] = []
    reasons: list[str] = []
    with run.guarded("this query"):
        query = context(statement.analysis)
        if checks := checks_for(query):
            with session.allowing(max(limits.SERVER_CHECK_SECONDS, seconds)), run.budget():
                query = context(Analysis(statement.sql, engine.dialect, facts.table, statement.parameters))
                warnings, notes = run.check(query, checks)
            if suggest:
                with session.allowing(limits.SERVER_CHECK_SECONDS / 2):
                    run.suggest(query, warnings, lambda sql: _require_valid(engine, sql))
            reasons += [f"the columns of {name} could not be looked up" for name in facts.undescribed]
        if passed_over := ", nor for ".join(_passed_over(query)):
            notes.append(f"On a server there is no check for {passed_over}.")
    return warnings + unchecked(run.reasons() + reasons), notes


def _require_valid(engine: RemoteEngine, sql: str) -> None:
    """A server is stricter about types and groups than the mends know, so it plans a suggestion before we make it."""
    engine.judge(sql, {})
    engine.run(Statement(f"SELECT 1 FROM ({sql}) AS mended LIMIT 0", {}, None, [], 1), lambda rows: None)


def _passed_over(query: Context) -> Iterator[str]:
    """What only a profile could show, if the query might suffer from it."""
    if not any(source.stored_name for source in query.analysis.sources):
        return
    tests = query.find(exp.EQ, exp.In, exp.Like, exp.ILike)
    if any(syntax.string_value(side) for test in tests for side in test.iter_expressions()):
        yield "misspelt filter values"
    if any(query.calls(*syntax.SUMS)):
        yield "total rows, duplicates, placeholders or mixed units"
    if any(isinstance(node.this, exp.Subquery) for node in query.find(exp.Lateral)):
        yield "what a LATERAL subquery gives"
    if any(query.find(exp.Unnest)) and any(query.calls(*syntax.SUMS)):
        yield "rows that UNNEST repeats"
