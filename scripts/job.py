"""The main job, which every client and every kind of install must do, and the judging of its results."""

import base64
import json
import os
import subprocess
import sys
from io import BytesIO
from pathlib import Path
from typing import Any

from PIL import Image

from tabulite_mcp.tools.builtin import TOOLS
from tests.support import BEST_CHANNEL, SAMPLES, best_channel
from tests.support.servers import Document, connect

Calls = list[tuple[str, Document]]

ROOT = SAMPLES.parent
SALES = SAMPLES / "sales.csv"
BY_CHANNEL = BEST_CHANNEL.removesuffix(" LIMIT 1")
WITHOUT_CHARTS: Calls = [
    ("import_source", {"path": SALES.name}),
    ("query_sql", {"sql": BEST_CHANNEL}),
    ("query_sql", {"sql": "DELETE FROM sales"}),
    ("export_query", {"sql": BY_CHANNEL}),
]
# Without a font these two pictures would be alike, whether letters came out as nothing or as boxes.
JOB: Calls = [*WITHOUT_CHARTS, *(("plot_query", {"sql": BY_CHANNEL, "title": text}) for text in ("Revenue", "Takings"))]


def require(holds: object, what: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {what}")
    print(f"  ok: {what}", flush=True)


def run(*command: str | Path, statuses: tuple[int, ...] = (0,), **options: Any) -> str:
    """The command's standard output. `options` are those of `subprocess.run`."""
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=900, **options)
    if done.returncode not in statuses:
        sys.exit(f"{done.stdout}{done.stderr}FAILED with status {done.returncode}: {' '.join(map(str, command))}")
    return done.stdout


def newcomers_environment(home: Path) -> dict[str, str]:
    """With an empty home folder, and no variable that leads to this checkout or sets up Tabulite."""
    home.mkdir()
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("TABULITE_", "PYTHON"))}
    return kept | {"HOME": str(home), "USERPROFILE": str(home)}


def through_sdk(target: Any, calls: Calls = JOB, **options: Any) -> list[Document]:
    """The list of tools, then each call's result. `target` and `options` are those of `mcp.Client`."""
    with connect(target, **options) as client:
        results = [client.portal.call(client.session.list_tools), *(client.raw(*call) for call in calls)]
    return [result.model_dump(mode="json", by_alias=True) for result in results]


def judge(results: list[Document], exports: Path, has_charts: bool = True) -> list[bytes]:
    """Takes the list of tools and the results of the job, as MCP spells them. Returns the charts."""
    listing, *answers = results
    expected = [name for name in TOOLS if has_charts or name != "plot_query"]
    require([tool["name"] for tool in listing["tools"]] == expected, f"the {len(expected)} tools are listed")
    imported, best, refusal, exported, *_ = documents = [json.loads(each["content"][0]["text"]) for each in answers]
    errors = [document for document, answer in zip(documents, answers, strict=True) if answer.get("isError")]
    require(errors == [refusal], f"only the write fails: {[each['error']['code'] for each in errors]}")
    require(imported["row_count"] == len(SALES.read_bytes().splitlines()) - 1, "every row of sales.csv is imported")
    require(best["rows"] == [best_channel(SALES)], f"{best['rows'][0]} is what plain Python computes")
    require(best["rows"][0][0] in (exports / exported["file_name"]).read_text(encoding="utf-8"), "the export is there")
    pictures = [base64.b64decode(item["data"]) for each in answers for item in each["content"][1:]]
    if has_charts:
        one, other = (Image.open(BytesIO(picture), formats=["PNG"]).tobytes() for picture in pictures)
        require(one != other, "the charts arrive as PNG, with their text drawn")
    return pictures
