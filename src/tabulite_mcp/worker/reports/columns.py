"""How a report shows each column: what its cells are read as, and their format."""

import datetime
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from tabulite_mcp.casting import Cast, names
from tabulite_mcp.casting.centuries import has_open_century
from tabulite_mcp.casting.numbers import CURRENCY, FLAGGED
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.common.number_formats import NumberFormat
from tabulite_mcp.exporter.sheets import EXCEL_DIGITS
from tabulite_mcp.exporter.sink import as_moment, as_text, plain_type
from tabulite_mcp.pages.cells import decimals
from tabulite_mcp.reading.names import sql_name
from tabulite_mcp.specs.records import Column
from tabulite_mcp.worker.charts.fields import is_number
from tabulite_mcp.worker.reports.date_formats import DateFormat

Format = NumberFormat | DateFormat
AS_TEXT = "@"  # Excel's format for text.
_USUAL = "general"

_UNIT = re.compile(f"{CURRENCY}|%")
_ZERO_FIRST = re.compile(r"\s*[-+]?0[0-9]")
_OFFSET = re.compile(r":[0-9]{2}(?:[.,][0-9]+)? ?(?:[AP]M ?)?(?:UTC|GMT)?[-+](?!00(?::?00)?\s*$)[0-9]", re.IGNORECASE)
_ISO_MONTH = re.compile(r"[0-9]{4}-[0-9]{2}")
_DOTTED = re.compile(r"[0-9]+\.[0-9]+")
_YEARS_AHEAD = 15
_YEARS = range(1800, 2200)


@dataclass(frozen=True)
class ReportColumn:
    name: str
    # Gives a number, a date or a truth value for text that is one, and other text back as it is.
    read: Callable[[str], Any] | None = None
    format: Format | None = None  # Set for a column of numbers or dates.
    is_boolean: bool = False
    cast: Cast | None = None  # The one with which `read` reads stored text.

    def value(self, cell: Any) -> Any:
        """None, text, a truth value, a number or a date."""
        if isinstance(cell, str):
            return self.read(cell) if self.read else cell
        if self.is_boolean and cell in (0, 1):
            return bool(cell)
        return cell if cell is None or isinstance(cell, int | float | Decimal) else as_text(cell)

    def text(self, value: Any) -> str:
        """A value other than NULL, as a person sees it."""
        if isinstance(self.format, DateFormat) and isinstance(value, datetime.date):
            return self.format.text(value)
        if isinstance(self.format, NumberFormat) and is_number(value) and Decimal(value).is_finite():
            return self.format.text(value)
        return as_text(value)


def parse_format(code: str) -> Format | None:
    """None for the format of text, and for General, which leaves the choice to us."""
    return None if code.lower() in (AS_TEXT, _USUAL) else DateFormat.parse(code) or NumberFormat.parse(code)


def report_column(
    name: str, declared: str | None, stored: Column | None, cells: Sequence[Any], code: str | None
) -> ReportColumn:
    """`stored` is the column whose text it passes on, `cells` are its first ones, and `code` the caller's format."""
    if code == AS_TEXT:
        return ReportColumn(name)
    chosen = parse_format(code) if code else None
    texts = [cell for cell in cells if isinstance(cell, str)]
    column = ReportColumn(name, is_boolean=declared == "BOOLEAN")
    # A format says what the column is, even if too many of its values are unreadable for the profile to.
    cast = stored.casts[0] if stored and chosen and len(stored.casts) == 1 else stored and stored.recommended
    if plain_type(declared) in ("DATE", "TIMESTAMP"):
        column = replace(column, read=_iso_reader(with_time=plain_type(declared) == "TIMESTAMP"))
    elif stored and cast and cast.is_number and (chosen or _is_quantity(name, stored, cast, texts)):
        column = _stored_numbers(name, cast, texts)
    elif cast and cast.is_date and (chosen or _are_plain_dates(cast, texts)):
        column = _stored_dates(name, cast)
    elif isinstance(chosen, DateFormat):
        column = replace(column, read=_iso_reader(with_time=any(len(text) > 10 for text in texts)))
    values = [column.value(cell) for cell in cells if cell is not None]
    if chosen and values and not any(_suits(chosen, value) for value in values):
        raise _wrong_kind(name, chosen, values[0], stored)
    return replace(column, format=chosen or column.format or usual_format(name, values))


def _is_quantity(name: str, stored: Column, cast: Cast, texts: list[str]) -> bool:
    """Whether numbers say all that the text does. They do not for ids, mixed currencies, flags and durations."""
    is_id = any(map(names.may_be_long_id, (name, stored.name))) and cast.type == "INTEGER" and not cast.format
    if is_id or stored.is_code or stored.units or cast.is_duration or cast.ending == FLAGGED:
        return False
    # Nor where 1.1 and 1.10 are two things, as among versions and sections. Amounts have decimals such as 1.05.
    dotted = [text for text in texts if _DOTTED.fullmatch(text)]
    return {f"{text}0" for text in dotted}.isdisjoint(dotted) or any(re.search(r"\.0.", text) for text in dotted)


