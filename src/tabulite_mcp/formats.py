"""The kinds of file that can be imported, and how a file's name tells which it is."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    name: str
    extensions: tuple[str, ...]
    description: str
    sheet: str | None = None
    """What the read option `sheet` names in such a file."""


DELIMITED = Format(
    "csv", (".csv", ".tsv", ".tab", ".psv", ".txt", ".dat"), "Delimited text in any common encoding and dialect."
)
TABLES: list[Format] = [
    DELIMITED,
    Format("json", (".json",), "An array of objects, or an object around one. Nesting gives dotted columns.", "key"),
    Format("jsonl", (".jsonl", ".ndjson"), "One JSON object a line. Nesting gives dotted columns."),
    Format("parquet", (".parquet", ".pq"), "Parquet; every value becomes text without loss."),
    Format("excel", (".xlsx", ".xlsm", ".xls"), "An Excel workbook; sheet names the sheet.", "sheet"),
    Format("ods", (".ods",), "An OpenDocument spreadsheet; sheet names the sheet.", "sheet"),
    Format("sqlite", (".sqlite", ".sqlite3", ".db"), "A SQLite database; sheet names the table.", "table"),
    Format("duckdb", (".duckdb", ".ddb"), "A DuckDB database; sheet names the table.", "table"),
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


def by_extension(name: str) -> Format | None:
    """The format that the last extension of `name` stands for."""
    return next((entry for entry in READABLE if name.lower().endswith(entry.extensions)), None)


def uncompressed_name(name: str) -> str:
    """`sales.csv` for `sales.csv.gz`; any other name as it is."""
    return name.rpartition(".")[0] if by_extension(name) in COMPRESSIONS else name
