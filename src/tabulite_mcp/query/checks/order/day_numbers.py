"""wrong_date: a number given to a date function that counts it in another unit, or from another day."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from tabulite_mcp.casting import Cast
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context, cast_of
from tabulite_mcp.query.checks.findings import Finding, Outcome

SQLITE_DATE_FUNCTIONS = ("date", "datetime", "time", "julianday", "unixepoch", "strftime")


class _Scale(NamedTuple):
    """A way to store a moment as a number, known by the range that such numbers have."""

    name: str
    low: float
    high: float
    to_seconds: str = ""  # SQL for the seconds since 1970, with a gap for the number.
    to_date: str = ""  # Or for the date itself.


_DAYS = _Scale("Julian days", 2.3e6, 2.6e6, "({} - 2440587.5) * 86400")
_SECONDS = _Scale("seconds since 1970", 1e8, 5e9, "{}")
_MILLISECONDS = _Scale("milliseconds since 1970", 1e11, 5e12, "{} / 1000.0")
_MICROSECONDS = _Scale("microseconds since 1970", 1e14, 5e15, "{} / 1000000.0")
_SERIALS = _Scale("Excel's day numbers", 10_000, 80_000, "round(({} - 25569) * 86400)")
_SCALES = (
    _Scale("years", 1000, 2200, to_date="TRY_DATE({} || '-01-01')"),
    _Scale("dates as YYYYMMDD", 1e7, 2.2e7, to_date="TRY_DATE(CAST({} AS TEXT), '%Y%m%d')"),
    *(_SERIALS, _DAYS, _SECONDS, _MILLISECONDS, _MICROSECONDS),
)
_DUCKDB_READERS = {"to_timestamp": _SECONDS, "epoch_ms": _MILLISECONDS, "make_timestamp": _MICROSECONDS}


def misread_numbers(query: Context) -> Iterator[Outcome]:
    for call in query.calls(*(SQLITE_DATE_FUNCTIONS if query.is_sqlite else _DUCKDB_READERS)):
        name = syntax.called(call) or ""
        given = call.expressions[name == "strftime" :]
        text = _stored_number(query, given[0]) if given and (query.is_sqlite or len(given) == 1) else None
        scale = text and _scale_of(text)
        if not (text and scale):
            continue
        modifier = (syntax.string_value(given[1]) or "").lower() if given[1:] else ""
        is_seconds = modifier == "unixepoch" or (modifier == "auto" and scale.low > _DAYS.high)
        assumed = _DUCKDB_READERS.get(name) or (_SECONDS if is_seconds else _DAYS)
        # The days between two serials are the same, from whichever day they are counted.
        is_span = name == "julianday" and scale is _SERIALS and isinstance(call.parent, exp.Sub)
        if scale is not assumed and not (is_span and _are_serials(query, call.parent)):
            yield _finding(query, call, given[0], text, scale, assumed, modifier)


def _stored_number(query: Context, node: Node) -> Text | None:
    """The column whose numbers `node` yields unchanged."""
    node = query.tracer.definition(node)
    if (cast := cast_of(node)) and cast.is_number:
        return _stored_number(query, node.expressions[0])
    if isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.NUMERIC_TYPES):
        return _stored_number(query, node.this)
    if syntax.called(node) in ("min", "max") and len(node.expressions) == 1:
        return _stored_number(query, node.expressions[0])
    texts = query.tracer.texts(node)
    is_number = len(texts) == 1 and (texts[0].is_number or _is_serial(texts[0]))
    return texts[0] if is_number and texts[0].keeps_meaning else None


def _is_serial(text: Text) -> bool:
    return any(cast.is_serial for cast in text.column.casts)


def _scale_of(text: Text) -> _Scale | None:
    """The greatest value tells, since 0 and -1 often stand for a missing date."""
    if _is_serial(text):
        return _SERIALS
    high = text.column.high
    return next((scale for scale in _SCALES if high is not None and scale.low <= high <= scale.high), None)


def _are_serials(query: Context, difference: Node | None) -> bool:
    assert difference
    sides = [side.expressions[:1] for side in difference.iter_expressions()]
    texts = [_stored_number(query, side[0]) if side else None for side in sides]
    return all(text and _scale_of(text) is _SERIALS for text in texts)


def _finding(
    query: Context, call: Node, operand: Node, text: Text, scale: _Scale, assumed: _Scale, modifier: str
) -> Finding:
    number = query.probes.sql(operand)
    if query.tracer.texts(operand):
        number = (Cast("REAL") if _is_serial(text) else text.column.casts[0]).sql(number)
    seconds, target = scale.to_seconds.format(number), operand
    if not query.is_sqlite:
        remedy = scale.to_date.format(number) if scale.to_date else f"to_timestamp({seconds})"
        target = call
    elif scale.to_date:
        remedy = scale.to_date.format(number)
    else:
        remedy = seconds if modifier in ("unixepoch", "auto") else f"datetime({seconds}, 'unixepoch')"
    if _is_serial(text) and query.tracer.texts(operand) and not (query.is_sqlite and modifier in ("unixepoch", "auto")):
        remedy = text.column.casts[0].sql(query.probes.sql(operand))
    example = text.column.example if _is_serial(text) else f"{text.column.high:.0f}"
    is_mechanical = modifier != "julianday" and not (scale.to_date and modifier in ("unixepoch", "auto"))
    return Finding(
        "wrong_date",
        f"{call.name.lower()}() reads {query.show(operand)} as {assumed.name}, but values such as "
        f"{example} look like {scale.name}, so its dates are wrong or NULL. In place of "
        f"{query.show(target)}, use {remedy}.",
        [query.mend.replace(target, remedy)] if is_mechanical else [],
        topic=("day number", text.key),
    )
