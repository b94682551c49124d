"""Finding the tables, columns, values and numbers that a question's words could refer to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tabulite_mcp.cli.agent.offline import english
from tabulite_mcp.cli.agent.offline.schema import Column, Schema, Table, Value

_TRUTHS = {"yes": "1", "true": "1", "no": "0", "false": "0"}
_DROPPABLE = english.UNITS | {"id", "name"}


@dataclass(frozen=True)
class Mention:
    """The words from `start` up to `end`, and one thing in the data that they could mean."""

    kind: str  # TABLE, COLUMN, DOER, VALUE, CONDITION or NUMBER, as the grammar names them.
    start: int
    end: int
    thing: Table | Column | Value | int
    is_loose: bool = False  # True for an inexact match, such as "customer" for customer_id.


def mentions(words: list[str], schema: Schema, values: list[Value]) -> list[Mention]:
    names = list(_names(words, schema))
    found = list(names)
    for value in _values(words, schema, values):
        assert isinstance(value.thing, Value)
        column = value.thing.column
        # Alone, "5" or "no" could belong to any column.
        is_distinctive = column.is_text and value.thing.text.lower() not in _TRUTHS and not value.thing.text.isdecimal()
        if is_distinctive or column.words[-1] == "year":
            found.append(value)
        owners = [column, schema.tables[column.table]] if is_distinctive else [column]
        # A value next to its column's or table's name is a CONDITION: "status is paid", or "paid status".
        for name in (name for name in names if name.kind != "DOER" and name.thing in owners):
            if name.end <= value.start and words[name.end : value.start] in ([], ["is"], ["="]):
                found.append(replace(value, kind="CONDITION", start=name.start))
            if name.start == value.end:
                found.append(replace(value, kind="CONDITION", end=name.end))
    return found + [Mention("NUMBER", at, at + 1, number) for at, number in _numbers(words)]


def _names(words: list[str], schema: Schema) -> Iterator[Mention]:
    # Without their separators, "order date", "order_date" and "OrderDate" are one name.
    spans: dict[str, set[tuple[int, int]]] = {}
    plurals: dict[str, set[tuple[int, int]]] = {}
    for start in range(len(words)):
        for end in range(start + 1, len(words) + 1):
            if words[start] not in english.JOINERS and words[end - 1] not in "-.([":
                text = "".join(word for word in words[start:end] if word not in english.JOINERS)
                spans.setdefault(text, set()).add((start, end))
                for singular in english.singulars(text):
                    plurals.setdefault(singular, set()).add((start, end))

    def find(kind: str, thing: Table | Column, names: set[str], is_loose: bool = False) -> Iterator[Mention]:
        places = {place for name in names for place in plurals.get(name, ())}
        places |= {place for name in names for singular in english.singulars(name) for place in spans.get(singular, ())}
        return (Mention(kind, start, end, thing, is_loose) for start, end in sorted(places))

    for table in schema.tables.values():
        yield from find("TABLE", table, {"".join(english.name_words(name)) for name in (table.name, table.source)})
        for column in table.columns:
            name = "".join(column.words)
            yield from find("COLUMN", column, {owner + name for owner in table.nouns | {""}})
            short = {name.removeprefix(noun) for noun in table.nouns if noun == column.words[0]}
            if column.words[-1] in _DROPPABLE:
                short.add("".join(column.words[:-1]))
            if column.words[0] in english.PEOPLE and column.words[1:] in ([], ["id"]):
                yield from find("DOER", column, english.doers(table.name.rpartition("_")[2]), is_loose=True)
            yield from find("COLUMN", column, short - {""}, is_loose=True)


def _values(words: list[str], schema: Schema, values: list[Value]) -> Iterator[Mention]:
    for value in values:
        wanted = english.words(value.text)
        for start in range(len(words) - len(wanted) + 1 if wanted else 0):
            *first, last = words[start : start + len(wanted)]
            if first == wanted[:-1] and wanted[-1] in english.singulars(last):
                yield Mention("VALUE", start, start + len(wanted), value, is_loose=last != wanted[-1])
    for column in (column for column in schema.columns if column.cast and not column.is_text):
        for at, number in _numbers(words) if column.type == "INTEGER" else ():
            yield Mention("VALUE", at, at + 1, Value(column, str(number), (str(number),)))
        for at, word in enumerate(words):
            if column.type == "BOOLEAN" and word in _TRUTHS:
                yield Mention("VALUE", at, at + 1, Value(column, word, (_TRUTHS[word],)))


def _numbers(words: list[str]) -> Iterator[tuple[int, int]]:
    for at, word in enumerate(words):
        if word in english.NUMBERS:
            yield at, english.NUMBERS.index(word)
        elif re.fullmatch(r"-?[0-9]{1,15}", word):
            yield at, int(word)
