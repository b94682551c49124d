"""Reading a column of numbers or dates as whole units, so that `match` compares distances without rounding noise."""

import re
from decimal import Decimal
from typing import NamedTuple

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.sqltext import unquoted
from tabulite_mcp.specs.steps.frame import Field, Frame

_PLACES = 9
_MICROSECONDS_A_DAY = 86_400_000_000
_CAST_CALL = re.compile(
    r"""TRY_(INTEGER|REAL|DATE|DATETIME)\(("(?:[^"]|"")+"|[^,"]+)(?:, *'((?:[^']|'')*)')?\)""", re.IGNORECASE
)
_EXACT_TYPE = re.compile(r"U?(?:TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL.*")


class Reading(NamedTuple):
    """A column as numbers or dates. `type` is a cast's type, or FLOAT for a real that an earlier step computed."""

    name: str
    sql: str
    type: str

    @property
    def is_date(self) -> bool:
        return self.type in ("DATE", "DATETIME")


class Tolerance(NamedTuple):
    """SQL for an integer on each side, and the most by which the two may differ."""

    left: str
    right: str
    most: int


def column_of(frame: Frame, given: str) -> tuple[Field, Cast | None]:
    """The column that `given` names, and its cast if `given` is a call such as `TRY_DATE(day, '%d/%m/%Y')`."""
    call = None if frame.find(given) else _CAST_CALL.fullmatch(given)
    if not call:
        return frame.field(given), None
    return frame.field(unquoted(call[2].strip())), Cast(call[1].upper(), call[3] and call[3].replace("''", "'"))


def read(frame: Frame, given: str, key: str) -> Reading:
    """`key` is the step's key in which the caller can write a cast for this side."""
    item, chosen = column_of(frame, given)
    casts = [chosen] if chosen else [cast for cast in item.casts if cast.is_number or cast.is_date]
    if len(casts) == 1:
        return Reading(item.name, casts[0].sql(item.sql), casts[0].type)
    if casts:
        options = " or ".join(cast.sql(item.sql) for cast in casts)
        raise TabuliteError("invalid_argument", f"'{item.name}' fits two formats. In {key}, write it as {options}.")
    if kind := _computed_type(frame, item):
        return Reading(item.name, item.sql, kind)
    raise TabuliteError(
        "invalid_argument",
        f"'{item.name}' has no recommended cast to numbers or dates. In {key}, write it as one, such as "
        f"TRY_REAL({item.sql}); or compare it as text, with on or similar.",
    )


def _computed_type(frame: Frame, item: Field) -> str | None:
    kind = frame.types([item])[item]
    if _EXACT_TYPE.fullmatch(kind):
        return "REAL"
    return "DATETIME" if kind.startswith("TIMESTAMP") else {"DOUBLE": "FLOAT", "DATE": "DATE"}.get(kind)


def tolerance(left: Reading, right: Reading, most: float) -> Tolerance:
    """`most` is in days for dates."""
    if left.is_date != right.is_date:
        dates, numbers = (left, right) if left.is_date else (right, left)
        message = f"'{dates.name}' holds dates, but its partner '{numbers.name}' holds numbers. Name another in right."
        raise TabuliteError("invalid_argument", message)
    if not left.is_date:
        if 0 < most < 10**-_PLACES:
            message = f"Numbers are compared to {_PLACES} decimal places. Give '{left.name}' a larger tolerance, or 0."
            raise TabuliteError("invalid_argument", message)
        return Tolerance(_billionths(left), _billionths(right), int(Decimal(str(most)).scaleb(_PLACES)))
    shared = "TIMESTAMP" if left.type == right.type == "DATETIME" else "DATE"
    ours, theirs = (f"CAST(epoch_us(CAST({side.sql} AS {shared})) AS HUGEINT)" for side in (left, right))
    return Tolerance(ours, theirs, round(Decimal(str(most)) * _MICROSECONDS_A_DAY))


def _billionths(number: Reading) -> str:
    # A real's text has the digits that the file had. Past 15 digits, a computed one has only noise.
    digits = f"printf('%.15g', {number.sql})" if number.type == "FLOAT" else f"CAST({number.sql} AS VARCHAR)"
    return f"CAST(CAST({digits} AS DECIMAL(38, {_PLACES})) * {10**_PLACES} AS HUGEINT)"
