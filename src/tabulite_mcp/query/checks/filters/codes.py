"""A number that its column never has, such as 0 for a weekday that is coded 1 to 7."""

import re
from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context, cast_of
from tabulite_mcp.query.checks.filters.equalities import comparisons, is_only_stored, is_under_not
from tabulite_mcp.query.checks.filters.unmatched import found_nothing
from tabulite_mcp.query.checks.filters.values import known_values
from tabulite_mcp.query.checks.findings import Finding, Outcome, note

_MOST_CODES = 24
_MOST_NUMBERS = 40
# By the length of a cycle, the names of columns that count it from either 0 or 1.
_CYCLES = {4: "quarter|qtr", 7: "week.?day|day.?of.?(?:the.?)?week|dow$|wday|^day$", 12: "month$|month.?n", 24: "hour$"}


def absent_numbers(query: Context) -> Iterator[Outcome]:
    for node, subject, options in comparisons(query):
        numbers = [number for number in map(_number, options) if number is not None]
        if not 0 < len(numbers) == len(options) <= _MOST_NUMBERS or not (text := _numeric_text(query, subject)):
            continue
        if finding := _off_by_one(query, subject, text, numbers) or _absent(query, node, subject, text, numbers):
            yield finding


def _number(node: Node) -> int | float | None:
    written = syntax.string_value(node)
    if written is None:
        return syntax.number_value(node)
    return int(written) if re.fullmatch("-?[0-9]{1,15}", written) else None


def _numeric_text(query: Context, node: Node) -> Text | None:
    """The stored column of numbers that `node` gives, cast or not."""
    defined = query.tracer.definition(node)
    cast = cast_of(defined)
    operand = defined.expressions[0] if cast else defined.this if isinstance(defined, exp.Cast) else node
    texts = query.tracer.texts(operand)
    if len(texts) != 1 or not texts[0].keeps_meaning or not texts[0].is_number or not is_only_stored(query, operand):
        return None
    column = texts[0].column
    is_plain = len(column.casts) == 1 and not column.casts[0].format and not (cast and cast.format)
    is_unrounded = operand is node or column.casts[0].type == "INTEGER" or (cast and cast.type == "REAL")
    is_exact = column.low is not None and column.high is not None and max(-column.low, column.high) < 2**53
    return texts[0] if is_plain and is_unrounded and is_exact and column.casts[0].type != "BOOLEAN" else None


def _off_by_one(query: Context, subject: Node, text: Text, numbers: list[int | float]) -> Finding | None:
    low, high = int(text.column.low or 0), int(text.column.high or 0)
    length = high - low + 1
    if low not in (0, 1) or length not in _CYCLES or not re.search(_CYCLES[length], text.column.name, re.IGNORECASE):
        return None
    other_end = 0 if low else length
    if other_end not in numbers or (high if low else 0) in numbers:  # With both ends, either coding is covered.
        return None
    message = (
        f"No row has {query.show(subject)} = {other_end}: it is coded {low} to {high}. "
        "Check what each code stands for, since the others may be shifted too."
    )
    return Finding("filter_mismatch", message, topic=("absent", text.key))


def _absent(query: Context, node: Node, subject: Node, text: Text, numbers: list[int | float]) -> Finding | None:
    is_list = isinstance(node, exp.In) and len(numbers) > 1
    if isinstance(node, exp.NEQ | exp.NullSafeNEQ) or is_under_not(node) or not (is_list or found_nothing(query)):
        return None
    known, cast = known_values(query.facts, text), text.column.casts[0]
    stored = {float(number) for value in known.counts if (number := cast.read(value)) is not None}
    absent = [number for number in numbers if number not in stored]
    is_few = known.is_all and len(stored) <= _MOST_CODES
    if not absent or (is_few and stored <= set(numbers)):
        return None
    if absent == [0] and min(stored, default=0) == 1 and max(stored) == 7 and 7 in numbers:
        return None  # Sunday, in both of its codings.
    if len(absent) < len(numbers):
        if not is_few or len(stored) * 2 > text.column.values:
            return None
    elif not found_nothing(query):
        return None
    listed = ", ".join(map(str, absent))
    if not known.is_all and query.facts.any(text, f"{cast.duckdb('v')} IN ({listed})", keep=False):
        return None
    holds = (
        f"holds only {', '.join(f'{number:.15g}' for number in sorted(stored))}"
        if is_few
        else f"runs from {text.column.low:.15g} to {text.column.high:.15g}"
    )
    listed = ", ".join(map(str, absent[:5])) + " and others" * (len(absent) > 5)
    return note(f"No row has {query.show(subject)} = {listed}. It {holds}.", ("absent", text.key))
