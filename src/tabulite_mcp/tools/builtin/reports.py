"""The tool that writes several queries to one file, fit to send."""

from typing import Annotated

from pydantic import Field

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_NAME_CHARS
from tabulite_mcp.common.results import Document
from tabulite_mcp.security import safe_export_name
from tabulite_mcp.specs import requests
from tabulite_mcp.specs.base import Name
from tabulite_mcp.specs.sections import read_sections
from tabulite_mcp.tools.builtin.charts import CAN_DRAW
from tabulite_mcp.tools.builtin.operations import Objects
from tabulite_mcp.tools.definition import Effects, tool
from tabulite_mcp.tools.runtime.calls import Call

_SECTION = "Each: title, sql, dialect?, text? (plain), formats? (by column, as 0.0%), chart? {kind,x,y,color}."


@tool("Write a report", "report", Effects(read_only=False, idempotent=False))
def export_report(
    call: Call,
    file_name: Annotated[Name, Field(description="Ending in .xlsx or .html.")],
    sections: Annotated[Objects, Field(description=_SECTION)],
    title: Annotated[Name | None, Field(max_length=MAX_NAME_CHARS, description="Its heading.")] = None,
) -> Document:
    """Write a report to share: an Excel workbook with a formatted sheet and chart for each query, or a printable page.
    It ends with the SQL, sources and warnings."""
    stem, extension = safe_export_name(file_name, call.config.exports)
    if extension not in ("", "xlsx", "html"):
        message = f"Cannot write a report as '.{extension}'. End file_name in .xlsx, or in .html, which prints to PDF."
        raise TabuliteError("unsupported_format", message)
    request = requests.ExportReport(stem, extension or "xlsx", title or stem.replace("_", " "), read_sections(sections))
    if extension == "html" and not CAN_DRAW and any(section.chart is not None for section in request.sections):
        message = "A page's charts need an extra. End file_name in .xlsx, or in Tabulite's folder run: pip install"
        raise TabuliteError("unsupported_format", f'{message} ".[charts]"')

    def work(job: Call) -> Document:
        reply = job.export(request)
        return job.paint(requests.PaintReport(**reply)) if "pieces" in reply else reply

    return call.job(requests.ExportReport, repr(request), work)
