"""The kinds of file that can be imported and exported, and how a file's name tells which it is."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Format:
    """A kind of file that can be imported."""

    name: str
    extensions: tuple[str, ...]
    description: str
    sheet: str | None = None
    """What the read option `sheet` names in such a file."""


DELIMITED = Format(
    "csv", (".csv", ".tsv", ".tab", ".psv", ".txt", ".dat"), "Delimited text in any common encoding and dialect."
)
HTML = Format("html", (".html", ".htm"), "The tables of a web page; sheet names the table.", "table")
XML = Format(
    "xml", (".xml",), "Repeated XML elements; sheet names the element. Nesting gives dotted columns.", "element"
)
MARKUP = (HTML, XML)
XML_WORKBOOK = Format("xml2003", (), "Excel's XML Spreadsheet 2003, which only its content tells.", "sheet")
TABLES: list[Format] = [
    DELIMITED,
    Format("json", (".json",), "An array of objects, or an object around one. Nesting gives dotted columns.", "array"),
    Format("jsonl", (".jsonl", ".ndjson"), "One JSON object a line. Nesting gives dotted columns."),
    Format("parquet", (".parquet", ".pq"), "Parquet; every value becomes text without loss."),
    Format("excel", (".xlsx", ".xlsm", ".xlsb", ".xls"), "An Excel workbook; sheet names the sheet.", "sheet"),
    Format("ods", (".ods",), "An OpenDocument spreadsheet; sheet names the sheet.", "sheet"),
    Format("sqlite", (".sqlite", ".sqlite3", ".db"), "A SQLite database; sheet names the table.", "table"),
    Format("duckdb", (".duckdb", ".ddb"), "A DuckDB database; sheet names the table.", "table"),
    *MARKUP,
    Format("avro", (".avro",), "Avro records. Needs the formats extra."),
    Format("bson", (".bson",), "BSON documents, as mongodump writes them. Needs the formats extra."),
    Format("stata", (".dta",), "A Stata data set. Needs the formats extra."),
    Format("spss", (".sav", ".zsav", ".por"), "An SPSS data set. Needs the formats extra."),
    Format("sas", (".sas7bdat", ".xpt"), "A SAS data set or transport file. Needs the formats extra."),
]
ZIP = Format("zip", (".zip",), "A zip archive of the formats above; sheet names the member.", "member")
COMPRESSIONS: list[Format] = [
    Format("gzip", (".gz", ".gzip"), "One file compressed with gzip, such as sales.csv.gz."),
    Format("zstd", (".zst", ".zstd"), "One file compressed with Zstandard."),
    Format("bzip2", (".bz2",), "One file compressed with bzip2."),
    Format("xz", (".xz",), "One file compressed with xz."),
]
READABLE: list[Format] = [*TABLES, ZIP, *COMPRESSIONS]
BY_NAME = {entry.name: entry for entry in READABLE}
# The endings of the log files beside a database. SQLite's include DuckDB's `.wal`, since a `.db` may be either.
_LOGS = {"sqlite": ("-wal", "-journal", ".wal"), "duckdb": (".wal",)}


@dataclass(frozen=True)
class Writable:
    """A kind of file that can be exported."""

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


def by_extension(name: str) -> Format | None:
    """The format that the last extension of `name` stands for."""
    return next((entry for entry in READABLE if name.lower().endswith(entry.extensions)), None)


def uncompressed_name(name: str) -> str:
    """`sales.csv` for `sales.csv.gz`; any other name as it is."""
    return name.rpartition(".")[0] if by_extension(name) in COMPRESSIONS else name


def of_file(name: str) -> Format | None:
    """The format of what a file holds once decompressed. A bare `sales.gz` is taken for text."""
    inner = uncompressed_name(name)
    found = by_extension(inner)
    if found is None and inner != name and "." not in inner.rpartition("/")[2]:
        return DELIMITED
    return None if found in COMPRESSIONS else found


def label(name: str) -> str | None:
    """A file's `format` in results: its extension where that tells more than the format's name, as `tsv` does."""
    found, inner = of_file(name), uncompressed_name(name)
    if found and found.name in ("csv", "excel") and by_extension(inner):
        return inner.rpartition(".")[2].lower()
    return found.name if found else None


def describe(name: str) -> dict[str, str | None]:
    """The `format` of a file, and its `compression` if it has one, as results show them."""
    outer = by_extension(name)
    return {"format": label(name)} | ({"compression": outer.name} if outer and outer in COMPRESSIONS else {})


def with_logs(file: Path) -> list[Path]:
    """A file, and for a database the logs beside it that hold its latest changes."""
    found = by_extension(file.name)
    logs = [file.with_name(file.name + ending) for ending in _LOGS.get(found.name if found else "", ())]
    return [file, *(log for log in logs if log.is_file() and not log.is_symlink() and log.stat().st_size)]
