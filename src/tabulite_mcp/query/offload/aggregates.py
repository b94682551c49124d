"""The aggregate and window functions that DuckDB may run."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from tabulite_mcp.casting import Cast
from tabulite_mcp.query.offload import values as v
from tabulite_mcp.query.offload.values import Unsupported, Value

RANKS = ("rank", "dense_rank", "percent_rank", "cume_dist")  # Tied rows get the same rank.
POSITIONAL = ("row_number", "ntile", "lag", "lead")  # They go by a row's position, and ignore the window frame.
_SPREADS = {"stddev": "stddev_samp", "variance": "var_samp"} | {
    name: name for name in ("stddev_samp", "stddev_pop", "var_samp", "var_pop", "covar_samp", "covar_pop")
}
# What each regression gives when y is constant. `{y}` stands for that constant.
_OF_FLAT_LINE = {"regr_slope": "0e0", "regr_intercept": "{y}", "regr_r2": "1e0"}
# The engines add in different orders. With larger values, that could change more than a sum's last digits.
_LARGEST_SUMMAND = 1e19


@dataclass(frozen=True)
class CallSite:
    """Where a function is applied: over a group, or over a window."""

    apply: Callable[[str], str]  # From a call such as `sum(x)` to SQL for its result.
    input_order: str  # An ORDER BY clause that gives the rows in SQLite's order, for group_concat.
    is_window: bool = False
    is_sliding: bool = False  # Whether the frame's start moves, as in ROWS 6 PRECEDING.


def aggregate(name: str, arguments: list[Value], distinct: bool, site: CallSite) -> Value:
    modifier = "DISTINCT " if distinct else ""
    if name == "count":
        counted = modifier + v.sortable(arguments[0]) if arguments else "*"
        return Value(site.apply(f"count({counted})"), "int", v.MOST_ROWS)
    value = v.plain(arguments[0])
    if value.collation and value.type == "text" and (distinct or name in ("min", "max")):
        raise Unsupported(f"COLLATE in {name}()")
    if name in ("min", "max"):
        extreme = value.computed(site.apply(f"{name}({v.typed_as(value, 'int')})"))
        if value.type != "mixed":
            return extreme
        whole, real = (site.apply(f"{name}(CASE WHEN {no}{value.is_int} THEN {value.sql} END)") for no in ("", "NOT "))
        sql = v.unless(f"{whole} = {real}", f"{name}() of an integer and a real that are equal", extreme.sql)
        return replace(extreme, sql=sql, is_int=f"coalesce({whole} = {extreme.sql}, false)")
    if name in ("sum", "total", "avg"):
        return _sum(name, v.summand(value), modifier, site)
    if distinct:
        raise Unsupported(f"{name}(DISTINCT …)")
    if name in ("group_concat", "string_agg") and not site.is_window:
        separator = arguments[1] if arguments[1:] else v.constant(",")
        if not isinstance(separator.constant, str):
            raise Unsupported(f"{name}() with a computed separator")
        return Value(site.apply(f"string_agg({v.text(value).sql}, {separator.sql} {site.input_order})"), "text")
    return _statistic(name, arguments, site)


def _sum(name: str, value: Value, modifier: str, site: CallSite) -> Value:
    if _LARGEST_SUMMAND < value.bound < math.inf and value.type == "real":
        raise Unsupported(f"{name}() of huge numbers")
    bound = value.bound * v.MOST_ROWS
    if name == "sum" and value.type in ("int", "null"):
        sql = v.typed_as(value, "int")
        total = f"CAST({site.apply(f'sum({modifier}{sql})')} AS BIGINT)"
        if bound >= 2**63:  # SQLite fails if any partial sum overflows, and DuckDB only if the whole does.
            most = f"{site.apply(f'max(abs(CAST({sql} AS DOUBLE)))')} * {site.apply(f'count({sql})')}"
            total = v.unless(f"{most} > 9e18", "a sum of huge integers", total)
        return Value(total, "int", bound)
    summands = v.exact_double(value)
    if name == "avg":
        average = site.apply(f"avg({modifier}{summands})")
        return replace(v.real(average, bound), bound=value.bound)
    total = site.apply(f"sum({modifier}{summands})")
    if name == "total" or value.type == "real":
        return v.real(f"coalesce({total}, 0e0)" if name == "total" else total, bound)
    if modifier or site.is_sliding:
        raise Unsupported("a DISTINCT or sliding sum() of mixed integers and reals")
    return v.mixed(total, site.apply(f"bool_and({value.is_int} OR {value.sql} IS NULL)"), bound)


def _measure(value: Value) -> Value:
    """Convert a value to a real as `database/sqlite/statistics.py` does: text that is not a number becomes NULL."""
    measured = v.cast_value(v.text(value), Cast("REAL")) if value.is_text else v.plain(value)
    if _LARGEST_SUMMAND < measured.bound < math.inf:
        raise Unsupported("statistics of huge numbers")
    return Value(v.double(measured), "real", measured.bound)


def _statistic(name: str, arguments: list[Value], site: CallSite) -> Value:
    x = _measure(arguments[0])
    if name == "median" or name.startswith("percentile"):
        given, scale = 0.5 if name == "median" else arguments[1].constant, 100 if name == "percentile" else 1
        if not isinstance(given, int | float) or not 0 <= given <= scale:
            raise Unsupported(f"{name}() at a computed position")
        fraction = f"{given / scale:.17e}"
        if name != "percentile_disc":
            return v.real(site.apply(f"quantile_cont({x.sql}, {fraction})"), 2 * x.bound)
        place = f"greatest(CAST(ceil({fraction} * {site.apply(f'count({x.sql})')} - 1e-9) AS BIGINT), 1)"
        if not site.is_window:
            return x.computed(f"list_sort({site.apply(f'list({x.sql})')}, 'ASC', 'NULLS LAST')[{place}]")
    if site.is_sliding:
        raise Unsupported(f"{name}() over a sliding window")
    measures = [x, *map(_measure, arguments[1:])]
    listed = ", ".join(measure.sql for measure in measures)
    if name in _SPREADS:
        return v.real(site.apply(f"{_SPREADS[name]}({listed})"), math.inf)
    if name != "corr" and name not in _OF_FLAT_LINE:
        raise Unsupported(f"{name}()")
    # Rounding can leave a constant column a tiny variance, where the answer must be NULL.
    paired = [f"CASE WHEN {a.sql} IS NOT NULL THEN {b.sql} END" for a, b in (measures[::-1], measures)]
    first_varies, second_varies = (f"{site.apply(f'min({sql})')} < {site.apply(f'max({sql})')}" for sql in paired)
    cases = f"WHEN {first_varies} AND {second_varies} THEN {site.apply(f'{name}({listed})')}"
    if name in _OF_FLAT_LINE:
        cases += f" WHEN {second_varies} THEN {_OF_FLAT_LINE[name].format(y=site.apply(f'min({paired[0]})'))}"
    return v.real(f"CASE {cases} END", math.inf)


def window_function(name: str, arguments: list[Value], site: CallSite) -> Value:
    if name in RANKS or name == "row_number":
        return Value(site.apply(f"{name}()"), "real" if name in ("percent_rank", "cume_dist") else "int", v.MOST_ROWS)
    if name not in ("ntile", "lag", "lead", "first_value", "last_value", "nth_value"):
        raise Unsupported(f"{name}()")
    counts = arguments[:1] if name == "ntile" else arguments[1:2]
    if not all(isinstance(count.constant, int) and 0 < count.constant < 2**31 for count in counts):
        raise Unsupported(f"{name}() with a computed or non-positive count")
    if name == "ntile":
        return Value(site.apply(f"ntile({counts[0].sql})"), "int", v.MOST_ROWS)
    if any(default.constant is None and default.type != "null" for default in arguments[2:]):
        raise Unsupported(f"{name}() with a computed default")
    value, *default = v.unify([arguments[0], *arguments[2:]])
    if value.type == "null":
        return value

    def call(part: Callable[[Value], str]) -> str:
        return site.apply(f"{name}({', '.join([part(value), *(count.sql for count in counts), *map(part, default)])})")

    result = value.computed(call(lambda item: item.sql))
    return replace(result, is_int=call(lambda item: item.is_int)) if value.type == "mixed" else result
