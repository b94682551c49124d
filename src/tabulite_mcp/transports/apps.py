"""The pages of the MCP Apps extension.

Hosts find them through the tools. They are not listed as resources, where a person or a model would attach them.
"""

import json

from mcp import types
from mcp.server.apps import client_supports_apps

from tabulite_mcp.common.results import Document
from tabulite_mcp.pages import grid_view, view_uri
from tabulite_mcp.pages.view import VIEW_KEY, for_view
from tabulite_mcp.specs import requests
from tabulite_mcp.tools.offering.definition import Offering
from tabulite_mcp.tools.runtime.calls import Call
from tabulite_mcp.transports.requests import Context

EXTENSION = "io.modelcontextprotocol/ui"
_MIME_TYPE = "text/html;profile=mcp-app"


def is_shown(context: Context, offering: Offering, name: str) -> bool:
    """Whether the client may show this tool's result in a view. Over HTTP, an older client's abilities are unknown."""
    has_view = any(tool.view for tool in offering.tools if tool.name == name)
    return has_view and (context.session.client_capabilities is None or client_supports_apps(context))


def with_view(result: types.CallToolResult, view: Document | None) -> types.CallToolResult:
    """Add what the view needs to `_meta`. `view` is what the call gathered for it, or None if no view is shown."""
    if view is not None and isinstance(text := result.content[0], types.TextContent):
        result.meta = (result.meta or {}) | {VIEW_KEY: for_view(json.loads(text.text)) | view}
    return result


def page(call: Call, offering: Offering, uri: str) -> types.TextResourceContents | None:
    """The page at `uri`, or None if none of the offered tools uses it."""
    view = next((tool.view for tool in offering.tools if tool.view and view_uri(tool.view) == uri), None)
    if view is None:
        return None
    html = grid_view() if view == "grid" else call.paint(requests.ChartView())["html"]
    return types.TextResourceContents(uri=uri, mime_type=_MIME_TYPE, text=html, _meta={"ui": {"prefersBorder": True}})
