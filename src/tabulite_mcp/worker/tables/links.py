"""A join between two tables as list_tables shows it, and those that a database declares as foreign keys."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tabulite_mcp.common.results import Document
from tabulite_mcp.common.sqltext import fold_name
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.database.session import Session
from tabulite_mcp.specs.records import Column, Table


@dataclass(frozen=True)
class End:
    """The columns on one side of a join."""

    table: Table
    columns: list[Column]

    def __str__(self) -> str:
        return ", ".join(f"{self.table.name}.{column.sql_name}" for column in self.columns)

    def counts(self) -> str:
        """SQL for each value `v` with its number of rows `n`."""
        fields = [column.text_field for column in self.columns]
        value = f"[{', '.join(fields)}]" if fields[1:] else fields[0]
        filled = " AND ".join(f"{name} IS NOT NULL" for name in (fields if fields[1:] else ["v"]))
        return f"(SELECT {value} AS v, count(*) AS n FROM {relation(self.table)} WHERE {filled} GROUP BY v)"


def measure(session: Session, child: End, key: End) -> Document:
    sql = (
        f"SELECT coalesce(sum(a.n) FILTER (b.n > 0), 0), max(a.n) > 1, coalesce(max(b.n) > 1, false) "
        f"FROM {child.counts()} a LEFT JOIN {key.counts()} b USING (v)"
    )
    tables = list({table.name: table for table in (child.table, key.table)}.values())
    matched, *repeats = session.fact(child.table, sql, lambda: session.fetch(tables, sql)[0])
    return {
        "from": str(child),
        "to": str(key),
        "cardinality": "-to-".join("one" if repeated is False else "many" for repeated in repeats),
        "matched": matched * 10_000 // max(child.table.entry.row_count, 1) / 10_000,
    }


def declared_keys(table: Table) -> dict[str, Any]:
    """Empty unless the table came from a database, and was imported by a release that stores its keys."""
    return table.record.options.get("keys") or {}


def primary_key(table: Table) -> list[Column]:
    return _columns(table, declared_keys(table).get("primary_key", []))


def foreign_keys(table: Table, tables: list[Table]) -> Iterator[tuple[End, End]]:
    """Those of `table` that lead to one of `tables`."""
    for key in declared_keys(table).get("foreign_keys", []):
        if target := _referred_to(table, key["table"], tables):
            own, theirs = _columns(table, key["columns"]), _columns(target, key["references"])
            if own and len(own) == len(theirs):
                yield End(table, own), End(target, theirs)


def _referred_to(table: Table, name: str, tables: list[Table]) -> Table | None:
    """The import of the table `name` in the same database, preferably in the same version of it."""

    def is_meant(other: Table) -> bool:
        sheet, wanted = fold_name(other.sheet or ""), fold_name(name)
        member = sheet.removesuffix(wanted)  # In an archive, the database's name comes first.
        is_beside = not member or (member.endswith("/") and fold_name(table.sheet or "").startswith(member))
        is_same_file = other.entry.path == table.entry.path or other.entry.sha256 == table.entry.sha256
        return is_same_file and sheet.endswith(wanted) and is_beside

    def closeness(other: Table) -> tuple[bool, bool, str]:
        return other.name == table.name, other.entry.sha256 == table.entry.sha256, other.entry.imported_at

    return max(filter(is_meant, tables), key=closeness, default=None)


def _columns(table: Table, names: list[str]) -> list[Column]:
    """The columns with these declared names, or none if one is missing."""
    by_name = {fold_name(column.name): column for column in table.columns}
    found = [by_name[key] for name in names if (key := fold_name(name.strip())) in by_name]
    return found if len(found) == len(names) else []
