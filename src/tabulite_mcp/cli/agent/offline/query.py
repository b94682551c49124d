"""One reading of a question, as SQL and in plain words."""

from dataclasses import dataclass

from tabulite_mcp.cli.agent.offline.schema import Column, Link, Table, Value
from tabulite_mcp.common.sqltext import identifier

MAX_ROWS = 50
_FIGURES = {"SUM": "Total", "AVG": "Average", "MEDIAN": "Median", "MAX": "Highest single", "MIN": "Lowest single"}
_PERIODS = {"month": "%Y-%m", "year": "%Y"}


@dataclass(frozen=True)
class Query:
    table: Table  # Its rows are the ones that are counted or added up.
    function: str  # COUNT, DISTINCT or one of _FIGURES. Empty when the question leaves it open.
    measure: Column | None
    group: Column | None
    period: str | None
    filters: tuple[Value, ...]
    order: str | None  # "highest" or "lowest", in a ranking.
    top: int
    link: Link | None

    @property
    def columns(self) -> list[Column]:
        return [column for column in (self.measure, self.group, *(value.column for value in self.filters)) if column]

    @property
    def has_empty_groups(self) -> bool:
        """Whether the groups come from the joined table, so that a group with no rows can be shown as zero."""
        return bool(self.group and self.group.table != self.table.name) and self.function in (
            "COUNT",
            "DISTINCT",
            "SUM",
        )

    def describe(self) -> str:
        def name(column: Column) -> str:
            return column.name if column.table == self.table.name else f"{column.table}.{column.name}"

        if not self.measure:
            text = "Number of rows"
        elif self.function == "DISTINCT":
            text = f"Number of different {self.measure.name} values"
        elif self.group and self.group.is_unique and self.group.table == self.table.name and not self.period:
            text = f"The {self.measure.name}"  # Each group is one row.
        elif self.measure.is_date:
            text = f"{'Latest' if self.function == 'MAX' else 'Earliest'} {self.measure.name}"
        else:
            text = f"{_FIGURES.get(self.function, 'The')} {self.measure.name}"
        text += f" in {self.table.name}"
        if self.filters:
            text += " where " + " and ".join(f"{name(value.column)} is {value.text}" for value in self.filters)
        if self.group:
            text += f"{',' if self.filters else ''} by {f'{self.period} of ' if self.period else ''}{name(self.group)}"
        return text

    def sql(self, folded: list[Column]) -> str:
        """In the `folded` columns, values that differ only in case or spacing are taken as one."""
        figure = f"{self._figure(folded)} AS {_FIGURES.get(self.function, 'number').split()[0].lower()}"
        source, conditions = self._source()
        if not self.group:
            return f"SELECT {figure} FROM {source}{_where(conditions)}"
        label = key = self._value(self.group)
        if self.period:
            label = f"strftime('{_PERIODS[self.period]}', {self._cast(self.group)})"
        if self.order and (self.group.missing or self.period or not self.group.is_text):
            conditions.append(f"{label} IS NOT NULL")
        label, key = (f"MIN({key})", f"FOLD({key})") if self.group in folded else (label, "1")
        is_sequence = not self.order and (self.period or not self.group.is_text)
        order = "1" if is_sequence else "2 NULLS LAST, 1" if self.order == "lowest" else "2 DESC, 1"
        # Fetch more rows than are shown, to see whether there is a tie for last place, or more to list.
        return (
            f"SELECT {label}{f' AS {self.period}' if self.period else ''}, {figure} FROM {source}{_where(conditions)} "
            f"GROUP BY {key} ORDER BY {order} LIMIT {MAX_ROWS + 1}"
        )

    def _figure(self, folded: list[Column]) -> str:
        if not self.measure:
            return f"COUNT({self._name(self.link.column) if self.link and self.has_empty_groups else '*'})"
        if self.function == "DISTINCT":
            value = self._value(self.measure)
            return f"COUNT(DISTINCT {f'FOLD({value})' if self.measure in folded else value})"
        figure = f"{self.function}({self._cast(self.measure)})"
        return f"COALESCE({figure}, 0)" if self.has_empty_groups else figure

    def _source(self) -> tuple[str, list[str]]:
        table = identifier(self.table.name)
        own = [self._condition(value) for value in self.filters if value.column.table == self.table.name]
        joined = [self._condition(value) for value in self.filters if value.column.table != self.table.name]
        if not self.link:
            return table, own
        other, on = identifier(self.link.key.table), f"{self._name(self.link.column)} = {self._name(self.link.key)}"
        if self.has_empty_groups:
            return f"{other} LEFT JOIN {table} ON {' AND '.join([on, *own])}", joined
        return f"{table} JOIN {other} ON {on}", own + joined

    def _condition(self, value: Value) -> str:
        literals = ", ".join(value.literals)
        return self._value(value.column) + (f" IN ({literals})" if len(value.literals) > 1 else f" = {literals}")

    def _name(self, column: Column) -> str:
        return self._owner(column) + identifier(column.name)

    def _owner(self, column: Column) -> str:
        return f"{identifier(column.table)}." if self.link else ""

    def _cast(self, column: Column) -> str:
        assert column.cast
        return column.cast.replace("(", f"({self._owner(column)}", 1)

    def _value(self, column: Column) -> str:
        return self._name(column) if column.is_text or not column.cast else self._cast(column)


def _where(conditions: list[str]) -> str:
    return f" WHERE {' AND '.join(conditions)}" if conditions else ""
