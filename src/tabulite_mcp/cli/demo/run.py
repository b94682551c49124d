"""`tabulite demo`: a plausible query, its wrong number and the warning, from a real server in a scratch folder."""

from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import fill, indent

import anyio

from tabulite_mcp.cli import display
from tabulite_mcp.cli.agent import client
from tabulite_mcp.cli.agent.planner import Step
from tabulite_mcp.cli.demo.dataset import write_dataset
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import Document

_FILES = ("invoices.csv", "subscriptions.csv")
_QUESTION = "How much have the customers with an active subscription paid?"
_PLAUSIBLE = """\
SELECT SUM(TRY_REAL(i.amount)) AS paid
FROM invoices i JOIN subscriptions s ON s.customer_id = i.customer_id
WHERE i.status = 'paid' AND s.status = 'active'"""
_WIDTH = 80


def run_demo() -> bool:
    """Print the story, and say whether the mended query came back free of warnings."""
    with TemporaryDirectory(prefix="tabulite-demo-") as scratch:
        source = Path(scratch, "source")
        write_dataset(source)
        return anyio.run(_tell, client.Folders(source, Path(scratch, "workspace")))


async def _tell(folders: client.Folders) -> bool:
    async with client.connect(folders) as connection:

        async def call(tool: str, **arguments: str) -> Document:
            outcome = await connection.call(Step(tool, arguments))
            if outcome.failed:
                raise TabuliteError(**outcome.document["error"])
            return outcome.document

        sizes = [f"{name} ({(await call('import_source', path=name))['row_count']:,} rows)" for name in _FILES]
        first = await call("query_sql", sql=_PLAUSIBLE)
        warning = first["warnings"][0]
        second = await call("query_sql", sql=warning["suggested_sql"])
    ((wrong,),), ((right,),) = first["rows"], second["rows"]
    for text, style in [
        (f"Imported {' and '.join(sizes)}, both made up.\n", "dim"),
        (f"Question: {_QUESTION}\n", "bold"),
        ("A plausible query:", ""),
        (indent(_PLAUSIBLE, "  "), "cyan"),
        (f"It gives {wrong:,.2f}, and Tabulite adds a warning:", ""),
        (_set_in(warning["message"]) + "\n", "yellow"),
        ("The warning comes with the query mended:", ""),
        (_set_in(warning["suggested_sql"]) + "\n", "cyan"),
        (f"Answer: {right:,.2f}. The first number was {wrong / right - 1:.0%} too high.", "bold green"),
    ]:
        display.output().print(display.text(text, style), soft_wrap=True)
    return "warnings" not in second


def _set_in(text: str) -> str:
    return indent(fill(text, _WIDTH - 2), "  ")
