"""Completion of the names that resources and prompts take."""

from collections.abc import Iterable

from tabulite_mcp.common.formats import WRITABLE
from tabulite_mcp.specs import requests
from tabulite_mcp.tools.runtime.calls import Call

EXTENSIONS = [extension.removeprefix(".") for entry in WRITABLE for extension in entry.extensions]


def _matching(names: Iterable[str], typed: str) -> list[str]:
    """The names that hold `typed`, in any case. Those that begin with it come first."""
    typed = typed.lower()
    found = [name for name in names if typed in name.lower()]
    return sorted(found, key=lambda name: not name.lower().startswith(typed))


def source_paths(call: Call, typed: str) -> list[str]:
    return _matching(call.read(requests.ListNames(of_tables=False))["names"], typed)


def table_names(call: Call, typed: str) -> list[str]:
    return _matching(call.read(requests.ListNames(of_tables=True))["names"], typed)


def datasets(call: Call, typed: str) -> list[str]:
    return _matching(table_names(call, typed) + source_paths(call, typed), typed)


def export_extensions(call: Call, typed: str) -> list[str]:
    return _matching(EXTENSIONS, typed)
