"""A sheet of a workbook, written out as CSV so that titles, headers and totals are judged as in any text file."""

import csv
import datetime
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_WORKBOOK_BYTES
from tabulite_mcp.common.workspace import require_space
from tabulite_mcp.reading.readers import sheet_survey
from tabulite_mcp.reading.readers.archives import open_zip, require_safe_expansion
from tabulite_mcp.reading.sheet_facts import SheetFacts
from tabulite_mcp.reading.tables import ChoiceNeeded, Opened, choose, damaged, no_rows
from tabulite_mcp.reading.text.table import sheet_table
from tabulite_mcp.specs.options import ReadOptions

_WHAT = "a workbook"
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
_PLAIN_DIGITS = 1e21  # Whole numbers below this are written in full, without an exponent.


def open_sheet(label: str, file: Path, options: ReadOptions, folder: Path, stored_size: int) -> Opened:
    text = folder / "sheet.csv"
    name, facts = write_sheet(file, options.sheet, text, stored_size, options.skip_rows or 0)
    return Opened(label, sheet_table(text, facts, options, lambda: folder), name)


def write_sheet(
    file: Path, sheet: str | None, target: Path, stored_size: int, skip_rows: int
) -> tuple[str, SheetFacts]:
    """Write a sheet to `target` as CSV, and return the sheet's name and facts.

    Line breaks in the first `skip_rows` rows become spaces, so that skipping that many lines skips those rows.
    """
    with ExitStack() as stack:
        stack.enter_context(_blaming_the_file())
        survey_of = _surveyor(file, stored_size, stack)
        # Given a stream, calamine goes by the content and not the extension. Many an `.xls` is really an `.xlsx`.
        with file.open("rb") as stream:
            book = stack.enter_context(CalamineWorkbook.from_filelike(stream))
        names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        name, survey = _choose_sheet(names if sheet is None else [choose("sheet", names, sheet)], survey_of)
        survey.require_within_cell_limit()
        require_safe_expansion(stored_size, survey.repeated_chars, MAX_WORKBOOK_BYTES)
        cells = book.get_sheet_by_name(name)
        with target.open("w", encoding="utf-8", newline="") as out:
            writer = csv.writer(out)
            rows = cells.iter_rows() if cells.start else iter(())
            left = cells.start[1] if cells.start else 0
            for number in range(survey.rows):
                row = [""] * left + [cell if type(cell) is str else _text(cell) for cell in next(rows, ())]
                shown = survey.restore(number, row)
                writer.writerow([" ".join(cell.split()) for cell in shown] if number < skip_rows else shown)
                if not number % 1024:
                    require_space(target.parent)
            if any(cell != "" for row in rows for cell in row):
                raise damaged(_WHAT, "it has cells outside its rows")
        survey.facts.left = survey.left
        return name, survey.facts


@contextmanager
def _blaming_the_file() -> Iterator[None]:
    """Report the parsers' errors as a damaged or password-protected workbook."""
    try:
        yield
    except PasswordError:
        raise _protected() from None
    except (CalamineError, ExpatError, ParseError, LookupError, ValueError, OverflowError) as error:
        raise damaged(_WHAT, error) from None
    except BaseException as error:
        if type(error).__name__ == "PanicException":  # How Rust reports a fault. The class cannot be imported.
            raise damaged(_WHAT, error) from None
        raise


def _protected() -> TabuliteError:
    return TabuliteError("source_unreadable", "The workbook is protected by a password. Save a copy without one.")


def _surveyor(file: Path, stored_size: int, stack: ExitStack) -> Callable[[str], sheet_survey.Survey]:
    """A function that surveys a sheet by name. The workbook's size is checked first, before anything loads it."""
    with file.open("rb") as stream:
        start = stream.read(1 << 16)
    if start.startswith(_XLS_SIGNATURE):
        if "EncryptedPackage".encode("utf-16-le") in start:
            raise _protected()
        return partial(sheet_survey.of_xls, file)
    archive: zipfile.ZipFile = stack.enter_context(open_zip(file, _WHAT))
    require_safe_expansion(stored_size, sum(info.file_size for info in archive.infolist()), MAX_WORKBOOK_BYTES)
    if "content.xml" not in archive.namelist():
        return partial(sheet_survey.of_xlsx, archive, sheet_survey.shared_lengths(archive))
    found = sheet_survey.of_ods(archive)
    require_safe_expansion(stored_size, sum(survey.repeated_chars for survey in found.values()), MAX_WORKBOOK_BYTES)
    return found.__getitem__


def _choose_sheet(names: list[str], survey_of: Callable[[str], sheet_survey.Survey]) -> tuple[str, sheet_survey.Survey]:
    """The only one of `names` that is not empty."""
    filled = ((name, survey) for name in names if (survey := survey_of(name)).rows)
    first = next(filled, None)
    if first is None:
        raise no_rows()
    if next(filled, None):
        raise ChoiceNeeded("sheet", [{"name": name} for name in names])
    return first


def _text(value: Any) -> str:
    """A cell as text: 3.0 gives `3`, and a duration of a day and a half gives `36:00:00`."""
    if isinstance(value, float):
        is_whole = value.is_integer() and abs(value) < _PLAIN_DIGITS
        return str(int(Decimal(repr(value)))) if is_whole else repr(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime.timedelta):
        hours, rest = divmod(abs(value), datetime.timedelta(hours=1))
        return f"{'-' if value.days < 0 else ''}{hours}{str(rest)[1:]}"
    return str(value)
