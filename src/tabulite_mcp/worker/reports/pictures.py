"""The painter's part of export_report: it draws a page's charts. It needs the `charts` extra."""

import base64
from html import escape

from tabulite_mcp.common.config import Config
from tabulite_mcp.common.results import Document
from tabulite_mcp.specs.requests import PaintReport
from tabulite_mcp.worker.charts.painting import svg
from tabulite_mcp.worker.reports.delivery import Delivery, deliver_page


def paint_report(config: Config, request: PaintReport) -> Document:
    pieces = (piece if isinstance(piece, str) else _picture(piece) for piece in request.pieces)
    return deliver_page(config, pieces, Delivery(**request.delivery))


def _picture(spec: Document) -> str:
    """As an image and not inline, so that nothing in it can act on the page."""
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg(spec).encode()).decode()}"
    return f'<figure><img alt="{escape(spec["title"]["text"])}" src="{source}"></figure>'
