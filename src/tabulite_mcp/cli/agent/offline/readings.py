"""Turning the parses of a question into the one query that it means, or into the reason why there is none."""

import re
from typing import Any

from tabulite_mcp.cli.agent.offline import english
from tabulite_mcp.cli.agent.offline.calls import Declined
from tabulite_mcp.cli.agent.offline.grammar import ENDINGS, VOCABULARY, Facts, parses
from tabulite_mcp.cli.agent.offline.mentions import Mention, mentions
from tabulite_mcp.cli.agent.offline.query import MAX_ROWS, Query
from tabulite_mcp.cli.agent.offline.schema import Column, Link, Schema, Table, Value

_MAX_WORDS = 24
Roles = dict[str, Any]


class NotParsed(Declined):
    """No parse of the question gives a query."""


def read(question: str, schema: Schema, values: list[Value]) -> Query:
    words = english.words(question)
    if not 0 < len(words) <= _MAX_WORDS:
        raise Declined(f"Ask one question, of at most {_MAX_WORDS} words.")
    found = mentions(words, schema, values)
    # The possible queries, grouped by how many inexact names they rely on. The flag says whether the question named the
    # query's table.
    readings: dict[int, dict[Query, bool]] = {}
    reasons = []
    for facts in dict.fromkeys(parses(words, found)):
        looseness = sum(isinstance(it, Mention) and it.is_loose for _, it in facts)
        try:
            for query in _queries(facts, schema):
                readings.setdefault(looseness, {})[query] = "table" in dict(facts)
        except Declined as reason:
            reasons.append(str(reason))
    if not readings:
        raise NotParsed(reasons[0] if reasons else _not_understood(words, found, schema))
    return _checked(_single_reading(readings[min(readings)]))


def _not_understood(words: list[str], found: list[Mention], schema: Schema) -> str:
    known = {at for it in found if it.kind != "NUMBER" for at in range(it.start, it.end)}
    known |= {at for at, word in enumerate(words) if word in VOCABULARY | ENDINGS}
    known |= {it.start for it in found if it.kind == "NUMBER" and {"top", "bottom"} & set(words[: it.start][-1:])}
    unknown = list(dict.fromkeys(word for at, word in enumerate(words) if at not in known))
    if not unknown:
        return (
            "I know each of those words, but not what they ask together. I work out one figure, by at most one column."
        )
    close = [column.name for column in schema.columns if set(unknown) & set(column.words) - english.CODES]
    hint = f" Did you mean {english.listed(list(dict.fromkeys(close))[:3], 'or')}?" if close else ""
    return "I did not understand " + english.listed([f'"{word}"' for word in unknown]) + "." + hint


def _queries(facts: Facts, schema: Schema) -> list[Query]:
    things = [(role, it.thing if isinstance(it, Mention) else it) for role, it in facts]
    roles: Roles = dict(things)
    filters = tuple(it for _, it in things if isinstance(it, Value))
    if len({value.column for value in filters}) < len(filters):
        raise Declined("I filter on only one value of a column.")
    if "per" in roles and roles["figure"] in ("AVG", "MEDIAN"):
        raise Declined(
            'An average "per" something may be of rows or of totals. Say "by" for that of each group\'s rows.'
        )
    queries = [
        Query(
            table, function, measure, group, roles.get("period"), filters, roles.get("order"), roles.get("top", 1), link
        )
        for table, measure in _subjects(roles, schema)
        for group in _groups(roles, table, schema)
        for function in [_function(roles, table, measure, group)]
        for link in _joins(table, [group, *(value.column for value in filters)], schema)
    ]
    if not queries:
        raise Declined("That takes more than one join, or one that would count rows twice, or tables with no link.")
    for value in (it for role, it in things if role == "origin" and isinstance(it, Value)):
        ways = [
            value.column,
            *(it.link.column for it in queries if it.link and it.link.key.table == value.column.table),
        ]
        for column in ways:  # "From 2024" may start a range, and "from Oslo" is not where a journey ends.
            if not value.column.is_text or english.DESTINATIONS & set(column.words):
                raise Declined(f'"From {value.text}" may not mean that {column.name} is {value.text}.')
    return queries


