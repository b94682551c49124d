"""The tools as LangChain tools. This module needs the `langchain` extra, so import it only on request."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import Document, dumps, within
from tabulite_mcp.tools.adapters.schemas import tool_schemas
from tabulite_mcp.tools.definition import Tool

try:
    from langchain_core.tools import BaseTool, ToolException
except ImportError as error:
    raise ImportError(
        'LangChain tools need an extra. In a clone of Tabulite, run: pip install ".[langchain]"'
    ) from error

Caller = Callable[[str, Mapping[str, Any]], Document]


def langchain_tools(tools: Iterable[Tool[Any]], call: Caller, max_chars: int) -> list[BaseTool]:
    # Not StructuredTool, which keeps an argument named `config` for itself.
    class TabuliteTool(BaseTool):
        def _run(self, /, **arguments: Any) -> str:
            try:
                return dumps(call(self.name, arguments))
            except TabuliteError as error:
                raise ToolException(dumps(within(error.document(), max_chars))) from error

    # Given a JSON schema, LangChain checks nothing, so the model gets our own messages about its arguments.
    return [
        TabuliteTool(
            name=schema["name"],
            description=schema["description"],
            args_schema=schema["inputSchema"],
            handle_tool_error=True,
        )
        for schema in tool_schemas(tools, "mcp")
    ]
