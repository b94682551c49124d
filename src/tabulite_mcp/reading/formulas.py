"""The apostrophe that keeps a spreadsheet from running a CSV cell as a formula: adding it, and taking it off.

`=1` is written `'=1`. So that this can be undone, a value that really is `'=1` is written `''=1`. Any other
apostrophe, as in `'tis`, is left alone both ways.
"""

import re
from collections.abc import Iterable
from itertools import islice

from tabulite_mcp.casting import FORMATTED_REALS, Cast
from tabulite_mcp.common.notices import Notice, examples

# Quick tests, for Python and for DuckDB. They match every text that needs an escape, and negative numbers too.
MAY_NEED_ESCAPE = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")
MAY_NEED_ESCAPE_IN_DUCKDB = r"^'*(?:[\t\r]|[\pZ\pC]*[=+\-@＝＋－＠])"
_NUMBER_CASTS = [Cast("REAL"), *FORMATTED_REALS]


def needs_escape(text: str) -> bool:
    """Whether the text, after any apostrophes, starts like a formula. A negative number or a lone `-` does not."""
    bare = text.lstrip("'")
    if not MAY_NEED_ESCAPE.match(bare) or bare == "-":
        return False
    return not bare.lstrip(" ").startswith("-") or all(cast.read(bare) is None for cast in _NUMBER_CASTS)


def looks_escaped(cell: str) -> bool:
    return cell.startswith("'") and needs_escape(cell)


def unescaped(row: list[str]) -> list[str]:
    if "'" not in "".join(row):  # Much quicker than a test of each cell.
        return row
    return [cell[1:] if looks_escaped(cell) else cell for cell in row]


def kept_apostrophes(cells: Iterable[str]) -> list[Notice]:
    """A warning if some of these cells, from a file of unknown origin, look escaped."""
    found = list(islice(filter(looks_escaped, cells), 3))
    message = (
        f"Kept the leading apostrophe of values such as {examples(dict.fromkeys(found))}, since the file is not known "
        "as an unchanged export of this workspace. If it only stops a spreadsheet from running them as formulas, read "
        "those values with substr(column, 2)."
    )
    return [Notice(code="marker_kept", message=message)] if found else []
