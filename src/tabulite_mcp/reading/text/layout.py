"""The layout of a file, settled from its first lines and the caller's options."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.formats import DELIMITED
from tabulite_mcp.common.notices import Notice, counted, examples
from tabulite_mcp.reading.fingerprints import Export
from tabulite_mcp.reading.formulas import unescaped
from tabulite_mcp.reading.sheet_facts import Area, SheetFacts
from tabulite_mcp.reading.text import guesses, header
from tabulite_mcp.reading.text.cells import Rows, filled, is_rule, value_columns
from tabulite_mcp.reading.text.dialect import choose_dialect
from tabulite_mcp.reading.text.head import Head, Parsed, head_from_row, parse_head, read_head
from tabulite_mcp.reading.text.marks import Dialect
from tabulite_mcp.reading.text.placing import Place, among_named, among_rows
from tabulite_mcp.reading.text.ranges import parse_range, range_text, without_margin
from tabulite_mcp.reading.text.scan import choose_encoding
from tabulite_mcp.reading.text.spaces import may_be_columns
from tabulite_mcp.reading.text.tiers import find_tiers, given_tiers, is_certain, joined_names
from tabulite_mcp.reading.text.titles import count_titles
from tabulite_mcp.reading.text.wrapped import unwrapped
from tabulite_mcp.specs.options import MAX_HEADER_ROWS, ReadOptions

# How files that are no text at all begin, whatever they are called.
_BINARY_STARTS = (
    b"PK\x03\x04",  # zip, xlsx, ods
    b"\xd0\xcf\x11\xe0",  # xls
    b"\x1f\x8b",  # gzip
    b"\x28\xb5\x2f\xfd",  # Zstandard
    b"\xfd7zXZ\0",  # xz
    b"%PDF-",
    b"PAR1\x15",  # Parquet
    b"SQLite format 3\0",
)


@dataclass(frozen=True)
class Layout:
    """How to read a text file: its encoding and dialect, and where its table starts."""

    encoding: str
    dialect: Dialect
    skipped_lines: int  # Lines above the table.
    titles: int  # Records set aside above the data.
    blanks: int  # Blank records above the table.
    top: int  # Records above the header.
    tiers: Rows  # The header's rows as they are written, if it has any.
    is_ruled: bool  # Whether a row of dashes underlines the header.
    first_row: list[str]  # The header's names, or else the first row of data.
    spacing: int  # Blank records between any two rows; 1 in a double-spaced file.
    kinds: dict[int, str]  # Of the columns that hold numbers, dates and the like.
    warnings: list[Notice]  # Reported by the import.
    cautions: list[Notice]  # Also repeated by every query on the table.
    export: Export | None = None  # How we wrote the file, if it is known as our own.
    place: Place = field(default_factory=Place)
    margin: int = 0  # The empty columns on a sheet's left, which its CSV leaves out.
    unwraps: bool = False  # Whether `="007"` stands for `007`.
    is_header_given: bool = False  # Whether the caller gave `header_rows`.

    @property
    def has_header(self) -> bool:
        return bool(self.tiers)

    @property
    def header_rows(self) -> int:
        return len(self.tiers)

    @property
    def rows_above(self) -> int:
        """The number of records above the first that may be data."""
        return self.titles + self.blanks + self.header_rows

    @property
    def window(self) -> Area | None:
        return self.place.window

    def cut(self, cells: list[str]) -> list[str]:
        """The cells of a record that are in the table's columns."""
        return cells[self.window.left : self.window.right + 1] if self.window else cells

    @property
    def is_escaped(self) -> bool:
        return self.export is not None and self.export.is_escaped

    def options(self) -> dict[str, Any]:
        """The read options that give this layout."""
        options: dict[str, Any] = {
            "encoding": self.encoding,
            "delimiter": self.dialect.delimiter + " " * self.dialect.spaced,
            "quote": self.dialect.quote,
            "escape": self.dialect.escape,
            "header": self.has_header,
            "skip_rows": self.skipped_lines,
        }
        # These are left out where they do not apply, so that the tables of earlier releases are still reused.
        if self.is_escaped:
            options["unescaped"] = True
        if self.header_rows > 1 or self.is_header_given:
            options["header_rows"] = self.header_rows
        if self.window:
            options["range" if self.place.is_given else "found_range"] = range_text(self.window, self.margin)
        return options


