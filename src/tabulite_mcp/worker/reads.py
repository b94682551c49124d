"""Dispatches each request that a reader gets to the function that answers it."""

from typing import assert_never

from tabulite_mcp.common.notices import Notice
from tabulite_mcp.common.results import Document, Result
from tabulite_mcp.database.session import Session
from tabulite_mcp.exporter.export import export_query
from tabulite_mcp.query.answers import RowsResult, query_result
from tabulite_mcp.query.engines import engine_for
from tabulite_mcp.specs import requests
from tabulite_mcp.worker import refreshing
from tabulite_mcp.worker.diff import diff_tables
from tabulite_mcp.worker.doubts import with_doubts
from tabulite_mcp.worker.inspection import inspect_source
from tabulite_mcp.worker.tables import finding, listings, profiles, samples, sources


def answer(
    session: Session, request: requests.ReadRequest, inherited: list[Notice], for_view: bool = False
) -> Document:
    """Perform a request, add the warnings about the tables that it read, and fit the result to the size limit."""
    result = _perform(session, request, inherited)
    if not isinstance(result, Result):
        return result
    result.warnings = [*inherited, *with_doubts(session, result.warnings)]
    document = result.fit(session.config.max_result_chars)
    if for_view and isinstance(result, RowsResult):
        from tabulite_mcp.worker.sorting import orders

        document[requests.ORDERS] = orders(document, result.casts())
    return document


def _perform(session: Session, request: requests.ReadRequest, inherited: list[Notice]) -> Result | Document:
    """A `Result` is for the caller, and a plain `Document` for the server's own use.

    The less common operations are imported on first use, so that workers start faster.
    """
    match request:
        case (
            requests.ListTables(connection=str() as name)
            | requests.ProfileTable(connection=str() as name)
            | requests.ProfileColumn(connection=str() as name)
            | requests.SampleTable(connection=str() as name)
        ):
            from tabulite_mcp.worker import servers

            return servers.perform(session, session.server(name), request)
        case requests.QuerySql():
            engine = engine_for(session, request.dialect, request.connection)
            return query_result(session, engine, request.sql, request.limit, suggest=True)
        case requests.ExportQuery():
            return export_query(session, request)
        case requests.ListSources():
            return sources.list_sources(session, request)
        case requests.InspectSource():
            return inspect_source(session, request)
        case requests.ListTables():
            return listings.list_tables(session, request)
        case requests.ListNames():
            return sources.list_names(session, request)
        case requests.ProfileTable():
            return profiles.profile_table(session, request)
        case requests.ProfileColumn():
            return profiles.profile_column(session, request)
        case requests.FindValues():
            return finding.find_values(session, request)
        case requests.SampleTable():
            return samples.sample_table(session, request)
        case requests.DiffTables():
            return diff_tables(session, request)
        case requests.PreviewTransform():
            from tabulite_mcp.worker.transform import preview_transform

            return preview_transform(session, request)
        case requests.ExportTransform():
            from tabulite_mcp.worker.transform import export_transform

            return export_transform(session, request)
        case requests.StageRows():
            from tabulite_mcp.worker.saving import stage

            return stage(session, request, inherited)
        case requests.PlanRefresh():
            return refreshing.plan_refresh(session, request)
        case requests.ReadTableState():
            return refreshing.table_state(session, request)
        case requests.ValidateTable():
            from tabulite_mcp.worker.validation import validate_table

            return validate_table(session, request)
        case requests.QueryFile():
            from tabulite_mcp.worker.connections.files import query_file

            return query_file(session, request)
        case requests.ChartQuery():
            from tabulite_mcp.worker.charts.query import chart_query

            return chart_query(session, request)
        case requests.ExportReport():
            from tabulite_mcp.worker.reports.report import export_report

            return export_report(session, request, inherited)
        case requests.RunSaved():
            from tabulite_mcp.worker.saved import run_saved

            return run_saved(session, request)
        case requests.CheckStatement():
            from tabulite_mcp.worker.saved import check_statement

            return check_statement(session, request)
        case requests.CheckConnection():
            from tabulite_mcp.worker.saved import check_connection

            return check_connection(session, request)
        case requests.DescribeConnection():
            from tabulite_mcp.worker.saved import describe_connection

            return describe_connection(session, request)
        case requests.NameTables():
            from tabulite_mcp.worker.saved import name_tables

            return name_tables(request)
    assert_never(request)
