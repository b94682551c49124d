"""The files of a glob as one table: their columns matched by name, and what is odd about any of them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import Notice, counted, examples
from tabulite_mcp.reading.names import column_names
from tabulite_mcp.reading.tables import require_width
from tabulite_mcp.security import Source

FILE_COLUMN = "source_file"
_FILES_NAMED_IN_WARNING = 3


class Union:
    """The columns of all the files of a glob, in the order in which they first appear."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._names: list[str] = []
        self._positions: dict[str, int] = {}
        self._columns_of: dict[str, set[int]] = {}
        self._empty: list[str] = []

    @contextmanager
    def reading(self, path: str) -> Iterator[None]:
        """Wraps the reading of one file: adds its path to any error, and skips the file if it is empty."""
        try:
            yield
        except TabuliteError as error:
            if error.code != "empty_source":
                raise TabuliteError(error.code, f"In '{path}': {error.message}") from None
            self._empty.append(path)

    def add(self, path: str, names: list[str]) -> list[int]:
        """Add a file's columns, and return the position of each in the combined table. Names match in any case."""
        for name in names:
            if self._positions.setdefault(name.casefold(), len(self._names)) == len(self._names):
                self._names.append(name)
        require_width(len(self._names) + 1)
        positions = [self._positions[name.casefold()] for name in names]
        self._columns_of[path] = set(positions)
        return positions

    def names(self) -> list[str]:
        """The combined table's column names, ending with `source_file`."""
        if not self._names:
            message = f"No file that matches '{self._source.path}' has any rows. Export them again."
            raise TabuliteError("empty_source", message)
        return column_names([*self._names, FILE_COLUMN], len(self._names) + 1)[0]

    def lacking(self) -> list[str]:
        """The columns that some file lacks."""
        names = self.names()[:-1]
        return [name for at, name in enumerate(names) if not all(at in own for own in self._columns_of.values())]

    def cautions(self) -> list[Notice]:
        """About the `lacking` columns. Queries that read them repeat it."""
        short = {path: own for path, own in self._columns_of.items() if len(own) < len(self._names)}
        lacks = "; ".join(
            f"'{path}' lacks {examples(name for at, name in enumerate(self._names) if at not in own)}"
            for path, own in list(short.items())[:_FILES_NAMED_IN_WARNING]
        )
        message = (
            f"The columns differ in {counted(len(short), 'file')}, whose rows hold NULL in the rest: {lacks}. "
            "If a column was only renamed, read both with COALESCE."
        )
        return [Notice(code="uneven_files", message=message)] if short else []

    def warnings(self) -> list[Notice]:
        """About the files that were left out."""
        sentences = []
        for paths, reason in ((self._empty, "with no rows"), (self._source.ignored, "in no readable format")):
            if paths:
                sentences.append(f"Left out {counted(len(paths), 'file')} {reason}: {examples(paths)}.")
        if links := self._source.links:
            sentences.append(
                f"Did not follow the links to folders {examples(links)}. Copy their files in if they belong."
            )
        return [Notice(code="uneven_files", message=" ".join(sentences))] if sentences else []


def by_file(found: Iterable[tuple[str, Notice]]) -> list[Notice]:
    """The files' own warnings, each naming its file. After the first few of a code, the rest are counted."""
    by_code: dict[str, list[tuple[str, Notice]]] = {}
    for path, notice in found:
        by_code.setdefault(notice["code"], []).append((path, notice))
    notices = []
    for same in by_code.values():
        for path, notice in same[:_FILES_NAMED_IN_WARNING]:
            notices.append(Notice(code=notice["code"], message=f"In '{path}': {notice['message']}"))
        if rest := dict.fromkeys(path for path, _ in same[_FILES_NAMED_IN_WARNING:]):
            notices[-1]["message"] += f" Likewise in {counted(len(rest), 'more file')}, such as {examples(rest)}."
    return notices
