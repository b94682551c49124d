"""The export formats that are text."""

import csv
import gzip
import io
from collections.abc import Sequence
from contextlib import ExitStack
from decimal import Decimal
from typing import Any, Protocol

from tabulite_mcp.common import markdown
from tabulite_mcp.common.results import dumps, json_value
from tabulite_mcp.common.workspace import require_space
from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite.guarded import Row
from tabulite_mcp.exporter.sink import Sink, Target, as_text
from tabulite_mcp.reading.fingerprints import Export, Fingerprints
from tabulite_mcp.reading.formulas import MAY_NEED_ESCAPE, needs_escape
from tabulite_mcp.reading.names import column_names

DELIMITERS = {"csv": ",", "tsv": "\t"}
_PLAIN_TYPES = {int, float, type(None)}


class Writer(Protocol):
    escaped: int

    def start(self) -> str: ...
    def rows(self, batch: Sequence[Row]) -> str: ...
    def end(self) -> str: ...


class Delimited:
    def __init__(self, delimiter: str, columns: list[str], escape_formulas: bool) -> None:
        self.escaped = 0
        self._delimiter, self._columns, self._escapes = delimiter, columns, escape_formulas

    def start(self) -> str:
        return self.rows([self._columns])

    def rows(self, batch: Sequence[Row]) -> str:
        text = io.StringIO()
        csv.writer(text, delimiter=self._delimiter).writerows(
            zip(*map(self._column, zip(*batch, strict=True)), strict=True)
        )
        return text.getvalue()

    def end(self) -> str:
        return ""

    def _column(self, cells: tuple[Any, ...]) -> Sequence[Any]:
        """One column's cells, ready for `csv`. Most need no change, and checking them together is quicker."""
        types = set(map(type, cells)) - _PLAIN_TYPES
        if not types:
            return cells
        if types == {str} and not (
            self._escapes and any(MAY_NEED_ESCAPE.match(cell) for cell in set(cells) if type(cell) is str)
        ):
            return cells
        return [self._cell(cell) for cell in cells]

    def _cell(self, cell: Any) -> Any:
        if isinstance(cell, Decimal):
            return format(cell, "f")
        value = json_value(cell)
        if isinstance(value, list | dict):
            return dumps(value)
        if self._escapes and isinstance(cell, str) and needs_escape(cell):
            self.escaped += 1
            return "'" + cell
        return value


def leave_fingerprint(session: Session, target: Target, extension: str, escaped: int) -> None:
    """Record how a CSV or TSV file was written, so that an import can tell our escaping apostrophes from real ones.

    A file that was checked for formulas and had none needs no fingerprint: no cell in it looks escaped.
    """
    if extension in DELIMITERS and (escaped or not target.escape_formulas):
        Fingerprints(session.workspace.root).add(target.file, Export(DELIMITERS[extension], is_escaped=escaped > 0))


class Json:
    escaped = 0

    def __init__(self, columns: list[str], as_lines: bool) -> None:
        self._as_lines, self._is_first = as_lines, True
        # Repeated column names are numbered, since an object's keys must differ.
        self._keys = columns if len(set(columns)) == len(columns) else column_names(columns, len(columns))[0]

    def start(self) -> str:
        return "" if self._as_lines else "["

    def rows(self, batch: Sequence[Row]) -> str:
        objects = [dumps(dict(zip(self._keys, map(json_value, row), strict=True))) for row in batch]
        if self._as_lines:
            return "\n".join(objects) + "\n"
        lead, self._is_first = "\n" if self._is_first else ",\n", False
        return lead + ",\n".join(objects)

    def end(self) -> str:
        return "" if self._as_lines else "\n]\n"


class Markdown:
    escaped = 0

    def __init__(self, columns: list[str]) -> None:
        self._columns = columns

    def start(self) -> str:
        return self.rows([self._columns, ["---"] * len(self._columns)])

    def rows(self, batch: Sequence[Row]) -> str:
        return "".join(
            markdown.row("" if cell is None else markdown.escape(as_text(cell), "<br>") for cell in row) + "\n"
            for row in batch
        )

    def end(self) -> str:
        return ""


def _writer(extension: str, target: Target) -> Writer:
    if extension in DELIMITERS:
        return Delimited(DELIMITERS[extension], target.columns, target.escape_formulas)
    return Markdown(target.columns) if extension == "md" else Json(target.columns, as_lines=extension != "json")


class TextSink(Sink):
    def __init__(self, target: Target, extension: str, cleanup: ExitStack) -> None:
        super().__init__(target)
        self._extension, _, compression = extension.partition(".")
        self._writer = _writer(self._extension, target)
        self._stream: io.BufferedIOBase = cleanup.enter_context(target.file.open("wb"))
        if compression:  # With no name or time in its header, so that equal results give equal files.
            self._stream = cleanup.enter_context(gzip.GzipFile("", "wb", 6, self._stream, mtime=0))
        self._put(self._writer.start())

    def write(self, batch: Sequence[Row]) -> int:
        return self._put(self._writer.rows(batch))

    def end(self) -> None:
        self._put(self._writer.end())
        self.escaped = self._writer.escaped

    def finish(self, session: Session) -> None:
        leave_fingerprint(session, self.target, self._extension, self.escaped)

    def _put(self, text: str) -> int:
        data = text.encode()
        require_space(self.target.file.parent, len(data))
        return self._stream.write(data)
