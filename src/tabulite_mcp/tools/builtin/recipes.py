"""Saving and refreshing tables. Each takes several requests, since only a reader runs SQL and only a writer stores."""

import errno
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace as changed
from pathlib import Path
from typing import Any

from tabulite_mcp.common.deadline import stage_of
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import Notice, WarningCode, examples
from tabulite_mcp.common.results import Document, Result, dumps, noted
from tabulite_mcp.common.sqltext import fold_name
from tabulite_mcp.common.workspace import Workspace, scratch
from tabulite_mcp.specs import requests
from tabulite_mcp.specs.options import ReadOptions
from tabulite_mcp.specs.recipes import Recipe
from tabulite_mcp.specs.requests import TableState
from tabulite_mcp.tools.runtime.calls import Call

_LISTED_COLUMNS = 20


def save(
    call: Call, name: str, recipe: Recipe, replace: bool, note: str | None = None, replaces_id: str | None = None
) -> Document:
    with _staging_folder(call) as folder:
        file = folder / "rows.parquet"
        running, storing = (changed(call, report=stage_of(call.report, *ends)) for ends in ((0, 30), (30, 100)))
        staged = requests.Staged(**running.export(requests.StageRows(name, recipe, replace, file)))
        return storing.write(requests.StoreRows(staged, file, recipe, replace, note, replaces_id))


@contextmanager
def _staging_folder(call: Call) -> Iterator[Path]:
    """It is the server's own, so that it outlasts the reader and is swept if the server is killed."""
    with ExitStack() as cleanup:
        try:
            folder = cleanup.enter_context(scratch(Workspace(call.config.workspace_dir).temporary))
        except OSError as error:
            message = (
                f"The workspace is full or read-only ({error.strerror}), so nothing was saved. Its tables can still "
                "be queried."
            )
            raise TabuliteError("disk_full" if error.errno == errno.ENOSPC else "workspace_error", message) from None
        yield folder


def refresh(call: Call, names: list[str] | None) -> Document:
    plan = call.export(requests.PlanRefresh(names))
    run = _Refresh(call, set(map(fold_name, names or ())))
    for number, name in enumerate(plan["order"]):
        share = 100 / len(plan["order"])
        run.step(changed(call, report=stage_of(call.report, number * share, (number + 1) * share)), name)
    note = noted(
        None if plan["order"] or plan["fetched"] else "No table needs refreshing.",
        f"Not fetched again, since changes on a server cannot be seen: {examples(plan['fetched'], 10)}. Name them in "
        "tables for that."
        if plan["fetched"]
        else None,
        f"Left as they are, since their file has a later import: {examples(plan['kept'], 10)}."
        if plan["kept"]
        else None,
        *(
            f"No table holds {examples(sheets, 10)} of {path}. To add a sheet, use import_source."
            for path, sheets in plan["sheets"].items()
        ),
    )
    failed_first = sorted(run.reports, key=lambda report: report["status"] != "failed")
    result = Result({"status": "failed" if run.failed else "done"}, run.warnings)
    is_long = len(dumps(run.reports)) > call.config.max_result_chars // 2  # Then a failure must not be what is cut.
    result.add_list(failed_first if is_long else run.reports, lambda shown: {"tables": shown}).add(note)
    return result.fit(call.config.max_result_chars)


class _Refresh:
    """The tables are taken one by one. One that fails keeps its old rows, and so do those that are made from it."""

    def __init__(self, call: Call, named: set[str]) -> None:
        self._call, self._named = call, named
        self.reports: list[Document] = []
        self.warnings: list[Notice] = []
        self.failed: set[str] = set()

    def step(self, call: Call, name: str) -> None:
        before = None
        try:
            before = self._state(name)
            result = self._rebuild(call, before)
            after = self._state(name) if result else before
        except TabuliteError as error:
            self.failed.add(name)
            count = before and before.row_count
            report = {"name": name, "status": "failed", "rows_before": count, "rows_after": count}
            self.reports.append(report | {"error": error.document()["error"]})
            advice = " profile_table shows its recipe; save a mended one with replace=true." * bool(
                before and before.recipe
            )
            self._warn(name, "stale_source", f"it was not refreshed, and keeps its old rows. {error.message}{advice}")
            return
        self.reports.append(_report(before, after) | noted(result.get("note")))
        for warning in result.get("warnings", []):
            if warning["code"] not in (*before.warning_codes, "stale_source"):
                self._warn(name, warning["code"], warning["message"])
        if after.staleness:
            advice = f"Pass tables=['{after.stale_since}'] to refresh that too."
            self._warn(name, "stale_source", f"it is still stale. {after.staleness} {advice}")

    def _warn(self, name: str, code: WarningCode, message: str) -> None:
        self.warnings.append(Notice(code=code, message=f"In {name}: {message}"))

    def _state(self, name: str) -> TableState:
        return TableState(**self._call.export(requests.ReadTableState(name)))

    def _rebuild(self, call: Call, state: TableState) -> Document:
        """The result of the save or the import. Empty if neither is needed."""
        is_named = fold_name(state.name) in self._named
        if broken := self.failed.intersection(state.inputs):
            raise TabuliteError("invalid_argument", f"It is made from {min(broken)}, which failed. Mend that first.")
        if state.recipe:
            if not (state.has_new_inputs or is_named):
                return {}
            return save(call, state.name, Recipe(**state.recipe), replace=True, replaces_id=state.id)
        if state.has_new_inputs and state.file_state != "changed":
            message = "It was imported from an export, which is not made again. Use save_table with replace=true."
            raise TabuliteError("invalid_argument", message)
        if not state.path or not (state.file_state == "changed" or is_named):
            return {}
        options = ReadOptions(sheet=state.sheet)  # The others are kept by any replacement.
        return call.write(requests.ImportSource(state.path, state.name, True, options, replaces_id=state.id))


def _report(before: TableState, after: TableState) -> Document:
    old, new = before.readings, after.readings
    changes: dict[str, list[Any]] = {
        "columns_gained": [name for name in new if name not in old],
        "columns_lost": [name for name in old if name not in new],
        "types_changed": [
            {"column": name, "before": old[name], "after": new[name]}
            for name in new
            if old.get(name, new[name]) != new[name]
        ],
    }
    report: Document = {"name": after.name, "status": "unchanged" if after.id == before.id else "refreshed"}
    report |= {"rows_before": before.row_count, "rows_after": after.row_count}
    for key, items in changes.items():
        report |= {key: items[:_LISTED_COLUMNS]} if items else {}
        report |= {f"{key}_count": len(items)} if len(items) > _LISTED_COLUMNS else {}
    return report | ({"stale": True} if after.staleness else {})
