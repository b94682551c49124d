"""The reader's part of export_report. All sections are read from the one snapshot that the call holds."""

from dataclasses import asdict

from tabulite_mcp.catalog.lineage import Exported, lasting
from tabulite_mcp.catalog.store import now
from tabulite_mcp.common.limits import MAX_BINNED_ROWS, MAX_PAGE_ROWS, MAX_SHEET_ROWS
from tabulite_mcp.common.notices import Notice, examples
from tabulite_mcp.common.results import Document, Result, noted
from tabulite_mcp.common.workspace import scratch
from tabulite_mcp.database.session import Session
from tabulite_mcp.specs.requests import ExportReport, ReportSection
from tabulite_mcp.worker.reports import origins
from tabulite_mcp.worker.reports.columns import parse_format
from tabulite_mcp.worker.reports.delivery import Delivery, deliver, deliver_page
from tabulite_mcp.worker.reports.gathering import Gathered, blaming, gather
from tabulite_mcp.worker.reports.page import page
from tabulite_mcp.worker.reports.workbook import write_workbook

_FILE_FIELDS = 600  # The characters that a result keeps free for the file's names.


def export_report(session: Session, request: ExportReport, inherited: list[Notice]) -> Document:
    """The tool's result, or for a page with charts `{"pieces", "delivery"}`, which a painter must finish."""
    config, numbered = session.config, list(enumerate(request.sections, 1))
    for number, section in numbered:  # Before any query runs.
        with blaming(number, section):
            for code in section.formats.values():
                parse_format(code)
    with scratch(config.exports.path) as folder:
        sections, described = [], set[tuple[str, str]]()
        for number, section in numbered:
            with blaming(number, section):
                gathered = gather(session, section, folder / f"{number}.rows", *_row_limit(request.extension, section))
            sections.append((gathered, origins.facts(session, gathered, described)))
        made = f"Made with Tabulite, {origins.in_words(now())}."
        every = [gathered for gathered, _ in sections]
        if request.extension == "xlsx":
            sheets = write_workbook(session, folder / "partial", request.title, made, sections)
            return deliver(config, folder / "partial", _delivery(session, request, every, inherited, sheets))
        pieces = page(request.title, made, sections)
    delivery = _delivery(session, request, every, inherited, [])
    if any(gathered.spec for gathered in every):
        return {"pieces": pieces, "delivery": asdict(delivery)}
    return deliver_page(config, map(str, pieces), delivery)


def _row_limit(extension: str, section: ReportSection) -> tuple[int, str]:
    if extension == "xlsx":
        most, where, otherwise = MAX_SHEET_ROWS - 1, "a sheet holds under its header", "use export_query with .csv"
    elif section.chart is None:
        most, where, otherwise = MAX_PAGE_ROWS, "a page's table may have", "end file_name in .xlsx"
    else:
        most, where, otherwise = MAX_BINNED_ROWS, "a chart can bin", "count the bins in SQL"
    return most, f"It has more than the {most:,} rows that {where}. Filter or aggregate it, or {otherwise}."


def _delivery(
    session: Session, request: ExportReport, every: list[Gathered], inherited: list[Notice], sheets: list[str]
) -> Delivery:
    listed = [{"title": item.section.title, "row_count": item.row_count} for item in every]
    for entry, sheet in zip(listed, sheets, strict=False):
        entry |= {} if sheet == entry["title"] else {"sheet": sheet}
    engines = {item.engine for item in every}
    body = {"row_count": sum(item.row_count for item in every), "engine": " and ".join(sorted(engines))}
    notes = _by_section([(item, note) for item in every for note in (*item.notes, *item.remarks)])
    result = Result(body, [*inherited, *_warnings(every)]).add_list(listed, lambda shown: {"sections": shown})
    warnings = [warning for item in every for warning in item.warnings]
    return Delivery(
        request.stem,
        request.extension,
        result.add(noted(*notes.values())).fit(session.config.max_result_chars - _FILE_FIELDS),
        asdict(
            Exported(
                {name: table_id for item in every for name, table_id in item.inputs.items()},
                lasting(warnings, "A query of its report"),
            )
        ),
        [[item.section.sql, item.section.dialect, item.row_count, item.sources] for item in every],
    )


def _warnings(every: list[Gathered]) -> list[Notice]:
    """Each once, though several sections may share it."""
    distinct = {warning["message"]: warning for item in reversed(every) for warning in item.warnings}
    messages = _by_section([(item, warning["message"]) for item in every for warning in item.warnings])
    return [distinct[own] | {"message": placed} for own, placed in messages.items()]


def _by_section(messages: list[tuple[Gathered, str]]) -> dict[str, str]:
    """Each message, and the same with the sections that it is about before it."""
    titles: dict[str, dict[str, None]] = {}
    for gathered, message in messages:
        titles.setdefault(message, {})[gathered.section.title] = None
    return {
        message: f"Section{'s' * (len(own) > 1)} {examples(own, 4, 40)}: {message}" for message, own in titles.items()
    }
