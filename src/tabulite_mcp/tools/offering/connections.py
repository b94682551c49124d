"""The parameter `connection`, which the tools offer only when the operator has named a server."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from tabulite_mcp.common.addresses import TITLES, Address
from tabulite_mcp.tools.definition import CONNECTION, Tool
from tabulite_mcp.tools.offering.definition import Offering


def with_connections(offering: Offering, addresses: Collection[Address]) -> Offering:
    if not addresses:
        return offering
    listed = ", ".join(f"{address.name} ({TITLES[address.engine]})" for address in addresses)
    instructions = (
        f"{offering.instructions} The user also has database servers: {listed}. Pass connection to list, profile and "
        "query their tables there. To join such a result with local files, bring it home with save_table."
    )
    return replace(offering, instructions=instructions, tools=[_connected(tool, listed) for tool in offering.tools])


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
            "real types, and the TRY_ casts work there on text."
        )
        reaching = replace(reaching, description=f"{tool.description} {more}")
    if tool.name == "profile_table":
        reaching = replace(reaching, description=f"{tool.description} On a server, estimated names any estimates.")
    return reaching.taking_connection(f"Work on this server: {listed}.")
