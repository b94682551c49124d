"""The three kinds of worker. Each imports only what its operations need."""

import os
import re
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import assert_never

from tabulite_mcp.common.config import Config
from tabulite_mcp.common.deadline import Deadline, Report
from tabulite_mcp.common.results import Document
from tabulite_mcp.common.workspace import Workspace, scratch
from tabulite_mcp.specs import requests
from tabulite_mcp.specs.requests import Envelope, RebuildFirst

Handler = Callable[[Envelope], Document | RebuildFirst]
_RELEASE_SECONDS = 2.0  # How soon an idle reader lets go of a deleted table's file.


def start_writer(config: Config, report: Report, cleanup: ExitStack) -> Handler:
    """Writers change the workspace, and never run caller SQL."""
    from tabulite_mcp.database.sqlite.snapshots import keeping_connection
    from tabulite_mcp.database.sqlite.writing import tidy
    from tabulite_mcp.importer import converting, every_sheet, pipeline, saving, upkeep

    workspace = Workspace(config.workspace_dir)

    def perform(request: requests.WriteRequest) -> Document:
        match request:
            case requests.ImportSource():
                if every_sheet.wants_every_sheet(request):
                    return every_sheet.import_every_sheet(config, report, request).fit(config.max_result_chars)
                return pipeline.import_table(config, report, request).result().fit(config.max_result_chars)
            case requests.StoreRows():
                return saving.store_rows(config, report, request).fit(config.max_result_chars)
            case requests.SetNote():
                return upkeep.set_note(config, request)
            case requests.DeleteTable():
                return upkeep.delete_table(config, report, request)
            case requests.RebuildCopy():
                return upkeep.rebuild_copy(config, request)
            case requests.ConvertFile():
                return converting.convert(config, report, request)
        assert_never(request)

    def handle(envelope: Envelope) -> Document:
        assert isinstance(envelope.request, requests.WriteRequest)
        try:
            with keeping_connection():
                tidy(workspace)
                return perform(envelope.request)
        except Exception:
            tidy(workspace)
            raise

    return handle


def start_painter(config: Config, report: Report, cleanup: ExitStack) -> Handler:
    """Painters draw charts, with a JavaScript engine that reserves more address space than a reader may have."""
    from tabulite_mcp.worker.charts.painting import chart_view, paint
    from tabulite_mcp.worker.reports.pictures import paint_report

    def handle(envelope: Envelope) -> Document:
        request = envelope.request
        assert isinstance(request, requests.PaintRequest)
        match request:
            case requests.PaintChart():
                return paint(config, request)
            case requests.PaintReport():
                return paint_report(config, request)
        return chart_view()

    return handle


def start_reader(config: Config, report: Report, cleanup: ExitStack) -> Handler:
    """Readers run caller SQL, under a deadline and a memory cap."""
    workspace, spill = Workspace(config.workspace_dir), None
    os.environ["SQLITE_TMPDIR"] = str(workspace.temporary)  # Read when the library starts, so before its import.
    from tabulite_mcp.database.sqlite.writing import tidy

    if tidy(workspace):
        with suppress(OSError):  # In a read-only workspace, queries run without spilling.
            spill = cleanup.enter_context(scratch(workspace.temporary))

    # Freed blocks that DuckDB's allocator kept mapped would count against the memory cap.
    os.environ["DUCKDB_JE_MALLOC_CONF"] = "retain:false"
    from tabulite_mcp.database.duckdb.columnar import threads_for
    from tabulite_mcp.database.session import Session
    from tabulite_mcp.worker.reads import answer

    session = Session(config, spill)
    _cap_memory(config.memory_limit, threads_for(config.memory_limit))
    busy = threading.Lock()

    def release_deleted() -> None:
        while True:
            time.sleep(_RELEASE_SECONDS)
            with busy, suppress(OSError):
                session.columnar.release_deleted()

    threading.Thread(target=release_deleted, daemon=True).start()

    def handle(envelope: Envelope) -> Document | RebuildFirst:
        request = envelope.request
        assert isinstance(request, requests.ReadRequest) and envelope.seconds is not None
        if spill:
            with suppress(OSError):  # The user may have deleted the workspace, to start afresh.
                spill.mkdir(parents=True, exist_ok=True)
        deadline = Deadline(envelope.seconds)

        def attempt() -> Document:
            with session.call(deadline, report):
                return answer(session, request, envelope.warnings, envelope.for_view)

        with busy:
            return session.recovery.run(attempt, deadline, envelope.may_rebuild)

    return handle


ROLES = {"reader": start_reader, "writer": start_writer, "painter": start_painter}


def _cap_memory(limit: int, threads: int) -> None:
    """Have the kernel cap this process's memory, since the engines' own limits miss some allocations. Linux only."""
    if sys.platform == "linux":
        import resource

        # The limit counts address space, so allow for what is reserved but not in use, such as stacks.
        status = Path("/proc/self/status").read_text(encoding="utf-8", errors="replace")
        reserved, used = (int(re.findall(rf"{name}:\s*([0-9]+)", status)[0]) << 10 for name in ("VmData", "RssAnon"))
        cap = limit + max(reserved - used, 0) + (32 << 20) * (threads + 3)
        with suppress(ValueError, OSError):  # A lower limit is already in force.
            resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
