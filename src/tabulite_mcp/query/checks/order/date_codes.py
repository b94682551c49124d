"""wrong_date: a format, modifier or literal for which SQLite's date functions give NULL, whatever the data.

What they accept grows with each release, so the installed SQLite is asked.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from tabulite_mcp.common.notices import examples
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.writing import Edit, verbatim
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome
from tabulite_mcp.query.checks.order.day_numbers import SQLITE_DATE_FUNCTIONS
from tabulite_mcp.query.checks.order.uses import ordered
from tabulite_mcp.query.offload import oracle

_ANY_DAY = 2460000  # As a number, it suits 'unixepoch' too.
_MONTH, _WEEKDAY = "CAST(strftime('%m', {0}) AS INTEGER)", "CAST(strftime('%w', {0}) AS INTEGER)"
_THURSDAY = "{0}, '-3 days', 'weekday 4'"  # An ISO week belongs to the year of its Thursday.
_MONTH_NAMES = "January February March April May June July August September October November December"
_DAY_NAMES = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday"


def _name(number: str, names: str, first: int, length: int | None = None) -> str:
    branches = (f"WHEN {index} THEN '{name[:length]}'" for index, name in enumerate(names.split(), first))
    return f"CASE {number} {' '.join(branches)} END"


# What gives the same as a code, in any release. The gap is for the moment and its modifiers.
_NAMES = {
    "%b": _name(_MONTH, _MONTH_NAMES, 1, 3),
    "%B": _name(_MONTH, _MONTH_NAMES, 1),
    "%a": _name(_WEEKDAY, _DAY_NAMES, 0, 3),
    "%A": _name(_WEEKDAY, _DAY_NAMES, 0),
}
_CODES = {
    **_NAMES,
    **dict.fromkeys(("%q", "%Q"), f"(({_MONTH} + 2) / 3)"),
    "%y": "substr(strftime('%Y', {0}), 3)",
    "%F": "date({0})",
    "%T": "time({0})",
    "%R": "strftime('%H:%M', {0})",
    "%u": f"(({_WEEKDAY} + 6) % 7 + 1)",
    "%G": f"strftime('%Y', {_THURSDAY})",
    "%V": f"substr(100 + (CAST(strftime('%j', {_THURSDAY}) AS INTEGER) + 6) / 7, 2)",
    **{f"%-{code}": f"CAST(strftime('%{code}', {{0}}) AS INTEGER)" for code in "dmH"},
}
_MODIFIERS = {
    "start of week": "'-6 days', 'weekday 1', 'start of day'",
    "start of quarter": f"'start of month', '-' || (({_MONTH} - 1) % 3) || ' months'",
    "end of month": "'start of month', '+1 month', '-1 day'",
    "end of year": "'start of year', '+1 year', '-1 day'",
}
_SHIFTS = {
    "week": (7, "days"),
    "quarter": (3, "months"),
    "day": (1, "days"),
    "month": (1, "months"),
    "year": (1, "years"),
}


@lru_cache(maxsize=256)
def _gives_null(function: str, *arguments: object) -> bool:
    return oracle.evaluate(f"{function}({', '.join('?' * len(arguments))})", arguments) is None


def null_dates(query: Context) -> Iterator[Outcome]:
    for call in query.calls(*SQLITE_DATE_FUNCTIONS) if query.is_sqlite else ():
        given = list(call.expressions)
        codes = syntax.string_value(given.pop(0)) if syntax.called(call) == "strftime" and given else None
        if not given:
            continue
        moment = syntax.string_value(given[0])
        if moment is not None and _gives_null("date", moment):
            yield _bad_moment(query, call, moment)
        elif codes:
            yield from _bad_codes(query, call, codes)
        for node in given[1:]:
            if (modifier := syntax.string_value(node)) is not None and _gives_null("date", _ANY_DAY, modifier):
                yield _bad_modifier(query, node, modifier, given[0])


def _bad_moment(query: Context, call: Node, moment: str) -> Finding:
    if "%" in moment and len(call.expressions) == 2:
        remedy = f"strftime({literal(moment)}, {query.probes.sql(call.expressions[0])})"
        message = f"{query.show(call)} is always NULL: in SQLite the format comes first. Use {remedy}."
        return Finding("wrong_date", message, [query.mend.replace(call, remedy)])
    return Finding(
        "wrong_date",
        f"{query.show(call)} is always NULL: SQLite cannot read {examples([moment])}. Write 'YYYY-MM-DD' or 'now'.",
    )


def _bad_codes(query: Context, call: Node, codes: str) -> Iterator[Finding]:
    if re.fullmatch("(?i)[^%]*(?:yy|mm|dd)[^%]*", codes):
        message = f"strftime() gives {examples([codes])} itself for every date. Its codes are like '%Y-%m-%d'."
        yield Finding("wrong_date", message)
    if not _gives_null("strftime", codes, _ANY_DAY):
        return
    pieces = re.findall("%-?.?|[^%]+", codes, re.DOTALL)
    unknown = [piece for piece in pieces if _gives_null("strftime", piece, _ANY_DAY)]
    fault = f"{query.show(call)} is always NULL: this SQLite has no {examples(unknown)}."
    if not set(unknown) <= set(_CODES):
        yield Finding("wrong_date", f'{fault} Keep to %Y %m %d %H %M %S %j %w %W, or use dialect="duckdb".')
        return
    moment = ", ".join(map(query.probes.sql, call.expressions[1:]))
    parts = [
        _CODES[piece].format(moment)
        if piece in unknown
        else f"strftime({literal(piece)}, {moment})"
        if piece[0] == "%"
        else literal(piece)
        for piece in pieces
    ]
    remedy = " || ".join(parts if len(parts) > 1 or not parts[0].startswith(("(", "CAST")) else [*parts, "''"])
    has_names = bool(set(unknown) & set(_NAMES))
    is_sorted = has_names and any(query.tracer.definition(use.node) == call for use in ordered(query))
    advice = """Use a number ('%m', '%w') and name it with CASE, or use dialect="duckdb".""" if has_names else ""
    yield Finding(
        "wrong_date", f"{fault} {advice or f'Use {remedy}.'}", [] if is_sorted else [query.mend.replace(call, remedy)]
    )


def _bad_modifier(query: Context, node: Node, modifier: str, moment: Node) -> Finding:
    words = " ".join(modifier.lower().split())
    remedy = _MODIFIERS.get(words, "").format(query.probes.sql(moment))
    if shift := re.fullmatch(f"([+-]?) ?([0-9]+) ?({'|'.join(_SHIFTS)})s?( ago)?", words):
        factor, unit = _SHIFTS[shift[3]]
        remedy = f"'{'-' if shift[4] else shift[1] or '+'}{int(shift[2]) * factor} {unit}'"
    known = "'±N days' (or hours, months, years), 'start of month' (or day, year) or 'weekday N'"
    is_mechanical = remedy and (words != "start of quarter" or moment.index == (node.index or 0) - 1)
    return Finding(
        "wrong_date",
        f"This SQLite has no date modifier {examples([modifier])}, so the date is always NULL. Use {remedy or known}.",
        [Edit(node, lambda _: verbatim(remedy))] if is_mechanical else [],
    )
