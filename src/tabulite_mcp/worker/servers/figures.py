"""A column's distribution: from every row where the server answers in time, and otherwise from the sample."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from tabulite_mcp.common.limits import MAX_TOP_VALUES
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.common.results import Document, json_value
from tabulite_mcp.common.sqltext import identifier, literal
from tabulite_mcp.worker.servers.readings import Reading, cast_sql
from tabulite_mcp.worker.servers.survey import Survey

_QUARTILES = {"q1": 0.25, "median": 0.5, "q3": 0.75}


class Figures:
    """Adds the name of each figure that is not exact to the reading's `estimated`."""

    def __init__(self, survey: Survey, reading: Reading) -> None:
        self._survey, self._reading = survey, reading
        column, self._cast = reading.column, reading.profile.recommended
        self._sql = cast_sql(survey, column, self._cast) if self._cast else identifier(column.name)
        values = map(self._cast.read, reading.sample) if self._cast else reading.sample
        self._values: list[Any] = [value for value in values if value is not None]
        self._is_number = self._cast.is_number if self._cast else column.logical_type in ("INTEGER", "REAL")

    def all(self) -> Document:
        column, profile = self._reading.column, self._reading.profile
        figures = self._frequencies() | {"min": None, "max": None}
        # The extremes of text that is ambiguous, or nearly a number, would only mislead.
        if column.logical_type and (self._cast or profile.is_code or not profile.casts):
            figures |= self._range()
        return figures | (self._quartiles() if self._is_number else {})

    def _from_sample(self, *names: str) -> None:
        if not self._survey.is_whole:
            self._reading.estimated += names

    def _frequencies(self) -> Document:
        survey, tally = self._survey, Counter(self._reading.sample)
        value = survey.comparable(self._reading.column)
        repeats_much = 2 * len(tally) <= survey.sampled
        found = None
        if survey.affords(1) or (survey.can_scan and repeats_much):
            found = survey.attempt(
                f"SELECT {value}, count(*), count(*) OVER () FROM {survey.source} WHERE {value} IS NOT NULL GROUP BY 1 "
                f"ORDER BY 2 DESC{', 1' if self._reading.column.logical_type else ''} LIMIT {MAX_TOP_VALUES}"
            )
        top: Sequence[Sequence[Any]]
        if found is not None or survey.is_whole:
            top = tally.most_common(MAX_TOP_VALUES) if found is None else found
            distinct = found[0][2] if found else len(tally)
            unique: bool | None = distinct == survey.rows and distinct > 0
        else:
            # A value that the sample holds once or twice may be as rare as any other, so no count can be given.
            top = [(text, survey.scaled(count)) for text, count in tally.most_common(MAX_TOP_VALUES) if count >= 5]
            unique = self._is_unique(len(tally))
            distinct = survey.rows if unique else self._estimate_distinct()
            self._reading.estimated += ["top_values"] + ["distinct"] * (not unique or not survey.is_counted)
        values = [{"value": _shown(row[0]), "count": row[1]} for row in top]
        return {"distinct": distinct, "unique": unique, "top_values": values}

    def _is_unique(self, distinct_in_sample: int) -> bool | None:
        """A sample can show only that a column is not unique."""
        if self._survey.table.is_key(self._reading.column):
            return True
        return False if distinct_in_sample < self._survey.sampled else None

    def _estimate_distinct(self) -> int | None:
        """Trino's sketch of every row, or PostgreSQL's statistics, in which a negative is a share of the rows."""
        survey, name = self._survey, self._reading.column.name
        if survey.server.address.engine == "trino":
            sql = f"SELECT approx_distinct({identifier(name)}) FROM {survey.source}"
            found = survey.attempt(sql) if survey.can_scan else None
        else:
            place = ", ".join(map(literal, (*survey.table.name.parts, name)))
            found = survey.attempt(
                f"SELECT n_distinct FROM pg_catalog.pg_stats WHERE (schemaname, tablename, attname) = ({place}) "
                "ORDER BY inherited DESC"
            )
        if not (found and found[0][0] and survey.rows):
            return None
        return int(min(round(max(found[0][0], -found[0][0] * survey.rows)), survey.rows))

    def _range(self) -> Document:
        survey, found = self._survey, None
        names = ["min", "max", *["mean"] * self._is_number]
        if self._sql and (survey.affords(1) if self._cast else survey.can_scan):
            is_boolean = self._reading.column.logical_type == "BOOLEAN"  # PostgreSQL has no min() of those.
            items = ["bool_and(x)", "bool_or(x)"] if is_boolean else ["min(x)", "max(x)"]
            items += ["avg(CAST(x AS double precision))"] * self._is_number
            found = survey.attempt(f"SELECT {', '.join(items)} FROM {self._rows_sql()}")
        if found:
            return dict(zip(names, map(_shown, found[0]), strict=True))
        self._from_sample(*names)
        values = [value for value in self._values if value == value]  # NaN has no order.
        mean = sum(map(float, self._values)) / len(self._values) if self._is_number and self._values else None
        figures = (min(values, default=None), max(values, default=None), mean)
        return dict(zip(names, map(_shown, figures), strict=False))

    def _rows_sql(self) -> str:
        """With OFFSET, PostgreSQL computes a cast once for a row, however often `x` is used."""
        return f"(SELECT {self._sql} AS x FROM {self._survey.source} OFFSET 0) typed"

    def _quartiles(self) -> Document:
        """Interpolated between two neighbours, as for a local table. Trino's own percentiles are approximate."""
        survey, found = self._survey, None
        if self._sql and survey.affords(1) and not survey.is_whole:
            ranked = (
                "SELECT x, sum(count(*)) OVER (ORDER BY x) AS upto, sum(count(*)) OVER () AS n "
                f"FROM {self._rows_sql()} WHERE x IS NOT NULL GROUP BY x"
            )
            neighbours = ", ".join(
                f"min(x) FILTER (WHERE upto > {rounded}((n - 1) * {share}))"
                for share in _QUARTILES.values()
                for rounded in ("floor", "ceil")
            )
            found = survey.attempt(f"SELECT max(n), {neighbours} FROM ({ranked}) ranked")
        if found:
            count, *pairs = found[0]
        else:
            self._from_sample(*_QUARTILES)
            values = sorted(self._values, key=lambda value: (value != value, float(value)))  # NaN last, as on a server.
            count = len(values)
            places = [(count - 1) * share for share in _QUARTILES.values() if count]
            pairs = [values[rounded(place)] for place in places for rounded in (math.floor, math.ceil)]
        if not count:
            return dict.fromkeys(_QUARTILES)
        return {
            name: json_value(_between(float(low), float(high), (int(count) - 1) * share % 1))
            for (name, share), low, high in zip(_QUARTILES.items(), pairs[::2], pairs[1::2], strict=True)
        }


def _between(low: float, high: float, share: float) -> float:
    return low if low == high else low + (high - low) * share


def _shown(value: object) -> object:
    shown = json_value(value)
    return shorten(shown, 200) if isinstance(shown, str) else shown
