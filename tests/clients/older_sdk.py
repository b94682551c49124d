"""Run a job with the 1.x Python SDK, in an environment of its own. The arguments are a URL, or a server's command.

The calls come as JSON on standard input. The list of tools and the calls' results go to standard output.
"""

import json
import sys

import anyio
from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client


async def main(target: str, *arguments: str) -> None:
    calls = json.load(sys.stdin)
    if arguments:
        transport = stdio_client(StdioServerParameters(command=target, args=list(arguments)))
    else:
        transport = streamable_http_client(target)
    async with transport as (read, write, *_), ClientSession(read, write) as session:
        await session.initialize()
        results = [await session.list_tools(), *[await session.call_tool(*call) for call in calls]]
    json.dump([result.model_dump(mode="json", by_alias=True) for result in results], sys.stdout)


if __name__ == "__main__":
    anyio.run(main, *sys.argv[1:])
