"""One column's profile: the cast that reads it, and what that cast leaves out."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from duckdb import DuckDBPyConnection

from tabulite_mcp.casting import Cast, centuries, names, numbers
from tabulite_mcp.casting.numbers import ROUNDED_ID
from tabulite_mcp.casting.serials import are_serials
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.profiler.candidates import candidates, number_shape
from tabulite_mcp.profiler.rare_dates import date_casts
from tabulite_mcp.profiler.rare_numbers import duration_casts, marked_casts
from tabulite_mcp.specs.records import Column

TYPED_PERCENT = 99  # A column gets a cast's type if the cast reads this share of its values.
_POINT, _COMMA = "1,234.56", "1.234,56"  # The formats with a decimal point and with a decimal comma.
# Matches values like 1.234, which may mean 1.234 or 1234.
_EITHER_MARK = "[^0-9.,]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9.,]*"
# Matches values like 1.5 or 1.2345, whose one mark can only be a decimal mark.
_STRAY_MARK = "[^.,]*[.,](?:[0-9]{0,2}|[0-9]{4,})[^0-9.,]*"
# Up to this share of such values may be typing errors. Real three-place decimals have more of them: a tenth end in a
# zero, which is dropped.
_STRAY_PERCENT = 3
_MANY_VALUES = 200_000  # From here on, another pass over a column costs more than a temporary table.
_IS_MISSING = f"regexp_full_match(v, {literal(numbers.MISSING)})"


@dataclass(frozen=True)
class _Reading:
    """What a cast makes of a whole column: how many values it reads, and the least and the greatest."""

    cast: Cast
    count: int
    low: Any
    high: Any

    @property
    def mark(self) -> str:
        return self.cast.decimal_mark


class ColumnProfiler:
    """Profiles one column. Call `measure`, then `choose_decimal_mark`, then `finish`."""

    def __init__(self, duck: DuckDBPyConnection, column: Column, sample: list[str], known: list[Cast] | None) -> None:
        self._duck, self._column, self._sample = duck, column, sample
        self._shapes = set(map(number_shape, sample))
        self.is_varied = len(set(sample)) > 0.9 * len(sample)
        self._candidates, self._is_known = known or candidates(column.name, sample), bool(known)
        self._table = ""
        self._values_sql = ""  # A subquery with the non-null text as `v`, and any stored cast's value as `stored`.
        self._stored: Cast | None = None
        self._tally = f"tally_{column.index}"  # A temporary table of the texts that a cast leaves out,
        self._tallied: Cast | None = None  # and that cast.
        self._missing = 0  # How many values say that there is no number, in a format that has a mark for it.
        self._readings: list[_Reading] = []  # The best first. Several mean that the column is ambiguous.

    def guess(self) -> Cast | None:
        """The best candidate, if it fails on at most five of about a hundred sampled values."""
        texts = self._sample[:: len(self._sample) // 100 + 1]
        reads_most = self._candidates and sum(self._candidates[0].read(text) is None for text in texts) <= 5
        return self._candidates[0] if reads_most else None

    def measure(self, table: str, stored: Cast | None, stats: dict[str, Any], may_have_nul: bool) -> None:
        """Try the candidates on every row. `stats` is DuckDB's statistics of the text column."""
        column, self._table, self._stored = self._column, table, stored
        typed = f", {column.typed_field} AS stored" if stored else ""
        self._values_sql = f"(SELECT {column.text_field} AS v{typed} FROM {table} WHERE v IS NOT NULL)"
        if column.values:
            column.ascii = stats.get("has_unicode") is False
            if stats.get("min_string_length") == stats.get("max_string_length"):
                column.width = stats.get("max_string_length")
            column.has_nul = may_have_nul and self._first("contains(v, chr(0))") is not None
        self._readings = self._best_readings(self._candidates)
        if column.values and not self._is_known and (not self._readings or self._readings[0].count < column.values):
            self._try_rare_formats()
        if len(self._readings) == 1 and self._readings[0].cast.is_number:
            self._readings += self._rival_despite_strays(self._readings[0])

    def _try_rare_formats(self) -> None:
        """Take a rarer format if it reads values that the usual ones leave out."""
        column, usual = self._column, self._readings[0] if self._readings else None
        texts = [text for text in self._sample if len(text) <= 60]
        if usual:
            unread = self._unread_sql(usual.cast)
            texts += self._texts(f"SELECT v FROM {unread} WHERE length(v) <= 60 ORDER BY hash(v) LIMIT 60")
        texts = [text.strip() for text in texts]
        for find in (duration_casts, marked_casts, date_casts):
            casts, example = find(column.name, texts), column.example
            if casts and casts[0].ending == numbers.FLAGGED:
                self._missing = self._one(f"SELECT count_if({_IS_MISSING}) FROM {self._values_sql}")[0]
            readings = self._best_readings(casts)
            if readings and (not usual or readings[0].count + self._missing > usual.count):
                self._readings, self._candidates = readings, casts
                return
            column.example, self._missing = example, 0

    def _value_sql(self, cast: Cast) -> str:
        return "stored" if cast == self._stored else cast.duckdb("v")

    def _one(self, sql: str) -> Any:
        return self._duck.execute(sql).fetchall()[0]

    def _texts(self, sql: str) -> list[str]:
        return [text for (text,) in self._duck.execute(sql).fetchall()]

    def _first(self, condition: str) -> str | None:
        """The first value that meets an SQL condition, if any does."""
        return next(iter(self._texts(f"SELECT v FROM {self._values_sql} WHERE {condition} LIMIT 1")), None)

    def _reading(self, cast: Cast) -> _Reading:
        if cast == self._stored:
            # `first` makes DuckDB scan. It would otherwise try its statistics, and visit every column to do so.
            typed = f"(SELECT {self._column.typed_field} AS x FROM {self._table})"
            return _Reading(cast, *self._one(f"SELECT count(x), min(x), max(x), first(x) FROM {typed}")[:3])
        typed = f"(SELECT v AS text, {self._value_sql(cast)} AS x FROM {self._values_sql})"
        if self._stored or self._column.values < _MANY_VALUES or cast != self.guess():
            return _Reading(cast, *self._one(f"SELECT count(x), min(x), max(x) FROM {typed}"))
        # One pass makes the tally too, with an extra row for all that the cast reads.
        text = "CASE WHEN x IS NULL THEN text END"
        self._keep_tally(cast, f"SELECT {text} AS v, count(*) AS n, min(x) AS low, max(x) AS high FROM {typed}")
        read = f"SELECT coalesce(sum(n), 0), min(low), max(high) FROM {self._tally} WHERE v IS NULL"
        return _Reading(cast, *self._one(read))

    def _unread_sql(self, cast: Cast) -> str:
        """A subquery with each text that `cast` leaves out as `v`, and how often it occurs as `n`."""
        unread = f"SELECT v, count(*) AS n FROM {self._values_sql} WHERE {self._value_sql(cast)} IS NULL"
        if cast == self._stored != self._tallied and self._column.values >= _MANY_VALUES:
            self._keep_tally(cast, unread)
        return f"(FROM {self._tally} WHERE v IS NOT NULL)" if cast == self._tallied else f"({unread} GROUP BY v)"

    def _keep_tally(self, cast: Cast, select: str) -> None:
        self._duck.execute(f"CREATE OR REPLACE TEMP TABLE {self._tally} AS {select} GROUP BY 1")
        self._tallied = cast

    def _best_readings(self, casts: list[Cast]) -> list[_Reading]:
        """The reading that takes the most values, or none if that is not over half of them.

        Several are returned if they tie but disagree on some value, as day-first and month-first dates do.
        """
        if not casts:
            return []
        leader = self._reading(casts[0])
        rivals = [cast for cast in casts[1:] if self._may_rival(leader.cast, cast)]
        if leader.count < self._column.values and len(casts) > 1:
            rivals += self._casts_reading_more(leader.cast, [cast for cast in casts[1:] if cast not in rivals])
        readings = [leader, *map(self._reading, sorted(rivals, key=casts.index))]
        most = max(reading.count for reading in readings)
        if most * 2 <= self._column.values - self._missing:
            return []
        best: list[_Reading] = []
        for reading in readings:
            if reading.count == most and all(self._is_alternative(other, reading) for other in best):
                best.append(reading)
        return best

    def _may_rival(self, leader: Cast, other: Cast) -> bool:
        """Whether `other` reads all that `leader` does in the sample, and may read it differently."""
        if leader.is_date != other.is_date or (leader.is_date and None in (leader.format, other.format)):
            return False
        texts = set(self._sample) if leader.is_date else self._shapes
        if any(other.read(text) is None and leader.read(text) is not None for text in texts):
            return False
        # Day-first and month-first may disagree only on rows outside the sample, so dates always stay rivals.
        return leader.is_date or any(leader.read(text) not in (None, other.read(text)) for text in texts)

    def _casts_reading_more(self, leader: Cast, others: list[Cast]) -> list[Cast]:
        """Those of `others` that read some value that `leader` does not."""
        if not others:
            return []
        counts = ", ".join(f"count({cast.duckdb('v')})" for cast in others)
        found = self._one(f"SELECT {counts} FROM {self._unread_sql(leader)}")
        return [cast for cast, count in zip(others, found, strict=True) if count]

    def _is_alternative(self, first: _Reading, second: _Reading) -> bool:
        """Whether `second` is a plausible reading that disagrees with `first`. Records such a value as the example."""
        if first.cast.is_date != second.cast.is_date:
            return False
        if (second.cast.format or "").startswith("%y"):
            # Any dd/mm/yy can also be read as yy/mm/dd. Believe the latter only if it spans fewer years, or as many
            # and is written with dashes.
            years = [reading.high.year - reading.low.year for reading in (first, second)]
            if years[1] > years[0] or (years[1] == years[0] and "%y-" not in str(second.cast.format)):
                return False
        differing = self._first(f"{self._value_sql(first.cast)} <> {self._value_sql(second.cast)}")
        self._column.example = differing or self._column.example
        return differing is not None

    def _rival_despite_strays(self, best: _Reading) -> list[_Reading]:
        """The reading with the other decimal mark, if only a few stray values rule it out; otherwise none.

        One `1,5` among many values like `1,234` may be a typing error, and does not prove that the comma is a decimal
        mark.
        """
        either = list(filter(re.compile(_EITHER_MARK).fullmatch, self._sample))
        if len(either) < 5 or sum("." in text or "," in text for text in self._sample) > 1.2 * len(either):
            return []
        example = either[0]
        rivals = (cast for cast in self._candidates if cast.read(example) not in (None, best.cast.read(example)))
        rival = next((cast for cast in rivals if cast.is_number), None)
        marked, open_to_both, strays = self._one(
            f"SELECT count(*), count_if(regexp_full_match(v, '{_EITHER_MARK}')), "
            f"count_if(regexp_full_match(v, '{_STRAY_MARK}')) FROM {self._values_sql} "
            f"WHERE (contains(v, '.') OR contains(v, ',')) AND {self._value_sql(best.cast)} IS NOT NULL"
        )
        if not (rival and strays) or marked > open_to_both + strays or strays > max(1, marked * _STRAY_PERCENT / 100):
            return []
        self._column.example = example
        return [self._reading(rival)]

    def decimal_mark(self) -> str | None:
        """The decimal mark, if this column shows which one its file uses."""
        if len(self._readings) == 1 and self._readings[0].cast.type == "REAL":
            mark = self._readings[0].mark
            return mark if any(mark in text for text in self._sample) else None
        return None

    def choose_decimal_mark(self, delimiter: str | None, marks: set[str | None]) -> None:
        """Choose between the two readings of `12.345` or `12,345`, or keep both if the file gives cause for doubt.

        `marks` is the decimal marks that the file's unambiguous columns use. A decimal point is the default.
        """
        if len(self._readings) < 2 or not self._readings[0].cast.is_number or self._readings[0].cast.is_duration:
            return
        if self._is_known:
            return
        best, by_mark = self._readings[0], {reading.mark: reading for reading in reversed(self._readings)}
        leads = best.count > self._readings[1].count
        if "." in (self._column.example or ""):
            # 1.800 beside 536 suggests that the point groups thousands. Decimals would be written 1.8 and 536, or
            # 1.800 and 536.000.
            endings = Counter("whole" if "." not in text else text.strip()[-1] for text in self._sample)
            doubt = bool(endings["whole"] and endings["0"])
        else:
            doubt = delimiter not in (",", None) and "." not in marks
        doubt = doubt or delimiter == ";" or "," in marks or (leads and best.mark == ",")
        if leads and marks - {None} == {best.mark}:
            self._readings = [best]
        elif len(by_mark) < 2 or not doubt:
            self._readings = [by_mark.get(".", best)]
        else:
            both = [
                replace(by_mark[mark], cast=Cast(by_mark[mark].cast.type, example + best.cast.ending))
                for mark, example in ((".", _POINT), (",", _COMMA))
            ]
            self._readings = sorted(both, key=lambda reading: -reading.count)

    def finish(self) -> Column:
        """Fill in the column's profile from the readings that are left, and return it."""
        column = self._column
        rounded_id = self._rounded_id()
        if not self._readings:
            column.example = rounded_id
            return column
        if not self._is_known:
            self._settle_dates()
        best = self._readings[0]
        cast, column.unread = best.cast, column.values - best.count
        is_typed = best.count * 100 >= (column.values - self._missing) * TYPED_PERCENT
        if cast.type == "BOOLEAN" and not is_typed:
            column.unread = 0
            return column
        column.casts = [reading.cast for reading in self._readings]
        if not column.is_ambiguous:
            most_formatted = sorted(self._sample, key=lambda text: -len(text.strip("0123456789")))
            column.example = next((text for text in most_formatted if cast.read(text) is not None), None)
        if column.unread:
            found = self._texts(f"SELECT v FROM {self._unread_sql(cast)} ORDER BY {_IS_MISSING}, n DESC, v LIMIT 5")
            column.unread_examples = [shorten(text) for text in found]
        if cast.is_number:
            column.low, column.high = best.low, best.high
            column.is_code = bool(rounded_id) or self._holds_codes(best)
            column.example = rounded_id or column.example
            column.units = self._units(cast)
        if is_typed and not column.is_code:
            kinds = {cast.type for cast in column.casts}
            column.logical_type = "REAL" if "REAL" in kinds else cast.type
        return column

    def _rounded_id(self) -> str | None:
        """A value such as 1.23E+15, if the column's name says that it holds ids."""
        if not names.may_be_long_id(self._column.name):
            return None
        best = self._readings[0] if self._readings else None
        if best and best.cast.is_number and (best.cast.type == "REAL" or best.count < self._column.values):
            return self._first(f"contains(v, 'E+') AND regexp_full_match(v, '{ROUNDED_ID}')")
        return next((text for text in self._sample if "E+" in text and re.fullmatch(ROUNDED_ID, text)), None)

    def _settle_dates(self) -> None:
        """Go by the column's name where the values cannot tell: serial dates, and the century of two-digit years."""
        name, best = self._column.name, self._readings[0]
        if best.cast.is_number and len(self._readings) == 1 and are_serials(name, best.low, best.high):
            serial = self._reading(Cast("DATE" if best.cast.type == "INTEGER" else "DATETIME", "excel"))
            self._readings = [serial if serial.count == best.count else best]
        elif best.cast.is_date and (last := centuries.last_year(name)):
            self._readings = [
                self._reading(centuries.ending_in(reading.cast, last))
                if centuries.has_open_century(reading.cast) and reading.high.year > last
                else reading
                for reading in self._readings
            ]

    def _holds_codes(self, reading: _Reading) -> bool:
        """Whether the values are identifiers and not amounts: leading zeros, a phone number's plus, or over 64 bits."""
        code = literal(r"[ \t]*(?:0[0-9][0-9 .,]*|\+[0-9][0-9 ]{7,})[ \t]*")
        # A cheap test that spares most values the pattern: they must start with 0, or sort before '-' as '+' and
        # spaces do.
        start = "(v >= '0' AND v < '1' OR v < '-')"
        count = self._one(f"SELECT count(*) FROM {self._values_sql} WHERE {start} AND regexp_full_match(v, {code})")[0]
        if count and (reading.cast.type == "INTEGER" or count * 100 >= reading.count):
            return True
        if reading.cast.type == "INTEGER":
            too_long = f"regexp_full_match(v, ' *[+-]?[0-9]{{19,}} *') AND {self._value_sql(reading.cast)} IS NULL"
            return reading.count < self._column.values and self._first(too_long) is not None
        is_huge = max(abs(reading.low), abs(reading.high)) >= 2.0**63
        return (
            is_huge
            and self._first(f"regexp_matches(v, '[.eE]') AND {self._value_sql(reading.cast)} IS NOT NULL") is None
        )

    def _units(self, cast: Cast) -> list[str]:
        """The currencies of a column that has several. Percentages among bare numbers count as well."""
        if cast.format is None:
            return []
        unit = f"trim(regexp_extract(v, {literal(numbers.CURRENCY + '|%')}))"
        found = self._texts(
            f"SELECT DISTINCT {unit} FROM {self._values_sql} WHERE {self._value_sql(cast)} <> 0 ORDER BY 1"
        )
        units = [unit or "none" for unit in found if unit or "%" in found]
        return units if len(units) > 1 else []
