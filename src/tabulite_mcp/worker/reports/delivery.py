"""Moving a finished report into the exports folder. A reader does it, or a painter once it has drawn the charts."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tabulite_mcp.catalog.lineage import Exported
from tabulite_mcp.catalog.store import Catalog
from tabulite_mcp.common.config import Config
from tabulite_mcp.common.results import Document
from tabulite_mcp.common.workspace import Workspace, publish, scratch


@dataclass(frozen=True)
class Delivery:
    """It passes from a reader to a painter as JSON."""

    stem: str
    extension: str
    result: Document  # All but the fields about the file.
    exported: Document  # The fields of an `Exported`.
    queries: list[list[Any]]  # For the log of exports: each section's SQL, dialect, row count and sources.


def deliver(config: Config, staged: Path, delivery: Delivery) -> Document:
    workspace, result = Workspace(config.workspace_dir), delivery.result
    if delivery.exported["inputs"]:
        Exported(**delivery.exported).file(workspace, staged)
    saved = publish(staged, config.exports, delivery.stem, delivery.extension)
    for query in delivery.queries:
        Catalog(workspace.catalog).save_export(saved["file_name"], *query)
    warnings = {"warnings": result["warnings"]} if "warnings" in result else {}
    return warnings | {"status": "exported"} | saved | result


def deliver_page(config: Config, pieces: Iterable[str], delivery: Delivery) -> Document:
    with scratch(config.exports.path) as folder:
        (folder / "partial").write_text("\n".join(pieces), encoding="utf-8")
        return deliver(config, folder / "partial", delivery)
