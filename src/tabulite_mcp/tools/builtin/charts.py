"""The tool that draws a query's result."""

from importlib.util import find_spec
from typing import Annotated

from pydantic import Field

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import Document
from tabulite_mcp.security import safe_export_name
from tabulite_mcp.specs import requests
from tabulite_mcp.specs.base import Name
from tabulite_mcp.specs.sections import ChartKind
from tabulite_mcp.tools.builtin import parameters as p
from tabulite_mcp.tools.definition import Effects, tool
from tabulite_mcp.tools.runtime.calls import Call, Picture

CAN_DRAW = find_spec("vl_convert") is not None  # Whether the `charts` extra is installed.


@tool("Draw a chart", "plot", Effects(read_only=False, idempotent=False), view="chart")
def plot_query(
    call: Call,
    sql: p.Sql,
    kind: Annotated[ChartKind | None, Field(description="Default: by the types.")] = None,
    x: Annotated[Name | None, Field(description="A column.")] = None,
    y: Annotated[Name | None, Field(description="A column, or a, b.")] = None,
    color: Annotated[Name | None, Field(description="Up to 8 series, or heatmap values.")] = None,
    title: Annotated[Name | None, Field(description="Title.")] = None,
    file_name: Annotated[Name | None, Field(description="Also save as .png, .svg or .html.")] = None,
    dialect: p.Dialect = "sqlite",
    format: Annotated[Name | None, Field(description="Excel's, as 0.0%.")] = None,
    connection: p.Connection = None,
) -> Document:
    """Chart, graph, plot or visualize a query's result (bar, line, area, scatter, histogram, heatmap): a summary with
    warnings, then a PNG image. Cast and alias the columns. Aggregate to one row per x and color; a histogram or
    scatter takes raw rows, and bins many."""
    save_as = None
    if file_name or call.pictures is None:  # A caller that cannot show the picture gets it as a file.
        stem, extension = safe_export_name(file_name or "chart", call.config.exports)
        if extension not in ("", "png", "svg", "html"):
            raise TabuliteError(
                "unsupported_format",
                f"Cannot save a chart as '.{extension}'. End file_name in .png, .svg or .html.",
            )
        save_as = (stem, extension or "png")
    query = requests.ChartQuery(sql, dialect, kind, x, y, color, title, format, connection)
    chart = call.read(query)
    painted = call.paint(requests.PaintChart(query, chart, save_as))
    if call.pictures is not None:
        call.pictures.append(Picture(painted["png"], painted["spec"]))
    return dict(chart["summary"] | painted["saved"])
