"""Each column's NULLs, and how its text reads: casts are chosen from a sample, then counted on the server."""

from dataclasses import dataclass, field, replace
from typing import Any

from tabulite_mcp.casting import Cast
from tabulite_mcp.catalog.describe import describe_column, lacks_only_numbers
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_NOTE_CHARS
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.common.results import Document, noted
from tabulite_mcp.common.sqltext import identifier
from tabulite_mcp.database.servers.tables import ServerColumn
from tabulite_mcp.profiler.column import TYPED_PERCENT
from tabulite_mcp.profiler.server import profile_texts, text_sql
from tabulite_mcp.specs.records import Column
from tabulite_mcp.worker.servers.survey import Survey

_FEW_VALUES = 500  # With fewer in the sample, a column is sparse.
_MISSED_VALUES = 20


@dataclass
class Reading:
    column: ServerColumn
    sample: list[Any]  # Without NULLs.
    profile: Column  # Of the sample, until its casts are counted on every row.
    nulls: int | None  # None if the table's size is unknown, and likewise `unread`.
    unread: int | None
    estimated: list[str] = field(default_factory=list)  # As results name them.

    def described(self, survey: Survey) -> Document:
        column, profile = self.column, self.profile
        fields: Document = describe_column(profile) | {"type": shorten(column.type, 200), "nulls": self.nulls}
        counted = fields.get("nearly", fields)
        if counted["invalid"]:
            counted["invalid"] = self.unread
        if not column.is_text:
            fields["logical_type"] = column.logical_type or "OTHER"
        if not all(cast_sql(survey, column, cast) for cast in profile.casts):
            fields |= noted(fields.get("note"), "This server cannot run the cast: bring the text home with save_table.")
        if column.comment:
            fields["comment"] = shorten(column.comment, MAX_NOTE_CHARS)
        return fields | ({"estimated": self.estimated} if self.estimated else {})


def cast_sql(survey: Survey, column: ServerColumn, cast: Cast) -> str | None:
    """None for a format that the server cannot express."""
    try:
        return cast.on_server(survey.server.address.dialect, f"CAST({identifier(column.name)} AS varchar)")
    except TabuliteError:
        return None


def read_columns(survey: Survey, columns: list[ServerColumn]) -> list[Reading]:
    readings = []
    for index, (column, values) in enumerate(zip(columns, survey.values, strict=True)):
        sample = [value for value in values if value is not None]
        nulls = survey.sampled - len(sample)
        blank = Column(column.name, column.sql_name, index, nulls, len(sample), ascii=False, has_nul=False, width=None)
        readings.append(Reading(column, sample, blank, survey.scaled(nulls), 0))
    texts = [reading for reading in readings if reading.column.is_text]
    _choose_casts(survey, texts, {})
    if survey.is_whole:
        return readings
    for reading in readings:
        reading.estimated = ["nulls"] * reading.column.nullable
        if reading.column.is_text:
            reading.estimated += ["logical_type", "confidence", "invalid"]
    if survey.can_scan:
        _count_nulls(survey, readings)
        _count_casts(survey, texts)
    return readings


def _choose_casts(survey: Survey, texts: list[Reading], further: dict[str, list[str]]) -> None:
    """`further` has values from outside the sample, by column."""
    samples = [reading.sample + further.get(reading.column.name, []) for reading in texts]
    profiles = profile_texts([reading.column for reading in texts], samples) if texts else []
    for reading, profile in zip(texts, profiles, strict=True):
        unread = profile.unread
        if profile.casts and reading.column.name in further:  # Those values are no part of a random sample.
            unread = sum(profile.casts[0].read(text) is None for text in reading.sample)
        reading.profile, reading.unread = profile, survey.scaled(unread)


def _count_nulls(survey: Survey, readings: list[Reading]) -> None:
    nullable = [reading for reading in readings if reading.column.nullable]
    counts = ", ".join(f"count(*) - count({identifier(reading.column.name)})" for reading in nullable)
    if nullable and (found := survey.attempt(f"SELECT {counts} FROM {survey.source}")):
        for reading, nulls in zip(nullable, found[0], strict=True):
            reading.nulls = nulls
            reading.estimated.remove("nulls")


def _count_casts(survey: Survey, texts: list[Reading]) -> None:
    """Let the values that the sample's casts leave out have their say, as a rare 1.5 among integers. Then count."""
    doubtful = [reading for reading in texts if reading.profile.casts or len(reading.sample) < _FEW_VALUES]
    if not survey.affords(sum(len(reading.profile.casts) or 1 for reading in doubtful)):
        return
    if (missed := _missed_values(survey, doubtful)) is None:
        return
    if missed:
        _choose_casts(survey, texts, missed)
    items: list[str] = []
    places: list[tuple[Reading, int]] = []
    for reading in texts:
        if not reading.profile.casts:  # Most of the sample is neither numbers nor dates, so the column is text.
            reading.estimated = [name for name in reading.estimated if name == "nulls"]
        elif value := cast_sql(survey, reading.column, reading.profile.casts[0]):
            places.append((reading, len(items)))
            items += [f"count({identifier(reading.column.name)})", f"count({value})"]
    if items and (found := survey.attempt(f"SELECT {', '.join(items)} FROM {survey.source}", 0.7)):
        for reading, place in places:
            _settle(reading, found[0][place], found[0][place + 1], missed.get(reading.column.name, []))


def _missed_values(survey: Survey, readings: list[Reading]) -> dict[str, list[str]] | None:
    """By column, the commonest values that some cast leaves out, or of a sparse column the commonest of all."""
    selects = []
    for number, reading in enumerate(readings):
        column, most = reading.column, _FEW_VALUES
        condition = f"{identifier(column.name)} IS NOT NULL"
        if len(reading.sample) >= _FEW_VALUES:
            values = filter(None, (cast_sql(survey, column, cast) for cast in reading.profile.casts))
            condition += f" AND ({' OR '.join(f'({value}) IS NULL' for value in values) or 'false'})"
            most = _MISSED_VALUES
        selects.append(
            f"(SELECT {number}, {text_sql(column)}, count(*) FROM {survey.source} WHERE {condition} GROUP BY 2 "
            f"ORDER BY 3 DESC, 2 LIMIT {most})"
        )
    if (found := survey.attempt(" UNION ALL ".join(selects)) if selects else []) is None:
        return None
    missed: dict[str, list[str]] = {}
    for number, text, _ in sorted(found, key=lambda row: (-row[2], row[1])):
        missed.setdefault(readings[number].column.name, []).append(text)
    return missed


def _settle(reading: Reading, values: int, read: int, missed: list[str]) -> None:
    """Put the counts over every row in place of the sample's."""
    cast = reading.profile.casts[0]
    examples = [shorten(text) for text in missed if cast.read(text) is None][:5]
    profile = replace(reading.profile, values=values, unread=values - read)
    profile.unread_examples = profile.unread_examples if lacks_only_numbers(profile) else examples
    is_typed = read * 100 >= values * TYPED_PERCENT or lacks_only_numbers(profile)
    kind = "REAL" if any(other.type == "REAL" for other in profile.casts) else cast.type
    profile.logical_type = kind if is_typed and not profile.is_code else "TEXT"
    reading.profile, reading.unread = profile, profile.unread
    reading.estimated = [name for name in reading.estimated if name == "nulls"]