def _are_plain_dates(cast: Cast, texts: list[str]) -> bool:
    """Excel has no offsets. And a year of two digits that lands far ahead may belong to the last century."""
    horizon = str(datetime.date.today().year + _YEARS_AHEAD)
    is_far = has_open_century(cast) and any(str(cast.read(text) or "") > horizon for text in texts)
    return not (is_far or any(map(_OFFSET.search, texts)))


def _stored_numbers(name: str, cast: Cast, texts: list[str]) -> ReportColumn:
    """The format keeps the currency or the percent sign, and the decimals, with which the column is written."""
    written = [text for text in texts if cast.read(text) is not None]
    marked = next((found for text in written if (found := _UNIT.search(text))), None)
    unit = marked[0] if marked else None

    def read(text: str) -> Any:
        number = cast.read(text)
        if number is None or _ZERO_FIRST.match(text) or not _has_every_digit(float(number), text):
            return text
        own = _UNIT.search(text) if cast.format else None
        return text if own and own[0] != unit else number

    numbers = [number for number in map(read, written) if is_number(number)]
    fraction = re.compile(rf"{re.escape(cast.decimal_mark)}([0-9]*)")
    places = max((len(found[1]) for text in written if (found := fraction.search(text))), default=0)
    if places > 6 or any("e" in text.lower() for text in written if not cast.format):
        places = decimals([number * 100.0 if unit == "%" else number for number in numbers])
    digits = _digits(name, [number * 100 for number in numbers] if unit == "%" else numbers, places)
    if marked and unit != "%":
        is_first = not re.search("[0-9]", marked.string[: marked.start()])
        gap = " " if marked[0][-1].isalpha() or not is_first else ""
        digits = f'"{unit}{gap}"{digits}' if is_first else f'{digits}"{gap}{marked[0].strip()}"'
    return ReportColumn(name, read, NumberFormat.parse(digits + "%" * (unit == "%")), cast=cast)


def _has_every_digit(number: float, text: str) -> bool:
    if len(text) <= EXCEL_DIGITS:
        return True
    digits = re.sub("[eE][-+]?[0-9]+|[^0-9]", "", text).strip("0")
    return len(digits) <= EXCEL_DIGITS or digits == "".join(map(str, Decimal(repr(number)).as_tuple().digits)).strip(
        "0"
    )


def _stored_dates(name: str, cast: Cast) -> ReportColumn:
    from_iso = _iso_reader(with_time=cast.type == "DATETIME")

    def read(text: str) -> Any:
        moment = cast.read(text)
        return text if moment is None or _OFFSET.search(text) else from_iso(str(moment))

    has_days = not cast.format or re.search("%-?[deF]|excel", cast.format)
    return ReportColumn(name, read, None if has_days else DateFormat("mmm yyyy"), cast=cast)


def _iso_reader(with_time: bool) -> Callable[[str], Any]:
    def read(text: str) -> Any:
        moment = as_moment(f"{text}-01" if _ISO_MONTH.fullmatch(text) else text, with_time)
        return text if moment is None else moment if with_time else moment.date()

    return read


def usual_format(name: str, values: list[Any]) -> Format | None:
    if moments := [value for value in values if isinstance(value, datetime.datetime)]:
        seconds = ":ss.000" if any(moment.microsecond for moment in moments) else ":ss"
        return DateFormat(f"yyyy-mm-dd hh:mm{seconds}")
    if any(isinstance(value, datetime.date) for value in values):
        return DateFormat("yyyy-mm-dd")
    if not (numbers := list(filter(is_number, values))):
        return None
    places = decimals(float(_fraction_if_large(number)) for number in numbers if not isinstance(number, int))
    return NumberFormat.parse(_digits(name, numbers, places))


def _fraction_if_large(number: float | Decimal) -> float | Decimal:
    """A decimal may have more digits than a float, which would lose its cents."""
    is_large = isinstance(number, Decimal) and number.is_finite() and number.adjusted() > 11
    return number - int(number) if is_large else number


def _digits(name: str, numbers: list[Any], places: int) -> str:
    """Ids and years have no separator, and no number shows as 0 unless it is."""
    if any(0 < abs(float(number)) < 10**-places / 2 for number in numbers):
        return "0.00E+00"
    if not places and (names.may_be_long_id(name) or all(number in _YEARS for number in numbers)):
        return "0"
    return "#,##0" + ("." if places else "") + "0" * places


def _suits(chosen: Format, value: Any) -> bool:
    return isinstance(value, datetime.date) if isinstance(chosen, DateFormat) else is_number(value)


def _wrong_kind(name: str, chosen: Format, example: Any, stored: Column | None) -> TabuliteError:
    kind, cast = ("dates", Cast("DATE")) if isinstance(chosen, DateFormat) else ("numbers", Cast("REAL"))
    cast = next((own for own in (stored.casts if stored else ()) if own.is_date == cast.is_date), cast)
    return TabuliteError(
        "invalid_argument",
        f"The format '{chosen.code}' is for {kind}, and '{shorten(name)}' holds values such as "
        f"'{shorten(as_text(example))}'. Select it with a cast such as {cast.sql(sql_name(name))}, or give no format.",
    )
