"""What opening a file gives: delimited text with its layout, or records that name their own columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tabulite_mcp.common.errors import TabuliteError, did_you_mean
from tabulite_mcp.common.globs import composed
from tabulite_mcp.common.limits import MAX_COLUMNS, MAX_ROW_BYTES
from tabulite_mcp.common.notices import Notice, examples, shorten
from tabulite_mcp.reading.sheet_facts import SheetFacts
from tabulite_mcp.reading.text.layout import Layout

EVERY = "*"  # As a sheet's name, it asks for all of them.
_NAMED_CHOICES = 40


@dataclass
class Text:
    """A delimited text file, and how to read it."""

    file: Path
    layout: Layout
    sheet: SheetFacts | None = None
    rows_read: int | None = None  # How many of a sheet's rows the file holds, if a preview left out the rest.

    @property
    def is_sheet(self) -> bool:
        """Whether we wrote it from a sheet, so that its encoding and dialect are not the user's."""
        return self.sheet is not None

    @property
    def may_be_escaped(self) -> bool:
        """Whether it could be an export that we do not recognise, with its formulas still escaped."""
        return not self.is_sheet and self.layout.export is None

    def options(self) -> dict[str, Any]:
        ours = ("encoding", "delimiter", "quote", "escape") if self.is_sheet else ()
        return self.layout.options() | dict.fromkeys(ours)


@dataclass
class Records:
    """Rows from a format that names its own columns: JSON, Parquet or a database.

    JSON reveals its columns as it is read. So `names` and `parent_only` are complete only when the rows run out, and
    earlier rows may be shorter than later ones.
    """

    names: list[str]
    rows: Iterator[Sequence[str | None]]
    encoding: str | None = None
    # Columns to drop: `a`, if it is null in some JSON objects and the parent of `a.b` in all the others.
    parent_only: set[int] = field(default_factory=set)
    warnings: list[Notice] = field(default_factory=list)
    declared_types: list[str] = field(default_factory=list)
    keys: dict[str, Any] = field(default_factory=dict)  # A database table's primary and foreign keys.

    def options(self) -> dict[str, Any]:
        return {"encoding": self.encoding, "delimiter": None}

    def kept(self) -> list[int]:
        """The indexes of the columns to import. Call it after reading the rows."""
        if not self.names:
            raise no_rows()
        return [index for index in range(len(self.names)) if index not in self.parent_only]


@dataclass
class Opened:
    """An opened source: its format's label, its table, and which sheet, member or table of the file that is."""

    format: str
    table: Text | Records
    sheet: str | None = None


class ChoiceNeeded(TabuliteError):
    """A file holds several tables. An import fails with this, and a preview lists them."""

    def __init__(self, noun: str, choices: Sequence[dict[str, Any]]) -> None:
        names = [choice["name"] for choice in choices]
        super().__init__(
            "invalid_argument",
            f"The file has several {noun}s: {_listed(names)}. Name one with the sheet option; each becomes a table. "
            f'sheet="{EVERY}" imports all.',
        )
        self.noun, self.choices = noun, choices


def _listed(names: Sequence[str]) -> str:
    more = " (inspect_source lists all)" if len(names) > _NAMED_CHOICES else ""
    return examples(names, _NAMED_CHOICES, 100) + more


def choose(noun: str, names: Sequence[str], wanted: str) -> str:
    """The one of `names` that is `wanted`. Without an exact match, ignore case, Unicode form and outer spaces."""
    exact = [name for name in names if name == wanted]
    if wanted == EVERY and not exact:
        raise ChoiceNeeded(noun, [{"name": name} for name in names])
    found = exact or [
        name for name in names if composed(name.strip().casefold()) == composed(wanted.strip().casefold())
    ]
    if len(found) == 1:
        return found[0]
    problem = f"more than one {noun}" if found else f"no {noun}"
    raise TabuliteError(
        "invalid_argument",
        f"The file has {problem} '{shorten(wanted)}'. It has: {_listed(names) or 'none'}. "
        + (did_you_mean(wanted, () if found else names) or "Pass one of these as sheet."),
    )


def damaged(what: str, reason: object) -> TabuliteError:
    return TabuliteError(
        "source_unreadable",
        f"The file is damaged, cut short or not {what}: {shorten(str(reason).strip(), 200)}. Nothing was imported. "
        "Download or export it again, or give it the extension of its real format.",
    )


def protected() -> TabuliteError:
    return TabuliteError("source_unreadable", "The workbook is protected by a password. Save a copy without one.")


def no_rows() -> TabuliteError:
    return TabuliteError("empty_source", "The file has no rows. Export it again.")


def oversized_row() -> TabuliteError:
    message = f"A row is longer than the limit of {MAX_ROW_BYTES >> 20} MB. Export the table without its huge values."
    return TabuliteError("limit_exceeded", message)


def require_width(count: int) -> None:
    if count > MAX_COLUMNS:
        raise TabuliteError(
            "limit_exceeded",
            f"The table has more than the limit of {MAX_COLUMNS} columns. Export fewer, or split the file.",
        )
