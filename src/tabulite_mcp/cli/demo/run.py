"""`tabulite demo`: the offline planner and the real client, on made-up data in a scratch folder."""

from pathlib import Path
from tempfile import TemporaryDirectory

import anyio

from tabulite_mcp.cli.agent import client
from tabulite_mcp.cli.agent.offline import OfflinePlanner
from tabulite_mcp.cli.agent.terminal import Terminal
from tabulite_mcp.cli.demo.dataset import write_dataset

QUESTIONS = (
    "which plan has the most subscribers?",
    "which plan has the most active subscribers?",
    "top 3 countries by total invoice amount",
    "how many overdue invoices are there by month?",
)
BEYOND_THE_PLANNER = "which plan grew fastest last year?"


def run_demo() -> bool:
    """Print the runs, and say whether each of QUESTIONS got an answer."""
    with TemporaryDirectory(prefix="tabulite-demo-") as scratch:
        source = Path(scratch, "source")
        write_dataset(source)
        return anyio.run(_ask_all, client.Folders(source, Path(scratch, "workspace")))


async def _ask_all(folders: client.Folders) -> bool:
    answered = []
    async with client.connect(folders) as connection:
        for question in QUESTIONS:
            _, summary = await client.ask(connection, question, OfflinePlanner(), Terminal())
            answered.append(summary.is_answer)
            print("\n")
        print("The offline planner declines what it does not wholly understand:\n")
        await client.ask(connection, BEYOND_THE_PLANNER, OfflinePlanner(), Terminal())
    return all(answered)
