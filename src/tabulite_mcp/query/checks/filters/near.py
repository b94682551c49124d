"""near_value: a filter's literal that misses values meant to match it."""

import difflib
import re
from collections.abc import Iterator
from typing import Any

from sqlglot import exp

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.notices import counted, examples
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.database.sqlite.functions import duckdb_fold, fold
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.facts import Facts, values_of
from tabulite_mcp.query.checks.findings import Finding, Outcome

_FEW_VALUES = 1000
_MOST_LITERALS = 40
_MOST_LISTED = 8

Spellings = list[list[Any]]  # Values, each with its number of rows.


def _filters(query: Context) -> Iterator[tuple[Node, list[Node], bool]]:
    """Each test for equality: its subject, what that may equal, and whether it is negated."""
    for node in query.find(exp.EQ, exp.NEQ, exp.NullSafeEQ):
        yield node.this, [node.expression], isinstance(node, exp.NEQ)
        yield node.expression, [node.this], isinstance(node, exp.NEQ)
    for member in query.find(exp.In):
        yield member.this, member.expressions, isinstance(member.parent, exp.Not)
    for case in query.find(exp.Case):
        if case.this:
            yield case.this, [branch.this for branch in case.args["ifs"]], False


def _as_compared(node: Node) -> str:
    """Against a text column, the number 01234 is '1234'."""
    return node.name if node.is_string else str(syntax.number_value(node))


def near_values(query: Context) -> Iterator[Outcome]:
    found = []
    asked: dict[object, set[str]] = {}
    for subject, options, negated in _filters(query):
        nodes = [syntax.unwrap(option) for option in options]
        literals = [_as_compared(node) for node in nodes if isinstance(node, exp.Literal) and len(node.name) <= 200]
        if literals and not any(isinstance(part, exp.Collate) for part in subject.walk()):
            for text in query.tracer.texts(subject):
                asked.setdefault(text.key, set()).update(literals)
                found += [(subject, text, value, literals, negated) for value in literals]
    for subject, text, value, beside, negated in found[:_MOST_LITERALS]:
        is_new = query.is_new("near", text.key, fold(value))
        if is_new and (message := _fault(query, subject, text, value, beside, asked[text.key], negated)):
            yield Finding(code="near_value", message=message)


def _fault(
    query: Context, subject: Node, text: Text, value: str, beside: list[str], asked: set[str], negated: bool
) -> str | None:
    """`beside` holds the literals of the same test, and `asked` all that the query compares this text with."""
    written, options = query.show(subject), text.table.record.options
    markers = [] if options.get("empty_kept") else ["", *options["null_markers"]]
    is_marker = value in markers and not (value == "NA" and text.column.index in options["kept_na"])
    if is_marker and not text.steps:
        tests_null = any(query.tracer.may_yield(node.this, text) for node in query.find(exp.Is))
        is_bare = isinstance(query.tracer.definition(subject), exp.Column)
        if negated or tests_null or not is_bare or not text.column.nulls:
            return None
        return (
            f"'{value}' matches nothing: missing values were imported as NULL ({text.column.nulls} in {written}). "
            f"Use {written} IS NULL."
        )
    same = _spellings(query.facts, text, value)
    missed = [(other, count) for other, count in same if other not in asked]
    if missed:
        listed = dict.fromkeys([*(other for other, _ in same), *(other for other in beside if other != value)])
        if len(same) > _MOST_LISTED and all(fold(other) == fold(value) for other, _ in same):
            written_as, listed = f"FOLD({written})", dict.fromkeys(map(fold, beside))
        else:
            written_as = written
        remedy = f"{written_as} {'NOT ' * negated}IN ({', '.join(map(literal, listed))})"
        rows = counted(sum(count for _, count in missed), "row")
        how = "in how the number is written" if fold(missed[0][0]) != fold(value) else "only in case or spaces"
        return (
            f"Comparing {written} with '{value}' misses {rows} whose value differs "
            f"{how}: {examples(other for other, _ in missed)}. To treat them alike, use {remedy}."
        )
    close = [] if same or text.is_number or text.is_date else _close(query.facts, text, value)
    if not close or asked.intersection(close):
        return None
    return (
        f"No row has {written} = '{value}'. Close values: {examples(close)}. If one is meant, write it "
        f"in its place, as in {written} {'<>' if negated else '='} {literal(close[0])}."
    )


