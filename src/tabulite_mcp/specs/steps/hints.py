"""What to write in place of the names that pandas, dplyr, SQL and command-line tools give to the steps."""

import json
import re
from typing import Any

# Each example is a step, or else a sentence. The names have no underscores, so `drop_na` finds `dropna`.
EXAMPLES: dict[str, dict[str, Any] | str] = {
    "filter filterrows query subset keep loc having": {"op": "where", "condition": "TRY_REAL(n) > 1"},
    "dropna dropnull dropnulls notnull": {"op": "where", "condition": "x IS NOT NULL"},
    "mutate assign derive compute calculate eval addcolumn withcolumn withcolumns update": {
        "op": "add",
        "column": "twice",
        "expression": "TRY_REAL(n) * 2",
    },
    "cast astype convert tonumeric": {"op": "add", "column": "n", "expression": "TRY_REAL(n)"},
    "strip": {"op": "trim", "columns": ["x"]},
    "lower lowercase tolower": {"op": "add", "column": "x", "expression": "lower(x)"},
    "upper uppercase toupper": {"op": "add", "column": "x", "expression": "upper(x)"},
    "drop dropcolumn dropcolumns remove removecolumns delete": {"op": "select", "columns": ["x"], "drop": True},
    "project pick cut columns keepcolumns reorder relocate": {"op": "select", "columns": ["x", "n"]},
    "recode mapvalues": {"op": "map", "column": "x", "values": {"web": "online"}},
    "substitute gsub": {"op": "replace", "columns": ["x"], "pattern": "web", "replacement": "online"},
    "grep find contains": {"op": "search", "pattern": "app"},
    "fillna fillnull replacena coalesce impute": {"op": "fill", "columns": ["x"], "value": "none"},
    "ffill filldown": {"op": "fill", "columns": ["x"], "method": "forward"},
    "bfill fillup": {"op": "fill", "columns": ["x"], "method": "backward"},
    "distinct unique uniq dropduplicates removeduplicates deduplicate": {"op": "dedup", "keys": ["x"]},
    "arrange order orderby sortby sortvalues": {"op": "sort", "by": ["n"], "descending": True},
    "limit take top first slicehead": {"op": "head", "count": 2},
    "last slicetail": {"op": "tail", "count": 2},
    "skip offset iloc": {"op": "slice", "start": 1},
    "rownumber enumerate index": {"op": "enum", "column": "row"},
    "unnest separaterows split": {"op": "explode", "column": "x", "separator": ","},
    "merge innerjoin": {"op": "join", "table": "other", "on": ["x"]},
    "leftjoin lookup vlookup": {"op": "join", "table": "other", "on": ["x"], "how": "left"},
    "reconcile fuzzyjoin fuzzymatch mergeasof": {"op": "match", "table": "other", "on": ["x"], "within": {"n": 0.01}},
    "antijoin except": {"op": "exclude", "table": "other", "on": ["x"]},
    "concat append union unionall bindrows rbind stack": {"op": "cat", "tables": ["other"]},
    "anonymize anonymise redact hash": {"op": "mask", "columns": ["x"]},
    "group groupby agg aggregate summarize summarise count valuecounts sum": (
        "Only pivot aggregates. Call query_sql or export_query, as in SELECT x, sum(TRY_REAL(n)) FROM t GROUP BY x."
    ),
    "pivottable pivotwider spread crosstab": {"op": "pivot", "on": "x", "value": "n", "by": [], "agg": "sum"},
    "melt pivotlonger gather": {"op": "unpivot", "columns": ["x", "n"]},
}


def for_op(op: str) -> str:
    """How to do here what other tools call `op`, in a sentence. Empty if the word is unknown."""
    word = re.sub("[^a-z]", "", op.lower())
    example = next((example for names, example in EXAMPLES.items() if word in names.split()), "")
    return example if isinstance(example, str) else f"Write a step such as {json.dumps(example)}."
