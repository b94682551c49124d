"""Read options outlive their call: a table that is replaced from the same path is read as it was before."""

from dataclasses import asdict
from typing import Any

from tabulite_mcp.common.config import Config
from tabulite_mcp.common.results import dumps
from tabulite_mcp.specs.options import ReadOptions
from tabulite_mcp.specs.records import Table


def given(options: ReadOptions) -> dict[str, Any]:
    return {name: value for name, value in asdict(options).items() if value is not None}


def kept_from(table: Table, options: ReadOptions, config: Config) -> dict[str, Any]:
    """The options given for `table` that a call with `options` leaves open. Another sheet starts afresh."""
    if options.sheet is not None and options.sheet.casefold() != (table.sheet or "").casefold():
        return {}
    earlier = _deduced(table, config) if table.record.given is None else table.record.given
    return {name: value for name, value in earlier.items() if getattr(options, name) is None}


def _deduced(table: Table, config: Config) -> dict[str, Any]:
    """An older record says how its file was read, but not what was given. These two hold for the next file too."""
    resolved = table.record.options
    deduced: dict[str, Any] = {"header": False} if resolved.get("header") is False else {}
    if set(resolved["null_markers"]) != set(config.null_markers) - {""}:
        deduced["null_markers"] = resolved["null_markers"]
    return deduced


def kept_note(kept: dict[str, Any]) -> str:
    listed = ", ".join(f"{name}={dumps(value)}" for name, value in kept.items())
    return f"Kept the table's earlier read options: {listed}. Give another value, or delete the table to drop them."
