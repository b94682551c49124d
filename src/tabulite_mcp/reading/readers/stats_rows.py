"""Data sets of Stata, SPSS and SAS as records.

A variable keeps its codes, with its value labels beside it in `<name>_label`. A code that the file declares as
missing is NULL, as it is to those programs' own statistics, and is kept in `<name>_missing`.
"""

import mmap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pyreadstat

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_COLUMNS
from tabulite_mcp.common.notices import Notice, examples
from tabulite_mcp.reading.readers.objects import Row, blaming_the_file, within_expansion
from tabulite_mcp.reading.readers.stats_values import number, writer_for
from tabulite_mcp.reading.tables import Opened, Records, damaged, require_width

_WHAT = {"stata": "a Stata file", "spss": "an SPSS file", "sas": "a SAS file"}
# The library reads a batch from the start of the file, so batches are large. The first is small, for previews.
_FIRST_CELLS, _BATCH_CELLS = 200_000, 5_000_000
_TRANSPORT_LINE = 80

_Read = Callable[..., tuple[dict[str, list[Any]], Any]]
_Cells = list[str | None]


@contextmanager
def open_data_set(program: str, file: Path, encoding: str | None, stored_size: int) -> Iterator[Opened]:
    read = partial(_read, _reader(program, file, encoding), _WHAT[program])
    _, meta = read(metadataonly=True)
    require_width(len(meta.column_names))
    if None in meta.column_names:
        raise damaged(_WHAT[program], "a variable has no name")
    table = _DataSet(program, meta, encoding)
    table.records.rows = within_expansion(table.rows(read), stored_size)
    yield Opened(program, table.records)


def _reader(program: str, file: Path, encoding: str | None) -> _Read:
    options: dict[str, Any] = {"output_format": "dict", "disable_datetime_conversion": True}
    if file.suffix.lower() == ".por":
        return partial(pyreadstat.read_por, file, **options)
    if file.suffix.lower() == ".xpt":
        _require_one_member(file)
        return partial(pyreadstat.read_xport, file, encoding=encoding, **options)
    read: Any = {"stata": pyreadstat.read_dta, "spss": pyreadstat.read_sav, "sas": pyreadstat.read_sas7bdat}[program]
    return partial(read, file, encoding=encoding, user_missing=True, **options)


def _require_one_member(file: Path) -> None:
    """A transport file does not count its rows, so the library would take a second data set for more of them."""
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if len(content) % _TRANSPORT_LINE:
            raise damaged("a SAS transport file", "it ends within a record")
        if content.find(b"HEADER RECORD*******MEMB", 4 * _TRANSPORT_LINE) >= 0:
            raise TabuliteError("unsupported_format", "The file holds several data sets. Export each by itself.")


def _read(read: _Read, what: str, **options: Any) -> tuple[dict[str, list[Any]], Any]:
    with blaming_the_file(what):
        try:
            return read(**options)
        except (UnicodeDecodeError, pyreadstat.ReadstatError) as error:
            if isinstance(error, UnicodeDecodeError) or "encoding" in str(error) or "character set" in str(error):
                message = "The file's text cannot be decoded. Pass its real encoding, such as encoding=windows-1252."
                raise TabuliteError("bad_encoding", message) from None
            raise


class _Variable:
    def __init__(self, program: str, meta: Any, name: str) -> None:
        display, storage = meta.original_variable_types.get(name) or "", meta.readstat_variable_types[name]
        self.name, self._is_text = name, storage == "string"
        self.declared = ": ".join(filter(None, (display or storage, meta.column_names_to_labels.get(name))))
        self.labels = meta.variable_value_labels.get(name, {})
        self._ranges = [(each["lo"], each["hi"]) for each in meta.missing_ranges.get(name, ())]
        self._write = writer_for(program, display, storage)

    def split(self, values: list[Any]) -> tuple[_Cells, _Cells | None]:
        """The values as text, and apart from them the missing codes, if there are any."""
        texts, codes = {}, {}
        for value in set(values) - {None}:
            if isinstance(value, str) and not self._is_text:
                codes[value] = f".{value}"  # Stata's .a to .z, and SAS's .A to .Z.
            elif self._ranges and any(low <= value <= high for low, high in self._ranges):
                codes[value] = value if self._is_text else number(value)
            else:
                texts[value] = value if self._is_text else self._write(value)
        return list(map(texts.get, values)), list(map(codes.get, values)) if codes else None


class _DataSet:
    def __init__(self, program: str, meta: Any, encoding: str | None) -> None:
        self._what, self._row_count = _WHAT[program], meta.number_rows
        self._variables = [_Variable(program, meta, name) for name in meta.column_names]
        self.records = Records([], iter(()), encoding)
        self._taken = {name.lower() for name in meta.column_names}
        self._with_codes: dict[str, bool] = {}  # The variables with missing codes, and whether those have a column.
        self._warning = Notice(code="values_skipped", message="")
        self._has_labels = sum(1 + bool(each.labels) for each in self._variables) <= MAX_COLUMNS
        if not self._has_labels:
            message = f"Value labels are left out, as they would pass {MAX_COLUMNS} columns. Export fewer variables."
            self.records.warnings.append(Notice(code="values_skipped", message=message))
        for variable in self._variables:
            self.records.names.append(variable.name)
            self.records.declared_types.append(variable.declared)
            if variable.labels and self._has_labels:
                self._add_column(f"{variable.name}_label", "value labels")

    def rows(self, read: _Read) -> Iterator[Row]:
        done, cells = 0, _FIRST_CELLS
        while self._variables:
            asked = max(cells // len(self._variables), 200)
            batch, _ = read(row_offset=done, row_limit=asked)
            count = len(batch[self._variables[0].name])
            yield from zip(*self._columns(batch, count), strict=True)
            done, cells = done + count, _BATCH_CELLS
            if count < asked or done == self._row_count:
                break
        if done < (self._row_count or 0):
            raise damaged(self._what, f"it has {done} of its {self._row_count} rows")

    def _columns(self, batch: dict[str, list[Any]], count: int) -> list[_Cells]:
        columns: list[_Cells] = []
        found: dict[str, _Cells] = {}
        for variable in self._variables:
            values = batch.pop(variable.name)
            texts, codes = variable.split(values)
            columns.append(texts)
            if variable.labels and self._has_labels:
                columns.append(list(map(variable.labels.get, values)))
            if codes:
                found[variable.name] = codes
                self._note_codes(variable.name)
        return columns + [found.get(name) or [None] * count for name, is_kept in self._with_codes.items() if is_kept]

    def _note_codes(self, name: str) -> None:
        """Only the rows show which variables have missing codes, so those columns come last."""
        if name in self._with_codes:
            return
        if not self._with_codes:
            self.records.warnings.append(self._warning)
        self._with_codes[name] = len(self.records.names) < MAX_COLUMNS
        if self._with_codes[name]:
            self._add_column(f"{name}_missing", "missing codes")
        room = "" if self._with_codes[name] else f", as far as {MAX_COLUMNS} columns allow"
        self._warning["message"] = (
            f"Codes that the file declares as missing are NULL in {examples(self._with_codes, 5)}. "
            f"Each column's codes are kept in <column>_missing{room}."
        )

    def _add_column(self, name: str, declared: str) -> None:
        while name.lower() in self._taken:  # The file's own variables keep their names.
            name += "_"
        self._taken.add(name.lower())
        self.records.names.append(name)
        self.records.declared_types.append(declared)
