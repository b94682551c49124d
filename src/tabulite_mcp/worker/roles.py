"""The three kinds of worker. Each imports only what its operations need."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from tabulite_mcp.common.config import Config
from tabulite_mcp.common.deadline import Deadline, Report
from tabulite_mcp.common.errors import CopyUnusable
from tabulite_mcp.common.results import Document
from tabulite_mcp.common.workspace import Workspace, scratch

Handler = Callable[[dict[str, Any]], Document]

# Operations whose imports would slow every reader's start, and the modules that hold them.
_LATE = {
    "preview_transform": "transform",
    "export_transform": "export_transform",
    "validate_table": "validation",
    "query_file": "connections.files",
    "chart_query": "charts.query",
    **dict.fromkeys(("run_saved", "check_saved", "name_tables", "describe_connection"), "saved"),
}


def start_writer(config: Config, report: Report, cleanup: ExitStack) -> Handler:
    """Writers change the workspace, and never run caller SQL."""
    from tabulite_mcp.database.sqlite.writing import tidy
    from tabulite_mcp.importer import pipeline, upkeep

    functions: list[Callable[..., Document]] = [
        pipeline.import_source,
        upkeep.delete_table,
        upkeep.rebuild_copy,
    ]
    workspace = Workspace(config.workspace_dir)
    operations = {function.__name__: function for function in functions}

    def handle(request: dict[str, Any]) -> Document:
        tidy(workspace)
        try:
            return operations[request["operation"]](config, report, **request["arguments"])
        except Exception:
            tidy(workspace)
            raise

    return handle


def start_painter(config: Config, report: Report, cleanup: ExitStack) -> Handler:
    """Painters draw charts, with a JavaScript engine that reserves more address space than a reader may have."""
    from tabulite_mcp.worker.charts.painting import chart_view, paint

    operations: dict[str, Callable[..., Document]] = {"chart_view": chart_view, "paint": paint}
    return lambda request: operations[request["operation"]](config, **request["arguments"])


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
    from tabulite_mcp.exporter.export import export_query
    from tabulite_mcp.query import answers
    from tabulite_mcp.worker.diff import diff_tables
    from tabulite_mcp.worker.inspection import inspect_source
    from tabulite_mcp.worker.tables import listings, profiles

    session = Session(config, spill)
    functions: list[Callable[..., Document]] = [
        answers.query_sql,
        answers.sample_table,
        export_query,
        listings.list_names,
        listings.list_sources,
        listings.list_tables,
        profiles.profile_column,
        profiles.profile_table,
        diff_tables,
    ]
    operations = {function.__name__: function for function in functions}
    operations["inspect_source"] = lambda _, **arguments: inspect_source(config, spill, **arguments)
    operations |= {name: partial(_call_late, module, name) for name, module in _LATE.items()}
    _cap_memory(config.memory_limit, threads_for(config.memory_limit))

    def handle(request: dict[str, Any]) -> Document:
        if spill:
            with suppress(OSError):  # The user may have deleted the workspace, to start afresh.
                spill.mkdir(parents=True, exist_ok=True)
        deadline = Deadline(request["seconds"])
        while True:
            try:
                with session.call(deadline, report, request["may_rebuild"]):
                    return operations[request["operation"]](session, **request["arguments"])
            except CopyUnusable as unusable:
                if not session.was_overtaken(unusable.tables):
                    raise
                deadline.check()

    return handle


ROLES = {"reader": start_reader, "writer": start_writer, "painter": start_painter}


def _call_late(module: str, name: str, *positional: Any, **named: Any) -> Document:
    return dict(getattr(import_module(f"tabulite_mcp.worker.{module}"), name)(*positional, **named))


def _cap_memory(limit: int, threads: int) -> None:
    """The engines' own limits miss some allocations. Only Linux enforces this one, which misses none."""
    if sys.platform == "linux":
        import resource

        # The limit counts address space, so allow for what is reserved but not in use, such as stacks.
        status = Path("/proc/self/status").read_text(encoding="utf-8", errors="replace")
        reserved, used = (int(re.findall(rf"{name}:\s*([0-9]+)", status)[0]) << 10 for name in ("VmData", "RssAnon"))
        cap = limit + max(reserved - used, 0) + (32 << 20) * (threads + 3)
        with suppress(ValueError, OSError):  # A lower limit is already in force.
            resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
