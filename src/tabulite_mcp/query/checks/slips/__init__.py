"""Units, and slips of SQL that run without an error."""

from tabulite_mcp.query.checks.context import Check
from tabulite_mcp.query.checks.slips import bare, calls, conditions, floats, groups, quoting, sets, units

CHECKS: list[Check] = [
    calls.counted_conditions,
    calls.percentile_of_a_fraction,
    conditions.equals_null,
    conditions.lone_values,
    conditions.always_true,
    conditions.chained_comparisons,
    quoting.quoted_names,
    bare.bare_columns,
    units.mixed_amounts,
    floats.inexact_comparisons,
    groups.split_groups,
    sets.split_sets,
]
