"""The pages of the MCP Apps extension.

Hosts find them through the tools. They are not listed as resources, where a person or a model would attach them.
"""

from mcp import types

from tabulite_mcp.pages import grid_view, view_uri
from tabulite_mcp.specs import requests
from tabulite_mcp.tools.offering.definition import Offering
from tabulite_mcp.tools.runtime.calls import Call

EXTENSION = "io.modelcontextprotocol/ui"
_MIME_TYPE = "text/html;profile=mcp-app"


def page(call: Call, offering: Offering, uri: str) -> types.TextResourceContents | None:
    """The page at `uri`, or None if none of the offered tools uses it."""
    view = next((tool.view for tool in offering.tools if tool.view and view_uri(tool.view) == uri), None)
    if view is None:
        return None
    html = grid_view() if view == "grid" else call.paint(requests.ChartView())["html"]
    return types.TextResourceContents(uri=uri, mime_type=_MIME_TYPE, text=html, _meta={"ui": {"prefersBorder": True}})
