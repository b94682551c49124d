"""A sheet of a workbook, written out as CSV so that titles, headers and totals are judged as in any text file."""

import csv
import struct
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_WORKBOOK_BYTES
from tabulite_mcp.common.notices import Notice, counted, examples
from tabulite_mcp.common.workspace import require_space
from tabulite_mcp.reading.readers.archives import open_zip, require_safe_expansion
from tabulite_mcp.reading.readers.sheet_choice import choose_sheet
from tabulite_mcp.reading.readers.sheet_merges import Merges
from tabulite_mcp.reading.readers.sheet_ods import survey_ods
from tabulite_mcp.reading.readers.sheet_package import Package
from tabulite_mcp.reading.readers.sheet_styles import cell_text
from tabulite_mcp.reading.readers.sheet_survey import Survey
from tabulite_mcp.reading.readers.sheet_xlsb import XlsbBook
from tabulite_mcp.reading.readers.sheet_xlsx import XlsxBook
from tabulite_mcp.reading.tables import Opened, damaged
from tabulite_mcp.reading.text.table import sheet_table
from tabulite_mcp.specs.options import ReadOptions

_WHAT = "a workbook"
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"


def open_sheet(label: str, file: Path, options: ReadOptions, folder: Path, stored_size: int) -> Opened:
    text = folder / "sheet.csv"
    with ExitStack() as stack:
        stack.enter_context(_blaming_the_file())
        survey_of = _surveyor(file, stored_size, stack)
        # Given a stream, calamine goes by the content and not the extension. Many an `.xls` is really an `.xlsx`.
        with file.open("rb") as stream:
            book = stack.enter_context(CalamineWorkbook.from_filelike(stream))
        name, survey, notes = choose_sheet(book, options, survey_of, stored_size)
        survey.require_within_cell_limit()
        require_safe_expansion(stored_size, survey.repeated_chars, MAX_WORKBOOK_BYTES)
        _write(book.get_sheet_by_name(name), survey, text, stored_size, options.skip_rows or 0)
    table = sheet_table(text, survey.facts, options)
    if notes:
        message = (
            f"Read the sheet {examples([name])}, and left out {counted(len(notes), 'sheet')} of notes: "
            f"{examples(notes, 10)}. To read one, name it with the sheet option."
        )
        table.layout.warnings.append(Notice(code="other_tables", message=message))
    return Opened(label, table, name)


def _write(cells: CalamineSheet, survey: Survey, target: Path, stored_size: int, skip_rows: int) -> None:
    """Write a sheet to `target` as CSV, without the empty columns on its left.

    Line breaks in the first `skip_rows` rows become spaces, so that skipping that many lines skips those rows.
    """
    merges = Merges(survey.facts) if survey.facts.merges else None
    with target.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out)
        rows = cells.iter_rows() if cells.start else iter(())
        left = cells.start[1] if cells.start else 0
        for number in range(survey.rows):
            row = [""] * left + [cell if type(cell) is str else cell_text(cell) for cell in next(rows, ())]
            survey.restore(number, row)
            if merges:
                merges.apply(number, row)
                require_safe_expansion(stored_size, survey.repeated_chars + merges.filled_chars, MAX_WORKBOOK_BYTES)
            shown = row[survey.facts.left :]
            writer.writerow([" ".join(cell.split()) for cell in shown] if number < skip_rows else shown)
            if not number % 1024:
                require_space(target.parent)
        if any(cell != "" for row in rows for cell in row):
            raise damaged(_WHAT, "it has cells outside its rows")


@contextmanager
def _blaming_the_file() -> Iterator[None]:
    """Report the parsers' errors as a damaged or password-protected workbook."""
    try:
        yield
    except PasswordError:
        raise _protected() from None
    except (CalamineError, ExpatError, ParseError, LookupError, ValueError, OverflowError, struct.error) as error:
        raise damaged(_WHAT, error) from None
    except BaseException as error:
        if type(error).__name__ == "PanicException":  # How Rust reports a fault. The class cannot be imported.
            raise damaged(_WHAT, error) from None
        raise


def _protected() -> TabuliteError:
    return TabuliteError("source_unreadable", "The workbook is protected by a password. Save a copy without one.")


def _surveyor(file: Path, stored_size: int, stack: ExitStack) -> Callable[[str], Survey]:
    """A function that surveys a sheet by name. The workbook's size is checked first, before anything loads it."""
    with file.open("rb") as stream:
        start = stream.read(1 << 16)
    if start.startswith(_XLS_SIGNATURE):
        if "EncryptedPackage".encode("utf-16-le") in start:
            raise _protected()
        from tabulite_mcp.reading.readers.sheet_xls import survey_xls

        return partial(survey_xls, file)
    archive: zipfile.ZipFile = stack.enter_context(open_zip(file, _WHAT))
    require_safe_expansion(stored_size, sum(info.file_size for info in archive.infolist()), MAX_WORKBOOK_BYTES)
    package = Package(archive)
    if b"encryption-data" in package.read("meta-inf/manifest.xml"):
        raise _protected()
    if "content.xml" not in package.members:
        is_binary = "xl/workbook.bin" in package.members and "xl/workbook.xml" not in package.members
        return (XlsbBook(package) if is_binary else XlsxBook(package)).survey
    found = survey_ods(archive)
    require_safe_expansion(stored_size, sum(survey.repeated_chars for survey in found.values()), MAX_WORKBOOK_BYTES)
    return found.__getitem__
