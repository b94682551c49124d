"""The painter's half of plot_query: from a specification to pictures and files. It needs the `charts` extra."""

import base64
from functools import cache
from io import BytesIO

import vl_convert
from PIL import Image

from tabulite_mcp import pages
from tabulite_mcp.catalog.store import Catalog
from tabulite_mcp.common.config import Config
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import Document
from tabulite_mcp.common.workspace import Workspace, publish, scratch
from tabulite_mcp.specs.requests import PaintChart

_SCALE = 1.5


@cache
def _libraries() -> str:
    return vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")


def chart_view() -> Document:
    return {"html": pages.chart_view(_libraries())}


def svg(spec: Document) -> str:
    picture = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    if "role-mark" not in picture:  # Vega logs its failures, and returns a blank picture.
        raise TabuliteError("internal_error", "The chart could not be drawn. Try another kind, or use query_sql.")
    return picture


def paint(config: Config, request: PaintChart) -> Document:
    chart, query = request.chart, request.query
    picture = svg(chart["spec"])
    png = _compressed(vl_convert.svg_to_png(picture, scale=_SCALE))
    saved = {}
    if request.save_as:
        stem, extension = request.save_as
        workspace = Workspace(config.workspace_dir)
        with scratch(workspace.exports) as folder:
            staged = folder / "partial"
            text = pages.chart_page(_libraries(), chart["spec"], chart["summary"]) if extension == "html" else picture
            staged.write_bytes(png if extension == "png" else text.encode())
            saved = publish(staged, config.exports, stem, extension)
        rows = chart["summary"]["row_count"]
        Catalog(workspace.catalog).save_export(saved["file_name"], query.sql, query.dialect, rows, chart["sources"])
    return {"png": base64.b64encode(png).decode(), "saved": saved}


def _compressed(png: bytes) -> bytes:
    """The same picture in about a quarter of the bytes. Some clients refuse a result of a megabyte."""
    packed = BytesIO()
    Image.open(BytesIO(png)).convert("RGB").save(packed, "PNG")
    return packed.getvalue()
