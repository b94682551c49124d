"""The table or column that a tool's argument names: as SQL would read it, or else the only one that it can mean."""

import re
from collections.abc import Iterable

from tabulite_mcp.common.deadline import Deadline
from tabulite_mcp.common.errors import TabuliteError, did_you_mean
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.common.sqltext import unquoted
from tabulite_mcp.database.servers.base import Server
from tabulite_mcp.database.servers.tables import (
    Name,
    ServerColumn,
    ServerTable,
    describe_tables,
    find_table,
    table_names,
)

_PART = r'"(?:[^"]|"")++"|[^".]++'
_DOTTED = re.compile(rf"(?:{_PART})(?:\.(?:{_PART}))*")


def named_table(server: Server, typed: str, deadline: Deadline) -> ServerTable:
    parts = re.findall(_PART, typed) if _DOTTED.fullmatch(typed) else []
    if table := find_table(server, parts, deadline):
        return table
    names = table_names(server, deadline)
    spellings = {typed, ".".join(map(unquoted, parts))}
    folded = {spelling.casefold() for spelling in spellings}
    meant = [name for name in names if not spellings.isdisjoint(_endings(name))]
    meant = meant or [name for name in names if not folded.isdisjoint(map(str.casefold, _endings(name)))]
    if len(meant) == 1 and (found := describe_tables(server, meant, deadline)):
        return found[0]
    if len(meant) > 1:
        raise TabuliteError("unknown_table", f"'{shorten(typed)}' may mean {_either(meant)}. Give one of these.")
    own = unquoted(parts[-1]) if parts else typed
    hint = did_you_mean(own, (name.parts[-1] for name in names))
    close = sorted(
        (hint.find(quoted), name.written, name) for name in names if (quoted := f"'{name.parts[-1]}'") in hint
    )
    advice = f"Did you mean {_either([name for *_, name in close])}?" if close else "Call list_tables with it."
    message = f"No table '{shorten(typed)}' can be read on the connection {server.address.name}. {advice}"
    raise TabuliteError("unknown_table", message)


def _endings(name: Name) -> Iterable[str]:
    return (".".join(name.parts[start:]) for start in range(len(name.parts)))


def _either(names: list[Name]) -> str:
    return " or ".join(f"'{name.written}'" for name in names[:5])


def named_column(table: ServerTable, typed: str) -> ServerColumn:
    """Results list columns by their stored names, so those come first."""
    alike = [column for column in table.columns if column.name.casefold() == unquoted(typed).casefold()]
    stored = next((column for column in table.columns if column.name == typed), None)
    if column := stored or table.column(typed) or (alike[0] if len(alike) == 1 else None):
        return column
    hint = did_you_mean(typed, (column.name for column in table.columns), "profile_table lists its columns.")
    raise TabuliteError("unknown_column", f"No column '{shorten(typed)}' in {table.name.written}. {hint}")
