"""Rows that repeat the header, as in files that were joined end to end, and the titles that may stand above them."""

from tabulite_mcp.common.notices import Notice, examples
from tabulite_mcp.common.sqltext import duckdb_literal
from tabulite_mcp.importer.columnar import TABLE, Builder
from tabulite_mcp.reading.names import sql_name


def drop_repeated_headers(builder: Builder, header: list[str]) -> tuple[int, list[str]]:
    """Delete the rows that repeat the header. Returns how many there were, and some of the lone cells just above them.

    This is done only if some column has digits in every other row but none in its name. In a table of words alone,
    such a row may well be data.
    """
    if (
        builder.width < 2
        or len(header) < builder.width
        or not builder.may_have(lambda row: (row[1] or "") == header[1])
    ):
        return 0, []
    same = f"coalesce(ltrim(c0, chr(65279)), '') = {duckdb_literal(header[0])}"  # Without a byte-order mark.
    for name, cell in zip(builder.fields[1:50], header[1:], strict=False):
        same += f" AND {name} = {duckdb_literal(cell)}" if cell else f" AND {name} IS NULL"
    count = int(builder.one(f"SELECT count(*) FROM {TABLE} WHERE {same}")[0])
    if not count:
        return 0, []
    numeric = ", ".join(f"bool_and(regexp_matches({name}, '[0-9]'))" for name in builder.fields[:50])
    over_numbers = builder.one(f"SELECT {numeric} FROM {TABLE} WHERE ({same}) IS NOT TRUE")
    if not any(digits and not any(map(str.isdigit, cell)) for digits, cell in zip(over_numbers, header, strict=False)):
        return 0, []
    is_lone = f"c0 IS NOT NULL AND coalesce({', '.join(builder.fields[1:50])}) IS NULL"
    is_above = f"rowid IN (SELECT rowid - 1 FROM {TABLE} WHERE {same})"
    titles = builder.duck.execute(f"SELECT c0 FROM {TABLE} WHERE {is_lone} AND {is_above} ORDER BY rowid LIMIT 4")
    found = [title for (title,) in titles.fetchall()]
    builder.duck.execute(f"DELETE FROM {TABLE} WHERE {same}")
    return count, found


def kept_titles(titles: list[str], names: list[str]) -> Notice:
    message = (
        f"Above a repeated header, {examples(titles)} may be the title of a block, but was kept as data, so COUNT(*) "
        f"counts it. Leave such rows out with WHERE {sql_name(names[1])} IS NOT NULL, or import one block at a time "
        "with range, such as A1:F17."
    )
    return Notice(code="title_rows", message=message)
