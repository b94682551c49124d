"""Exporting Parquet.

A column has one type, which is known only after the last row. So rows are first written to a temporary CSV file, the
"spool", which DuckDB then converts.
"""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from tabulite_mcp.common.notices import examples
from tabulite_mcp.common.sqltext import duckdb_path, identifier, literal
from tabulite_mcp.common.workspace import require_space
from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite.guarded import Row
from tabulite_mcp.exporter.sink import Sink, Target, as_datetime, as_text
from tabulite_mcp.reading.names import column_names

_GROUP_BYTES = 16 << 20
_GROUP_ROWS = 122_880
_EXACT_IN_DOUBLE = 2**53
_DECIMAL_DIGITS = 38
# Declared types that are used without a look at the values. Only engines with types declare them, and enforce them.
# Parquet holds them without loss.
_CERTAIN = re.compile(
    r"U?(?:TINYINT|SMALLINT|INTEGER)|UBIGINT|FLOAT|DECIMAL\(.*\)|TIME|TIMESTAMP(?:_\w+| WITH TIME ZONE)|UUID|JSON"
)
_NESTED = re.compile(r".*\]|(?:STRUCT|MAP)\(.*", re.DOTALL)
# Nested values reach Parquet by way of JSON, which these types would not survive.
_LOSSY_WHEN_NESTED = re.compile(
    r"\b(?:BLOB|U?HUGEINT|INTERVAL|UNION|VARIANT|JSON|BIT|BIGNUM|GEOMETRY|ENUM|TUPLE|NULL|TIME WITH|TIME_NS)\b"
)
# These characters are percent-encoded in the spool, so that each row is one line. DuckDB can then read the spool in
# parts; otherwise it keeps all of it in memory.
_ENCODED = '%"\r\n\0'
_ENCODING = {ord(char): f"%{ord(char):02X}" for char in _ENCODED}
_TYPE_OF_CLASS = {bool: "BOOLEAN", float: "DOUBLE", bytes: "BLOB"}


class _Column:
    """What was declared of a column, and what its values have shown so far."""

    def __init__(self, declared: str | None) -> None:
        self.declared = declared
        self.classes: set[type] = set()
        self._least = self._most = 0
        self._scale = self._whole_digits = 0  # The most that its decimals have.
        self._is_encoded = False
        self._all_are_dates = declared in ("DATE", "TIMESTAMP")

    def spool(self, cells: Sequence[Any]) -> list[str]:
        """Note the values' types and range, and return them as CSV cells. Only NULL gives an empty cell."""
        classes = set(map(type, cells)) - {type(None)}
        self.classes |= classes
        if int in classes:
            whole = [cell for cell in cells if type(cell) is int]
            self._least, self._most = min(self._least, *whole), max(self._most, *whole)
        if self.declared == "DECIMAL":  # PostgreSQL's numeric, which has no fixed scale.
            for cell in filter(None, cells):
                exponent = cell.as_tuple().exponent  # A letter, for NaN and infinity.
                self._scale = max(self._scale, -exponent if isinstance(exponent, int) else _DECIMAL_DIGITS + 1)
                self._whole_digits = max(self._whole_digits, cell.adjusted() + 1)
        if self._all_are_dates:
            with_time = self.declared == "TIMESTAMP"
            self._all_are_dates = all(as_datetime(cell, with_time) for cell in set(cells) if cell is not None)
        if classes <= {int, float}:
            return ["" if cell is None else str(cell) for cell in cells]
        texts = cells if classes == {str} else [None if cell is None else as_text(cell) for cell in cells]
        joined = "".join(filter(None, texts))
        if any(char in joined for char in _ENCODED):
            self._is_encoded = True
            texts = [text and text.translate(_ENCODING) for text in texts]
        return ["" if text is None else f'"{text}"' for text in texts]

    def type(self) -> str:
        """The DuckDB type that holds all the values exactly, or VARCHAR if there is none."""
        declared, classes, size = self.declared or "", self.classes, max(-self._least, self._most)
        if self._all_are_dates or _CERTAIN.fullmatch(declared):
            return declared
        if declared == "DECIMAL" and self._whole_digits + self._scale <= _DECIMAL_DIGITS:
            return f"DECIMAL({_DECIMAL_DIGITS}, {self._scale})"
        if _NESTED.fullmatch(declared):
            return "VARCHAR" if _LOSSY_WHEN_NESTED.search(declared) else declared
        if not classes:
            if declared in _TYPE_OF_CLASS.values():
                return declared
            return "BIGINT" if declared == "BIGINT" or "HUGE" in declared else "VARCHAR"
        if classes == {int} and declared == "BOOLEAN" and self._least >= 0 and self._most <= 1:
            return "BOOLEAN"
        if int in classes and classes <= {int, float}:
            if size <= _EXACT_IN_DOUBLE and (float in classes or declared == "DOUBLE"):
                return "DOUBLE"
            if float not in classes and size < 10**38:
                return "BIGINT" if self._least >= -(2**63) and self._most < 2**63 else "DECIMAL(38, 0)"
        return _TYPE_OF_CLASS.get(next(iter(classes)), "VARCHAR") if len(classes) == 1 else "VARCHAR"

    def falls_back_to_text(self) -> bool:
        was_text = self.classes <= {str} and self.declared not in ("DATE", "TIMESTAMP")
        return self.type() == "VARCHAR" and not was_text

    def value(self, text: str) -> str:
        """SQL that converts the spooled field `text` to the column's type."""
        kind, text = self.type(), f"url_decode({text})" if self._is_encoded else text
        if kind == "BLOB":
            return f"unhex({text})"
        return f"CAST(CAST({text} AS JSON) AS {kind})" if _NESTED.fullmatch(kind) else f"CAST({text} AS {kind})"


