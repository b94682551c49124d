"""Questions about the data at hand, each checked to have exactly one reading."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from tabulite_mcp.cli.agent.offline import english
from tabulite_mcp.cli.agent.offline.calls import Declined
from tabulite_mcp.cli.agent.offline.readings import read
from tabulite_mcp.cli.agent.offline.schema import Column, Schema, Table

_COUNT = 4


def suggest(schema: Schema, question: str) -> list[str]:
    """A few questions that can be answered. Those about tables and columns that `question` mentions come first."""
    said = {noun for word in english.words(question) for noun in english.singulars(word)}

    def distance(table: Table) -> tuple[bool, int]:
        return not said & table.nouns.union(column.words[0] for column in table.columns), -table.rows

    def answerable() -> Iterator[str]:
        for table in sorted(schema.tables.values(), key=distance):
            for candidate in _candidates(table, said):
                with suppress(Declined):
                    read(candidate, schema, [])
                    yield candidate

    return list(islice(answerable(), _COUNT))


def _candidates(table: Table, said: set[str]) -> Iterator[str]:
    def spoken(columns: Iterator[Column]) -> list[str]:
        best = sorted(columns, key=lambda column: (not said & set(column.words), not column.is_earnings))
        return [" ".join(column.words) for column in best[:1]]

    name = " ".join(english.name_words(table.name))
    usable = [column for column in table.columns if column.missing < table.rows and not column.is_code]
    measures = spoken(column for column in usable if column.is_number and column.cast)
    groups = spoken(column for column in usable if column.type == "TEXT" and not column.is_unique)
    dates = spoken(column for column in usable if column.is_date and column.cast)
    yield from (f"what is the average {measure} in {name} by {group}?" for measure in measures for group in groups)
    yield from (f"which {group} has the most rows in {name}?" for group in groups)
    yield from (f"what is the highest {measure} in {name}?" for measure in measures)
    yield from (f"how many rows are there in {name} by month of {date}?" for date in dates)
    yield f"how many rows are there in {name}?"
