"""Which expressions may sort wrongly as text, going by the profile, and how each should be read."""

import re

from sqlglot import exp

from tabulite_mcp.casting import Cast, grammar
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.order import labels
from tabulite_mcp.query.checks.order.labels import Reading
from tabulite_mcp.query.checks.order.moments import format_of
from tabulite_mcp.query.checks.order.uses import Use

_REAL = Cast("REAL")
_LARGEST_FIRST = re.compile(r"%Y[^%]*%m(?:[^%]*%d(?:[^%]*%H(?:[^%]*%M(?:[^%]*%S(?:[.]%f)?)?)?)?)?[^%]*")


def readings(query: Context, text: Text) -> list[Reading]:
    """The true order of stored text: none if it has no other than its own, and two if its format is in doubt."""
    column = text.column
    if query.rules.is_server:  # Labels, such as month names, are told from the columnar copy.
        return [Reading.by(cast) for cast in column.casts if text.keeps_meaning and (cast.is_number or cast.is_date)]
    if not (text.is_number or text.is_date) or not text.keeps_meaning:
        found = None if column.casts else labels.label_reading(query, text)
        return [found] if found else []
    if text.is_number and (found := labels.numbers_with_bands(query, text)):
        return [found]
    is_cleaned = any(name not in ("lower", "upper", "nullif") for name, _ in text.steps)
    if text.is_number and is_cleaned and column.casts[0].format and not column.is_ambiguous:
        is_plain = column.casts[0].decimal_mark == "." and query.facts.unread(text, [_REAL])[0] <= column.unread
        if is_plain:
            return [Reading.by(_REAL)]
    return [Reading.by(cast) for cast in column.casts]


def made_reading(query: Context, node: Node) -> Reading | None:
    """The true order of a label that the query makes of a date."""
    made = query.tracer.definition(node)
    name, codes = syntax.called(made), format_of(query, made) or ""
    if name == "monthname" or codes in ("%b", "%B"):
        return labels.MONTHS
    if name == "dayname" or codes in ("%a", "%A"):
        return labels.WEEKDAYS
    if codes and not _LARGEST_FIRST.fullmatch(codes):
        cast = Cast("DATETIME" if re.search("%-?[HI]", codes) else "DATE", codes)
        try:
            grammar(cast.type, cast.format)
        except TabuliteError:
            return None
        return Reading.by(cast)
    if isinstance(made, exp.DPipe):
        parts = list(made.flatten())
        return labels.QUARTERS if len(parts) == 4 and syntax.string_value(parts[0]) == "Q" else None
    if name in ("substr", "substring") and made.expressions:  # As in substr('JanFebMar…', 3 * month - 2, 3).
        words = re.findall("[A-Z][a-z]+", syntax.string_value(made.expressions[0]) or "")
    else:
        words = [syntax.string_value(option) or "" for option in query.tracer.alternatives(made)]
    named = (labels.MONTHS, labels.WEEKDAYS)
    return next((one for one in named if sum(bool(re.fullmatch(one.pattern, word)) for word in words) > 2), None)


def sorts_rightly(query: Context, use: Use, text: Text) -> bool:
    """Whether whole-column facts show that no selection of this text can be put out of order."""
    if not text.keeps_meaning:
        return False
    return _numbers_sort(query, text, use.others) if text.is_number else text.is_date and _dates_sort(query, use, text)


def _numbers_sort(query: Context, text: Text, others: tuple[Node, ...]) -> bool:
    column = text.column
    if column.is_code and not any(query.kinds.of(other) in ("integer", "real") for other in others):
        return True
    # Against a CAST to a number SQLite converts the text, and its only fault is with what is not plain.
    converts = query.is_sqlite and any(
        isinstance(query.tracer.definition(other), exp.Cast) and query.kinds.of(other) for other in others
    )
    if converts and not query.facts.unread(text, [_REAL])[0]:
        return True
    digits = {len(str(int(end or 0))) for end in (column.low, column.high)}
    width = column.width if column.is_code else digits.pop() if len(digits) == 1 else None
    # Years, or codes of one length, sort the same either way.
    even = f"[0-9]{{{width}}}" + ("" if others else r"(?:\.[0-9]+)?")
    return (
        0 < (width or 0) < 1000
        and not (column.unread or column.is_ambiguous)
        and all(_has_width(query, other, width) for other in others)
        and not query.facts.any(text, f"NOT regexp_full_match(v, '{even}')")
    )


def _has_width(query: Context, other: Node, width: int | None) -> bool:
    other = query.analysis.resolved(other)
    if isinstance(other, exp.Literal):
        return other.name.isdigit() and len(other.name) == width
    texts = query.tracer.texts(other)
    return bool(texts) and all(text.column.width == width or (width == 4 and text.is_date) for text in texts)


def _dates_sort(query: Context, use: Use, text: Text) -> bool:
    column, own = text.column, text.column.casts[0]
    if own.is_serial and column.width == 5 and not column.unread:
        return all(_has_width(query, other, 5) for other in use.others)
    if own.format:
        is_even = _LARGEST_FIRST.fullmatch(own.format) and not (column.unread or column.is_ambiguous or use.others)
        is_even = is_even and "|" not in own.format
        return bool(is_even) and not query.facts.any(text, "v <> trim(v) OR regexp_matches(v, '(^|\\D)\\d(\\D|$)')")
    if query.facts.unread(text, column.casts)[0]:
        return False
    uneven = "v <> trim(v)"
    # Offsets put text out of time order. Against a literal, though, the local time as written is what is meant.
    if own.type == "DATETIME" and not any(isinstance(other, exp.Literal) for other in use.others):
        uneven += " OR regexp_matches(v, ':.*[+-][0-9:]*[1-9]')"
    return column.width in (10, 19, 20) or not query.facts.any(text, uneven)
