"""What a workspace of format 1 must hold after the write that upgrades it was disturbed."""

import shutil
from pathlib import Path

from tabulite_mcp.common.workspace import FORMAT_VERSION
from tests.support import kept_workspace, outside
from tests.support.faults.operations import Operation
from tests.support.faults.server import ServerRig

_IMPORTED = ("cities", "events", "sales")


class MigrationRig(ServerRig):
    """Each run starts from a new copy of the kept workspace, whose size does not follow `rows`."""

    def __init__(self, source: Path, workspace: Path, rows: int) -> None:
        kept_workspace(1, source)
        super().__init__(source / "source", workspace, ("sales", 3))

    def _prepare(self, operation: Operation) -> None:
        self.close()
        shutil.rmtree(self.workspace, ignore_errors=True)
        shutil.copytree(self.source.with_name("workspace"), self.workspace)
        self.restart()
        self._before = self._contents()
        self.server.client.call("import_source", path="sales.csv")  # Starts the writer, so that faults meet the work.
        assert self._formats() == [1]

    def _progress(self, operation: Operation) -> str:
        assert outside(self, "PRAGMA integrity_check") == [("ok",)]
        assert self._contents() == self._before
        state = self._formats(), self._note()
        assert state in (([1], None), ([FORMAT_VERSION], operation.arguments["note"])), state
        return "all" if state[1] else "none"

    def _formats(self) -> list[int]:
        return [number for (number,) in outside(self, "SELECT DISTINCT format FROM _tabulite_manifest")]

    def _contents(self) -> list[object]:
        call = self.server.client.call
        asked = [("notes", "sqlite"), *((name, dialect) for name in _IMPORTED for dialect in ("sqlite", "duckdb"))]
        rows = [call("query_sql", sql=f"SELECT * FROM {name}", dialect=dialect)["rows"] for name, dialect in asked]
        return [*rows, *(call("profile_table", table=name)["columns"] for name in _IMPORTED)]
