"""What tables, notes and exports must hold after a disturbed write."""

import re
import shutil
import zipfile
from pathlib import Path

from tests.support import audit
from tests.support.faults.operations import RECIPES, Holding, Operation, write_sources
from tests.support.faults.server import ServerRig

_OLD_NOTE = "In cents."


class TablesRig(ServerRig):
    """The operations write to `sales` and the tables made from it, or export from `kept`."""

    def __init__(self, source: Path, workspace: Path, rows: int) -> None:
        self._digests = write_sources(source, rows)
        super().__init__(source, workspace, ("kept", self._digests["kept.csv"][0]))
        self.restart()
        self.server.client.call("import_source", path="kept.csv")

    def _prepare(self, operation: Operation) -> None:
        call, start = self.server.client.call, operation.states[0]
        for name in {table["name"] for table in call("list_tables")["tables"]} - {"kept", *start}:
            call("delete_table", table=name, confirm=True)
        if start:
            shutil.copy(self.source / start["sales"], self.source / "live.csv")
            call("import_source", path="live.csv", table="sales", replace=True)
            call("set_note", table="sales", note=_OLD_NOTE)
        if operation.tool == "refresh_tables":
            for name, sql in RECIPES.items():
                call("save_table", name=name, sql=sql, replace=True)
            shutil.copy(self.source / "new.csv", self.source / "live.csv")
        for file in self._exports():
            file.unlink()

    def _progress(self, operation: Operation) -> str:
        found, states = audit.tables(self.server.client, self.workspace), self._states(operation)
        state = found, self._note() if "sales" in found else None
        assert state in states, state
        if operation.tool == "refresh_tables":
            listed, (end, _) = self.server.client.call("list_tables")["tables"], states[-1]
            stale = {table["name"] for table in listed if table.get("stale")}
            assert stale == {name for name in found if found[name] != end[name]}, stale
        if "file_name" in operation.arguments:  # What the disturbed call left must equal what its repeat writes.
            exports = set(map(_content, self._exports()))
            assert len(exports) <= 1, "An export is not whole."
            return "all" if exports else "none"
        return "all" if state == states[-1] else "none" if state == states[0] else "some"

    def _states(self, operation: Operation) -> list[tuple[dict[str, audit.Digest], str | None]]:
        """The tables and the note on `sales`, at the start and after each commit."""
        *earlier, last = operation.states
        old = _OLD_NOTE if operation.states[0] else None
        new = operation.arguments.get("note", old) if last else None
        return [*((self._holding(files), old) for files in earlier), (self._holding(last), new)]

    def _holding(self, files: Holding) -> dict[str, audit.Digest]:
        return {table: self._digests[file] for table, file in (files | {"kept": "kept.csv"}).items()}

    def _exports(self) -> list[Path]:
        return list(self.workspace.glob("exports/out*"))


def _content(export: Path) -> bytes:
    """Without the time of writing."""
    content = export.read_bytes()
    if export.suffix == ".xlsx":
        with zipfile.ZipFile(export) as book:
            content = b"".join(book.read(name) for name in book.namelist() if name.startswith("xl/"))
    return re.sub(rb"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?", b"", content)