def _subjects(roles: Roles, schema: Schema) -> list[tuple[Table, Column | None]]:
    """Each table whose rows the question may be about, with the column to measure, if any."""
    if roles["figure"] == "earnings":
        if not (money := [column for column in schema.columns if column.is_earnings]):
            raise Declined("No column is plainly money earned. Name the one to add up.")
        return [(schema.tables[column.table], column) for column in money]
    measure, named = roles.get("measure"), roles.get("table")
    owner = measure or (roles["group"] if roles["figure"] == "common" and not named else None)
    if owner and named and owner.table != named.name:
        raise Declined(f"{owner.name} is a column of {owner.table}, not of {named.name}.")
    if roles["figure"] == "things" and not roles["table"].has_a_row_each:
        raise Declined(f'The ids in {roles["table"].name} repeat. Ask for its "rows", or for "different" ids.')
    tables = [schema.tables[owner.table]] if owner else [named] if named else schema.tables.values()
    return [(table, measure) for table in tables]


def _groups(roles: Roles, table: Table, schema: Schema) -> list[Column | None]:
    group, period = roles.get("group"), roles.get("period")
    if isinstance(group, Table):
        if not group.label:
            raise Declined(f"No column tells the rows of {group.name} apart. Name the column to group by.")
        return [group.label]
    if group and "owner" in roles and group.table != roles["owner"].name:
        raise Declined(f"{group.name} is a column of {group.table}, not of {roles['owner'].name}.")
    if not period:
        return [group]
    if not group and any(column.words == [period] for column in table.columns):
        raise Declined(f'{table.name} has a column of that name. For a date\'s, say "{period} of" and the column.')
    if not (dates := [column for column in ([group] if group else table.columns) if column.is_date]):
        raise Declined(f"There is no {period} to go by: no date in {(group or table).name}.")
    return [*dates]


def _function(roles: Roles, table: Table, measure: Column | None, group: Column | None) -> str:
    figure: str = roles["figure"]
    if not measure:
        return "COUNT"
    if figure in ("distinct", "doers") or (figure == "many" and not measure.is_measure):
        if figure == "many" and measure.type == "BOOLEAN":
            raise Declined(f'Say which to count, as in "where {measure.name} is yes".')
        return "DISTINCT"
    if figure in ("MIN", "MAX") and (measure.is_date or (measure.is_number and "time" not in roles)):
        return figure
    if not measure.is_measure or "time" in roles:
        raise Declined(f"{measure.name} does not hold {'dates' if 'time' in roles else 'amounts'}.")
    if figure.isupper():
        return figure
    # The question has no word such as "total". Sum only what makes sense summed: revenue, but not temperature.
    is_tally = figure == "many" and re.search("[^isu]s$", measure.words[-1])
    if figure == "earnings" or is_tally or measure.is_called(english.ADDITIVE):
        return "SUM"
    is_one_row = group and group.is_unique and group.table == table.name and "period" not in roles
    return "MAX" if is_one_row else ""


def _joins(table: Table, columns: list[Column | None], schema: Schema) -> list[Link | None]:
    others = {column.table for column in columns if column} - {table.name}
    if not others:
        return [None]
    return [link for link in schema.links if link.column.table == table.name and {link.key.table} == others]


def _single_reading(readings: dict[Query, bool]) -> Query:
    """The one reading that is left once needless joins are dropped. Declines if several are left."""

    def is_needless(query: Query, plain: Query) -> bool:
        """Whether `query` uses a join for something that `plain` answers without one."""
        if not query.link or plain.link:
            return False
        fetched = {column for column in query.columns if column.table != query.table.name}
        has_same_names = [column.words for column in query.columns] == [column.words for column in plain.columns]
        if plain.table != query.table:  # The joined table alone has the ids to count and every other column.
            return has_same_names and query.function == "DISTINCT" and fetched == set(plain.columns[1:])
        # The join adds only its own key, or columns whose names the question's table has too.
        return (fetched == {query.link.key} and query.link.column in plain.columns) or (
            readings[query] and has_same_names
        )

    left = [query for query in readings if not any(is_needless(query, other) for other in readings)]
    if len(left) > 1:
        lines = [f"  {it.describe()}{f' (joined on {it.link.column.name})' if it.link else ''}" for it in left[:5]]
        raise Declined(
            "\n".join(["That can be read in more than one way. Name the table or column that you mean:", *lines])
        )
    return left[0]


def _checked(query: Query) -> Query:
    if query.measure and not query.function:
        raise Declined(f"Say which {query.measure.name} you mean: the total, average, median, maximum or minimum.")
    for column in (query.measure if query.function != "DISTINCT" else None, query.group if query.period else None):
        if column and not column.cast:
            raise Declined(
                f"The values of {column.name} fit more than one format, and I will not guess. "
                f"`tabulite profile {column.table}` shows the casts to choose from for `tabulite query`."
            )
    if not 0 < query.top <= MAX_ROWS:
        raise Declined(f"I list from 1 to {MAX_ROWS} places.")
    return query
