"""Comparing the answers of two projects over one workspace: one that never offloads, and one that does."""

import math

from tabulite_mcp import TabuliteError

ROOMY = {"max_result_chars": 10**6, "query_timeout": 120}


def pair(make_project, tables, accelerate):
    oracle = make_project(accelerate="off", **ROOMY)
    for name, text in tables.items():
        oracle.load(f"{name}.csv", text)
    return oracle, make_project(oracle.source.parent, accelerate=accelerate, **ROOMY)


def outcome(project, sql):
    try:
        return project.api.query_sql(sql)
    except TabuliteError as error:
        return {"columns": error.code, "rows": [], "engine": None}


def same(ours, theirs):
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(same, ours, theirs))
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-11, abs_tol=1e-11)
    return type(ours) is type(theirs) and ours == theirs


def engine_of(engines, sql):
    """Which engine ran the query, having asserted that its answer is SQLite's. None if both refused it."""
    expected, actual = (outcome(project, sql) for project in engines)
    assert actual["columns"] == expected["columns"], sql
    assert same(actual["rows"], expected["rows"]), f"{sql}\n{actual['rows']}\n{expected['rows']}"
    return actual["engine"]
