"""The parameter `connection`, which the tools offer only when the operator has named a server."""

from collections.abc import Collection
from dataclasses import replace
from functools import wraps
from typing import Any

from tabulite_mcp.common.addresses import TITLES, Address
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import Document
from tabulite_mcp.tools.definition import CONNECTION, Tool
from tabulite_mcp.tools.offering.definition import Offering
from tabulite_mcp.tools.runtime.calls import Call

_ADDED = {
    "profile_table": "On a server, estimated names any estimates.",
    "save_table": "A result from a server is a snapshot, fetched again only when refresh_tables names it.",
}


def with_connections(offering: Offering, addresses: Collection[Address]) -> Offering:
    if not addresses:
        return offering
    listed = ", ".join(f"{address.name} ({TITLES[address.engine]})" for address in addresses)
    instructions = (
        f"{offering.instructions} The user also has database servers: {listed}. Pass connection to list, profile and "
        "query their tables there. To join such a result with local files, bring it home with save_table."
    )
    return replace(
        offering, instructions=instructions, tools=[_connected(_with_hint(tool), listed) for tool in offering.tools]
    )


def _with_hint(tool: Tool[Any]) -> Tool[Any]:
    """A table that is not in the workspace may be on a server."""

    @wraps(tool.handler)
    def handler(call: Call, /, **arguments: Any) -> Document:
        try:
            return tool.handler(call, **arguments)
        except TabuliteError as error:
            if error.code != "unknown_table" or "connection=" in error.message or arguments.get(CONNECTION):
                raise
            advice = "pass connection" if CONNECTION in arguments else "bring it home with save_table and connection"
            raise TabuliteError(error.code, f"{error.message} If it is on a server, {advice}.") from None

    return replace(tool, handler=handler)


def _connected(tool: Tool[Any], listed: str) -> Tool[Any]:
    reaching = replace(tool, effects=replace(tool.effects, open_world=True))
    if tool.name == "export_report":
        return replace(reaching, description=f"{tool.description} A section may have a connection, as in query_sql.")
    if CONNECTION not in tool.signature.parameters:
        return reaching if tool.name == "refresh_tables" else tool
    if tool.name == "query_sql":
        dialects = " or ".join(title for title in TITLES.values() if f"({title})" in listed)
        more = (
            f"With connection, write that server's own SQL dialect ({dialects}), on its tables alone. Its columns have "
            "real types. The TRY_ casts work there on text, but not the other functions above."
        )
        reaching = replace(reaching, description=f"{tool.description} {more}")
    if tool.name in _ADDED:
        reaching = replace(reaching, description=f"{tool.description} {_ADDED[tool.name]}")
    return reaching.taking_connection(f"Work on this server: {listed}.")
