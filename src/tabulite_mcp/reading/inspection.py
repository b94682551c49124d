"""inspect_source: how a file would be read, from its first rows. Nothing is stored."""

from contextlib import closing
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

from tabulite_mcp.config import Config
from tabulite_mcp.notices import shorten
from tabulite_mcp.progress import silent
from tabulite_mcp.reading.cells import at
from tabulite_mcp.reading.general import Account, read_rows
from tabulite_mcp.reading.layout import detect_layout, require_text_table
from tabulite_mcp.reading.names import column_names
from tabulite_mcp.reading.options import ReadOptions
from tabulite_mcp.reading.remarks import remarks
from tabulite_mcp.reading.scan import scan
from tabulite_mcp.results import Document, paged, with_warnings
from tabulite_mcp.security import resolve_source

_SCANNED_BYTES = 256 << 20
_READ_ROWS = 200
_SHOWN_ROWS = 5


def inspect_source(config: Config, path: str, offset: int, options: dict[str, Any]) -> Document:
    path, file = resolve_source(config.source_dir, path)
    require_text_table(path, file)
    asked = ReadOptions(**options)
    layout = detect_layout(file, scan(file, silent, _SCANNED_BYTES).evidence, asked)
    account = Account.start(layout)
    with closing(read_rows(file, layout, asked.skip_footer, account, silent)) as reader:
        rows = [[shorten(cell, 100) for cell in row] for row in islice(reader, _READ_ROWS)]
    width = account.widest
    while width > 1 and not at(account.header, width - 1).strip() and not any(at(row, width - 1) for row in rows):
        width -= 1
    names, renamed = column_names(account.header, width)
    of_footer, of_rows = remarks(account, names, announce_footer=asked.skip_footer is None)
    body = {"path": path, "size_bytes": file.stat().st_size, "format": PurePosixPath(path).suffix[1:].lower()}
    body |= layout.options()
    budget = config.max_result_chars
    document = with_warnings([*layout.warnings, *renamed, *of_footer, *layout.cautions, *of_rows], body, budget)

    # Page over whole columns, each a name with its cells, then turn them back into rows.
    shown = rows[: _SHOWN_ROWS if budget >= 2000 else 1]
    page = paged(
        document,
        "columns",
        range(width),
        offset,
        budget - 30,
        lambda i: [names[i], *(at(r, i) for r in shown)],
    )
    columns = page["columns"]
    cells = [[column[number] for column in columns] for number in range(1, len(shown) + 1)]
    return page | {"columns": [column[0] for column in columns], "rows": cells}
