"""Running a report's sections. Their rows wait on disk, since a section's layout depends on all of them."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tabulite_mcp.common.errors import TabuliteError, did_you_mean
from tabulite_mcp.common.limits import MAX_CHART_POINTS
from tabulite_mcp.common.notices import Notice, examples, shorten
from tabulite_mcp.common.number_formats import NumberFormat
from tabulite_mcp.common.results import Document
from tabulite_mcp.common.workspace import require_space
from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite.guarded import Row
from tabulite_mcp.exporter.export import write_all
from tabulite_mcp.exporter.sink import Sink, Target
from tabulite_mcp.query.declared import declared_types, stored_columns
from tabulite_mcp.query.engines import engine_for
from tabulite_mcp.query.engines.base import Rows
from tabulite_mcp.query.execute import execute
from tabulite_mcp.specs.records import Column
from tabulite_mcp.specs.requests import ReportSection
from tabulite_mcp.worker.charts.choice import Choice
from tabulite_mcp.worker.charts.fields import Field
from tabulite_mcp.worker.charts.marks import NothingToDraw
from tabulite_mcp.worker.charts.query import draw, finish
from tabulite_mcp.worker.charts.tally import Tally
from tabulite_mcp.worker.doubts import with_doubts
from tabulite_mcp.worker.reports.columns import ReportColumn, report_column


class Spool(Sink):
    """Rows in a scratch file, to be read more than once."""

    def __init__(self, target: Target, most_rows: int, too_many: str) -> None:
        super().__init__(target)
        self._room, self._too_many = most_rows, too_many
        target.file.write_bytes(b"")

    def write(self, batch: Sequence[Row]) -> int:
        self._room -= len(batch)
        if self._room < 0:
            raise TabuliteError("limit_exceeded", self._too_many)
        packed = pickle.dumps(batch)
        require_space(self.target.file.parent, len(packed))
        with self.target.file.open("ab") as stream:
            stream.write(packed)
        return len(packed)

    def batches(self) -> Iterator[Sequence[Row]]:
        with self.target.file.open("rb") as stream:
            while stream.peek(1):
                yield pickle.load(stream)


@dataclass
class Gathered:
    """A section whose query has run."""

    section: ReportSection
    columns: list[ReportColumn]
    spool: Spool
    row_count: int
    engine: str
    inputs: dict[str, str]  # As `Session.inputs` gives them.
    sources: dict[str, str]  # As `Answer.sources` does.
    warnings: list[Notice]
    notes: list[str]  # For the report's reader and for the caller.
    remarks: list[str] = field(default_factory=list)  # For the caller alone.
    choice: Choice | None = None
    tally: Tally | None = None
    spec: Document | None = None  # The chart in Vega-Lite.

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def column_of(self, field: Field) -> ReportColumn:
        """The column that a chart's field shows. Several measures that are drawn as one take the first's format."""
        if field.name in self.names:
            return self.columns[self.names.index(field.name)]
        measures = [column for column in self.columns if isinstance(column.format, NumberFormat)]
        listed = [column for column in measures if column.name in field.name.split(", ")] or measures
        return ReportColumn(field.name, format=listed[0].format if listed and field.type == "number" else None)

    def batches(self) -> Iterator[list[Row]]:
        """The rows, each cell as its column reads it."""
        readers = [column.value for column in self.columns]
        for batch in self.spool.batches():
            yield [tuple(read(cell) for read, cell in zip(readers, row, strict=True)) for row in batch]

    def rows(self) -> Iterator[Row]:
        return chain.from_iterable(self.batches())

    def drawn_rows(self) -> Iterator[Row]:
        """The rows as a chart takes them: text among numbers or dates has no place on an axis."""
        typed = [column.read is not None for column in self.columns]
        for row in self.rows():
            yield tuple(None if own and isinstance(cell, str) else cell for own, cell in zip(typed, row, strict=True))


@contextmanager
def blaming(number: int, section: ReportSection) -> Iterator[None]:
    """Name the section in any error of the block."""
    try:
        yield
    except TabuliteError as error:
        where = f"Section {number} ('{shorten(section.title)}') failed, so no report was written."
        raise TabuliteError(error.code, f"{where} {error.message}") from None


def gather(session: Session, section: ReportSection, file: Path, most_rows: int, too_many: str) -> Gathered:
    """Run and check a section's query, and choose its chart. More than `most_rows` raise the message `too_many`."""

    def keep(rows: Rows) -> tuple[Spool, int, list[Column | None]]:
        spool = Spool(Target(file, rows.columns, declared_types(rows), escape_formulas=False), most_rows, too_many)
        return spool, write_all(session, rows.stream, spool), stored_columns(rows)

    session.forget_reads()
    answer = execute(session, engine_for(session, section.dialect, section.connection), section.sql, keep, suggest=True)
    spool, row_count, stored = answer.value
    first = list(islice(chain.from_iterable(spool.batches()), MAX_CHART_POINTS))
    names, types = spool.target.columns, spool.target.types
    codes = _by_column(section.formats, names)
    columns = [
        report_column(name, types[index], stored[index], [row[index] for row in first], codes.get(name))
        for index, name in enumerate(names)
    ]
    warnings = with_doubts(session, answer.warnings)
    gathered = Gathered(
        section, columns, spool, row_count, answer.engine, session.inputs(), answer.sources, warnings, answer.notes
    )
    if section.chart is not None:
        _add_chart(gathered, **section.chart)
    return gathered


def _by_column(formats: dict[str, str], names: list[str]) -> dict[str, str]:
    codes: dict[str, str] = {}
    for given, code in formats.items():
        named = [given] if given in names else [name for name in names if name.casefold() == given.casefold()]
        if not named:
            hint = did_you_mean(given, names, f"It has {examples(names, 12)}.")
            raise TabuliteError("unknown_column", f"formats names '{shorten(given)}', which the result lacks. {hint}")
        codes |= dict.fromkeys(named, code)
    return codes


def _add_chart(gathered: Gathered, **arguments: Any) -> None:
    try:
        choice, drawing = draw(gathered.names, gathered.drawn_rows(), **arguments)
        measure = choice.color if choice.kind == "heatmap" else choice.x if choice.kind == "histogram" else choice.y
        # Only now is it known which column is measured, and so whose format the chart takes.
        shown = gathered.column_of(measure).format if measure else None
        if isinstance(shown, NumberFormat) and (shown.positive.prefix or shown.positive.suffix):
            choice, drawing = draw(gathered.names, gathered.drawn_rows(), **arguments, number_format=shown)
    except NothingToDraw as reason:
        gathered.notes.append(f"There is no chart. {reason}")
        return
    gathered.choice, gathered.tally = choice, drawing.tally
    gathered.spec, doubts = finish(choice, drawing, None, [])
    gathered.warnings += doubts
