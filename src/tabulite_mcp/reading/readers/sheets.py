"""A sheet of a workbook, written out as CSV so that titles, headers and totals are judged as in any text file."""

import struct
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from tabulite_mcp.common.notices import Notice, counted, examples
from tabulite_mcp.reading.readers.archives import open_zip
from tabulite_mcp.reading.readers.sheet_choice import choose_sheet
from tabulite_mcp.reading.readers.sheet_csv import write_sheet
from tabulite_mcp.reading.readers.sheet_ods import OdsBook
from tabulite_mcp.reading.readers.sheet_package import Package
from tabulite_mcp.reading.readers.sheet_survey import Book, SheetRows, Survey, size_check
from tabulite_mcp.reading.readers.sheet_xlsb import XlsbBook
from tabulite_mcp.reading.readers.sheet_xlsx import XlsxBook
from tabulite_mcp.reading.tables import Opened, damaged, no_rows, protected
from tabulite_mcp.reading.text.ranges import parse_range
from tabulite_mcp.reading.text.table import sheet_table
from tabulite_mcp.specs.options import ReadOptions

_WHAT = "a workbook"
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
# A preview reads at least this much, which is more than a layout is judged by.
_PREVIEWED_ROWS, _PREVIEWED_CELLS = 1000, 50_000


def open_sheet(
    label: str, file: Path, options: ReadOptions, folder: Path, stored_size: int, is_preview: bool = False
) -> Opened:
    text, survey = folder / "sheet.csv", Survey()
    with _blaming_the_file(), ExitStack() as stack:
        book = _open_book(file, stored_size, stack)
        name, notes = choose_sheet(book, options)
        survey.facts.named_tables = book.named_tables(name)
        rows = stack.enter_context(closing(book.rows(name, survey)))
        if is_preview:
            rows = _first_rows(rows, survey, options)
        count = write_sheet(rows, survey, text, size_check(stored_size), options.skip_rows or 0)
    if not count:
        raise no_rows()
    table = sheet_table(text, survey.facts, options)
    table.rows_read = count if survey.has_enough else None
    if notes:
        message = (
            f"Read the sheet {examples([name])}, and left out {counted(len(notes), 'sheet')} of notes: "
            f"{examples(notes, 10)}. To read one, name it with the sheet option."
        )
        table.layout.warnings.append(Notice(code="other_tables", message=message))
    return Opened(label, table, name)


def _first_rows(rows: SheetRows, survey: Survey, options: ReadOptions) -> SheetRows:
    """The rows down to the table that `options` ask for, and enough of that table for a preview."""
    top = parse_range(options.range, survey.facts.named_tables).top if options.range else 0
    top, count = max(top, options.skip_rows or 0), -(options.skip_footer or 0)
    for number, cells in rows:
        if count >= _PREVIEWED_ROWS and count * survey.columns >= _PREVIEWED_CELLS:
            survey.has_enough = True
        else:
            count += number >= top and any(cells)
            yield number, cells


@contextmanager
def _blaming_the_file() -> Iterator[None]:
    """Report the parsers' errors as a damaged workbook."""
    try:
        yield
    except (ExpatError, ParseError, LookupError, ValueError, OverflowError, struct.error) as error:
        raise damaged(_WHAT, error) from None


def _open_book(file: Path, stored_size: int, stack: ExitStack) -> Book:
    """The content decides the format, since many an `.xls` is really an `.xlsx`. The size is checked first."""
    with file.open("rb") as stream:
        start = stream.read(1 << 16)
    if start.startswith(_XLS_SIGNATURE):
        if "EncryptedPackage".encode("utf-16-le") in start:
            raise protected()
        from tabulite_mcp.reading.readers.sheet_xls import XlsBook

        return XlsBook(file)
    archive, require_size = stack.enter_context(open_zip(file, _WHAT)), size_check(stored_size)
    require_size(sum(info.file_size for info in archive.infolist()))
    package = Package(archive, stack)
    if b"encryption-data" in package.read("meta-inf/manifest.xml"):
        raise protected()
    if "content.xml" in package.members:
        return OdsBook(package, require_size)
    if "xl/workbook.xml" in package.members:
        return XlsxBook(package)
    if "xl/workbook.bin" in package.members:
        return XlsbBook(package)
    raise damaged(_WHAT, "it has no list of sheets")
