"""Loading a file into the builder's draft, and counting what became of each of its records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.deadline import Report
from tabulite_mcp.common.limits import MAX_COLUMNS
from tabulite_mcp.common.notices import Notice, counted, examples
from tabulite_mcp.importer.columnar import TABLE, Builder
from tabulite_mcp.importer.markers import apply_markers, maybe_escaped_cells
from tabulite_mcp.importer.repeated_headers import drop_repeated_headers, kept_titles
from tabulite_mcp.importer.scopes import recounted
from tabulite_mcp.importer.setting_aside import set_totals_aside
from tabulite_mcp.importer.sheet_marks import sheet_marks
from tabulite_mcp.reading.formulas import kept_apostrophes
from tabulite_mcp.reading.names import column_names
from tabulite_mcp.reading.tables import Opened, Records, Text, require_width
from tabulite_mcp.reading.text.account import Account
from tabulite_mcp.reading.text.cells import at
from tabulite_mcp.reading.text.general import read_rows
from tabulite_mcp.reading.text.layout import Layout
from tabulite_mcp.reading.text.plain import plain_account
from tabulite_mcp.reading.text.remarks import remarks
from tabulite_mcp.specs.options import ReadOptions
from tabulite_mcp.specs.scopes import Scope

_REPORTED_ROWS = 50_000


@dataclass
class Loaded:
    """What is known about a table once its rows are in the draft."""

    names: list[str]
    options: dict[str, Any]  # The read options as they turned out, given or guessed.
    receipt: dict[str, Any]  # How many records were read, and how many were data, header, blank or set aside.
    warnings: list[Notice]  # Reported by the import.
    cautions: list[Notice]  # Also repeated by queries on the table.
    delimiter: str | None  # The file's own, which tells the profiler what decimal mark to expect.
    text_bytes: int | None = None  # The size of all cells. None for a plain text file, whose own size will do.
    scopes: dict[str, Scope] = field(default_factory=dict)  # What each caution concerns, by its message, if known.
    keys: dict[str, Any] = field(default_factory=dict)  # The primary and foreign keys that a database declares.
    known_casts: dict[int, list[Cast]] = field(default_factory=dict)  # By column, the casts that need no guessing.
    footer: list[str] = field(default_factory=list)  # The rows that were set aside below the table.


def plain_receipt(count: int) -> dict[str, Any]:
    """For rows that are all data."""
    return {"records": count, "data": count, "header": 0, "blank": 0, "set_aside": 0}


def load_text(
    builder: Builder, file: Path, layout: Layout, options: ReadOptions, markers: list[str], report: Report
) -> Loaded:
    """Load a delimited file whose layout is known, and turn its null markers into NULL."""
    loaded = _load_delimited(builder, Text(file, layout), options.skip_footer, report)
    clear_markers(builder, loaded, markers, keep_codes=options.null_markers is None)
    return loaded


def load_opened(builder: Builder, opened: Opened, skip_footer: int | None, keep_empty: bool, report: Report) -> Loaded:
    """Load a table of any format, leaving its null markers for `clear_markers`.

    With `keep_empty`, empty text stays distinct from NULL in the formats that have both.
    """
    if isinstance(opened.table, Text):
        loaded = _load_delimited(builder, opened.table, skip_footer, report)
    else:
        loaded = _load_records(builder, opened.table, keep_empty, report)
    if opened.sheet is not None:
        loaded.options["sheet"] = opened.sheet
    return loaded


def clear_markers(builder: Builder, loaded: Loaded, markers: list[str], keep_codes: bool) -> None:
    """Turn null markers into NULL, and record that in `loaded`. See `apply_markers` for `keep_codes`."""
    nulls = apply_markers(builder, markers, keep_codes)
    for index, count in nulls.kept.items():
        message = (
            f"Kept {counted(count, 'value')} 'NA' in {examples([loaded.names[index]])} as text, since the column "
            "holds codes like it (Namibia, North America). If it means missing, import again with "
            'null_markers=["NA"] and replace=true.'
        )
        loaded.warnings.append(Notice(code="marker_kept", message=message))
    loaded.options |= {"null_markers": markers, "kept_na": list(nulls.kept)}
    loaded.receipt["nulls_by_marker"] = dict(nulls.by_marker)


def _load_records(builder: Builder, records: Records, keep_empty: bool, report: Report) -> Loaded:
    def reported() -> Iterator[Sequence[str | None]]:
        for count, row in enumerate(records.rows):
            if not count % _REPORTED_ROWS:
                report(0, 1, f"Reading rows: {count:,} so far")
            yield row

    require_width(len(records.names))
    builder.width = max(len(records.names), 1)
    builder.load_rows(reported(), exact=keep_empty)
    kept = records.kept()
    if len(kept) < builder.width:
        builder.keep_columns([f"c{index}" for index in kept])
    names, renamed = column_names([records.names[index] for index in kept], len(kept))
    receipt = plain_receipt(builder.row_count())
    options = records.options() | {"empty_kept": keep_empty}
    return Loaded(names, options, receipt, records.warnings + renamed, [], None, keys=records.keys)


def _load_delimited(builder: Builder, text: Text, skip_footer: int | None, report: Report) -> Loaded:
    layout = text.layout
    builder.width = min(len(layout.first_row), MAX_COLUMNS)
    account = _read(builder, text.file, layout, skip_footer, report)
    _drop_unnamed_empty_columns(builder, account.header)
    names, renamed = column_names(account.header, builder.width)
    marks = sheet_marks(builder, text, names)
    totals = set_totals_aside(builder, account, names, marks.depths, layout.dialect.delimiter, skip_footer)
    if totals.count and not totals.added_names:  # A total's label may have had a column to itself.
        _drop_unnamed_empty_columns(builder, account.header)
        names, renamed = column_names(account.header, builder.width)
    names = names + totals.added_names
    warnings, cautions = [*layout.warnings, *renamed], list(layout.cautions)
    if text.may_be_escaped:
        warnings += kept_apostrophes(chain(account.header, maybe_escaped_cells(builder)))
    warnings += marks.warnings + totals.warnings
    scoped = totals.cautions + [(caution, recounted(builder, names, scope)) for caution, scope in marks.cautions]
    cautions += [caution for caution, _ in scoped]
    repeats, titles = drop_repeated_headers(builder, account.header + [""] * len(totals.added_names))
    cautions += [kept_titles(titles, names)] if titles else []
    if repeats or account.repeats:
        rows = counted(repeats + account.repeats, "row")
        message = f"Set aside {rows} repeating the header, as in files that were joined end to end."
        warnings.append(Notice(code="title_rows", message=message))
    footer_warnings, row_cautions = remarks(account, names, announce_footer=skip_footer is None)

    counts = {
        "data": builder.row_count(),
        "header": layout.header_rows,
        "blank": layout.blanks + account.blank,
        "set_aside": layout.titles + repeats + totals.count + len(account.footer) + account.outside,
    }
    records = layout.rows_above + account.records
    resolved = text.options() | account.options() | {"skip_footer": len(account.footer)}
    if totals.count or totals.added_names:  # Tells this table from the one that skip_footer=0 gives.
        resolved["totals_set_aside"] = totals.count
    delimiter = None if text.is_sheet else layout.dialect.delimiter
    receipt = {"records": records, **counts}
    scopes = {caution["message"]: scope for caution, scope in scoped if scope}
    warnings, cautions = warnings + footer_warnings, cautions + row_cautions
    return Loaded(names, resolved, receipt, warnings, cautions, delimiter, scopes=scopes, footer=account.footer)


def _read(builder: Builder, file: Path, layout: Layout, skip_footer: int | None, report: Report) -> Account:
    """Load the rows: directly with DuckDB if the file is plain, and otherwise with the general reader."""
    account = (
        plain_account(file, layout, skip_footer, report) if file.stat().st_size >= builder.hold_below_chars else None
    )
    if account and builder.load_plain(file, layout.dialect.delimiter, layout.has_header, account.records):
        return account
    account = Account.start(layout)
    builder.load_rows(read_rows(file, layout, skip_footer, account, report))
    return account


def _drop_unnamed_empty_columns(builder: Builder, header: list[str]) -> None:
    """A delimiter at the end of every line makes no column."""
    while builder.width > 1 and not at(header, builder.width - 1).strip():
        if builder.one(f"SELECT count(c{builder.width - 1}) FROM {TABLE}")[0]:
            break
        builder.drop_last_column()
