"""Casts of a server's values, which may have a type already."""

from tabulite_mcp.casting import Cast
from tabulite_mcp.casting.dialects import SERVERS


def cast_of_any_type(cast: Cast, dialect: str, value: str) -> str:
    """SQL for the cast of `value`. A format says how text is written, so a number stays itself, and so does a date."""
    sql = SERVERS[dialect]
    text = sql.text(value)
    is_number = sql.has_type(value, sql.float_types + sql.decimal_types)
    branches = {}
    if cast.is_date:
        moment = sql.own_moment(text)
        branches[sql.has_type(value, sql.moment_types)] = f"CAST({moment} AS DATE)" if cast.type == "DATE" else moment
    if cast.type == "REAL":
        if cast.format:
            branches[is_number] = Cast("REAL").on_server(dialect, text)
    elif cast.format or not cast.is_date:  # Such as 45688.5 under 'excel', or 1.0 as a boolean.
        reader = Cast("INTEGER") if cast.type == "INTEGER" else cast
        branches[is_number] = sql.let(
            sql.written_out(text), "_digits", lambda digits: reader.on_server(dialect, digits)
        )
    typed = "".join(f"WHEN {test} THEN {result} " for test, result in branches.items())
    usual = cast.on_server(dialect, text)
    return f"CASE {typed}ELSE {usual} END" if typed else usual
