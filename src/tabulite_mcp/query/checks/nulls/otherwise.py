"""null_logic: the ELSE of a CASE gives its label to the rows whose value is missing."""

import re
from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.common.notices import counted
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion
from tabulite_mcp.query.checks.nulls.nullable import has_blanks
from tabulite_mcp.query.checks.nulls.words import means_missing
from tabulite_mcp.query.checks.selection import is_same

_TESTS = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between, exp.EQ, exp.In, exp.Like)
# Labels that are true of a missing value too.
_CATCH_ALL = re.compile(r"\b(?:others?|rest|else|not?|non|none|missing|unknown|without|false|misc\w*)\b", re.IGNORECASE)


def labelled_by_else(query: Context) -> Iterator[Outcome]:
    for case in query.find(exp.Case):
        if default := case.args.get("default"):
            tests = [syntax.unwrap(branch.this) for branch in case.args["ifs"]]
            yield from _suspect(query, [case.this] if case.this else _subjects(tests), default)
    for call in query.calls("iif", "if"):
        if len(call.expressions) == 3:
            yield from _suspect(query, _subjects([syntax.unwrap(call.expressions[0])]), call.expressions[2])


def _subjects(tests: list[Node]) -> list[Node]:
    """What the tests compare; nothing unless all of them are plain comparisons."""
    parts = [part for test in tests for part in syntax.conjuncts(test)]
    return [part.this for part in parts] if all(isinstance(part, _TESTS) for part in parts) else []


def blank_subject(query: Context, tests: list[Node]) -> Node | None:
    """The one value that these tests compare, if it may be blank."""
    return _one_blank(query, _subjects(tests))


def _one_blank(query: Context, subjects: list[Node]) -> Node | None:
    if not subjects or not all(is_same(query, subjects[0], other) for other in subjects):
        return None
    return subjects[0] if has_blanks(query, subjects[0]) and not query.probes.is_over_groups(subjects[0]) else None


def _suspect(query: Context, subjects: list[Node], default: Node) -> Iterator[Suspicion]:
    label = syntax.string_value(default)
    if not label or means_missing(label) or _CATCH_ALL.search(label.replace("_", " ")):
        return
    if not (subject := _one_blank(query, subjects)):
        return
    sql = query.probes.sql(subject)

    def verdict(hits: Hits) -> Finding:
        written = query.show(subject)
        return Finding(
            "null_logic",
            f"ELSE also labels {counted(hits.count, 'row')} {default.sql()} where {written} is NULL. Put WHEN "
            f"{written} IS NULL THEN NULL first, or filter those rows out.",
        )

    mend = [query.mend.wrap(default, lambda old: f"CASE WHEN {sql} IS NOT NULL THEN {old} END")]
    yield Suspicion(default, None, lambda _: f"({sql}) IS NULL", verdict, topic=("else", sql), mend=mend)
