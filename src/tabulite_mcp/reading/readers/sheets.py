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
from tabulite_mcp.reading.readers import looks
from tabulite_mcp.reading.readers.archives import open_zip, require_modest
from tabulite_mcp.reading.tables import ChoiceNeeded, choose, damaged, no_rows

_WHAT = "a workbook"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_PLAIN_DIGITS = 1e21


def write_sheet(file: Path, sheet: str | None, target: Path, stored_size: int, skip_rows: int) -> str:
    """Returns the sheet's name. Each of the first `skip_rows` rows is written as one line."""
    with ExitStack() as stack:
        stack.enter_context(_blaming_the_file())
        look_at = _surveyor(file, stored_size, stack)
        with file.open("rb") as stream:  # By its content: many an `.xls` is really an `.xlsx`.
            book = stack.enter_context(CalamineWorkbook.from_filelike(stream))
        names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        name, look = _choose_sheet(names if sheet is None else [choose("sheet", names, sheet)], look_at)
        look.require_modest()
        require_modest(stored_size, look.repeated_chars, MAX_WORKBOOK_BYTES)
        cells = book.get_sheet_by_name(name)
        with target.open("w", encoding="utf-8", newline="") as out:
            writer = csv.writer(out)
            rows = cells.iter_rows() if cells.start else iter(())
            left = cells.start[1] if cells.start else 0
            for number in range(look.rows):
                row = [""] * left + [cell if type(cell) is str else _text(cell) for cell in next(rows, ())]
                shown = look.restore(number, row)
                writer.writerow([" ".join(cell.split()) for cell in shown] if number < skip_rows else shown)
                if not number % 1024:
                    require_space(target.parent)
            if any(cell != "" for row in rows for cell in row):
                raise damaged(_WHAT, "it has cells outside its rows")
        return name


@contextmanager
def _blaming_the_file() -> Iterator[None]:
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


def _surveyor(file: Path, stored_size: int, stack: ExitStack) -> Callable[[str], looks.Look]:
    """Checks the workbook's size before anything loads it whole."""
    with file.open("rb") as stream:
        start = stream.read(1 << 16)
    if start.startswith(_OLD_EXCEL):
        if "EncryptedPackage".encode("utf-16-le") in start:
            raise _protected()
        return partial(looks.of_xls, file)
    archive: zipfile.ZipFile = stack.enter_context(open_zip(file, _WHAT))
    require_modest(stored_size, sum(info.file_size for info in archive.infolist()), MAX_WORKBOOK_BYTES)
    if "content.xml" not in archive.namelist():
        return partial(looks.of_xlsx, archive, looks.shared_lengths(archive))
    found = looks.of_ods(archive)
    require_modest(stored_size, sum(look.repeated_chars for look in found.values()), MAX_WORKBOOK_BYTES)
    return found.__getitem__


def _choose_sheet(names: list[str], look_at: Callable[[str], looks.Look]) -> tuple[str, looks.Look]:
    """The only one of `names` that is not empty."""
    filled = ((name, look) for name in names if (look := look_at(name)).rows)
    first = next(filled, None)
    if first is None:
        raise no_rows()
    if next(filled, None):
        raise ChoiceNeeded("sheet", [{"name": name} for name in names])
    return first


def _text(value: Any) -> str:
    if isinstance(value, float):
        is_whole = value.is_integer() and abs(value) < _PLAIN_DIGITS
        return str(int(Decimal(repr(value)))) if is_whole else repr(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime.timedelta):
        hours, rest = divmod(abs(value), datetime.timedelta(hours=1))
        return f"{'-' if value.days < 0 else ''}{hours}{str(rest)[1:]}"
    return str(value)
