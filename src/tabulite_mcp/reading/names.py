"""Names for tables and columns."""

import re
import sqlite3
import unicodedata
from contextlib import closing
from functools import cache
from pathlib import PurePosixPath

import duckdb

from tabulite_mcp.common import formats
from tabulite_mcp.common.limits import MAX_NAME_CHARS
from tabulite_mcp.common.notices import Notice, counted, shorten
from tabulite_mcp.common.sqltext import identifier, numbered

_MAX_TABLE_CHARS = 100


def column_names(header: list[str], width: int) -> tuple[list[str], list[Notice]]:
    """A distinct name for each of `width` columns, and a warning if the header's had to change."""
    wanted = [cell.replace("\0", "").strip()[:MAX_NAME_CHARS] for cell in header[:width]]
    reserved = {name.casefold() for name in wanted}
    taken: set[str] = set()
    names, changes = [], []
    for position, written in enumerate(wanted + [""] * (width - len(wanted)), 1):
        # A made-up name such as `a_2` must not take the name that a later column has in the header.
        free = (name for name in numbered(written or f"column_{position}") if name.casefold() not in taken)
        name = next(name for name in free if name == written or name.casefold() not in reserved)
        taken.add(name.casefold())
        names.append(name)
        if position <= len(wanted) and name != header[position - 1].strip():
            was = f"'{shorten(written, 40)}'" if written else "blank"
            changes.append(f"column {position} ({was}) is '{shorten(name, 50)}'")
    if not changes:
        return names, []
    message = (
        f"Renamed {counted(len(changes), 'column')} with a blank, repeated or unusable name: "
        f"{'; '.join(changes[:6])}{' …' if len(changes) > 6 else ''}. Use the new names in SQL."
    )
    return names, [Notice(code="renamed_columns", message=message)]


def _is_word_char(char: str) -> bool:
    """Whether `char` is a letter, an accent or a digit, in any script."""
    return unicodedata.category(char) in ("Lu", "Ll", "Lt", "Lm", "Lo", "Mn", "Mc", "Nd")


def sql_name(name: str) -> str:
    """The name as a user should write it in SQL: quoted only if it must be."""
    return name if _needs_no_quotes(name) else identifier(name)


def table_name(text: str) -> str:
    """A name that needs no quotes: `Sales 2025` gives `sales_2025`, and `2025` gives `t_2025`."""
    lowered = unicodedata.normalize("NFC", text).lower()[:_MAX_TABLE_CHARS]
    name = "".join(char if _is_word_char(char) else "_" for char in lowered)
    reserved = name.startswith(("sqlite_", "_tabulite_", "pragma_", "duckdb_")) or name in ("json_each", "json_tree")
    return name if _needs_no_quotes(name) and not reserved else f"t_{name}"


def table_for(path: str, sheet: str | None = None, is_glob: bool = False) -> str:
    """The default name of the table for a source.

    `sales.csv.gz` gives `sales`, and sheet `Q1` of `book.xlsx` gives `book_q1`. A zip member is named as if it were a
    file. A glob is named after its last part that is not all wildcards: `logs/*.csv` gives `logs`.
    """
    stem = PurePosixPath(formats.uncompressed_name(path)).stem
    if is_glob:
        parts = [*PurePosixPath(path).parent.parts, stem]
        # Drop each wildcard with the punctuation around it: `sales_*` becomes `sales`.
        fixed = [re.sub(r"[-_. ]*(?:(?:[*?]|\[.+?\])[-_. ]*)+", " ", part).strip() for part in parts]
        stem = next(filter(None, reversed(fixed)), "files")
    if sheet is None:
        return table_name(stem)
    if formats.of_file(path) is not formats.ZIP:
        return table_name(f"{stem}_{sheet}")
    return table_for(sheet) if formats.of_file(sheet) else table_name(f"{stem}_{sheet.rpartition('/')[2]}")


def _needs_no_quotes(name: str) -> bool:
    """Asks both engines whether they take the name unquoted, so that no keyword list is kept here."""
    if not name or name[0].isdigit() or not all(char == "_" or _is_word_char(char) for char in name):
        return False
    if name.lower() in ("true", "false"):
        return False
    quoted = identifier(name)
    probe = f"WITH {quoted} AS (SELECT 42 AS {quoted}) SELECT abs({name}), {name} FROM {name} ORDER BY {name}"
    try:
        with closing(sqlite3.connect(":memory:")) as db:
            if db.execute(probe).fetchone() != (42, 42):
                return False
        return name.lower() not in _duckdb_keywords() or duckdb.execute(probe).fetchone() == (42, 42)
    except (sqlite3.Error, duckdb.Error):
        return False


@cache
def _duckdb_keywords() -> set[str]:
    return {word for (word,) in duckdb.execute("SELECT keyword_name FROM duckdb_keywords()").fetchall()}
