"""Completion of the names that resources and prompts take."""

import glob
from collections.abc import Iterable
from dataclasses import replace

from tabulite_mcp.deadline import Deadline
from tabulite_mcp.export_formats import WRITABLE
from tabulite_mcp.offering.definition import Matches
from tabulite_mcp.offering.paging import gather
from tabulite_mcp.runtime.calls import Call
from tabulite_mcp.tools.sources import list_sources
from tabulite_mcp.tools.tables import list_tables

_TYPING_PATIENCE = 6.0
EXTENSIONS = [extension.removeprefix(".") for entry in WRITABLE for extension in entry.extensions]


def _matching(names: Iterable[str], typed: str, is_partial: bool = False) -> Matches:
    """The names that hold `typed`, in any case. Those that begin with it come first."""
    typed = typed.lower()
    found = [name for name in names if typed in name.lower()]
    return Matches(sorted(found, key=lambda name: not name.lower().startswith(typed)), is_partial)


def source_paths(call: Call, typed: str) -> Matches:
    listing = gather(call, list_sources, "sources", pattern=typed or None)
    sources, is_partial = listing["sources"], "next_offset" in listing
    if is_partial and typed:  # The best matches may lie beyond the part that was read.
        sources = gather(call, list_sources, "sources", pattern=f"{glob.escape(typed)}*")["sources"] + sources
    return _matching(dict.fromkeys(source["path"] for source in sources), typed, is_partial)


def table_names(call: Call, typed: str) -> Matches:
    # list_tables spends up to half of its time on relationships, which someone typing should not wait for.
    hurried = replace(call, patience=Deadline(min(_TYPING_PATIENCE, call.patience.remaining)))
    listing = gather(hurried, list_tables, "tables")
    return _matching((table["name"] for table in listing["tables"]), typed, "next_offset" in listing)


def datasets(call: Call, typed: str) -> Matches:
    tables, sources = table_names(call, typed), source_paths(call, typed)
    return _matching([*tables.names, *sources.names], typed, tables.is_partial or sources.is_partial)


def export_extensions(call: Call, typed: str) -> Matches:
    return _matching(EXTENSIONS, typed)
