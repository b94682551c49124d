"""profile_table and profile_column on a server. Nothing is kept, since its data may change at any time."""

from tabulite_mcp.catalog.describe import column_warnings
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import Document, Result, noted
from tabulite_mcp.database.servers.base import Server
from tabulite_mcp.database.servers.tables import with_comments
from tabulite_mcp.database.session import Session
from tabulite_mcp.specs.requests import ProfileColumn, ProfileTable
from tabulite_mcp.worker.servers.figures import Figures
from tabulite_mcp.worker.servers.listings import declared, relationships
from tabulite_mcp.worker.servers.naming import named_column, named_table
from tabulite_mcp.worker.servers.readings import Reading, read_columns
from tabulite_mcp.worker.servers.survey import Survey

_PAGE_COLUMNS = 40


def profile_table(session: Session, server: Server, request: ProfileTable) -> Result:
    (table,) = with_comments(server, [named_table(server, request.table, session.deadline)], session.deadline)
    end = request.offset + _PAGE_COLUMNS
    columns = list(table.columns[request.offset : end])
    if not columns:
        raise TabuliteError("invalid_argument", f"offset must be below {len(table.columns)}, the number of columns.")
    survey = Survey(server, table, columns, session.deadline)
    readings = read_columns(survey, columns)
    keys, duplicates = _unique_keys(survey, readings)
    lead = _lead(survey) | {"row_count": survey.rows} | declared(table)
    lead |= {} if duplicates is None else {"duplicate_rows": duplicates}
    estimated = ["row_count"] * (not survey.is_counted) + [name for item in readings for name in item.estimated]
    warnings = [notice for reading in readings for notice in column_warnings(reading.profile, "strpos")]
    result = Result(lead, warnings).add(survey.caveat(list(dict.fromkeys(estimated)), _has_text(readings)))
    result.add(noted("Duplicate rows were not counted." if duplicates is None else None)).add(keys)
    if links := relationships(table):
        result.add_list(links, lambda shown: {"relationships": shown})
    result.add({"next_offset": end} if end < len(table.columns) else {})
    return result.add_page("columns", (reading.described(survey) for reading in readings), request.offset)


def _lead(survey: Survey) -> Document:
    return {"table": survey.table.name.written, "engine": survey.server.address.engine}


def _has_text(readings: list[Reading]) -> bool:
    return any(reading.column.is_text for reading in readings)


def _unique_keys(survey: Survey, readings: list[Reading]) -> tuple[Document, int | None]:
    """The fields about this page's columns that could be keys, and the number of duplicate rows if it is known."""
    table = survey.table
    keys = [reading.column.name for reading in readings if table.is_key(reading.column)]
    likely = [
        reading.column for reading in readings if reading.column.name not in keys and _may_be_key(survey, reading)
    ]
    if likely and survey.affords(len(likely)):
        tests = ", ".join(f"count(DISTINCT {survey.comparable(column)}) = count(*)" for column in likely)
        if found := survey.attempt(f"SELECT {tests} FROM {survey.source}"):
            keys += [column.name for column, is_unique in zip(likely, found[0], strict=True) if is_unique]
            likely = []
    fields: Document = {"unique_keys": [column.name for column in table.columns if column.name in keys]}
    fields |= {"unique_in_sample": [column.name for column in likely]} if likely else {}
    if keys or table.primary_key:
        return fields, 0
    values = ", ".join(map(survey.comparable, table.columns))
    groups = f"SELECT count(*) AS n FROM {survey.source} GROUP BY {values}"
    sql = f"SELECT coalesce(sum(n - 1), 0) FROM ({groups}) copies"
    found = survey.attempt(sql) if survey.affords(len(table.columns)) else None
    return fields, int(found[0][0]) if found else None


def _may_be_key(survey: Survey, reading: Reading) -> bool:
    """Whether the sample has a value in every row, no two alike, and no measurement."""
    kind = reading.profile.logical_type if reading.column.is_text else reading.column.logical_type
    return not reading.nulls and kind not in ("REAL", "BOOLEAN") and len(set(reading.sample)) == survey.sampled > 0


def profile_column(session: Session, server: Server, request: ProfileColumn) -> Result:
    table = named_table(server, request.table, session.deadline)
    column = named_column(table, request.column)
    survey = Survey(server, table, [column], session.deadline)
    (reading,) = read_columns(survey, [column])
    figures, profile = Figures(survey, reading).all(), reading.profile
    top = figures.pop("top_values")[: request.limit]
    body = _lead(survey) | reading.described(survey) | figures
    body["invalid_examples"] = [] if profile.logical_type == "TEXT" else profile.unread_examples
    result = Result(body, column_warnings(profile, "strpos")).add(survey.caveat(reading.estimated, column.is_text))
    if "top_values" in reading.estimated:
        result.add(noted("Values that are rare in the sample are not listed."))
    return result.add_list(top, lambda shown: {"top_values": shown})
