"""What a comparison of text would be, if both its sides were read in their true order."""

import re
from collections.abc import Callable

from sqlglot import exp

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.order.labels import Reading
from tabulite_mcp.query.checks.order.readings import readings
from tabulite_mcp.query.checks.order.uses import OPERATORS, Use

Rewrite = Callable[[str], str]  # From a side's SQL to its true value.
Sides = list[tuple[Node, Rewrite]]
_DATE, _DATETIME, _REAL = Cast("DATE"), Cast("DATETIME"), Cast("REAL")


def unchanged(sql: str) -> str:
    return sql


def is_constant(node: Node) -> bool:
    return syntax.string_value(node) is not None or syntax.number_value(node) is not None


def written(comparison: Node, sides: list[str]) -> str:
    if isinstance(comparison, exp.Between):
        return "{} BETWEEN {} AND {}".format(*sides)
    return f" {OPERATORS[type(comparison)]} ".join(sides)


def true_sides(query: Context, use: Use, reading: Reading, text: Text | None) -> Sides | None:
    """Each side of a comparison, with how to read it. None if one of them cannot be told."""
    place = use.place
    nodes = [place.args[key] for key in ("this", "expression", "low", "high") if place.args.get(key)]
    if any(isinstance(node, exp.Tuple) for node in nodes):
        return None
    sides: Sides = []
    for node in nodes:
        if node is use.node:
            rewrite: Rewrite | None = _subject(use, reading)
        elif is_constant(node):
            value = _constant(query, node, reading, text, is_included_end(place, node))
            rewrite = None if value is None else _always(value)
        else:
            rewrite = _other(query, node, reading)
        if not rewrite:
            return None
        sides.append((node, rewrite))
    return sides


def _always(value: str) -> Rewrite:
    return lambda _: value


def is_included_end(comparison: Node, side: Node) -> bool:
    """Whether `side` is an upper bound that is itself in the range."""
    upper = {exp.LTE: "expression", exp.GTE: "this", exp.Between: "high"}
    return any(isinstance(comparison, kind) and side.arg_key == key for kind, key in upper.items())


def _subject(use: Use, reading: Reading) -> Rewrite:
    ends = [syntax.string_value(other) for other in use.others if is_included_end(use.place, other)]
    if reading.cast and reading.cast.type == "DATETIME" and any(end and ":" not in end for end in ends):
        return lambda sql: f"date({reading.key(sql)})"  # A range that ends at a day takes in all of that day.
    return reading.key


def _other(query: Context, node: Node, reading: Reading) -> Rewrite | None:
    if texts := query.tracer.texts(node):
        own = readings(query, texts[0])
        is_alike = len(texts) == len(own) == 1 and (own[0].noun, own[0].pattern) == (reading.noun, reading.pattern)
        return own[0].key if is_alike else None
    kind = query.kinds.of(node)
    if reading.is_number:
        return unchanged if kind in ("integer", "real") else None
    is_date = kind in ("date", "datetime") or isinstance(node, exp.CurrentDate | exp.CurrentTimestamp)
    return unchanged if reading.cast and is_date else None


def _constant(query: Context, node: Node, reading: Reading, text: Text | None, is_end: bool) -> str | None:
    string, number = syntax.string_value(node), syntax.number_value(node)
    value = str(number) if string is None else string
    is_plain = reading.is_number and _REAL.read(value) is not None
    if reading.pattern and string is not None and not is_plain and re.fullmatch(reading.pattern, string):
        return reading.key(literal(string))
    if reading.is_number:
        plain = _REAL.read(value)
        own = reading.cast.read(value) if reading.cast and string is not None else None
        amount = plain if own is None else own
        is_share = text and reading.cast and reading.cast.format and "%" in (text.column.example or "")
        if is_share and isinstance(plain, float) and plain:  # The cast reads 50% as 0.5.
            amount = plain / 100 if abs(plain) > 1 else None
        return None if amount is None else repr(amount).removesuffix(".0")
    moment = _moment(value, reading.cast, is_end) if reading.cast else None
    return date_literal(query, moment) if moment else None


def date_literal(query: Context, moment: str) -> str:
    """Trino compares no date with a text."""
    kind = "TIMESTAMP " if ":" in moment else "DATE "
    return kind * query.rules.is_server + literal(moment)


def _moment(value: str, own: Cast, is_end: bool) -> str | None:
    """A literal in ISO form, whether it was written so or in the column's own format."""
    day_codes = "|".join(re.split("[ T]%[HI]", codes)[0] for codes in own.format.split("|")) if own.format else None
    casts = [own] if ":" in value else [Cast("DATE", day_codes)] if day_codes and "%H" not in day_codes else []
    for cast in [*casts, _DATE, _DATETIME]:
        if moment := cast.read(value):
            return str(moment)
    start = None if is_end else re.fullmatch("([0-9]{4})(?:[-/.](0[1-9]|1[0-2]))?", value)
    return f"{start[1]}-{start[2] or '01'}-01" if start else None
