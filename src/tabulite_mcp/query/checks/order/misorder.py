"""Probing whether text order and true order differ among the values that a query sorts."""

from sqlglot import exp

from tabulite_mcp.common.notices import examples
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Select
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.order.labels import Reading
from tabulite_mcp.query.checks.order.uses import Use, limit_of
from tabulite_mcp.query.checks.probes import lineage

_FIRST_ROWS = 5000  # Where the orders differ at all, they nearly always do among this many.
_MOST_COMPARED = 1000


def can_probe(query: Context, use: Use) -> bool:
    """Not the ORDER BY of a UNION, nor a function of one row's values."""
    select, order = query.probes.select_of(use.place), use.place.parent
    if not select or not isinstance(select.node, exp.Select) or query.probes.is_correlated(use.node, select):
        return False
    if isinstance(use.place, exp.Ordered):
        return not (order and isinstance(order.parent, exp.SetOperation))
    name = syntax.called(use.place) or ""
    return syntax.is_aggregate(use.place) or name.startswith("arg_") or name.endswith("_by")


def misorder(query: Context, use: Use, reading: Reading, is_large: bool) -> str | None:
    """An example of the wrong order, in words. None if the order is right wherever it matters."""
    select = query.probes.select_of(use.place)
    assert select
    values, keys = _values(query, use, select)
    name, is_alone = syntax.called(use.place), not query.probes.is_correlated(select.node, select)
    if is_alone and name in ("min", "max") and not syntax.window_of(use.place):
        return _wrong_extreme(query, select, values, keys, reading, name)
    direction = "DESC" if use.place.args.get("desc") else "ASC"
    is_first_key = bool(select.orders) and select.orders[0][0] is use.place and not use.within
    if is_alone and is_first_key and (limit := limit_of(select)) and limit <= _MOST_COMPARED:
        return _wrong_top(query, select, values, reading, direction, limit)
    for source in [f"{values} LIMIT {_FIRST_ROWS}"] * is_large + [values]:
        if found := _wrong_neighbours(query, select, source, keys, reading, direction):
            return found
    return None


def _values(query: Context, use: Use, select: Select) -> tuple[str, list[str]]:
    """A SELECT of the sorted values, as `v`, and the names of the keys within which they are sorted."""
    probes, within = query.probes, list(use.within)
    holders = [holder for holder in lineage(use.place) if probes.select_of(holder) is select]
    call = next((holder for holder in holders if isinstance(holder, exp.Anonymous)), None)
    window = call and syntax.window_of(call)
    where = list(map(probes.sql, probes.conditions(select)))
    grouping = ""
    if call and not window:  # An aggregate works on rows; a window or an ORDER BY on the groups made of them.
        within += select.groups
        if isinstance(call.parent, exp.Filter):
            where.append(probes.sql(call.parent.expression.this))
    else:
        within += (window.args.get("partition_by") or []) if window else []
        having = select.node.args.get("having")
        is_usable = having and not probes.is_correlated(having, select)
        grouping = f"{probes.groups(select)} {probes.sql(having) if having and is_usable else ''}"
    keys = {f"p{index}": probes.sql(node) for index, node in enumerate(within)}
    items = [f"{probes.sql(use.node)} AS v", *(f"{sql} AS {name}" for name, sql in keys.items())]
    return f"SELECT {', '.join(items)} {probes.rows(select, where)} {grouping}", list(keys)


def _before(first: object, second: object) -> str:
    return f"{examples([str(first)])} comes before {examples([str(second)])}"


def _wrong_extreme(
    query: Context, select: Select, values: str, keys: list[str], reading: Reading, name: str
) -> str | None:
    groups = f" GROUP BY {', '.join(keys)}" if keys else ""
    ends = f"SELECT {name}(v) AS v, {name}({reading.key('v')}) AS k FROM ({values}) AS a{groups}"
    wrong = f"SELECT v, k FROM ({ends}) AS b WHERE k IS NOT NULL AND coalesce({reading.key('v')} <> k, 1 = 1) LIMIT 1"
    for found, true in query.probes.ask(select, wrong):
        instead = "" if reading.is_rank else f", not {str(true).removesuffix('.0')}"
        return f"the {'greatest' if name == 'max' else 'least'} comes out as {examples([str(found)])}{instead}"
    return None


def _wrong_top(query: Context, select: Select, values: str, reading: Reading, direction: str, limit: int) -> str | None:
    pairs = f"SELECT v, {reading.key('v')} AS k FROM ({values}) AS a WHERE v IS NOT NULL"
    as_text, truly = (
        query.probes.ask(select, f"{pairs} ORDER BY {key} {direction} NULLS LAST LIMIT {limit}") for key in "vk"
    )
    return next((_before(got[0], due[0]) for got, due in zip(as_text, truly, strict=False) if got[1] != due[1]), None)


def _wrong_neighbours(
    query: Context, select: Select, values: str, keys: list[str], reading: Reading, direction: str
) -> str | None:
    """Values that cannot be read are in order only at the end."""
    partition = f"PARTITION BY {', '.join(keys)} " if keys else ""
    over = f"OVER ({partition}ORDER BY v {direction})"
    distinct = f"SELECT DISTINCT {', '.join(['v', *keys])} FROM ({values}) AS a WHERE v IS NOT NULL"
    keyed = f"SELECT {', '.join(['v', *keys])}, {reading.key('v')} AS k FROM ({distinct}) AS b"
    pairs = f"SELECT v, k, lag(v) {over} AS v0, lag(k) {over} AS k0 FROM ({keyed}) AS c"
    is_wrong = f"v0 IS NOT NULL AND k IS NOT NULL AND (k0 IS NULL OR k0 {'<' if direction == 'DESC' else '>'} k)"
    found = query.probes.ask(select, f"SELECT v0, v FROM ({pairs}) AS d WHERE {is_wrong} ORDER BY v, v0 LIMIT 1")
    return _before(*found[0]) if found else None
