"""Joining the pages of a tool's listing."""

from typing import Any

from tabulite_mcp.common.results import Document
from tabulite_mcp.tools.definition import Tool
from tabulite_mcp.tools.runtime.calls import Call

_MAX_PAGES = 5


def gather(call: Call, tool: Tool[Any], *keys: str, **arguments: Any) -> Document:
    """The tool's result, with the lists under `keys` extended by further pages. `next_offset` stays if some remain."""
    document = tool.run(call, arguments)
    for _ in range(_MAX_PAGES - 1):
        if "next_offset" not in document:
            break
        page = tool.run(call, arguments | {"offset": document.pop("next_offset")})
        document |= {key: document[key] + page[key] for key in keys if key in page}
        document |= {key: page[key] for key in ("next_offset", "truncated") if key in page}
    return document
