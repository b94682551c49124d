"""Checking a query against what is known of the data. A check warns; it never blocks or alters a query."""

import logging
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import Notice, by_consequence
from tabulite_mcp.database.session import Session
from tabulite_mcp.query.analysis.syntax import Unparsable
from tabulite_mcp.query.analysis.writing import Edit
from tabulite_mcp.query.checks import casts, coverage, filters, joins, nulls, order, rows, slips
from tabulite_mcp.query.checks.context import Check, Context
from tabulite_mcp.query.checks.facts import Facts
from tabulite_mcp.query.checks.findings import Finding, Outcome, Suspicion
from tabulite_mcp.query.checks.probes import Probes
from tabulite_mcp.query.checks.settling import Settler
from tabulite_mcp.query.engines.base import Engine, Statement
from tabulite_mcp.query.offload import Unsupported

# By subject. The cheap ones come first, in case time runs out.
_CHECKS = {
    "casts": casts.CHECKS,
    "order and time": order.CHECKS,
    "summaries": coverage.CHECKS,
    "filter values": filters.CHECKS,
    "missing values": nulls.CHECKS,
    "groups and units": slips.CHECKS,
    "joins": joins.CHECKS,
    "totals and repeated rows": rows.CHECKS,
}
_MOST_SECONDS = 15.0
_log = logging.getLogger(__name__)


def check(
    session: Session,
    engine: Engine,
    statement: Statement,
    read: list[str],
    shown: list[Sequence[Any]] | None = None,
    suggest: bool = False,
) -> tuple[list[Notice], list[str]]:
    """Warnings and notes for a statement that has run, and that reads the workspace's tables named `read`."""
    analysis, tables, run = statement.analysis, statement.tables, Run(session)
    warnings: list[Notice] = []
    notes: list[str] = []
    if analysis:
        probes = Probes(session, engine, statement, is_immutable=len(read) == len(tables))
        query = Context(analysis, Facts(session), probes, shown)
        with run.budget():
            warnings, notes = run.check(query, [(subject, one) for subject, some in _CHECKS.items() for one in some])
        if suggest:
            run.suggest(query, warnings, lambda sql: engine.judge(sql, {}))
    return warnings + unchecked([*run.reasons(), *coverage.blind_spots(session, analysis, read, tables)]), notes


def unchecked(reasons: list[str]) -> list[Notice]:
    """The warning, if there is any reason for it."""
    message = (
        f"The query ran but went unchecked, wholly or in part: {'; '.join(reasons)}. Make sure yourself that "
        "numbers and dates use their recommended casts, and that joins do not repeat or drop rows."
    )
    return [Notice(code="unchecked", message=message)] if reasons else []


class Run:
    """Runs the checks of one query. One that fails or runs out of time does not stop the others."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._skipped: dict[str, None] = {}  # The subjects of the checks that did not finish.
        self._findings: list[Finding] = []
        self._unproven: list[Suspicion] = []

    def budget(self) -> AbstractContextManager[None]:
        return self._session.allowing(min(self._session.deadline.remaining * 0.9, _MOST_SECONDS))

    def check(self, query: Context, checks: list[tuple[str, Check]]) -> tuple[list[Notice], list[str]]:
        """The warnings and notes of these checks, each of which comes with its subject."""
        self._findings = self._find(query, checks)
        self._skipped |= query.gaps
        told = _once_each(self._findings)
        warnings = by_consequence(Notice(code=item.code, message=item.message) for item in told if item.code)
        return warnings, [finding.message for finding in told if not finding.code]

    def suggest(self, query: Context, warnings: list[Notice], vet: Callable[[str], object]) -> None:
        """Add `suggested_sql`, unless `vet` raises an error for it."""
        with self.guarded(None):
            _add_suggestion(query, vet, self._findings, self._unproven, warnings)

    def reasons(self) -> list[str]:
        return [f"the checks of {' and '.join(self._skipped)} could not be finished"] if self._skipped else []

    @contextmanager
    def guarded(self, subject: str | None) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            expected = isinstance(error, TabuliteError | RecursionError | Unsupported | Unparsable)
            _log.log(logging.DEBUG if expected else logging.ERROR, "A check of %s failed", subject, exc_info=True)
            if subject:
                self._skipped[subject] = None

    def _find(self, query: Context, checks: list[tuple[str, Check]]) -> list[Finding]:
        """All suspicions are gathered before any is settled, so that they share their scans."""
        settler = Settler(query)
        outcomes: list[tuple[str, Outcome]] = []
        for subject, one_check in checks:
            with self.guarded(subject):
                for outcome in one_check(query):
                    if isinstance(outcome, Suspicion):
                        settler.add(outcome)
                    outcomes.append((subject, outcome))
        findings = []
        for subject, outcome in outcomes:
            with self.guarded(subject):
                if isinstance(outcome, Finding):
                    findings.append(outcome)
                elif (hits := settler.hits(outcome)) and (finding := outcome.verdict(hits)):
                    mend, topic = outcome.mend or finding.mend, outcome.topic or finding.topic
                    findings.append(replace(finding, mend=mend, topic=topic))
                else:
                    self._unproven.append(outcome)
        return findings


def _topic(finding: Finding) -> Hashable:
    return finding.message if finding.topic is None else finding.topic


def _once_each(findings: list[Finding]) -> list[Finding]:
    """The first finding of each topic. A warning goes before a note."""
    first: dict[Hashable, Finding] = {}
    for finding in sorted(findings, key=lambda finding: finding.code is None):
        first.setdefault(_topic(finding), finding)
    return list(first.values())


def _add_suggestion(
    query: Context,
    vet: Callable[[str], object],
    findings: list[Finding],
    unproven: list[Suspicion],
    warnings: list[Notice],
) -> None:
    """One query mends every fault that can be mended wholly. It goes with the first warning that it answers."""
    by_topic: dict[Hashable, list[Finding]] = {}
    for finding in sorted(findings, key=lambda finding: finding.code is None):
        # A note that a warning displaces has no mend, so a suggestion would leave its doubt in place, untold.
        if finding.code or _topic(finding) in by_topic:
            by_topic.setdefault(_topic(finding), []).append(finding)
    edits: list[Edit] = []
    answered = set()
    for topic, same in by_topic.items():
        mends = [finding.mend for finding in same] + [item.mend for item in unproven if item.topic == topic]
        if all(mend and query.mend.can_make(mend) for mend in mends):
            edits += [edit for mend in mends for edit in mend]
            answered.add(same[0].message)
    if edits and (sql := query.mend.mended(edits)):
        vet(sql)
        next(warning for warning in warnings if warning["message"] in answered)["suggested_sql"] = sql
