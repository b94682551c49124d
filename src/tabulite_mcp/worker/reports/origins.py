"""How a section's figures were made, in words for someone who never saw the conversation."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from tabulite_mcp.common.addresses import TITLES
from tabulite_mcp.common.results import dumps
from tabulite_mcp.database.session import Session
from tabulite_mcp.pages.wording import note_for_reader, warning_for_reader
from tabulite_mcp.reading.names import sql_name
from tabulite_mcp.specs.records import Table
from tabulite_mcp.worker.reports.gathering import Gathered

HEADING = "How it was made"
_DIALECTS = {"sqlite": "SQLite", "duckdb": "DuckDB"}
_LEAVING_OUT = ("footer_rows", "title_rows", "other_tables")
CASTS = "Tables hold their files' text as written. A TRY_ function reads that text, and gives no value where it cannot."


class Fact(NamedTuple):
    label: str
    text: str
    kind: Literal["plain", "code", "warning"] = "plain"


def facts(session: Session, gathered: Gathered, seen: set[tuple[str, str]]) -> list[Fact]:
    """`seen` holds the name and id of each table that the report has described, and gains this section's."""
    section = gathered.section
    where = _where(session, section.dialect, section.connection)
    found = [Fact(f"SQL ({where})", section.sql, "code"), Fact("Rows", f"{gathered.row_count:,}")]
    # A plain cast leaves no doubt of what a text means.
    casts = [
        column.cast.sql(sql_name(column.name)) for column in gathered.columns if column.cast and column.cast.format
    ]
    found += [Fact("Its text is shown as", ", ".join(casts), "code")] if casts else []
    found += _tables(session, gathered.inputs, seen)
    for heading, message in dict.fromkeys(map(warning_for_reader, gathered.warnings)):
        found.append(Fact("Warning", f"{heading}. {message}", "warning"))
    return found + [Fact("Note", text) for text in map(note_for_reader, gathered.notes) if text]


def _where(session: Session, dialect: str, connection: str | None) -> str:
    if connection is None:
        return _DIALECTS[dialect]
    address = session.config.connections.get(connection)
    return f"on the {TITLES[address.engine] if address else 'database'} server {connection}"


def in_words(moment: str) -> str:
    """An ISO timestamp in UTC, to the minute."""
    return f"{moment[:16].replace('T', ' ')} UTC"


def _tables(session: Session, inputs: dict[str, str], seen: set[tuple[str, str]]) -> Iterator[Fact]:
    """The tables of `inputs`, and those that they are made from."""
    for name, table_id in inputs.items():
        table, is_seen = session.find(name), (name, table_id) in seen
        seen.add((name, table_id))
        if is_seen:
            yield Fact(f"Table {name}", "As above.")
        elif not table_id:
            yield Fact(f"Table {name}", "Made or edited outside Tabulite, so it has no known source.")
        elif table is None or table.entry.id != table_id:  # Today's hash would name a file that was never read.
            yield Fact(f"Table {name}", "An earlier version, since replaced or deleted. Its source is not on record.")
        else:
            yield from _origin(session, table)
            yield from _tables(session, table.record.inputs, seen)


def _origin(session: Session, table: Table) -> Iterator[Fact]:
    entry, recipe, label = table.entry, table.record.recipe, f"Table {table.name}"
    size = f"{entry.row_count:,} row{'s' * (entry.row_count != 1)}"
    when = in_words(entry.imported_at)
    if recipe:
        yield Fact(label, f"{size}, saved {when}.")
        if recipe.sql:
            yield Fact(
                f"Its SQL ({_where(session, recipe.dialect or 'sqlite', recipe.connection)})", recipe.sql, "code"
            )
        else:
            yield Fact(f"Its steps, from {recipe.table}", dumps(recipe.shown().get("steps", [])), "code")
        return
    source = f"{'the files' if table.is_glob else 'the file'} {entry.path}" if entry.path else "pasted text"
    part = f", sheet {table.sheet}" if table.sheet is not None else ""
    given = {name: value for name, value in (table.record.given or {}).items() if name != "sheet"}
    options = f" Read options: {dumps(given)}." if given and entry.path else ""
    yield Fact(label, f"{size} from {source}{part}, imported {when}.{options}")
    yield Fact("Their combined SHA-256" if table.is_glob else "Its SHA-256", entry.sha256, "code")
    repeated = {caution["message"] for caution in table.record.cautions}  # A query has these if they concern it.
    for warning in table.record.warnings:
        if warning["code"] in _LEAVING_OUT and warning["message"] not in repeated:
            yield Fact("At its import", warning_for_reader(warning).message)
