"""A tool's definition as MCP, OpenAI and Anthropic spell it."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from typing import Any, Literal

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import Document
from tabulite_mcp.pages import view_uri
from tabulite_mcp.tools.definition import Tool

SchemaFormat = Literal["mcp", "openai", "anthropic"]


def _mcp(tool: Tool[Any]) -> Document:
    effects = tool.effects
    hints = {
        "readOnlyHint": effects.read_only,
        "destructiveHint": effects.destructive,
        "openWorldHint": effects.open_world,
    }
    if effects.idempotent and not effects.read_only:  # False is the default, and a read-only tool's is ignored.
        hints["idempotentHint"] = True
    return {
        "name": tool.name,
        "title": tool.title,
        "description": tool.description,
        "inputSchema": tool.input_schema,
        "annotations": hints,
    } | ({"_meta": {"ui": {"resourceUri": view_uri(tool.view)}}} if tool.view else {})


def _openai(tool: Tool[Any]) -> Document:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
    return {"type": "function", "function": function}


def _anthropic(tool: Tool[Any]) -> Document:
    return {"name": tool.name, "description": tool.description, "input_schema": tool.input_schema}


_FORMATS: dict[str, Callable[[Tool[Any]], Document]] = {"mcp": _mcp, "openai": _openai, "anthropic": _anthropic}


def tool_schemas(tools: Iterable[Tool[Any]], format: SchemaFormat) -> list[Document]:
    """The tools' definitions in `format`. They are copies, so the caller may change them."""
    if format not in _FORMATS:
        raise TabuliteError("invalid_argument", f"No schema format '{format}'. Use one of: {', '.join(_FORMATS)}.")
    return [deepcopy(_FORMATS[format](tool)) for tool in tools]
