"""The painter's half of plot_query: from a specification to pictures and files. It needs the `charts` extra."""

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
from tabulite_mcp.worker.charts.encoding import SUBTITLE_SIZE, TITLE_SIZE, WIDTH
from tabulite_mcp.worker.charts.lettering import isolated, wrapped
from tabulite_mcp.worker.charts.sending import sendable

_SCALE = 1.5
_TITLE_ROOM = WIDTH + 140  # The axes and the legend make a picture wider than its plot.


@cache
def _libraries() -> str:
    return vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")


def chart_view() -> Document:
    return {"html": pages.chart_view(_libraries())}


def svg(spec: Document) -> str:
    picture = vl_convert.vegalite_to_svg(_with_title_wrapped(spec), allowed_base_urls=[])
    if "role-mark" not in picture:  # Vega logs its failures, and returns a blank picture.
        raise TabuliteError("internal_error", "The chart could not be drawn. Try another kind, or use query_sql.")
    return picture


def _with_title_wrapped(spec: Document) -> Document:
    """A picture cannot wrap text by itself, as a page does."""

    def lines(texts: list[str], size: float) -> list[str]:
        return [isolated(line) for text in texts for line in wrapped(text, _TITLE_ROOM, size)]

    title = spec.get("title", {})
    text = lines([title["text"]], TITLE_SIZE) if title.get("text") else None
    return spec | {"title": {"text": text, "subtitle": lines(title.get("subtitle") or [], SUBTITLE_SIZE) or None}}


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
    sent, spec = sendable(png, chart["spec"], chart["summary"])
    return {"png": sent, "spec": spec, "saved": saved}


def _compressed(png: bytes) -> bytes:
    """The same picture in about a quarter of the bytes."""
    packed = BytesIO()
    Image.open(BytesIO(png)).convert("RGB").save(packed, "PNG")
    return packed.getvalue()