class ParquetSink(Sink):
    def __init__(self, target: Target, cleanup: ExitStack) -> None:
        super().__init__(target)
        self._columns = [_Column(declared) for declared in target.types]
        self._fields = [f"c{index}" for index in range(len(target.columns))]
        self._spool = target.file.with_name("spool")
        self._stream = cleanup.enter_context(self._spool.open("wb"))
        self._longest = self._widest_row = 1

    def write(self, batch: Sequence[Row]) -> int:
        cells = map(_Column.spool, self._columns, zip(*batch, strict=True))
        # Each line ends in a dummy cell, so that a row of one NULL is not a blank line.
        data = (",0\n".join(map(",".join, zip(*cells, strict=True))) + ",0\n").encode()
        require_space(self._spool.parent, len(data))
        self._longest = max(self._longest, len(data))
        self._widest_row = max(self._widest_row, len(data) // len(batch) + 16 * len(self._fields))
        return self._stream.write(data)

    def finish(self, session: Session) -> None:
        require_space(self._spool.parent, self._spool.stat().st_size)
        names = given = self.target.columns
        if len({name.casefold() for name in given} - {""}) < len(given):
            names, self.warnings = column_names(given, len(given))
        values = ", ".join(
            f"{column.value(field)} AS {identifier(name)}"
            for column, field, name in zip(self._columns, self._fields, names, strict=True)
        )
        fields = ", ".join(f"{field}: 'VARCHAR'" for field in [*self._fields, "ending"])
        line = self._longest + (1 << 20)
        rows = (
            f"read_csv({duckdb_path(self._spool)}, columns={{{fields}}}, auto_detect=false, header=false, delim=',', "
            "quote='\"', escape='\"', comment='', new_line='\\n', allow_quoted_nulls=false, strict_mode=true, "
            f"compression='none', hive_partitioning=false, max_line_size={line}, buffer_size={2 * line})"
        )
        group_rows = max(1, min(_GROUP_ROWS, _GROUP_BYTES // self._widest_row))
        with session.columnar.afresh(), session.columnar.using([], session.deadline) as duck:
            # More threads would hold finished rows in memory, to keep their order.
            duck.execute("SET threads = 1; SET enable_external_file_cache = false")
            duck.execute(
                f"COPY (SELECT {values} FROM {rows}) TO {literal(str(self.target.file))} "
                f"(FORMAT parquet, ROW_GROUP_SIZE {group_rows}, USE_TMP_FILE false)"
            )
        self._spool.unlink()
        if texts := [name for name, column in zip(names, self._columns, strict=True) if column.falls_back_to_text()]:
            self.notes.append(
                f"Written as text, since no one Parquet type holds all the values exactly: {examples(texts, most=10)}."
            )
