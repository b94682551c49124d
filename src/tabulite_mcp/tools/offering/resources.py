"""The built-in resources. Each is a view of what read-only tools return."""

from tabulite_mcp.common.formats import READABLE, WRITABLE
from tabulite_mcp.common.results import Document, dumps
from tabulite_mcp.tools.builtin.sources import inspect_source, list_sources
from tabulite_mcp.tools.builtin.tables import profile_table
from tabulite_mcp.tools.offering import dictionary, names
from tabulite_mcp.tools.offering.definition import Resource
from tabulite_mcp.tools.offering.paging import gather
from tabulite_mcp.tools.runtime.calls import Call

# inspect_source pages over a table's columns, or over the sheets, tables or members of a file that has several.
_INSPECTED_LISTS = ("columns", "declared_types", *(f"{entry.sheet}s" for entry in READABLE if entry.sheet))


def _linked(document: Document, resource: Resource, **values: object) -> Document:
    """Replace the `next_offset` in a tool's result with `next_uri`, the URI of the next page."""
    if "next_offset" in document:
        document["next_uri"] = resource.address(**values, offset=document.pop("next_offset"))
    return document


def _sources(call: Call, offset: str | None = None) -> str:
    return dumps(_linked(gather(call, list_sources, "sources", offset=offset), SOURCES))


def _formats(call: Call) -> str:
    return dumps(
        {
            use: [{"name": item.name, "extensions": item.extensions, "description": item.description} for item in items]
            for use, items in (("readable", READABLE), ("writable", WRITABLE))
        }
    )


def _schema(call: Call, offset: str | None = None, **source: str) -> str:
    document = gather(call, inspect_source, *_INSPECTED_LISTS, offset=offset, **source)
    document.pop("rows", None)
    return dumps(_linked(document, SCHEMA, **source))


def _sample(call: Call, offset: str | None = None, **source: str) -> str:
    document = inspect_source.run(call, {"offset": offset, **source})
    if any(isinstance(cell, str) and cell.endswith("…") for row in document.get("rows", []) for cell in row):
        document["note"] = f"Long cells are cut, and end in '…'. {document.get('note', '')}".strip()
    return dumps(_linked(document, SAMPLE, **source))


def _dictionary(call: Call, table: str, offset: str | None = None) -> str:
    profile = _linked(gather(call, profile_table, "columns", table=table, offset=offset), DICTIONARY, table=table)
    return dictionary.render(profile, dictionary.first_values(call, profile, offset))


SOURCES = Resource(
    "tabulite://sources",
    "sources",
    "The data files in the source folder, each with its table if it is imported.",
    _sources,
    options=("offset",),
)
FORMATS = Resource("tabulite://formats", "formats", "The file formats that can be imported and exported.", _formats)
SCHEMA = Resource(
    "tabulite://sources/{+path}/schema",
    "source-schema",
    "A file's column names and how it would be read, without importing it. Detected types come with the import.",
    _schema,
    options=("sheet", "offset"),
    completers={"path": names.source_paths},
)
SAMPLE = Resource(
    "tabulite://sources/{+path}/sample",
    "source-sample",
    "A file's first rows as written, without importing it.",
    _sample,
    options=("sheet", "offset"),
    completers={"path": names.source_paths},
)
DICTIONARY = Resource(
    "tabulite://tables/{table}/dictionary",
    "table-dictionary",
    "An imported table's data dictionary: each column's type, missing and invalid values, cast and examples.",
    _dictionary,
    mime_type="text/markdown",
    options=("offset",),
    completers={"table": names.table_names},
)
RESOURCES = (SOURCES, FORMATS, SCHEMA, SAMPLE, DICTIONARY)
