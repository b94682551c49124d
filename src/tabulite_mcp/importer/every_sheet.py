"""import_source with `sheet="*"`: every sheet of a workbook, or every table of a database or an archive."""

from collections import deque
from dataclasses import replace

from tabulite_mcp.common.config import Config
from tabulite_mcp.common.deadline import Report, stage_of
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.formats import of_file
from tabulite_mcp.common.notices import Notice
from tabulite_mcp.common.results import Document, Result, noted
from tabulite_mcp.common.sqltext import numbered
from tabulite_mcp.importer.pipeline import Imported, import_table, source_of
from tabulite_mcp.reading.content import real_format
from tabulite_mcp.reading.names import table_for, table_name
from tabulite_mcp.reading.tables import EVERY, ChoiceNeeded
from tabulite_mcp.specs.requests import ImportSource

_MOST_TABLES = 500
# After these, the other tables would fail in the same way.
_FATAL = ("disk_full", "workspace_error", "source_changed", "source_not_found", "busy")
_CHARS_FOR_COLUMNS = 0.5  # The share of a result that the tables' lists of columns may take.


def wants_every_sheet(request: ImportSource) -> bool:
    sheet = request.options.sheet or ""
    return sheet.rpartition("/")[2] == EVERY and not request.as_declared


def import_every_sheet(config: Config, report: Report, request: ImportSource) -> Result:
    """Each is an import of its own. One that fails is reported, and does not stop the others."""
    with source_of(config, request) as (source, _):
        if source.is_glob:
            raise TabuliteError("invalid_argument", 'sheet="*" takes one file, not a glob. Name the sheet to combine.')
        name, file = source.files[0]
        kind = of_file(name)
        waiting = deque([request.options.sheet if kind and real_format(kind, file).sheet else None])
    done: list[Imported] = []
    failed: dict[str | None, TabuliteError] = {}
    taken: set[str] = set()
    while waiting:
        sheet, count = waiting.popleft(), len(done) + len(failed)
        share = 100 / (count + len(waiting) + 1)
        one = replace(request, table=_name(request, sheet, taken), options=replace(request.options, sheet=sheet))
        try:
            done.append(import_table(config, stage_of(report, count * share, (count + 1) * share), one))
            taken.add(done[-1].table.name)
        except ChoiceNeeded as needed:  # The first call always does, and so does a workbook in an archive.
            waiting.extendleft(choice["name"] for choice in reversed(needed.choices))
            if count + len(waiting) > _MOST_TABLES:
                message = (
                    f"The file has more than the limit of {_MOST_TABLES} tables for one call. Name each with sheet."
                )
                raise TabuliteError("limit_exceeded", message) from None
        except TabuliteError as error:
            if error.code in _FATAL:
                raise
            failed[sheet] = error
    if not done:
        raise next((error for error in failed.values() if error.code != "empty_source"), next(iter(failed.values())))
    return _result(source.path, done, failed, config.max_result_chars)


def _name(request: ImportSource, sheet: str | None, taken: set[str]) -> str | None:
    """`table` takes the place of the file's name. Sheets such as `Q 1` and `Q-1` must not replace each other."""
    usual = table_for(request.path, sheet)
    name = usual if request.table is None else table_name(f"{request.table}_{sheet}" if sheet else request.table)
    free = next(each for each in numbered(name) if each not in taken)
    return None if free == usual and request.table is None else free


def _result(path: str, done: list[Imported], failed: dict[str | None, TabuliteError], budget: int) -> Result:
    status = "imported" if any(item.lead["status"] == "imported" for item in done) else "reused"
    warnings = [
        Notice(code=warning["code"], message=f"In {item.table.name}: {warning['message']}")
        for item in done
        for warning in item.result().warnings
    ]
    errors = {sheet: error for sheet, error in failed.items() if error.code != "empty_source"}
    warnings += [
        Notice(code="other_tables", message=f"'{sheet}' was not imported: {error.message}")
        for sheet, error in errors.items()
    ]
    room = int(budget * _CHARS_FOR_COLUMNS) // len(done)
    tables = [_summary(item, room) for item in done]
    notes = [
        f"Left out {len(failed) - len(errors)} empty." if len(failed) > len(errors) else None,
        "Each column is shown as its recommended cast, or as its name if it is text. profile_table has the rest.",
    ]
    result = Result({"status": status, "source": path or None, "table_count": len(done)}, warnings)
    return result.add_list(tables, lambda shown: {"tables": shown}).add(noted(*notes))


def _summary(item: Imported, room: int) -> Document:
    summary = {key: item.lead[key] for key in ("table", "sheet", "status", "row_count", "note") if key in item.lead}
    columns = [
        column.recommended.sql(column.sql_name) if column.recommended else column.sql_name
        for column in item.table.columns
    ]
    return summary | ({"columns": columns} if len(str(columns)) <= room else {"column_count": len(columns)})
