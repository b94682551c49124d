"""Translating SQLite's date and time functions. A "moment" is a date or a datetime."""

import re

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.query.offload import oracle
from tabulite_mcp.query.offload import values as v
from tabulite_mcp.query.offload.values import Unsupported, Value

NAMES = ("date", "datetime", "time", "julianday", "strftime", "unixepoch")
_FORMATS = {"date": "%Y-%m-%d", "datetime": "%Y-%m-%d %H:%M:%S", "time": "%H:%M:%S"}
_SHARED_CODES = re.compile(r"(?:[^%]|%[YmdHMSjwW%])+")  # strftime formats that mean the same on both engines.
_SHIFT = re.compile(r"([+-]?[0-9]{1,5}) (second|minute|hour|day|month|year)s?")
_CANONICAL = "[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[ T](?:[01][0-9]|2[0-3]):[0-9]{2}:[0-9]{2}Z?)?"
_UNIX_EPOCH_MS = 210866760000000  # 1970-01-01, in milliseconds since Julian day 0.


def date_function(name: str, arguments: list[Value]) -> Value:
    if all(argument.constant is not None for argument in arguments):  # Such as date('now', '-7 days').
        call = f"{name}({', '.join('?' * len(arguments))})"
        return v.constant(oracle.evaluate(call, [argument.constant for argument in arguments]))
    if name == "unixepoch":
        return v.number(date_function("strftime", [v.constant("%s"), *arguments]))
    codes = arguments.pop(0).constant if name == "strftime" else _FORMATS.get(name, "%S")
    is_epoch, codes = codes == "%s", "%S" if codes == "%s" else codes
    if not arguments or not isinstance(codes, str) or not _SHARED_CODES.fullmatch(codes):
        raise Unsupported("this strftime() format")
    if arguments[0].type == "int" and arguments[1:] and arguments[1].constant == "unixepoch":
        arguments[:2] = [_from_seconds(arguments[0])]
    moment = _moment(arguments[0])
    sql = moment.sql
    if moment.type == "datetime":
        # SQLite keeps only milliseconds, and its versions round to them differently: 59.9996 s may become a minute.
        if name == "julianday":
            sql = v.unless(f"epoch_us({sql}) % 1000000 <> 0", "julianday() of fractions of a second", sql)
        else:
            unit = 1 if "%S" in codes or arguments[1:] else 60 if "%M" in codes else 3600
            carries = f"(minute({sql}) * 60000000::BIGINT + microsecond({sql}) + 501) % {unit * 10**6} < 501"
            sql = v.unless(carries, "a time within a millisecond of the next second", sql)
    for modifier in arguments[1:]:
        sql = (
            _shifted_by_days(sql, modifier)
            if modifier.constant is None
            else _modified(sql, str(modifier.constant).lower())
        )
    if arguments[1:]:
        sql = v.unless(f"year({sql}) NOT BETWEEN 1000 AND 9999", "a date before 1000 or after 9999", sql)
    if name == "julianday":
        return Value(f"(CAST(epoch_ms(CAST({sql} AS TIMESTAMP)) + {_UNIX_EPOCH_MS} AS DOUBLE) / 86400000)", "real", 6e6)
    if is_epoch:
        seconds = f"epoch_ms(date_trunc('second', CAST({sql} AS TIMESTAMP))) // 1000"
        return Value(f"CAST({seconds} AS VARCHAR)", "text", ascii=True, digits=True)
    if codes == _FORMATS["date"]:
        return Value(f"CAST({sql} AS DATE)", "date")
    is_digits = bool(re.fullmatch("(?:%[^%]){1,4}", codes))
    return Value(f"strftime({sql}, {literal(codes)})", "text", ascii=codes.isascii(), digits=is_digits)


def _moment(value: Value) -> Value:
    if value.type in ("date", "datetime"):
        return value
    if value.type != "text":
        raise Unsupported("a date function of a number")
    if v.is_clean(value, "DATE") and value.column and value.column.width == len("2000-01-01"):
        return v.cast_value(value, Cast("DATE"))
    odd = f"NOT regexp_full_match({value.sql}, '{_CANONICAL}')"
    return Value(
        v.unless(odd, "a date function of text that is not an ISO date", f"CAST({value.sql} AS TIMESTAMP)"), "datetime"
    )


def _from_seconds(value: Value) -> Value:
    odd = f"{value.sql} NOT BETWEEN -30000000000 AND 250000000000"
    return Value(v.unless(odd, "a date before 1000 or after 9999", f"epoch_ms({value.sql} * 1000)"), "datetime")


def _shifted_by_days(sql: str, modifier: Value) -> str:
    """A modifier that is computed, as in date(day, '-' || n || ' days'). A NULL one gives NULL."""
    written = v.text(modifier).sql
    if not re.search(r"days?'\)+$", written):  # Only a hint: the guard decides.
        raise Unsupported("this date modifier")
    days = f"CAST(split_part({written}, ' ', 1) AS INTEGER)"
    odd = f"NOT regexp_full_match({written}, '[+-]?[0-9]{{1,5}} days?')"
    return f"({sql} + to_days({v.unless(odd, 'a computed date modifier other than days', days)}))"


def _modified(sql: str, modifier: str) -> str:
    if modifier in ("start of day", "start of month", "start of year"):
        return f"date_trunc('{modifier.split()[-1]}', {sql})"
    if re.fullmatch("weekday [0-6]", modifier):
        return f"({sql} + to_days(CAST(({modifier[-1]} - dayofweek({sql}) + 7) % 7 AS INTEGER)))"
    shift = _SHIFT.fullmatch(modifier)
    if not shift:
        raise Unsupported("this date modifier")
    step = f"to_{shift[2]}s({int(shift[1])})"
    if shift[2] in ("month", "year"):  # In SQLite, January 31 + 1 month is in March. DuckDB stops at February's end.
        days = f"to_days(CAST(day({sql}) - 1 AS INTEGER))"
        return f"({sql} - {days} + {step} + {days})"
    return f"({sql} + {step})"
