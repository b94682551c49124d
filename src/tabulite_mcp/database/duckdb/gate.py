"""Decides whether a caller's SQL may run on DuckDB, by walking DuckDB's own parse tree.

Checking the statement's type is not enough: a SELECT can still write files, through a CTE or through a table function
that runs SQL.
"""

import json
import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from duckdb import DuckDBPyConnection

from tabulite_mcp.casting import FUNCTIONS
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.common.sqltext import fold_name, tokens
from tabulite_mcp.database import hints
from tabulite_mcp.database.sqlite.guard import read_only_error

_QUERY_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE"}
_PIVOT_WORDS = {"pivot", "pivot_wider"}
_QUERY_STARTS = {"select", "from", "with", "(", "describe", "summarize", "unpivot", *_PIVOT_WORDS}
_WRITING_WORDS = {"copy", "insert", "update", "delete", "merge"}
_TABLE_FUNCTIONS = ("range", "generate_series", "unnest", "json_each", "json_tree")
# Scalar functions that change state, reveal this machine, or bind SQL of their own.
_DENIED = re.compile(
    "current_setting|getenv|getvariable|setseed|setval|nextval|currval|sleep_ms|pg_sleep|write_log|"
    "json_serialize_plan|get_block_size|pg_get_.*|format_type|duckdb_.*"
)


@dataclass
class Needs:
    """The tables and Tabulite functions that an allowed statement uses, which the engine must define for it."""

    tables: dict[str, None] = field(default_factory=dict)
    formats: dict[str, set[str]] = field(default_factory=dict)  # From function name to the formats passed to it.


def judge(duck: DuckDBPyConnection, sql: str) -> Needs:
    """Raise unless `sql` is one statement that only reads."""
    serialized = duck.execute(
        "SELECT json_serialize_sql(?, skip_null := true, skip_empty := true, skip_default := true)", [sql]
    ).fetchall()[0][0]
    needs = Needs()
    try:
        tree = json.loads(serialized)
        if tree["error"]:
            raise _unserializable(sql, tree)
        if len(tree.get("statements", [])) != 1:
            raise read_only_error("Anything but exactly one statement")
        _walk(tree["statements"], frozenset(), needs)
    except RecursionError:
        raise _too_deep() from None
    return needs


def _too_deep() -> TabuliteError:
    return TabuliteError("limit_exceeded", "The SQL is nested too deeply. Split it into steps with WITH.")


def _unserializable(sql: str, tree: dict[str, Any]) -> TabuliteError:
    if "Max expression depth" in tree["error_message"]:
        return _too_deep()
    if tree.get("error_type") == "parser":
        advice = hints.for_syntax(sql, "duckdb") or "Mend the SQL."
        return TabuliteError("sql_error", f"DuckDB: {shorten(tree['error_message'], 400).rstrip('.')}. {advice}")
    if _is_pivot_query(sql):
        return TabuliteError(
            "sql_error",
            "This PIVOT does not list its values. Add IN (…) to each column after ON, as in PIVOT t ON channel IN "
            "('web', 'store') USING count(*); profile_column shows them. Or use transform_table's pivot step, which "
            "finds them.",
        )
    return read_only_error("This statement")


def _is_pivot_query(sql: str) -> bool:
    """Whether refused SQL looks like one query with a PIVOT. This only chooses the error.

    To find a PIVOT's values DuckDB adds a statement that creates a type, and then gives no tree to judge.
    """
    words = [fold_name(token) for token in tokens(sql, "duckdb")]
    writes = any(before in ("(", ")") and word in _WRITING_WORDS for before, word in pairwise(words))
    return not _PIVOT_WORDS.isdisjoint(words) and words[0] in _QUERY_STARTS and ";" not in words and not writes


def _walk(node: Any, ctes: frozenset[str], needs: Needs) -> None:
    if isinstance(node, list):
        for item in node:
            _walk(item, ctes, needs)
    if not isinstance(node, dict):
        return
    kind = node.get("type")
    if isinstance(kind, str) and kind.endswith("_NODE") and kind not in _QUERY_NODES:
        raise read_only_error(f"{kind.split('_')[0]} inside a query")
    if kind == "RECURSIVE_CTE_NODE":
        _walk(node["left"], ctes, needs)
        ctes |= {fold_name(node["cte_name"])}
    # A CTE's name counts only after its definition. Before that, the same name could mean a file or a system view.
    for cte in node.get("cte_map", {}).get("map", []):
        _walk(cte["value"], ctes, needs)
        ctes |= {fold_name(cte["key"])}
    if kind == "BASE_TABLE":
        *qualifiers, name = map(fold_name, node["qualified_name"]["path"])
        if qualifiers or name not in ctes:
            needs.tables[name if qualifiers in ([], ["main"]) else ".".join([*qualifiers, name])] = None
    elif kind == "TABLE_FUNCTION":
        name = fold_name(node["function"].get("function_name", ""))
        if name not in _TABLE_FUNCTIONS:
            raise read_only_error(f"The table function {shorten(name)}() (unlike {', '.join(_TABLE_FUNCTIONS)})")
    elif kind == "SHOW_REF" and "query" not in node:
        raise TabuliteError("read_only", f"SHOW is not allowed. {hints.LIST_TABLES}")
    elif "function_name" in node:
        _note_function(node, needs)
    for key, child in node.items():
        if key != "cte_map" and not (kind == "RECURSIVE_CTE_NODE" and key == "left"):
            _walk(child, ctes, needs)


def _note_function(node: dict[str, Any], needs: Needs) -> None:
    name = fold_name(node["function_name"])
    if _DENIED.fullmatch(name):
        raise read_only_error(f"{shorten(name)}()")
    if name in ("fold", "percentile"):
        needs.formats[name] = set()
    elif name in FUNCTIONS:
        formats = needs.formats.setdefault(name, set())
        given = [argument["expression"].get("literal", {}) for argument in node.get("arguments", [])]
        is_chained = len(node["qualified_name"]["path"]) > 1  # As in amount.try_real('1.234,56').
        for form in given if is_chained else given[1:]:
            if form.get("kind") != "STRING":
                raise TabuliteError("unknown_format", f"In this dialect, give {name.upper()} its format as a 'string'.")
            formats.add(form.get("text", ""))
