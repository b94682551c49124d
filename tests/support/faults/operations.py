"""The writes that are disturbed, and the files that they read."""

import csv
from dataclasses import dataclass
from pathlib import Path

from tests.support import audit
from tests.support.sales import HEADER, lines
from tests.support.servers import Document

Holding = dict[str, str]  # For each table besides `kept`, the file whose rows it has.


@dataclass(frozen=True)
class Operation:
    roles: str  # Of the workers that take part.
    tool: str
    arguments: Document
    states: tuple[Holding, ...] = ({},)  # At the start, and after each commit.


def _export(extension: str) -> Operation:
    return Operation("reader", "export_query", {"sql": _ROWS, "file_name": f"out.{extension}"})


def _report(extension: str) -> Operation:
    sections = [{"title": "Rows", "sql": f"{_ROWS} LIMIT 500"}, {"title": "Channels", "sql": _CHART, "chart": "bar"}]
    arguments = {"title": "Sales", "file_name": f"out.{extension}", "sections": sections}
    return Operation("reader painter", "export_report", arguments)


def _import(file: str, before: Holding) -> Operation:
    arguments = {"path": file, "table": "sales", "replace": bool(before)}
    return Operation("writer", "import_source", arguments, (before, {"sales": file}))


def _save(sql: str, file: str, before: Holding) -> Operation:
    arguments = {"name": "sales", "sql": sql, "replace": bool(before), "note": "Saved."}
    return Operation("reader writer", "save_table", arguments, (before, {"sales": file}))


_ROWS = "SELECT *, TRY_REAL(revenue) AS amount FROM kept"
_CHART = "SELECT channel, count(*) AS orders FROM kept GROUP BY 1 ORDER BY 1"
_FEW = 50  # So few rows are written in the publishing transaction, with no staging table.
RECIPES = {"copy": "SELECT * FROM sales", "head": f"SELECT * FROM copy WHERE rowid <= {_FEW}"}
_OLD = {"sales": "old.csv"}
_OLD_CHAIN = _OLD | {"copy": "old.csv", "head": "old_few.csv"}
_NEW_CHAIN = [("sales", "new.csv"), ("copy", "new.csv"), ("head", "new_few.csv")]
_CHAIN_STATES = tuple(_OLD_CHAIN | dict(_NEW_CHAIN[:count]) for count in range(4))
_NOTE = {"table": "sales", "note": "In euros."}
OPERATIONS = {
    "import": _import("old.csv", {}),
    "replace": _import("new.csv", _OLD),
    "replace-small": _import("new_few.csv", _OLD),
    "save": _save("SELECT * FROM kept", "kept.csv", {}),
    "save-small": _save(f"SELECT * FROM kept WHERE rowid <= {_FEW}", "old_few.csv", _OLD),
    "refresh": Operation("reader writer", "refresh_tables", {}, _CHAIN_STATES),
    "note": Operation("writer", "set_note", _NOTE, (_OLD, _OLD)),
    "delete": Operation("writer", "delete_table", {"table": "sales", "confirm": True}, (_OLD, {})),
    **{extension: _export(extension) for extension in ("csv", "parquet", "xlsx")},
    "chart": Operation("painter", "plot_query", {"sql": _CHART, "file_name": "out.png"}),
    **{f"report-{extension}": _report(extension) for extension in ("xlsx", "html")},
    "migration": Operation("writer", "set_note", _NOTE),
    "to-parquet": Operation("writer", "to-parquet", {}),
}


def write_sources(source: Path, rows: int) -> dict[str, audit.Digest]:
    """Returns what a table made from each file must hold."""
    data, digests = list(lines(rows))[1:], {}
    parts = {"old.csv": data, "new.csv": data[1:], "kept.csv": data[: rows // 10]}
    for name, part in (parts | {"old_few.csv": data[:_FEW], "new_few.csv": data[1 : _FEW + 1]}).items():
        (source / name).write_text(HEADER + "".join(part), encoding="utf-8")
        digests[name] = audit.digest([cell.replace("N/A", "") for cell in row] for row in csv.reader(part))
    return digests