def require_text_table(path: str, file: Path) -> None:
    with file.open("rb") as stream:
        is_binary = stream.read(16).startswith(_BINARY_STARTS)
    if is_binary:
        raise TabuliteError(
            "unsupported_format",
            f"'{path}' is not a delimited text file ({', '.join(DELIMITED.extensions)}). Give it the extension of "
            "its real format, or export it as CSV.",
        )


def detect_layout(
    file: Path, evidence: bytes, options: ReadOptions, export: Export | None = None, sheet: SheetFacts | None = None
) -> Layout:
    """Guess whatever `options` leave open. `evidence` is the sample of bytes from `scan` that shows the encoding."""
    if options.header_rows and options.header is False:
        raise TabuliteError("invalid_argument", "header_rows needs a header. Leave it out, or pass header=true.")
    if export:
        options = _as_exported(options, export)
    encoding = choose_encoding(evidence, options.encoding)
    head = read_head(file, encoding, options.skip_rows)
    dialect = choose_dialect(head.lines, options, head.declared)
    unwraps = not export and not sheet
    named, margin = (sheet.named_tables, sheet.left) if sheet else ({}, 0)

    place = Place()
    if options.range is not None:
        place = Place(without_margin(parse_range(options.range, named), margin), is_given=True)
    else:
        parsed = _parse(head, dialect, None, unwraps, options)
        first = _count_titles(parsed) if options.skip_rows is None else 0
        if len(named) > 1 and options.skip_rows is None and options.skip_footer is None:
            place = among_named([without_margin(area, margin) for area in named.values()], parsed, _spacing(parsed))
        elif not export and options.header is not False:
            place = among_rows(parsed, first, _spacing(parsed), head.is_whole)
    if window := place.window:
        head = head_from_row(file, encoding, dialect, window.top, head.skipped_lines)
        parsed = _parse(head, dialect, window, unwraps, options)
        # Inside a range, only rows of one cell are taken for titles.
        lone = next((index for index, row in enumerate(parsed.rows) if filled(row) > 1), 0)
        first = min(lone, _count_titles(parsed)) if options.skip_rows is None else 0

    rows, starts, numbers = parsed
    merges = _header_merges(sheet.merges, parsed, first, margin + (window.left if window else 0)) if sheet else []
    tiers = _header_tiers(parsed, first, merges, options, is_ours=bool(export))
    row = rows[tiers[0]] if len(tiers) == 1 else joined_names(rows, tiers, merges)
    first, body = tiers[0], rows[tiers.stop :]
    line = head.line_number(starts[first])
    has_header = options.header
    if has_header is None:
        has_header = len(tiers) > 1 or bool(options.header_rows) or header.is_header(row, body)
    is_ruled = has_header and bool(body) and is_rule(body[0]) and numbers[tiers.stop] == numbers[tiers[-1]] + 1
    body = body[is_ruled:]

    warnings, cautions = [], []
    if not options.encoding and not encoding.startswith("utf"):
        warnings.append(guesses.encoding(evidence, encoding))
    if first:
        warnings.append(guesses.titles(rows[:first], dialect, line))
    if options.delimiter is None and not window and all(len(cells) == 1 for cells in rows):
        warnings += [guesses.one_column(rows[first:])] if may_be_columns(rows[first:]) else []
    if is_ruled:
        warnings.append(Notice(code="title_rows", message="Set aside 1 row of dashes that underlines the header."))
    if not has_header and options.header is None:
        warnings.append(guesses.no_header(row, dialect))
    if options.header_rows is None:
        if len(tiers) > 1 and not is_certain(rows, tiers, merges):
            warnings.append(guesses.joined_header(len(tiers), row, rows[tiers[-1]], dialect))
        if has_header and body and header.is_second_header(body[0], body[1:]):
            cautions.append(guesses.second_header(body[0], dialect, len(tiers), line + len(tiers) - 1))
    if has_header and not window and _has_row_names(row, body, head.lines[starts[first] :], dialect):
        row = ["", *row]
    if window:
        row = row + [""] * (max(map(len, rows)) - len(row))
    return Layout(
        encoding=encoding,
        dialect=dialect,
        skipped_lines=line - 1,
        titles=head.skipped_rows - head.skipped_blanks + first + is_ruled,
        blanks=head.skipped_blanks + numbers[tiers[-1]] - head.skipped_rows - tiers[-1],
        top=numbers[first],
        tiers=rows[first : tiers.stop] if has_header else [],
        is_ruled=is_ruled,
        first_row=unescaped(row) if export and export.is_escaped else row,
        spacing=_spacing(parsed),
        kinds=value_columns([other for other in body[:100] if filled(other) > 1] or body[:100]),
        warnings=warnings,
        cautions=cautions,
        export=export,
        place=place,
        margin=margin,
        unwraps=unwraps,
        is_header_given=options.header_rows is not None,
    )


