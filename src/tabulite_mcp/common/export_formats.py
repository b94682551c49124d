"""The formats that an export can take. Light enough for the server process to import."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Writable:
    name: str
    extensions: tuple[str, ...]  # With the leading dot.
    description: str


_TEXT = (
    Writable("csv", (".csv",), "Comma-separated UTF-8 text with a header row."),
    Writable("tsv", (".tsv",), "Tab-separated UTF-8 text with a header row."),
    Writable("json", (".json",), "One array with an object for each row."),
    Writable("jsonl", (".jsonl", ".ndjson"), "One JSON object on each line."),
    Writable("markdown", (".md",), "A pipe table in which markup and HTML stay plain text."),
)
WRITABLE = (
    *_TEXT,
    Writable("parquet", (".parquet",), "Cast columns get their real types; the others stay text."),
    Writable("xlsx", (".xlsx",), "One Excel sheet of up to 1,048,575 rows. Cast columns get their real types."),
    Writable(
        "gzip",
        tuple(f"{extension}.gz" for text in _TEXT for extension in text.extensions),
        "Any of the text formats, compressed.",
    ),
)