def _few_values(facts: Facts, text: Text) -> dict[str, Spellings] | None:
    """The values by their folded form, if they are few enough to keep."""

    def compute() -> dict[str, Spellings] | None:
        sql = f"SELECT left(v, 400), count(*) FROM {values_of(text)} GROUP BY v ORDER BY 2 DESC, 1"
        sql += f" LIMIT {_FEW_VALUES + 1}"
        rows = facts.session.fetch([text.table], sql)
        grouped: dict[str, Spellings] = {}
        for value, count in rows:
            grouped.setdefault(fold(value), []).append([value, count])
        return grouped if len(rows) <= _FEW_VALUES else None

    found: dict[str, Spellings] | None = facts.session.fact(text.table, f"spellings of {text.duckdb()}", compute)
    return found


def _spellings(facts: Facts, text: Text, value: str) -> Spellings:
    """The stored values that mean what `value` does."""
    if (numbers := _same_number(facts, text, value)) is not None:
        return numbers
    if (few := _few_values(facts, text)) is not None:
        return few.get(fold(value), [])
    source, folded = values_of(text), duckdb_fold("v")
    sql = f"SELECT count(*) > count(DISTINCT {folded}) FROM (SELECT DISTINCT v FROM {source})"
    has_variants = facts.ask([text.table], sql)[0][0]
    if not has_variants and _is_stored(facts, text, value):
        return [[value, 1]]
    counts = f"(SELECT v, count(*) AS n FROM {source} GROUP BY v)"
    sql = f"SELECT v, n FROM {counts} WHERE {folded} = {duckdb_fold(literal(value))} ORDER BY n DESC LIMIT 50"
    return facts.ask([text.table], sql, keep=False)


def _same_number(facts: Facts, text: Text, value: str) -> Spellings | None:
    """The stored values that are the number `value`, or None where it is to be compared as text."""
    column, real = text.column, Cast("REAL")
    number = real.read(value) if text.is_number and text.keeps_meaning else None
    if number is None or abs(float(number)) >= 2**53:
        return None
    is_plain_integer = column.logical_type == "INTEGER" and re.fullmatch("-?[1-9][0-9]*|0", value)
    if is_plain_integer and not facts.any(text, f"v <> CAST({Cast('INTEGER').duckdb('v')} AS VARCHAR)"):
        return []
    if column.is_code and _is_stored(facts, text, value):
        return None
    cast = column.casts[0] if column.casts[0].format else real
    sql = f"SELECT v, count(*) FROM {values_of(text)} WHERE {cast.duckdb('v')} = {number!r}::DOUBLE GROUP BY v"
    return facts.ask([text.table], f"{sql} ORDER BY 2 DESC, 1 LIMIT 50", keep=False)


def _is_stored(facts: Facts, text: Text, value: str) -> bool:
    return facts.any(text, f"v = {literal(value)}", keep=False)


def _close(facts: Facts, text: Text, value: str) -> list[str]:
    """Values that `value` may be a misspelling of. Ids that differ in a digit are different ids."""
    wanted, digits = fold(value), re.sub("[^0-9]", "", value)
    few = _few_values(facts, text)
    if few is None:
        likeness = f"jaro_winkler_similarity(lower(v), {literal(wanted)})"
        sql = (
            f"SELECT v FROM (SELECT DISTINCT v FROM {values_of(text)} WHERE strlen(v) < 400) WHERE {likeness} > 0.85 "
            f"AND regexp_replace(v, '[^0-9]', '', 'g') = '{digits}' ORDER BY {likeness} DESC LIMIT 20"
        )
        few = {fold(other): [[other, 1]] for (other,) in facts.ask([text.table], sql, keep=False)}
    options = [other for other in few if re.sub("[^0-9]", "", other) == digits]
    close = difflib.get_close_matches(wanted, options, cutoff=0.78)
    if len(wanted) > 3:
        close += [other for other in options if other not in close and other.startswith(wanted)][:3]
    return [few[other][0][0] for other in close]
