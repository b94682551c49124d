"""The profile made at import, of all of a table's columns together."""

from collections.abc import Mapping
from typing import Any

from duckdb import DuckDBPyConnection

from tabulite_mcp.casting import Cast
from tabulite_mcp.profiler.column import ColumnProfiler
from tabulite_mcp.specs.records import Column

_SAMPLE = 1000


class Profiler:
    """Profiles in two steps. A sample suggests each column's cast, so that its values can be stored with the
    text; then every row decides, mostly by counting those stored values.
    """

    def __init__(
        self,
        duck: DuckDBPyConnection,
        table: str,
        names: list[tuple[str, str]],
        known: Mapping[int, list[Cast]] | None = None,
    ) -> None:
        """`names` holds each text column's name and its spelling in SQL. `known` has the only casts to try for some."""
        fields = [f"c{index}" for index in range(len(names))]
        rows, *counts = duck.execute(
            f"SELECT count(*), {', '.join(f'count({f})' for f in fields)} FROM {table}"
        ).fetchall()[0]

        def sample(columns: list[str], among: int, condition: str = "true") -> list[Any]:
            # `candidates` ignores values of over 400 characters, so one more is enough to tell.
            items = ", ".join(f"left({field}, 401)" for field in columns)
            scattered = f"hash(rowid) % {max(among // _SAMPLE, 1)} = 0"
            return duck.execute(f"SELECT {items} FROM {table} WHERE {condition} AND {scattered}").fetchall()

        common = sample(fields, rows)
        self._duck, self._profilers = duck, []
        for index, (name, values) in enumerate(zip(names, counts, strict=True)):
            texts = [row[index] for row in common if row[index] is not None]
            if len(texts) < min(values, _SAMPLE // 2):  # A sparse column needs a sample of its own.
                texts = [text for (text,) in sample([fields[index]], values, f"{fields[index]} IS NOT NULL")]
            column = Column(*name, index, rows - values, values, ascii=True, has_nul=False, width=None)
            self._profilers.append(ColumnProfiler(duck, column, texts, (known or {}).get(index)))

    def guesses(self) -> dict[int, Cast]:
        """By column, the cast that is likely to be recommended."""
        return {index: cast for index, profiler in enumerate(self._profilers) if (cast := profiler.guess())}

    def varied(self) -> set[int]:
        """The columns whose sample hardly repeats a value."""
        return {index for index, profiler in enumerate(self._profilers) if profiler.is_varied}

    def profile(self, table: str, stored: dict[int, Cast], delimiter: str | None, may_have_nul: bool) -> list[Column]:
        """`table` has the same text, and the values of the `stored` casts in its typed columns."""
        # DuckDB keeps these statistics, so they need no scan. One query fetches all, since each query on a wide table
        # is slow.
        items = ", ".join(f"stats(c{index})" for index in range(len(self._profilers)))
        kept = self._duck.execute(f"SELECT {items} FROM {table} LIMIT 1").fetchall()
        for index, profiler in enumerate(self._profilers):
            profiler.measure(table, stored.get(index), kept[0][index] if kept else {}, may_have_nul)
        marks = {profiler.decimal_mark() for profiler in self._profilers}
        for profiler in self._profilers:
            profiler.choose_decimal_mark(delimiter, marks)
        return [profiler.finish() for profiler in self._profilers]
