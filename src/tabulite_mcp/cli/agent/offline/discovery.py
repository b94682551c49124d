"""Learning the tables, their joins and their values from the tools."""

from collections import defaultdict
from typing import Any

from tabulite_mcp.cli.agent.offline import english
from tabulite_mcp.cli.agent.offline.calls import Calls, Declined
from tabulite_mcp.cli.agent.offline.schema import Column, Link, Schema, Table, Value
from tabulite_mcp.common.sqltext import identifier, literal, unquoted

MAX_TABLES = 12
MAX_IMPORT_MB = 200


def survey(calls: Calls, question: str) -> Schema:
    pages, notes = calls.pages("list_tables"), []
    if not pages[0]["tables"]:
        notes += _import_sources(calls)
        pages = calls.pages("list_tables")
    listed = [table for page in pages for table in page["tables"]]
    names = [table["name"] for table in listed if "note" not in table]
    if unprofiled := [table["name"] for table in listed if "note" in table]:
        notes.append(f"Not looked at, for want of a profile: {english.listed(unprofiled)}.")
    if not names:
        raise Declined(" ".join(["There is no imported table to ask about.", *notes]))
    if any("note" in page for page in pages):
        notes.append("Not every relationship between the tables was listed.")
    relationships = [item for page in pages for item in page["relationships"]]
    if len(names) > MAX_TABLES:
        names = _named_tables(names, relationships, question)
    tables = {name: _profile(calls, name) for name in names}
    return Schema(tables, _links(tables, relationships), notes)


def _import_sources(calls: Calls) -> list[str]:
    """Import every source file. Returns a message for each one that failed."""
    page = calls.make("list_sources").document
    if not page["sources"]:
        raise Declined("There are no tables, and no data files in the source folder. Put one there and ask again.")
    size = sum(source["size_bytes"] for source in page["sources"])
    if "next_offset" in page or page["count"] > MAX_TABLES or size > MAX_IMPORT_MB * 10**6:
        raise Declined(
            f"There are no tables yet, and I import no more than {MAX_TABLES} files or {MAX_IMPORT_MB} MB unasked. "
            "Run `tabulite sources`, then `tabulite import FILE` for those that you need, and ask again."
        )
    failures = []
    for path in (source["path"] for source in page["sources"]):
        if (outcome := calls.attempt("import_source", path=path)).failed:
            failures.append(f"{path} was not imported: {outcome.document['error']['message']}")
    return failures


def _named_tables(names: list[str], relationships: list[dict[str, Any]], question: str) -> list[str]:
    """When there are too many tables to profile: those that the question names, and those that these refer to."""
    said = {noun for word in english.words(question) for noun in english.singulars(word)}
    named = {name for name in names if all(english.singulars(word) & said for word in english.name_words(name))}
    named |= {item["to"].partition(".")[0] for item in relationships if item["from"].partition(".")[0] in named}
    if not named:
        raise Declined(f'There are {len(names)} tables. Name one, as in "how many rows are there in {names[0]}?"')
    return [name for name in names if name in named]


def _profile(calls: Calls, name: str) -> Table:
    pages = calls.pages("profile_table", table=name)

    def column(item: dict[str, Any]) -> Column:
        nearly = item.get("nearly", {})
        return Column(
            table=name,
            name=item["name"],
            type=nearly.get("logical_type", item["logical_type"]),
            is_text=item["logical_type"] == "TEXT",
            cast=item["recommended_cast"] or nearly.get("cast"),
            missing=item["nulls"],
            is_unique=item["name"] in pages[0].get("unique_keys", []),
        )

    columns = tuple(column(item) for page in pages for item in page["columns"])
    return Table(name, pages[0]["source"] or name, pages[0]["row_count"], pages[0].get("duplicate_rows", 0), columns)


def _links(tables: dict[str, Table], relationships: list[dict[str, Any]]) -> list[Link]:
    columns = {(column.table, column.name): column for table in tables.values() for column in table.columns}
    links = []
    for item in relationships:
        ends = (item[end].partition(".") for end in ("from", "to"))
        column, key = (columns.get((table, unquoted(name))) for table, _, name in ends)
        if column and key and item["cardinality"].endswith("to-one"):
            links.append(Link(column, key, item["matched"] == 1))
        if column and key and item["cardinality"].startswith("one-to"):
            is_pairing = item["matched"] == 1 and tables[column.table].rows == tables[key.table].rows
            links.append(Link(key, column, is_pairing and item["cardinality"] == "one-to-one"))
    return links


def find_values(calls: Calls, schema: Schema, question: str) -> list[Value]:
    """Every value of a text column that occurs in the question, however rare it is in the data."""
    spellings: dict[tuple[Column, str], list[str]] = defaultdict(list)
    for table in schema.tables.values():
        if not (columns := {column.name: column for column in table.columns if column.is_text}):
            continue
        names, cells = (", ".join(map(quote, columns)) for quote in (literal, identifier))
        sql = (  # In DuckDB's dialect, which searches every column in one scan.
            f"SELECT DISTINCT * FROM (SELECT unnest([{names}]) AS field, unnest([{cells}]) AS value "
            f"FROM {identifier(table.name)}) "
            f"WHERE instr({literal(english.folded(question))}, FOLD(value)) > 0 ORDER BY ALL"
        )
        found = calls.make("query_sql", sql=sql, dialect="duckdb").document
        if found["truncated"]:
            raise Declined(f"Too many values in {table.name} resemble words of the question to tell them apart.")
        for name, spelling in found["rows"]:
            spellings[columns[name], english.folded(spelling)].append(spelling)
    return [
        Value(column, min(" ".join(text.split()) for text in texts), tuple(map(literal, texts)))
        for (column, _), texts in spellings.items()
    ]
