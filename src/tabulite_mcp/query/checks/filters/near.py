"""near_value: a literal that misses other spellings of itself."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from tabulite_mcp.common.notices import counted, examples
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.database.sqlite.functions import fold
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.analysis.writing import Edit
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.filters.equalities import Equality, among, compared_as_text, equalities
from tabulite_mcp.query.checks.filters.values import is_stored, is_version, spellings
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion

_MOST_LISTED = 8


@dataclass(frozen=True, eq=False)
class _Miss:
    test: Equality
    missed: dict[str, str]  # Each stored value that is missed, and the literal that it is a spelling of.
    wanted: list[str]  # What the test should list.

    @property
    def is_by_fold(self) -> bool:
        return all(fold(other) == fold(value) for other, value in self.missed.items())

    def widened(self, subject: str, is_negated: bool) -> str:
        if len(self.missed) >= _MOST_LISTED and self.is_by_fold:
            return among(f"FOLD({subject})", dict.fromkeys(map(fold, self.wanted)), is_negated)
        return among(subject, self.wanted, is_negated)


def other_spellings(query: Context) -> Iterator[Outcome]:
    misses = [miss for test in equalities(query) if (miss := _miss(query, test))]
    for miss in misses:
        yield _suspicion(query, miss, _fellows(query, miss, misses))


def _miss(query: Context, test: Equality) -> _Miss | None:
    missed: dict[str, str] = {}
    wanted = {value: [value] for value in test.literals}
    for value in compared_as_text(query, test):
        if not is_marker(test.text, value) and (same := spellings(query.facts, test.text, value)):
            missed |= {other: value for other in same if other not in test.asked}
            wanted[value] = [other for other in same if other == value or other not in test.asked] or [value]
    listed = dict.fromkeys(other for same in wanted.values() for other in same)
    return _Miss(test, missed, list(listed)) if missed else None


def _fellows(query: Context, miss: _Miss, misses: list[_Miss]) -> list[_Miss]:
    """Other parts of the same WHERE that miss spellings. They would hide a row that is all in capitals."""
    select = query.probes.select_of(miss.test.node)
    parts = {id(part) for part in query.probes.conditions(select)} if select else set()
    if id(miss.test.node) not in parts:
        return []
    return [other for other in misses if other is not miss and other.test.is_plain and id(other.test.node) in parts]


def _suspicion(query: Context, miss: _Miss, fellows: list[_Miss]) -> Suspicion:
    test, written = miss.test, query.show(miss.test.subject)
    also = [other.widened(query.probes.sql(other.test.subject), other.test.is_unequal) for other in fellows]

    def verdict(hits: Hits) -> Finding:
        values = dict.fromkeys(miss.missed.get(other) or next(iter(miss.missed.values())) for other in hits.examples)
        noun = "date" if test.text.is_date else "number"
        how = "only in case or spaces" if miss.is_by_fold else f"in how the {noun} is written"
        return Finding(
            "near_value",
            f"Comparing {written} with {examples(values)} misses {counted(hits.count, 'row')} whose value differs "
            f"{how}: {hits.quoted()}. To treat them alike, use {miss.widened(written, test.is_negated)}.",
        )

    return Suspicion(
        test.subject,
        None if fellows else test.text,
        lambda value: " AND ".join([among(value, miss.missed), *also]),
        verdict,
        ignoring=lambda condition: any(condition is other.test.node for other in fellows),
        topic=("spellings", test.text.key, frozenset(miss.missed)),
        mend=_mend(query, miss),
    )


def _mend(query: Context, miss: _Miss) -> list[Edit]:
    test = miss.test
    if len(query.tracer.texts(test.subject)) > 1 or not test.is_plain:
        folded = {fold(value): node for value, node in test.literals.items() if node.is_string}
        is_all_literal = not isinstance(test.node, exp.Case | exp.In) or len(folded) == len(_options(test.node))
        if not (miss.is_by_fold and is_all_literal and len(folded) == len(test.literals)):
            return []
        literals = [query.mend.replace(node, literal(value)) for value, node in folded.items()]
        return [query.mend.wrap(test.subject, lambda sql: f"FOLD({sql})"), *literals]
    return [query.mend.replace(test.node, miss.widened(query.probes.sql(test.subject), test.is_unequal))]


def _options(node: Node) -> list[Node]:
    options: list[Node] = node.args.get("ifs") or node.expressions
    return options


def is_marker(text: Text, value: str) -> bool:
    """Whether cells that held `value` were imported as NULL."""
    options = text.table.record.options
    markers = [] if options.get("empty_kept") else ["", *options["null_markers"]]
    return value in markers and not (value == "NA" and text.column.index in options["kept_na"]) and not text.steps


def missing_markers(query: Context) -> Iterator[Outcome]:
    for test in equalities(query):
        text = test.text
        marker = next((value for value in test.literals if is_marker(text, value)), None)
        if marker is None or test.is_negated or not text.column.nulls:
            continue
        tests_null = any(query.tracer.may_yield(node.this, text) for node in query.find(exp.Is))
        if not tests_null and isinstance(query.tracer.definition(test.subject), exp.Column):
            yield _marker_suspicion(query, test, marker)


def _marker_suspicion(query: Context, test: Equality, marker: str) -> Suspicion:
    written, subject = query.show(test.subject), query.probes.sql(test.subject)
    others = [value for value in test.literals if not is_marker(test.text, value)]
    mended = f"{subject} IS NULL" + (f" OR {among(subject, others)}" if others else "")
    return Suspicion(
        test.subject,
        test.text,
        lambda value: f"{value} IS NULL",
        lambda hits: Finding(
            "near_value",
            f"'{marker}' matches nothing: missing values were imported as NULL ({hits.count} in {written}). "
            f"Use {written} IS NULL.",
        ),
        Hits(test.text.column.nulls, test.text.column.values, []),
        topic=("marker", test.text.key),
        mend=[query.mend.replace(test.node, mended)] if test.is_plain and not test.is_unequal else [],
    )


def unquoted_versions(query: Context) -> Iterator[Outcome]:
    """Without quotes, 1.10 is the number 1.1. SQLite then finds only '1.1', and DuckDB finds both."""
    for test in equalities(query):
        for node in test.literals.values():
            if node.is_string or "." not in node.name or not is_version(query.facts, test.text, node.name):
                continue
            shortest = str(syntax.number_value(node))
            rivals = [shortest] if query.is_sqlite else [shortest, f"{shortest}0"]
            is_confused = any(other != node.name and is_stored(query.facts, test.text, other) for other in rivals)
            is_missed = query.is_sqlite and shortest != node.name and is_stored(query.facts, test.text, node.name)
            if is_confused or is_missed:
                message = (
                    f"{query.show(test.subject)} holds versions, and as numbers {shortest} and {shortest}0 are the "
                    f"same. Write '{node.name}' in quotes."
                )
                yield Finding("near_value", message, [query.mend.replace(node, literal(node.name))])