def _parse(head: Head, dialect: Dialect, window: Area | None, unwraps: bool, options: ReadOptions) -> Parsed:
    parsed = parse_head(head, dialect, window)
    if unwraps:
        parsed = parsed.rewritten(unwrapped)
    if window and not parsed.rows:
        message = (
            f"The range {examples([options.range or ''])} is empty. inspect_source without range lists the tables."
        )
        raise TabuliteError("invalid_argument", message)
    if not parsed.rows:
        raise TabuliteError(
            "empty_source",
            "The file has no rows" + (" after skip_rows. Lower it." if options.skip_rows else ". Export it again."),
        )
    return parsed


def _spacing(parsed: Parsed) -> int:
    return min(later - earlier for earlier, later in pairwise(parsed.numbers)) - 1 if len(parsed.rows) > 2 else 0


def _count_titles(parsed: Parsed) -> int:
    step = _spacing(parsed) + 1
    return count_titles(parsed.rows, [False, *(later - earlier > step for earlier, later in pairwise(parsed.numbers))])


def _header_tiers(parsed: Parsed, first: int, merges: list[Area], options: ReadOptions, is_ours: bool) -> range:
    """The indexes of the rows that make the header, or of the first row if there is none."""
    is_single = is_ours or options.header is False
    tiers = range(first, first + 1) if is_single else find_tiers(parsed.rows, parsed.numbers, first, merges)
    if options.header_rows:
        tiers = given_tiers(parsed.rows, tiers, first, options.header_rows)
    if tiers.stop > len(parsed.rows):
        message = (
            f"header_rows is {options.header_rows}, but the table has {counted(len(parsed.rows), 'row')}. Lower it."
        )
        raise TabuliteError("invalid_argument", message)
    return tiers


def _header_merges(merges: list[Area], parsed: Parsed, first: int, left: int) -> list[Area]:
    """The merges that begin in or above the header, placed as indexes into the parsed rows."""
    indexes = {number: index for index, number in enumerate(parsed.numbers[: first + MAX_HEADER_ROWS])}
    return [
        Area(indexes[top], start - left, indexes[top] + bottom - top, end - left)
        for top, start, bottom, end in merges
        if top in indexes
    ]


def _as_exported(options: ReadOptions, export: Export) -> ReadOptions:
    """Fill in the options that the caller left open with those that we wrote the file with."""
    known: dict[str, Any] = {
        "encoding": "utf-8",
        "delimiter": export.delimiter,
        "quote": '"',
        "escape": "",
        "header": True,
        "skip_rows": 0,
    }
    return replace(options, **{name: value for name, value in known.items() if getattr(options, name) is None})


def _has_row_names(names: list[str], body: Rows, lines: list[str], dialect: Dialect) -> bool:
    """Whether R's `write.table` wrote this: each row starts with a quoted name, for which the header has no cell."""
    return (
        bool(body and dialect.quote)
        and all(len(row) == len(names) + 1 and row[-1] for row in body)
        and len({row[0] for row in body}) == len(body)
        and all(line.startswith(dialect.quote) for line in lines[:2])
        and not all(cell.startswith(dialect.quote) for cell in lines[1].split(dialect.delimiter))
    )
