"""Remembering read options: a table that is replaced from the same path is read as it was before."""

from dataclasses import asdict
from typing import Any

from tabulite_mcp.common.config import Config
from tabulite_mcp.common.notices import Notice, counted, examples
from tabulite_mcp.common.results import dumps
from tabulite_mcp.specs.options import ReadOptions
from tabulite_mcp.specs.records import Table


def given(options: ReadOptions) -> dict[str, Any]:
    return {name: value for name, value in asdict(options).items() if value is not None}


def kept_from(table: Table, options: ReadOptions, config: Config) -> dict[str, Any]:
    """The options that `table` was imported with and that `options` do not set. None carry over to another sheet."""
    if options.sheet is not None and options.sheet.casefold() != (table.sheet or "").casefold():
        return {}
    earlier = _probably_given(table, config) if table.record.given is None else table.record.given
    return {name: value for name, value in earlier.items() if getattr(options, name) is None}


def _probably_given(table: Table, config: Config) -> dict[str, Any]:
    """Work out the caller's options from an older record, which only says how the file was read in the end.

    Only `header=false` and custom null markers are carried over, since those hold for the next file too.
    """
    resolved = table.record.options
    deduced: dict[str, Any] = {"header": False} if resolved.get("header") is False else {}
    if set(resolved["null_markers"]) != set(config.null_markers) - {""}:
        deduced["null_markers"] = resolved["null_markers"]
    return deduced


def left_out(kept: dict[str, Any], before: Table, after: Table, footer: list[str]) -> list[Notice]:
    """Options that count rows were chosen for the earlier file, and may cut data from this one."""
    if before.entry.sha256 == after.entry.sha256:
        return []
    if kept.get("skip_footer") and footer:
        message = (
            f"As many last rows were left out as in the earlier file: {examples(footer, length=120)}. If any of that "
            f"is data, import again with a skip_footer below {kept['skip_footer']} and replace=true."
        )
    elif (more := after.record.receipt["set_aside"] - before.record.receipt["set_aside"]) > 0 and "range" in kept:
        message = (
            f"The earlier file's range, {kept['range']}, leaves out {counted(more, 'more row')} of this one. If that "
            "is data, import again with an open range, such as A3:F, and replace=true."
        )
    else:
        return []
    return [Notice(code="rows_left_out", message=message)]


def kept_note(kept: dict[str, Any]) -> str:
    listed = ", ".join(f"{name}={dumps(value)}" for name, value in kept.items())
    return f"Kept the table's earlier read options: {listed}. Give another value, or delete the table to drop them."
